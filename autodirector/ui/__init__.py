"""The sidebar: properties, operators and panels."""

from __future__ import annotations

from . import crowd, handlers, overlays, pages, presets, sidebar_properties, viewport_lines
from .director import (
    check_panel,
    direct_panel,
    events_panel,
    export_panel,
    hiding,
    lines_panel,
    pictures,
    shot_operators,
    shots_panel,
    take_grid,
)
from .registration import classes_in, register_classes, unregister_classes
from .story import story_panel

CLASSES = (
    sidebar_properties.Sidebar,
    *classes_in(shot_operators, direct_panel, hiding, shots_panel, events_panel, lines_panel),
    *classes_in(take_grid, check_panel, export_panel, story_panel),
)


def register() -> None:
    pages.register()
    register_classes(CLASSES, sidebar_properties.NAME, sidebar_properties.Sidebar)
    crowd.register()
    register_classes(presets.CLASSES, presets.properties.NAME, presets.properties.PresetFields)
    handlers.register()
    overlays.register()
    pictures.register()
    viewport_lines.show(events_panel.predicted_paths)


def unregister() -> None:
    viewport_lines.hide(events_panel.predicted_paths)
    overlays.unregister()
    pictures.unregister()
    handlers.unregister()
    unregister_classes(presets.CLASSES, presets.properties.NAME)
    crowd.unregister()
    unregister_classes(CLASSES, sidebar_properties.NAME)
    pages.unregister()
