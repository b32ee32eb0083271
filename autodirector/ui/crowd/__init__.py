"""The Crowd and Join Clips panels."""

from __future__ import annotations

from typing import Any

import bpy

from .. import drawing
from . import (
    agents,
    clip_panels,
    joining,
    lists,
    marker,
    note_panels,
    operators,
    panels,
    properties,
    recipe_files,
    rows,
    standing,
    transitions,
)

CLASSES: tuple[Any, ...] = (
    *rows.CLASSES,
    *properties.CLASSES,
    *lists.CLASSES,
    *operators.CLASSES,
    *recipe_files.CLASSES,
    *transitions.CLASSES,
    *clip_panels.CLASSES,
    *agents.CLASSES,
    *panels.CLASSES,
    *note_panels.CLASSES,
    *joining.CLASSES,
)


def register() -> None:
    for cls in CLASSES:
        bpy.utils.register_class(cls)
    setattr(bpy.types.Scene, properties.NAME, bpy.props.PointerProperty(type=properties.CrowdSetup))
    bpy.app.handlers.load_post.append(standing.adopt_everywhere)
    drawing.show(marker.ring)


def unregister() -> None:
    drawing.hide(marker.ring)
    bpy.app.handlers.load_post.remove(standing.adopt_everywhere)
    if bpy.app.timers.is_registered(standing.adopt_everywhere):
        bpy.app.timers.unregister(standing.adopt_everywhere)
    delattr(bpy.types.Scene, properties.NAME)
    for cls in reversed(CLASSES):
        bpy.utils.unregister_class(cls)
