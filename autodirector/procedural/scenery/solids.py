"""A mesh builder for scenery: boxes, extrusions, lathes and balls, in a shared palette."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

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

Pair = tuple[float, float]  # an interval on one axis, or a point in a plane


class SceneryMesh:
    """Vertices in metres, faces, and each face's colour: #rrggbb or a key of `PALETTE`."""

    def __init__(self) -> None:
        self.vertices: list[Any] = []
        self.faces: list[list[int]] = []
        self.colours: list[str] = []

    def face(self, colour: str, corners: ArrayLike) -> None:
        start = len(self.vertices)
        self.vertices += np.asarray(corners).tolist()
        self.faces.append(list(range(start, len(self.vertices))))
        self.colours.append(colour)

    def loft(self, colour: str, rings: ArrayLike) -> None:
        """A capped tube through `rings` [ring, point, 3], each anticlockwise from the next."""
        points = np.asarray(rings, dtype=float)
        count, around = points.shape[:2]
        rows = [[len(self.vertices) + r * around + i for i in range(around)] for r in range(count)]
        faces = [rows[0][::-1], rows[-1]]
        for low, high in pairwise(rows):
            faces += [[low[i - 1], low[i], high[i], high[i - 1]] for i in range(around)]
        self.vertices += points.reshape(-1, 3).tolist()
        self.faces += faces
        self.colours += [colour] * len(faces)

    def box(self, colour: str, x: Pair, y: Pair, z: Pair) -> None:
        plan = [(x[0], y[0]), (x[1], y[0]), (x[1], y[1]), (x[0], y[1])]
        self.loft(colour, [[(*corner, height) for corner in plan] for height in z])

    def extrude_y(self, colour: str, outline: Sequence[Pair], y: Pair) -> None:
        """A prism from an outline of (x, z) that is anticlockwise as seen from -Y."""
        self.loft(colour, [[(x, depth, z) for x, z in outline] for depth in y[::-1]])

    def extrude_x(self, colour: str, outline: Sequence[Pair], x: Pair) -> None:
        """A prism from an outline of (y, z) that is anticlockwise as seen from +X."""
        self.loft(colour, [[(across, y, z) for y, z in outline] for across in x])

    def lathe(
        self, colour: str, profile: Sequence[Pair], sides: int = 8, at: ArrayLike = (0, 0, 0)
    ) -> None:
        """A surface of revolution: a profile of (radius, height) about the vertical at `at`."""
        angles = 2 * np.pi * (np.arange(sides) + 0.5) / sides
        rings = [np.c_[r * np.cos(angles), r * np.sin(angles), [z] * sides] for r, z in profile]
        self.loft(colour, np.add(rings, at))

    def ball(self, colour: str, at: ArrayLike, radius: float, sides: int = 7) -> None:
        shape = [(0.35, -0.9), (0.85, -0.5), (1.0, 0.05), (0.78, 0.6), (0.3, 0.92)]
        self.lathe(colour, [(radius * r, radius * z) for r, z in shape], sides, at)


def centred(middle: float, width: float) -> Pair:
    return middle - width / 2, middle + width / 2
