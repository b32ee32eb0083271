"""The sidebar: properties, operators and panels."""

from __future__ import annotations

from typing import Any

import bpy

from . import crowd, handlers, presets, save_as, sidebar_properties, viewport_lines
from .director import (
    check_panel,
    direct_operators,
    direct_panel,
    events_panel,
    export_panel,
    prediction_overlay,
    shot_operators,
    shots_panel,
    update,
)
from .story import story_panel

CLASSES: tuple[Any, ...] = (
    sidebar_properties.Sidebar,
    *direct_operators.CLASSES,
    *shot_operators.CLASSES,
    *direct_panel.CLASSES,
    *shots_panel.CLASSES,
    *events_panel.CLASSES,
    *story_panel.CLASSES,
    *check_panel.CLASSES,
    *update.CLASSES,
    *export_panel.CLASSES,
)


def register() -> None:
    for cls in CLASSES:
        bpy.utils.register_class(cls)
    setattr(
        bpy.types.Scene,
        sidebar_properties.NAME,
        bpy.props.PointerProperty(type=sidebar_properties.Sidebar),
    )
    crowd.register()
    presets.register()
    save_as.register()
    handlers.register()
    viewport_lines.show(prediction_overlay.paths)


def unregister() -> None:
    viewport_lines.hide(prediction_overlay.paths)
    handlers.unregister()
    save_as.unregister()
    presets.unregister()
    crowd.unregister()
    delattr(bpy.types.Scene, sidebar_properties.NAME)
    for cls in reversed(CLASSES):
        bpy.utils.unregister_class(cls)
