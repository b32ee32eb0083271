"""The Preset Editor."""

from __future__ import annotations

import bpy

from . import editor_panel, entry_operators, file_operators, properties

CLASSES = (
    properties.PresetFields,
    *file_operators.CLASSES,
    *entry_operators.CLASSES,
    *editor_panel.CLASSES,
)


def register() -> None:
    for cls in CLASSES:
        bpy.utils.register_class(cls)
    setattr(
        bpy.types.Scene, properties.NAME, bpy.props.PointerProperty(type=properties.PresetFields)
    )


def unregister() -> None:
    delattr(bpy.types.Scene, properties.NAME)
    for cls in reversed(CLASSES):
        bpy.utils.unregister_class(cls)
