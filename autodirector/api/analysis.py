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
    read = yield from scale_progress(
        read_director_input(scene or bpy.context.scene, preset, settings, source, filming=False),
        0,
        0.8,
    )
    tree, _ = yield from scale_progress(
        analyse_scene(read.world, read.style, read.settings.seed), 0.8, 1
    )
    return film_without_shots(tree, read.settings)
