"""A voxel distance field of the set, for flying and swimming agents."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np

from ..maths.arrays import Array, unit
from ..maths.raster import Lattice, plane_heights, triangle_normals, triangle_planes

MAX_VOXELS = 1_500_000
MAX_CLEARANCE_VOXELS = 5  # longer distances are clamped


class Airspace:
    def __init__(self, low: Array, high: Array, finest: float, solids: Iterable[Array]) -> None:
        """Voxelise `solids`, which are batches of triangles, between two corners."""
        self.cell = max(finest, float(np.cbrt(np.prod(high - low) / MAX_VOXELS)))
        lattice = Lattice.over(low, high, self.cell)
        storeys = int((high[2] - low[2]) / self.cell) + 3
        self._corner = np.array([lattice.corner.real, lattice.corner.imag, low[2] - self.cell])
        edges = np.zeros((len(lattice), storeys + 1), np.int32)
        for triangles in solids:
            facing, table = np.abs(triangle_normals(triangles)[:, 2]), triangle_planes(triangles)
            slack = 0.71 * self.cell * np.sqrt(1 - facing.clip(0, 1) ** 2) / (facing + 1e-9)
            bottoms, tops = triangles[..., 2].min(axis=1), triangles[..., 2].max(axis=1)
            for owners, cells in lattice.touched(triangles):
                z = plane_heights(table[owners], lattice.centres(cells))[0]
                bottom = np.fmax(z - slack[owners], bottoms[owners])
                top = np.fmin(z + slack[owners], tops[owners])
                first, last = np.floor((np.sort([bottom, top], 0) - self._corner[2]) / self.cell)
                np.add.at(edges, (cells, first.clip(0, storeys).astype(int)), 1)
                np.add.at(edges, (cells, (last + 1).clip(0, storeys).astype(int)), -1)
        solid = (np.cumsum(edges, axis=1)[:, :-1] > 0).reshape(lattice.rows, lattice.columns, -1)
        gaps = np.where(solid.swapaxes(0, 1), 0, MAX_CLEARANCE_VOXELS).astype(np.float32)
        for _ in range(MAX_CLEARANCE_VOXELS):
            for axis in range(3):
                view = np.moveaxis(gaps, axis, 0)
                view[1:] = np.minimum(view[1:], view[:-1] + 1)
                view[:-1] = np.minimum(view[:-1], view[1:] + 1)
        self._shape, self._gaps = np.array(gaps.shape), gaps.ravel()
        self._away = np.stack(np.gradient(gaps), axis=-1).reshape(-1, 3)

    def _voxels(self, points: Array) -> Array:
        index = np.clip((points - self._corner) / self.cell, 0, self._shape - 1).astype(np.intp)
        result: Array = index @ (self._shape[1] * self._shape[2], self._shape[2], 1)
        return result

    def clearance(self, points: Array) -> Array:
        """[point]: Manhattan distance to the set, in voxels; 0 in one that the set touches."""
        return self._gaps[self._voxels(points)]

    def from_solid(self, points: Array) -> Array:
        return unit(self._away[self._voxels(points)])

    def clear_share(self, points: Array, strides: Array, min_clearance: float) -> Array:
        """[point]: the share of each stride that is free of voxels under `min_clearance`."""
        longest = self.cell * max(min_clearance - 0.5, 0.5)
        steps = int(np.abs(strides).max(initial=0) / longest) + 1
        shares, going = np.ones(len(points)), np.arange(len(points))
        for step in range(1, steps + 1):
            hit = self.clearance(points[going] + strides[going] * (step / steps)) < min_clearance
            shares[going[hit]], going = (step - 1) / steps, going[~hit]
        return shares
