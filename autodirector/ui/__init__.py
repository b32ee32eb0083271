"""The sidebar: properties, operators and panels."""

from __future__ import annotations

import bpy

from . import crowd, events, operators, overlay, panels, properties, stories

CLASSES = (
    properties.Sidebar,
    *operators.CLASSES,
    *panels.CLASSES,
    *events.CLASSES,
    *stories.CLASSES,
)


def register() -> None:
    for cls in CLASSES:
        bpy.utils.register_class(cls)
    setattr(bpy.types.Scene, properties.NAME, bpy.props.PointerProperty(type=properties.Sidebar))
    crowd.register()
    overlay.register()


def unregister() -> None:
    overlay.unregister()
    crowd.unregister()
    delattr(bpy.types.Scene, properties.NAME)
    for cls in reversed(CLASSES):
        bpy.utils.unregister_class(cls)
