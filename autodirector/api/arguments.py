"""Resolves the arguments that many calls share."""

from __future__ import annotations

from os import PathLike
from pathlib import Path

import bpy

from ..core.errors import UserError, suggestion
from ..core.names import NameMatcher

PathName = str | PathLike[str]


def editable_scene(scene: bpy.types.Scene | None) -> bpy.types.Scene:
    """The given scene or else the current one. A linked scene is refused."""
    scene = scene or bpy.context.scene
    assert scene
    if scene.library:
        raise UserError(f"Scene '{scene.name}' is linked from another file. Make it local first.")
    return scene


def character_source(scene: bpy.types.Scene, source: PathName) -> Path | bpy.types.Object:
    """The object of this name if there is one, and else the file."""
    find = NameMatcher(bpy.data.objects.keys()).find
    if isinstance(source, str) and (obj := bpy.data.objects.get(find(source))):
        return obj
    if isinstance(source, str) and not Path(source).is_file():
        rigs = [obj.name for obj in scene.objects if obj.type == "ARMATURE"]
        raise UserError(f"There is no object or file called '{source}'. {suggestion(source, rigs)}")
    return Path(source)
