"""The set as something to stand on and to find a way through."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from ..maths.arrays import UP, Array, flat, length
from ..maths.raster import plane_heights, triangle_normals, triangle_planes
from ..maths.terrain import STEP_UP_M, Terrain

STEP_M = 0.3  # the highest stair; a seat is higher
HEADROOM_M = 1.2
STRETCH_M = 0.2


@dataclass(frozen=True)
class ObstacleDisc:
    """Someone or something to go round."""

    x: float
    y: float
    radius: float


# The corners [point, 3] of a way from one point to another, or None if there is no way.
RouteFinder = Callable[[Array, Array, Sequence[ObstacleDisc]], Array | None]


class SetFloor:
    def __init__(self, triangles: Array) -> None:
        self._terrain = Terrain(triangles)
        facing = triangle_normals(triangles)[:, 2]
        level = np.abs(facing) > 0.2
        self._planes, self._upward = triangle_planes(triangles[level]), facing[level] > 0
        self._tops: dict[complex, float] = {}

    def covers(self, x: float, y: float) -> bool:
        return bool(plane_heights(self._planes, np.full(len(self._planes), complex(x, y)))[1].any())

    def top(self, x: float, y: float) -> float:
        """The lowest surface there that has room above it: a block's top, but a room's floor."""
        if (point := complex(x, y)) not in self._tops:
            z, over = plane_heights(self._planes, np.full(len(self._planes), point))
            z, upward = z[over], self._upward[over]
            self._tops[point] = float(z.max()) if len(z) else 0.0
            for level in np.sort(z[upward]).tolist():
                gaps = np.where(z > level + 0.002, z - level, np.inf)
                nearest = gaps.argmin()
                if gaps[nearest] > HEADROOM_M and (np.isinf(gaps[nearest]) or not upward[nearest]):
                    self._tops[point] = level
                    break
        return self._tops[point]

    def under(self, points: Array) -> Array:
        """The height of the ground within a step above each point, or anywhere below it."""
        lowered = points + UP * (STEP_M - STEP_UP_M)
        z = self._terrain.under(lowered)
        off = (z == lowered[..., 2]) | (z > points[..., 2] + STEP_M + 1e-6)
        return np.where(off, points[..., 2], z)

    def draped(self, line: Array) -> Array:
        """The line, laid on the ground that it starts from, up slopes and stairs and down."""
        line = line.astype(float)
        stretches = np.cumsum(length(flat(np.diff(line, axis=0)))) // STRETCH_M
        cuts = [1, *(np.flatnonzero(np.diff(stretches)) + 2).tolist(), len(line)]
        for start, stop in pairwise(cuts):
            line[start:stop, 2] = line[start - 1, 2]
            line[start:stop, 2] = self.under(line[start:stop])
        return line
