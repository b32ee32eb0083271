"""Rings the picked agent in the viewport. Nothing is added to the scene."""

from __future__ import annotations

from typing import Any

import bpy
import numpy as np

from ...blender.crowd.layers import spot_of
from ...model.errors import UserError
from . import fields
from .properties import active_group

COLOUR = (1.0, 0.6, 0.1, 1.0)
RING = 0.45 * np.exp(1j * np.linspace(0, 2 * np.pi, 25))  # metres
_handlers: list[Any] = []


def _draw() -> None:
    import gpu  # not to be had in the background
    from gpu_extras.batch import batch_for_shader

    context: Any = bpy.context
    scene, group = context.scene, active_group(context)
    if not (context.space_data.overlay.show_overlays and group and group.edits):
        return
    try:
        spot = spot_of(scene, group.name, fields.active(group, "edits").agent)
    except UserError:  # it is not made yet
        return
    if spot is not None:
        ring = (
            np.c_[RING.real, RING.imag, np.full(len(RING), 0.02)] / scene.unit_settings.scale_length
        )
        shader: Any = gpu.shader.from_builtin("POLYLINE_UNIFORM_COLOR")
        shader.uniform_float("viewportSize", (context.region.width, context.region.height))
        shader.uniform_float("lineWidth", 3 * context.preferences.system.ui_scale)
        shader.uniform_float("color", COLOUR)
        batch_for_shader(shader, "LINE_STRIP", {"pos": (spot + ring).tolist()}).draw(shader)


def register() -> None:
    if not bpy.app.background:
        _handlers.append(bpy.types.SpaceView3D.draw_handler_add(_draw, (), "WINDOW", "POST_VIEW"))


def unregister() -> None:
    while _handlers:
        bpy.types.SpaceView3D.draw_handler_remove(_handlers.pop(), "WINDOW")
