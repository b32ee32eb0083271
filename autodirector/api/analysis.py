"""Finding a scene's actors and events, without filming it."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import bpy

from ..core.progress import Work, finish, scale_progress
from ..director.events.analysis import analyse_scene, film_without_shots
from ..model.shots import Film
from .arguments import PathName
from .director_input import read_director_input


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
    scene = scene or bpy.context.scene
    reading = read_director_input(scene, preset, settings, source, filming=False)
    read = yield from scale_progress(reading, 0, 0.8)
    finding_events = analyse_scene(read.world, read.style, read.settings.seed)
    tree, _ = yield from scale_progress(finding_events, 0.8, 1)
    return film_without_shots(tree, read.settings)
