"""The layout of the town square, which is the demo's set. Its middle is clear round the origin."""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np

from . import buildings, furniture
from .solids import SceneryMesh

WEST, EAST, SOUTH, NORTH = -9.0, 18.0, -11.0, 14.0
_GATE_WIDTH_M = 6.0
_LANE_END = -22.0


# An object's name, its mesh, its x and y, and its degrees about Z.
Placed = tuple[str, SceneryMesh, tuple[float, float], float]


def town_square() -> Iterator[Placed]:
    yield "Ground", _paving(), (0, 0), 0
    yield from _terraces()
    yield "Gate", buildings.gate(_GATE_WIDTH_M), (WEST, 0), 90
    yield "Fountain", furniture.fountain(), (8.5, 4.5), 0
    yield "Stall", furniture.stall(), (-2.6, 9.7), 10
    trees = [(-6.2, -8), (4, -8.2), (15, -8), (15.4, 11.3), (3.5, 11.4), (-6.6, 11.4)]
    for number, at in enumerate(trees):
        yield "Tree", furniture.tree(number), at, 0
    for at, degrees in (((1.2, -8.2), 180), ((6.8, -8.2), 180), ((6.4, 11.6), 0), ((16, 1), -90)):
        yield "Bench", furniture.bench(), at, degrees
    for at in ((-7.6, -3.6), (-7.6, 3.6), (-2.2, -8.2), (10.5, -8.2), (16, 4.5), (10.5, 11.6)):
        yield "Lamp post", furniture.lamp_post(), at, 0
    for at in ((-8.3, -6.8), (-8.3, 8.5), (17.3, -4.8), (17.3, 7.8), (-3.6, -10.3), (12.6, -10.3)):
        yield "Planter", furniture.planter(), at, 0


def _terraces() -> Iterator[Placed]:
    """The rows of houses round the square, and along the lane behind the gate."""
    lane, behind = _GATE_WIDTH_M / 2, WEST - buildings.DEPTH_M
    # The left and right ends of each row, as seen from in front, and its number of houses.
    terraces = [
        ((WEST, NORTH), (EAST, NORTH), 5),
        ((EAST, NORTH), (EAST, SOUTH), 4),
        ((EAST, SOUTH), (WEST, SOUTH), 5),
        ((WEST, SOUTH), (WEST, -lane), 1),
        ((WEST, lane), (WEST, NORTH), 2),
        ((behind, -lane), (_LANE_END, -lane), 1),
        ((_LANE_END, -lane), (_LANE_END, lane), 1),
        ((_LANE_END, lane), (behind, lane), 1),
    ]
    number = 0
    for left, right, count in terraces:
        frontage = np.subtract(right, left) / count
        degrees = math.degrees(math.atan2(frontage[1], frontage[0]))
        for i in range(count):
            x, y = left + (i + 0.5) * frontage
            yield "House", buildings.house(math.hypot(*frontage), number), (x, y), degrees
            number += 1


def _paving() -> SceneryMesh:
    """Courses of flagstones in random tones, on a bed that reaches the horizon."""
    mesh = SceneryMesh()
    random = np.random.default_rng(0)
    plan = np.array([(0, 0, 0), (1, 0, 0), (1, 1, 0), (0, 1, 0)])
    # The bed shows through the joints, and reaches far enough to be the horizon from above.
    mesh.face("dark stone", (plan - (0.5, 0.5, 0)) * 120 + (0, 0, -0.01))
    for course, y in enumerate(np.arange(SOUTH, NORTH, 0.625)):
        for x in np.arange(_LANE_END if abs(y) < 4 else WEST, EAST + 0.5, 1.0) - course % 2 / 2:
            colour = ("paving", "paving", "pale paving", "warm paving")[random.integers(4)]
            mesh.face(colour, plan * (0.98, 0.605, 0) + (x, y, 0))
    return mesh
