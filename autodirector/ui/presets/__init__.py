"""The Preset Editor."""

from __future__ import annotations

import bpy

from . import entries, fields, operators, panels

CLASSES = (fields.PresetFields, *operators.CLASSES, *entries.CLASSES, *panels.CLASSES)


def register() -> None:
    for cls in CLASSES:
        bpy.utils.register_class(cls)
    setattr(bpy.types.Scene, fields.NAME, bpy.props.PointerProperty(type=fields.PresetFields))


def unregister() -> None:
    delattr(bpy.types.Scene, fields.NAME)
    for cls in reversed(CLASSES):
        bpy.utils.unregister_class(cls)
