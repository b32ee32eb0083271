"""Lines that are drawn over the viewport. Nothing is added to the scene."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import bpy

from ..maths.arrays import Array

LINE_WIDTH_PX = 3

Lines = tuple[Array, Sequence[float]]  # [segment, 2, 3] in scene units, and a colour with alpha
Painter = Callable[[Any], Iterable[Lines]]  # given the context
_handlers: dict[Painter, Any] = {}


def show(painter: Painter) -> None:
    if not bpy.app.background:
        view = bpy.types.SpaceView3D
        _handlers[painter] = view.draw_handler_add(_draw, (painter,), "WINDOW", "POST_VIEW")


def hide(painter: Painter) -> None:
    if painter in _handlers:
        bpy.types.SpaceView3D.draw_handler_remove(_handlers.pop(painter), "WINDOW")


def _draw(painter: Painter) -> None:
    import gpu  # not to be had in the background
    from gpu_extras.batch import batch_for_shader

    context: Any = bpy.context
    for segments, colour in painter(context) if context.space_data.overlay.show_overlays else ():
        shader: Any = gpu.shader.from_builtin("POLYLINE_UNIFORM_COLOR")
        shader.uniform_float("viewportSize", (context.region.width, context.region.height))
        shader.uniform_float("lineWidth", LINE_WIDTH_PX * context.preferences.system.ui_scale)
        shader.uniform_float("color", colour)
        gpu.state.blend_set("ALPHA")
        batch_for_shader(shader, "LINES", {"pos": segments.reshape(-1, 3).tolist()}).draw(shader)
        gpu.state.blend_set("NONE")
