"""A scratch scene, in which to evaluate or render a few things without touching the user's."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import bpy

NAME = ".AutoDirector scratch"  # the dot hides it from Blender's menus


@contextmanager
def temp_scene(objects: Iterable[Any] = ()) -> Iterator[Any]:
    """A new scene with `objects` linked into it. Only the scene is removed afterwards."""
    scene = bpy.data.scenes.new(NAME)
    try:
        for obj in objects:
            scene.collection.objects.link(obj)
        yield scene
    finally:
        bpy.data.scenes.remove(scene)
