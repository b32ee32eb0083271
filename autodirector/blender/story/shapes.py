"""The simple solids that blocks and props are made of. Each stands on the origin, facing -Y."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import bpy
import numpy as np

from ...maths.arrays import Array
from ...model.story import StoryBlock
from ..assets.figure import plain_material
from . import buildings, furniture
from .solids import PALETTE, SceneryMesh, about


def _box() -> SceneryMesh:
    piece = SceneryMesh()
    piece.box("wood", about(0, 1), about(0, 1), (0, 1))
    return piece


def _turned(colour: str, profile: list[tuple[float, float]]) -> Callable[[], SceneryMesh]:
    def make() -> SceneryMesh:
        piece = SceneryMesh()
        piece.lathe(colour, profile, 20)
        return piece

    return make


def _cone() -> SceneryMesh:
    piece = SceneryMesh()
    piece.box("orange", about(0, 0.4), about(0, 0.4), (0, 0.03))
    for colour, low, high in (("orange", 0.03, 0.28), ("white", 0.28, 0.42), ("orange", 0.42, 0.6)):
        piece.lathe(colour, [(0.16 - 0.22 * z, z) for z in (low, high)], 12)
    return piece


def _ramp() -> SceneryMesh:
    piece = SceneryMesh()
    piece.side("wood", [(-2, 0), (2, 0), (-2, 1)], about(0, 2.6))
    return piece


def _stool() -> SceneryMesh:
    piece = SceneryMesh()
    piece.lathe("wood", [(0.2, 0.41), (0.2, 0.45)], 12)
    for x in (-0.11, 0.11):
        for y in (-0.11, 0.11):
            piece.box("iron", about(x, 0.035), about(y, 0.035), (0, 0.41))
    return piece


def _table() -> SceneryMesh:
    piece = SceneryMesh()
    piece.lathe("iron", [(0.24, 0), (0.22, 0.03), (0.035, 0.06), (0.035, 0.7)], 12)
    piece.lathe("wood", [(0.4, 0.7), (0.4, 0.74)], 16)
    return piece


def _car() -> SceneryMesh:
    piece = SceneryMesh()
    body = [(-2.05, 0.28), (2.05, 0.28), (2.1, 0.55), (2.0, 0.88), (-1.0, 0.88), (-2.0, 0.72)]
    piece.side("red", [*body, (-2.1, 0.5)], about(0, 1.7))
    piece.side("glass", [(-1.0, 0.88), (1.6, 0.88), (1.0, 1.3), (-0.35, 1.3)], about(0, 1.48))
    piece.box("red", about(0, 1.52), (-0.38, 1.03), (1.3, 1.35))
    piece.box("red", about(0, 1.52), about(0.35, 0.12), (0.88, 1.3))
    turn = np.linspace(0, 2 * np.pi, 16, endpoint=False)
    for side in (-1, 1):
        piece.box("lamplight", about(0.58 * side, 0.34), (-2.11, -2.0), (0.52, 0.66))
        piece.box("orange", about(0.6 * side, 0.34), (2.0, 2.11), (0.6, 0.72))
        for y in (-1.3, 1.3):
            for colour, radius, width in (("iron", 0.34, 0.24), ("stone", 0.18, 0.26)):
                rim = [(y + radius * np.cos(a), 0.34 + radius * np.sin(a)) for a in turn]
                piece.side(colour, rim, about(0.77 * side, width))
    return piece


_ROUND = [(0.12 * np.sin(a), 0.12 - 0.12 * np.cos(a)) for a in np.linspace(0.1, np.pi - 0.1, 11)]
# Each with the colour that a story's own replaces.
SHAPES: dict[str, tuple[Callable[[], SceneryMesh], str]] = {
    "box": (_box, "wood"),
    "ball": (_turned("red", _ROUND), "red"),
    "cylinder": (_turned("teal", [(0.3, 0), (0.3, 0.9)]), "teal"),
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


def fitted(own: Array, size: Any) -> Array:
    """The width, depth and height, from all three, the longest, or none."""
    if size is None:
        return own
    result: Array = own * size / max(own.max(), 1e-9) if np.ndim(size) == 0 else np.array(size)
    return result


def piece_of(block: StoryBlock) -> tuple[SceneryMesh, Array]:
    """In metres, with its size."""
    make, painted = SHAPES[block.shape or "box"]
    piece = make()
    points = np.array(piece.vertices)
    low, own = points.min(axis=0), np.ptp(points, axis=0)
    size = fitted(own, block.size)
    piece.vertices = ((points - low - own * (0.5, 0.5, 0)) * size / own).tolist()
    piece.colours = [(block.colour or c) if c == painted else c for c in piece.colours]
    return piece, size


class Paints:
    """One material for each colour, given as #rrggbb or by its name in the palette."""

    def __init__(self) -> None:
        self._materials: dict[str, Any] = {}

    def object_of(self, name: str, piece: SceneryMesh, units: float, lift: float = 0.0) -> Any:
        mesh = bpy.data.meshes.new(name)
        points = (np.array(piece.vertices) + np.array((0, 0, lift))) * units
        mesh.from_pydata(points.tolist(), [], piece.faces)
        used = list(dict.fromkeys(piece.colours))
        for colour in used:
            if colour not in self._materials:
                paint = PALETTE.get(colour, colour)
                self._materials[colour] = plain_material(colour.title(), paint)
            mesh.materials.append(self._materials[colour])
        mesh.polygons.foreach_set("material_index", [used.index(c) for c in piece.colours])
        return bpy.data.objects.new(name, mesh)
