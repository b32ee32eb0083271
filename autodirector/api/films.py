"""Directs a scene, and reads or clears its film."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import bpy

from ..blender.read.ray_caster import BVHRayCaster
from ..blender.records.choices import read_choices
from ..blender.records.film import read_film_record
from ..blender.timing import frame_range, frame_rate
from ..blender.write.edit import clear_edit, write_edit
from ..blender.write.versions import clear_versions
from ..core.progress import Work, finish, scale_progress
from ..director.live.driver import direct_live
from ..director.live.monitor import SceneMonitor
from ..director.offline import direct_offline
from ..formats.svg.timeline import draw_timeline
from ..model.shots import Film
from .arguments import PathName, editable_scene
from .director_input import read_director_input
from .plans import PlanSource
from .updates import crowd_warnings


def direct(
    scene: bpy.types.Scene | None = None,
    preset: PathName | None = None,
    plan: PlanSource | None = None,
    **settings: Any,
) -> Film:
    """Film a scene, in place of the last edit. `preset` is a name or a file.

    The shots of `plan`, or else of the one chosen in the sidebar, are realised as written.

    Settings given here override those chosen in the sidebar, which override the preset's.
    """
    return finish(directing(scene, preset, settings, plan=plan))


def directing(
    scene: bpy.types.Scene | None = None,
    preset: PathName | None = None,
    settings: Mapping[str, Any] | None = None,
    plan: PlanSource | None = None,
    *,
    source: str = "Settings",
) -> Work[Film]:
    """`direct` in steps. Close it to cancel: nothing is written before the last step.

    `source` says where the settings came from, for messages.
    """
    scene = editable_scene(scene)
    plan = read_choices(scene).source_of("plan") if plan is None else plan
    read = yield from scale_progress(
        read_director_input(scene, preset, settings, source, plan), 0, 0.3
    )
    style, chosen = read.style, read.settings
    if chosen.live:
        monitor = SceneMonitor(read.sample, read.world, chosen, BVHRayCaster)
        work = direct_live(monitor, style, chosen, read.kept)
    else:
        work = direct_offline(read.world, style, chosen, read.kept, read.plan)
    film = yield from scale_progress(work, 0.3, 1)
    stale = yield from scale_progress(crowd_warnings(scene), 1, 1)
    film = replace(film, warnings=(*film.warnings, *stale))
    return write_edit(scene, film, read.world, chosen)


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
