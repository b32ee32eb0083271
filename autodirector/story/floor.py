"""Ground heights on a story's set, from its triangles [triangle, corner, 3] in metres."""

from __future__ import annotations

from itertools import pairwise

import numpy as np

from ..maths.arrays import UP, Array, flat, length
from ..maths.raster import plane_heights, triangle_normals, triangle_planes
from ..maths.terrain import STEP_UP_M, Terrain

STEP_M = 0.3  # the highest stair; a seat is higher
HEADROOM_M = 1.2  # free above a surface, for it to count as a floor
DRAPE_STEP_M = 0.2
MIN_NORMAL_Z = 0.2  # a steeper face is a wall
COPLANAR_M = 0.002


class SetFloor:
    def __init__(self, triangles: Array) -> None:
        self._terrain = Terrain(triangles)
        facing = triangle_normals(triangles)[:, 2]
        level = np.abs(facing) > MIN_NORMAL_Z
        self._planes, self._upward = triangle_planes(triangles[level]), facing[level] > 0
        self._tops: dict[complex, float] = {}

    def covers(self, x: float, y: float) -> bool:
        """Whether there is any ground above or below the point."""
        return bool(plane_heights(self._planes, np.full(len(self._planes), complex(x, y)))[1].any())

    def top(self, x: float, y: float) -> float:
        """The height of the lowest surface with headroom: a block's top, but a room's floor."""
        if (point := complex(x, y)) not in self._tops:
            z, over = plane_heights(self._planes, np.full(len(self._planes), point))
            z, upward = z[over], self._upward[over]
            self._tops[point] = float(z.max()) if len(z) else 0.0
            for level in np.sort(z[upward]).tolist():
                gaps = np.where(z > level + COPLANAR_M, z - level, np.inf)
                nearest = gaps.argmin()
                if gaps[nearest] > HEADROOM_M and (np.isinf(gaps[nearest]) or not upward[nearest]):
                    self._tops[point] = level
                    break
        return self._tops[point]

    def under(self, points: Array) -> Array:
        """The ground's height below each point, or up to a step above it; else the point's own."""
        lowered = points + UP * (STEP_M - STEP_UP_M)
        z = self._terrain.under(lowered)
        off = (z == lowered[..., 2]) | (z > points[..., 2] + STEP_M + 1e-6)
        return np.where(off, points[..., 2], z)

    def draped(self, line: Array) -> Array:
        """A line [point, 3] laid on the ground from its first point, over slopes and stairs."""
        line = line.astype(float)
        stretches = np.cumsum(length(flat(np.diff(line, axis=0)))) // DRAPE_STEP_M
        cuts = [1, *(np.flatnonzero(np.diff(stretches)) + 2).tolist(), len(line)]
        for start, stop in pairwise(cuts):
            line[start:stop, 2] = line[start - 1, 2]
            line[start:stop, 2] = self.under(line[start:stop])
        return line
