"""Draws predicted paths in the viewport. Nothing is added to the scene."""

from __future__ import annotations

from typing import Any

import bpy
import numpy as np

from ..maths.arrays import Array, length
from ..model.shots import Film
from .events import shown_film
from .properties import sidebar

COLOUR = (0.2, 0.75, 1.0)
_handlers: list[Any] = []


def predicted_lines(film: Film, frame: int) -> list[tuple[Array, float]]:
    """For each thing in flight, its latest prediction: [segment, 2, 3], and its probability."""
    latest = {
        event.objects[0]: event
        for event in sorted(film.events, key=lambda event: event.cue)
        if event.path and event.cue <= frame <= event.frame
    }
    lines = []
    for event in latest.values():
        path = np.array(event.path)
        arms = 0.03 * float(length(np.diff(path, axis=0)).sum()) * np.eye(3)
        cross = np.stack([path[-1] - arms, path[-1] + arms], axis=1)
        lines.append(
            (np.r_[np.stack([path[:-1], path[1:]], axis=1), cross], event.probability or 0)
        )
    return lines


def _draw() -> None:
    import gpu  # not to be had in the background
    from gpu_extras.batch import batch_for_shader

    context: Any = bpy.context
    if not (context.space_data.overlay.show_overlays and sidebar(context.scene).show_paths):
        return
    film = shown_film(context)
    for segments, probability in predicted_lines(film, context.scene.frame_current) if film else ():
        shader: Any = gpu.shader.from_builtin("POLYLINE_UNIFORM_COLOR")
        shader.uniform_float("viewportSize", (context.region.width, context.region.height))
        shader.uniform_float("lineWidth", 3 * context.preferences.system.ui_scale)
        shader.uniform_float("color", (*COLOUR, 0.3 + 0.7 * probability))
        gpu.state.blend_set("ALPHA")
        batch_for_shader(shader, "LINES", {"pos": segments.reshape(-1, 3).tolist()}).draw(shader)
        gpu.state.blend_set("NONE")


def register() -> None:
    if not bpy.app.background:
        _handlers.append(bpy.types.SpaceView3D.draw_handler_add(_draw, (), "WINDOW", "POST_VIEW"))


def unregister() -> None:
    while _handlers:
        bpy.types.SpaceView3D.draw_handler_remove(_handlers.pop(), "WINDOW")
