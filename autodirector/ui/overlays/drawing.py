"""Flat shapes and text, in a region's pixels."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

import blf
import bpy
import numpy as np

FONT, TEXT_PX = 0, 11
RING_SEGMENTS = 32

Colour = Sequence[float]  # with alpha


def ui_scale() -> float:
    context: Any = bpy.context
    return float(context.preferences.system.ui_scale)


def boxes(edges: Iterable[Sequence[float]], colour: Colour) -> None:
    """Each is left, bottom, right and top."""
    corners = ((0, 1), (2, 1), (2, 3), (0, 1), (2, 3), (0, 3))
    _fill("TRIS", [(box[x], box[y]) for box in edges for x, y in corners], colour)


def pointer(x: float, bottom: float, size: float, colour: Colour) -> None:
    _fill("TRIS", [(x - size, bottom), (x + size, bottom), (x, bottom + 2 * size)], colour)


def ring(centre: Sequence[float], radius: float, width: float, colour: Colour) -> None:
    turns = np.exp(1j * np.linspace(0, 2 * np.pi, RING_SEGMENTS + 1))
    points = complex(*centre) + np.outer(turns, (radius - width / 2, radius + width / 2)).ravel()
    _fill("TRI_STRIP", np.c_[points.real, points.imag].tolist(), colour)


def label(choices: Iterable[str], left: float, middle: float, room: float, colour: Colour) -> None:
    """The first of these texts that fits in the room, if any does."""
    blf.size(FONT, TEXT_PX * ui_scale())
    if text := next((each for each in choices if blf.dimensions(FONT, each)[0] <= room), ""):
        blf.color(FONT, *colour)
        blf.position(FONT, round(left), round(middle - blf.dimensions(FONT, "H")[1] / 2), 0)
        blf.draw(FONT, text)


def _fill(kind: str, points: Sequence[Sequence[float]], colour: Colour) -> None:
    import gpu  # not to be had in the background
    from gpu_extras.batch import batch_for_shader

    shader: Any = gpu.shader.from_builtin("UNIFORM_COLOR")
    shader.uniform_float("color", colour)
    gpu.state.blend_set("ALPHA")
    batch_for_shader(shader, kind, {"pos": points}).draw(shader)
    gpu.state.blend_set("NONE")
