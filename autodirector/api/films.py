"""Directs a scene, composes its film for another aspect ratio, and reads or clears it."""

from __future__ import annotations

import re
from collections.abc import Mapping
from contextlib import closing
from dataclasses import replace
from typing import Any

import bpy

from ..batch.shared_tasks import SharedTasks
from ..blender.read.current_film import current_actor_names, read_current_film
from ..blender.read.objects import known_names
from ..blender.read.ray_caster import BVHRayCaster
from ..blender.records.film import read_film_record, store_film_record
from ..blender.records.ownership import versions_of
from ..blender.records.sidebar_choices import read_choices
from ..blender.timing import frame_range, frame_rate
from ..blender.write.aspect_versions import (
    ScreenFormat,
    clear_versions,
    new_version,
    register_version,
    remove_version,
    update_version,
)
from ..blender.write.edit import clear_edit, write_edit
from ..core.errors import UserError
from ..core.progress import Work, finish, scale_progress
from ..director.live.driver import direct_live
from ..director.live.incremental_scene import SceneMonitor
from ..director.offline import direct_offline
from ..director.shots.film_search import WARM_UP_S
from ..formats.plans.shot_changes import reframing_plan
from ..formats.svg.timeline import draw_timeline
from ..model.plan import FilmNotes
from ..model.shots import Film
from .arguments import PathName, editable_scene
from .director_input import read_director_input
from .notes import current_notes, remember_notes
from .plans import PlanSource
from .shot_edits import name_shots_in, recorded_preset
from .speech import SubtitleSource, remember_subtitles
from .staleness import stale_crowds

MAX_ASPECT = 10


def direct(
    scene: bpy.types.Scene | None = None,
    preset: PathName | None = None,
    plan: PlanSource | None = None,
    *,
    subtitles: SubtitleSource | None = None,
    **settings: Any,
) -> Film:
    """Film a scene, in place of the last edit. `preset` is a name or a file.

    The shots of `plan`, or else of the one chosen in the sidebar, are realised as written.
    `subtitles`, an SRT or WebVTT file or Text, say who speaks. The scene remembers them, until
    they are "none".

    Settings given here override those chosen in the sidebar, which override the preset's.
    """
    return finish(directing(scene, preset, settings, plan=plan, subtitles=subtitles))


def directing(
    scene: bpy.types.Scene | None = None,
    preset: PathName | None = None,
    settings: Mapping[str, Any] | None = None,
    plan: PlanSource | None = None,
    *,
    source: str = "Settings",
    subtitles: SubtitleSource | None = None,
) -> Work[Film]:
    """`direct` in steps. Close it to cancel: nothing is written before the last step.

    `source` says where the settings came from, for messages.
    """
    scene = editable_scene(scene)
    plan = read_choices(scene).source_of("plan") if plan is None else plan
    with closing(SharedTasks(str(bpy.app.binary_path))) as runner:
        if len(frame_range(scene)) >= WARM_UP_S * frame_rate(scene):
            runner.start()
        reading = read_director_input(scene, preset, settings, source, plan, subtitles=subtitles)
        read = yield from scale_progress(reading, 0, 0.3)
        style, chosen = read.style, read.settings
        if chosen.live:
            monitor = SceneMonitor(read.sample, read.world, chosen, BVHRayCaster)
            work = direct_live(monitor, style, chosen, read.kept)
        else:
            work = direct_offline(read.world, style, chosen, read.kept, read.plan, runner)
        film = yield from scale_progress(work, 0.3, 1)
    stale = yield from scale_progress(stale_crowds(scene), 1, 1)
    warnings = (f"{fault.words} {fault.remedy}" for fault in stale)  # Direct makes no crowd again
    film = replace(film, warnings=(*film.warnings, *warnings))
    remember_notes(scene, settings or {}, chosen)
    film = write_edit(scene, film, read.world, chosen)
    remember_subtitles(scene, read.subtitles)
    return film


def timeline(film: Film, scene: bpy.types.Scene | None = None) -> str:
    """An SVG picture of the film's shots and events, over the scene's frames."""
    scene = scene or bpy.context.scene
    assert scene
    return draw_timeline(film, frame_range(scene), frame_rate(scene))


def clear(scene: bpy.types.Scene | None = None) -> int:
    """Remove the cameras and markers that `direct` made. Returns the number of cameras."""
    return clear_versions(scene := editable_scene(scene)) + clear_edit(scene)


def stored_film(scene: bpy.types.Scene | None = None) -> Film | None:
    """The film that the last `direct` left on the scene, if any."""
    return read_film_record(scene or bpy.context.scene).film


def reframe(scene: bpy.types.Scene | None = None, aspect: str = "9:16") -> bpy.types.Scene:
    """Compose the same cuts for another screen, in a linked copy of the scene. Returns that."""
    return finish(reframing(scene, aspect))


def reframing(scene: bpy.types.Scene | None = None, aspect: str = "9:16") -> Work[bpy.types.Scene]:
    """`reframe` in steps."""
    scene = editable_scene(scene)
    found = re.fullmatch(r"\s*((?:\d*+\.)?\d++)\s*[:x]\s*((?:\d*+\.)?\d++)\s*", aspect)
    width, height = (float(found[1]), float(found[2])) if found else (0, 0)
    if not height or not 1 / MAX_ASPECT <= width / height <= MAX_ASPECT:
        raise UserError(f"The aspect must be a width and a height, as in 9:16, not '{aspect}'.")
    if not (film := read_current_film(scene, read_film_record(scene))).actors:
        raise UserError(f"Scene '{scene.name}' has no edit to compose anew. Direct it first.")
    tag, render = f"{width:g}x{height:g}", scene.render
    short = min(render.resolution_x, render.resolution_y) / min(width, height)
    screen = ScreenFormat(tag, 2 * round(short * width / 2), 2 * round(short * height / 2))
    versions = versions_of(scene)
    version: bpy.types.Scene = versions.get(tag) or new_version(scene, screen)
    try:
        sync_warnings = update_version(version, scene, screen)
        # Highlights are cut anew, with their replays. Any others are in the plan.
        settings = {"live": False} | ({} if film.settings.get("highlights_s") else {"replays": 0})
        preset, notes = recorded_preset(scene, film)
        present, objects = current_actor_names(scene, film), known_names(scene.objects)
        plan = reframing_plan(film, present, objects, frame_rate(scene), tag, tall=width < height)
        plan = replace(plan, notes=FilmNotes(current_notes(scene, objects)))
        names = [s.name or "Frames {}-{}".format(*s.frames or (0, 0)) for s in plan.shots]
        try:
            reframed = yield from directing(version, preset, settings, plan=plan)
        except UserError as fault:
            raise UserError(name_shots_in(str(fault), names)) from None
        notes += [*sync_warnings, *(name_shots_in(warning, names) for warning in reframed.warnings)]
        reframed = replace(reframed, warnings=tuple(notes))
        store_film_record(version, replace(read_film_record(version), film=reframed))
    except BaseException:
        if tag not in versions:
            remove_version(version)
        raise
    register_version(scene, tag, version)
    return version
