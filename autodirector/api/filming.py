"""Analysing and directing a scene."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import bpy

from ..blender.choices import read_choices
from ..blender.edit import clear_edit, write_edit
from ..blender.film_record import read_record
from ..blender.sampling import frame_range
from ..blender.surfaces import TreeSurface
from ..blender.versions import clear_versions
from ..director.directing import direct_take
from ..director.live.broadcasting import broadcast
from ..director.live.monitoring import Monitor
from ..director.reading import as_film, read_take
from ..formats.timeline import draw_timeline
from ..model.progress import Work, finish, stage
from ..model.shots import Film
from .plans import PlanSource
from .reading import read_scene
from .scenes import PathName, editable
from .staleness import crowd_warnings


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
    scene = editable(scene)
    plan = read_choices(scene).source_of("plan") if plan is None else plan
    read = yield from stage(read_scene(scene, preset, settings, source, plan), 0, 0.3)
    style, chosen = read.style, read.settings
    if chosen.live:
        monitor = Monitor(read.sample, read.take, chosen, TreeSurface)
        work = broadcast(monitor, style, chosen, read.kept)
    else:
        work = direct_take(read.take, style, chosen, read.kept, read.sheet)
    film = yield from stage(work, 0.3, 1)
    stale = yield from stage(crowd_warnings(scene), 1, 1)
    film = replace(film, warnings=(*film.warnings, *stale))
    return write_edit(scene, film, read.take, chosen)


def analyse(
    scene: bpy.types.Scene | None = None, preset: PathName | None = None, **settings: Any
) -> Film:
    """The actors, events and predictions, as a film with no shots. It changes nothing."""
    return finish(analysing(scene, preset, settings))


def analysing(
    scene: bpy.types.Scene | None = None,
    preset: PathName | None = None,
    settings: Mapping[str, Any] | None = None,
    *,
    source: str = "Settings",
) -> Work[Film]:
    """`analyse` in steps."""
    read = yield from stage(
        read_scene(scene or bpy.context.scene, preset, settings, source, filming=False), 0, 0.8
    )
    tree, _ = yield from stage(read_take(read.take, read.style, read.settings.seed), 0.8, 1)
    return as_film(tree, read.settings)


def timeline(film: Film, scene: bpy.types.Scene | None = None) -> str:
    """An SVG picture of the film's shots and events, over the scene's frames."""
    scene = scene or bpy.context.scene
    assert scene
    return draw_timeline(film, frame_range(scene), scene.render.fps / scene.render.fps_base)


def clear(scene: bpy.types.Scene | None = None) -> int:
    """Remove the cameras and markers that `direct` made. Returns the number of cameras."""
    return clear_versions(scene := editable(scene)) + clear_edit(scene)


def stored_film(scene: bpy.types.Scene | None = None) -> Film | None:
    """The film that the last `direct` left on the scene, if any."""
    return read_record(scene or bpy.context.scene).film
