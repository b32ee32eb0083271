"""The exact height of a mesh under many points at once."""

from __future__ import annotations

import numpy as np

from . import raster
from .arrays import Array

STEP_UP_M = 0.5  # a surface this far above a point is still its ground, as the next stair is
MIN_NORMAL_Z = 0.2  # what is steeper is a wall
MIN_CELL_M = 0.05
BATCH = 50_000  # points


class Terrain:
    """Triangles [triangle, corner, 3], binned on a 2D grid for height queries."""

    def __init__(self, triangles: Array) -> None:
        walkable = np.abs(raster.triangle_normals(triangles)[:, 2]) > MIN_NORMAL_Z
        triangles = triangles[walkable].astype(float)
        self._planes = raster.triangle_planes(triangles)
        corners = triangles.reshape(-1, 3) if len(triangles) else np.zeros((1, 3))
        low, high = corners.min(axis=0), corners.max(axis=0)
        bins = np.clip(16 * len(triangles), 65_536, 2_000_000)
        cell = max(float(np.sqrt(np.prod((high - low)[:2] + 1) / bins)), MIN_CELL_M)
        self._lattice = raster.Lattice.over(low, high, cell)
        touched = [(np.empty(0, np.intp),) * 2, *self._lattice.touched(triangles)]
        owners, cells = (np.concatenate(column) for column in zip(*touched, strict=True))
        self._owners = owners[np.argsort(cells, kind="stable")]
        self._counts = np.bincount(cells, minlength=len(self._lattice))
        self._starts = np.cumsum(self._counts) - self._counts
        self._levels = self._level_cells()

    def _level_cells(self) -> Array:
        """[cell]: its height if it lies wholly on one level triangle, and else NaN."""
        levels = np.full(len(self._lattice), np.nan)
        cells = np.flatnonzero(self._counts == 1)
        owners = self._owners[self._starts[cells]]
        level = ~self._planes[:, 7:].any(axis=1)[owners]
        cells, planes = cells[level], self._planes[owners[level]]
        centres, inside = self._lattice.centres(cells), np.ones(len(cells), bool)
        for corner in (1 + 1j, 1 - 1j, -1 + 1j, -1 - 1j):
            inside &= raster.plane_heights(planes, centres + corner * self._lattice.cell)[1]
        levels[cells[inside]] = planes[inside, 6]
        return levels

    def under(self, points: Array) -> Array:
        """The height at points [..., 3] of the top surface within a step up, else the lowest.

        A point that is off the mesh keeps its own height.
        """
        rows = np.asarray(points).reshape(-1, 3)
        found = np.empty(len(rows))
        for start in range(0, len(rows), BATCH):
            found[start : start + BATCH] = self._under(rows[start : start + BATCH].astype(float))
        return found.reshape(np.shape(points)[:-1])

    def _under(self, points: Array) -> Array:
        flat = raster.to_complex(points)
        cells = self._lattice.cells(flat)
        found = self._levels.take(cells)
        rest = np.flatnonzero(np.isnan(found))
        found[rest] = self._search(flat[rest], cells[rest], points[rest, 2])
        return found

    def _search(self, flat: Array, cells: Array, heights: Array) -> Array:
        point, entry = raster.expand_ranges(self._starts[cells], self._counts[cells])
        z, over = raster.plane_heights(self._planes.take(self._owners[entry], axis=0), flat[point])
        point, z = point[over], z[over]
        found = heights.copy()
        if len(point):
            firsts = np.flatnonzero(np.diff(point, prepend=-1))
            top = np.maximum.reduceat(np.where(z <= found[point] + STEP_UP_M, z, -np.inf), firsts)
            found[point[firsts]] = np.maximum(top, np.minimum.reduceat(z, firsts))
        return found
