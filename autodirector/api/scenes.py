"""What the calls share."""

from __future__ import annotations

from os import PathLike

import bpy

from ..model.errors import UserError

PathName = str | PathLike[str]


def editable(scene: bpy.types.Scene | None) -> bpy.types.Scene:
    scene = scene or bpy.context.scene
    assert scene
    if scene.library:
        raise UserError(f"Scene '{scene.name}' is linked from another file. Make it local first.")
    return scene
