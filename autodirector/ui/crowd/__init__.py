"""The Crowd and Join Clips panels."""

from __future__ import annotations

from typing import Any

import bpy

from .. import viewport_lines
from . import (
    agent_edits,
    agent_overlay,
    clip_lists,
    crowd_panel,
    file_operators,
    group_operators,
    join_panel,
    lists,
    note_panels,
    panel_sync,
    properties,
    rows,
    transition_operators,
)

CLASSES: tuple[Any, ...] = (
    *rows.CLASSES,
    *properties.CLASSES,
    *lists.CLASSES,
    *group_operators.CLASSES,
    *file_operators.CLASSES,
    *transition_operators.CLASSES,
    *clip_lists.CLASSES,
    *agent_edits.CLASSES,
    *crowd_panel.CLASSES,
    *note_panels.CLASSES,
    *join_panel.CLASSES,
)


def register() -> None:
    for cls in CLASSES:
        bpy.utils.register_class(cls)
    setattr(bpy.types.Scene, properties.NAME, bpy.props.PointerProperty(type=properties.CrowdSetup))
    bpy.app.handlers.load_post.append(panel_sync.adopt_everywhere)
    viewport_lines.show(agent_overlay.ring)


def unregister() -> None:
    viewport_lines.hide(agent_overlay.ring)
    bpy.app.handlers.load_post.remove(panel_sync.adopt_everywhere)
    if bpy.app.timers.is_registered(panel_sync.adopt_everywhere):
        bpy.app.timers.unregister(panel_sync.adopt_everywhere)
    delattr(bpy.types.Scene, properties.NAME)
    for cls in reversed(CLASSES):
        bpy.utils.unregister_class(cls)
