"""The shapes that a story's blocks and props can have. Each stands on the origin, facing -Y."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from ...maths.arrays import Array
from ...model.story import StoryBlock
from . import buildings, furniture
from .solids import Pair, SceneryMesh, centred


def _box() -> SceneryMesh:
    mesh = SceneryMesh()
    mesh.box("wood", centred(0, 1), centred(0, 1), (0, 1))
    return mesh


def _lathed(colour: str, profile: list[Pair]) -> SceneryMesh:
    mesh = SceneryMesh()
    mesh.lathe(colour, profile, 20)
    return mesh


def _cone() -> SceneryMesh:
    mesh = SceneryMesh()
    mesh.box("orange", centred(0, 0.4), centred(0, 0.4), (0, 0.03))
    for colour, low, high in (("orange", 0.03, 0.28), ("white", 0.28, 0.42), ("orange", 0.42, 0.6)):
        mesh.lathe(colour, [(0.16 - 0.22 * z, z) for z in (low, high)], 12)
    return mesh


def _ramp() -> SceneryMesh:
    mesh = SceneryMesh()
    mesh.extrude_x("wood", [(-2, 0), (2, 0), (-2, 1)], centred(0, 2.6))
    return mesh


def _stool() -> SceneryMesh:
    mesh = SceneryMesh()
    mesh.lathe("wood", [(0.2, 0.41), (0.2, 0.45)], 12)
    for x in (-0.11, 0.11):
        for y in (-0.11, 0.11):
            mesh.box("iron", centred(x, 0.035), centred(y, 0.035), (0, 0.41))
    return mesh


def _table() -> SceneryMesh:
    mesh = SceneryMesh()
    mesh.lathe("iron", [(0.24, 0), (0.22, 0.03), (0.035, 0.06), (0.035, 0.7)], 12)
    mesh.lathe("wood", [(0.4, 0.7), (0.4, 0.74)], 16)
    return mesh


def _car() -> SceneryMesh:
    mesh = SceneryMesh()
    body = [(-2.05, 0.28), (2.05, 0.28), (2.1, 0.55), (2.0, 0.88), (-1.0, 0.88), (-2.0, 0.72)]
    mesh.extrude_x("red", [*body, (-2.1, 0.5)], centred(0, 1.7))
    mesh.extrude_x("glass", [(-1.0, 0.88), (1.6, 0.88), (1.0, 1.3), (-0.35, 1.3)], centred(0, 1.48))
    mesh.box("red", centred(0, 1.52), (-0.38, 1.03), (1.3, 1.35))
    mesh.box("red", centred(0, 1.52), centred(0.35, 0.12), (0.88, 1.3))
    turn = np.linspace(0, 2 * np.pi, 16, endpoint=False)
    for side in (-1, 1):
        mesh.box("lamplight", centred(0.58 * side, 0.34), (-2.11, -2.0), (0.52, 0.66))
        mesh.box("orange", centred(0.6 * side, 0.34), (2.0, 2.11), (0.6, 0.72))
        for y in (-1.3, 1.3):
            for colour, radius, width in (("iron", 0.34, 0.24), ("stone", 0.18, 0.26)):
                rim = [(y + radius * np.cos(a), 0.34 + radius * np.sin(a)) for a in turn]
                mesh.extrude_x(colour, rim, centred(0.77 * side, width))
    return mesh


_BALL_PROFILE = [
    (0.12 * np.sin(a), 0.12 - 0.12 * np.cos(a)) for a in np.linspace(0.1, np.pi - 0.1, 11)
]
# By name: what builds it, and which of its colours a story's `colour` replaces.
SHAPES: dict[str, tuple[Callable[[], SceneryMesh], str]] = {
    "box": (_box, "wood"),
    "ball": (lambda: _lathed("red", _BALL_PROFILE), "red"),
    "cylinder": (lambda: _lathed("teal", [(0.3, 0), (0.3, 0.9)]), "teal"),
    "cone": (_cone, "orange"),
    "ramp": (_ramp, "wood"),
    "stool": (_stool, "wood"),
    "bench": (furniture.bench, "wood"),
    "table": (_table, "wood"),
    "tree": (lambda: furniture.tree(0), "leaf"),
    "lamp": (furniture.lamp_post, "iron"),
    "house": (lambda: buildings.house(6.0, 0), "ochre"),
    "car": (_car, "red"),
}


def resolve_size(own: Array, size: Any) -> Array:
    """Width, depth and height in metres. `size` is all three, the longest, or None for `own`."""
    if size is None:
        return own
    result: Array = own * size / max(own.max(), 1e-9) if np.ndim(size) == 0 else np.array(size)
    return result


def shape_mesh(block: StoryBlock) -> tuple[SceneryMesh, Array]:
    """A block's or prop's mesh at its written size and colour, and that size [3] in metres."""
    make, main_colour = SHAPES[block.shape or "box"]
    mesh = make()
    points = np.array(mesh.vertices)
    low, own = points.min(axis=0), np.ptp(points, axis=0)
    size = resolve_size(own, block.size)
    mesh.vertices = ((points - low - own * (0.5, 0.5, 0)) * size / own).tolist()
    mesh.colours = [(block.colour or c) if c == main_colour else c for c in mesh.colours]
    return mesh, size
