"""The sidebar: properties, operators and panels."""

from __future__ import annotations

from typing import Any

import bpy

from . import (
    checking,
    crowd,
    drawing,
    events,
    handoff,
    operators,
    overlay,
    panels,
    presets,
    properties,
    save_as,
    sequence_handlers,
    shot_tools,
    shots,
    staleness,
    stories,
)

CLASSES: tuple[Any, ...] = (
    properties.Sidebar,
    *operators.CLASSES,
    *shot_tools.CLASSES,
    *panels.CLASSES,
    *shots.CLASSES,
    *events.CLASSES,
    *stories.CLASSES,
    *checking.CLASSES,
    *staleness.CLASSES,
    *handoff.CLASSES,
)


def register() -> None:
    for cls in CLASSES:
        bpy.utils.register_class(cls)
    setattr(bpy.types.Scene, properties.NAME, bpy.props.PointerProperty(type=properties.Sidebar))
    crowd.register()
    presets.register()
    save_as.register()
    sequence_handlers.register()
    drawing.show(overlay.paths)


def unregister() -> None:
    drawing.hide(overlay.paths)
    sequence_handlers.unregister()
    save_as.unregister()
    presets.unregister()
    crowd.unregister()
    delattr(bpy.types.Scene, properties.NAME)
    for cls in reversed(CLASSES):
        bpy.utils.unregister_class(cls)
