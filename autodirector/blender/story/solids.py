"""Simple solids in the set's palette, gathered into one object for each piece of scenery."""

from __future__ import annotations

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import bpy
import numpy as np
from numpy.typing import ArrayLike

from ..assets.figure import plain_material

PALETTE = {
    "ochre": "#f0c068",
    "coral": "#ec9478",
    "cream": "#f6e8cb",
    "sage": "#b3cb9e",
    "sky": "#9fc6dc",
    "rose": "#e8b2b0",
    "white": "#faf5ea",
    "terracotta": "#bd5f3e",
    "slate": "#6a7489",
    "teal": "#2f8484",
    "red": "#c9493f",
    "navy": "#38557f",
    "glass": "#47647c",
    "stone": "#d6c8b0",
    "dark stone": "#ab9d89",
    "paving": "#e6cdab",
    "pale paving": "#ecd6b7",
    "warm paving": "#e0c19e",
    "wood": "#a06c42",
    "bark": "#6e4e36",
    "iron": "#30383d",
    "leaf": "#62a04e",
    "young leaf": "#8bb956",
    "water": "#62bfd8",
    "spray": "#d5f0f7",
    "lamplight": "#ffeab0",
    "orange": "#f29433",
}

Span = tuple[float, float]


class Stage:
    """The collection that the scenery goes in, and the materials that it shares."""

    def __init__(self, scene: bpy.types.Scene, name: str) -> None:
        self.collection = bpy.data.collections.new(name)
        scene.collection.children.link(self.collection)
        self.materials = {key: plain_material(key.title(), value) for key, value in PALETTE.items()}

    def place(
        self, name: str, piece: SceneryMesh, at: tuple[float, float] = (0, 0), degrees: float = 0
    ) -> None:
        mesh = bpy.data.meshes.new(name)
        mesh.from_pydata(piece.vertices, [], piece.faces)
        used = list(dict.fromkeys(piece.colours))
        for colour in used:
            mesh.materials.append(self.materials[colour])
        mesh.polygons.foreach_set("material_index", [used.index(c) for c in piece.colours])
        placed = bpy.data.objects.new(name, mesh)
        placed.location = (*at, 0)
        placed.rotation_euler.z = math.radians(degrees)
        self.collection.objects.link(placed)


class SceneryMesh:
    """Scenery in the making. Its front is towards -Y."""

    def __init__(self) -> None:
        self.vertices: list[Any] = []
        self.faces: list[list[int]] = []
        self.colours: list[str] = []

    def face(self, colour: str, corners: ArrayLike) -> None:
        start = len(self.vertices)
        self.vertices += np.asarray(corners).tolist()
        self.faces.append(list(range(start, len(self.vertices))))
        self.colours.append(colour)

    def solid(self, colour: str, rings: ArrayLike) -> None:
        """A capped tube through rings, each anticlockwise as seen from the next."""
        points = np.asarray(rings, dtype=float)
        count, around = points.shape[:2]
        rows = [[len(self.vertices) + r * around + i for i in range(around)] for r in range(count)]
        faces = [rows[0][::-1], rows[-1]]
        for low, high in pairwise(rows):
            faces += [[low[i - 1], low[i], high[i], high[i - 1]] for i in range(around)]
        self.vertices += points.reshape(-1, 3).tolist()
        self.faces += faces
        self.colours += [colour] * len(faces)

    def box(self, colour: str, x: Span, y: Span, z: Span) -> None:
        plan = [(x[0], y[0]), (x[1], y[0]), (x[1], y[1]), (x[0], y[1])]
        self.solid(colour, [[(*corner, height) for corner in plan] for height in z])

    def front(self, colour: str, outline: Sequence[Span], y: Span) -> None:
        """An outline of (x, z), anticlockwise from the front, given depth."""
        self.solid(colour, [[(x, depth, z) for x, z in outline] for depth in y[::-1]])

    def side(self, colour: str, outline: Sequence[Span], x: Span) -> None:
        """An outline of (y, z), anticlockwise from +X, given width."""
        self.solid(colour, [[(across, y, z) for y, z in outline] for across in x])

    def lathe(
        self, colour: str, profile: Sequence[Span], sides: int = 8, at: ArrayLike = (0, 0, 0)
    ) -> None:
        """A profile of (radius, height), turned about the vertical through `at`."""
        angles = 2 * np.pi * (np.arange(sides) + 0.5) / sides
        rings = [np.c_[r * np.cos(angles), r * np.sin(angles), [z] * sides] for r, z in profile]
        self.solid(colour, np.add(rings, at))

    def ball(self, colour: str, at: ArrayLike, radius: float, sides: int = 7) -> None:
        shape = [(0.35, -0.9), (0.85, -0.5), (1.0, 0.05), (0.78, 0.6), (0.3, 0.92)]
        self.lathe(colour, [(radius * r, radius * z) for r, z in shape], sides, at)


def about(middle: float, width: float) -> Span:
    return middle - width / 2, middle + width / 2
