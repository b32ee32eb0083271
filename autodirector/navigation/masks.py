"""Masks on the ground: painted density, and point-in-zone tests."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ..maths.arrays import Array
from ..maths.raster import Lattice, plane_heights, triangle_planes
from ..model.site import DensityPaint

FLAT_ZONE_REACH_M = 1000.0  # up and down from a flat zone
MAX_FLAT_M = 0.5  # a thinner zone counts as flat


def density_at(lattice: Lattice, points: Array, paints: Sequence[DensityPaint]) -> Array:
    """[point]: the painted value, from 0 to 1, rasterised on the lattice."""
    painted = np.zeros(len(lattice))
    for paint in paints:
        # Each channel is interpolated as though it were the triangles' height.
        tables = [
            triangle_planes(np.dstack([paint.triangles[..., :2], channel]))
            for channel in np.moveaxis(paint.values, 2, 0)
        ]
        for owners, cells in lattice.touched(paint.triangles):
            found = [plane_heights(table[owners], lattice.centres(cells)) for table in tables]
            over = found[0][1]
            values = found[0][0][over]
            if paint.image is not None:
                rows, columns = paint.image.shape
                down = np.floor(found[1][0][over] * rows).astype(int) % rows
                values = paint.image[down, np.floor(values * columns).astype(int) % columns]
            np.maximum.at(painted, cells[over], values)
    return painted[lattice.cells(points)].clip(0, 1)


def in_zone(triangles: Array, points: Array, below: float = 1.0) -> Array:
    """[point]: whether it is over or under a flat zone, or inside a solid one."""
    low, high = float(triangles[..., 2].min()), float(triangles[..., 2].max())
    if high - low < MAX_FLAT_M:
        low, high = low - FLAT_ZONE_REACH_M, high + FLAT_ZONE_REACH_M
    inside = np.zeros(len(points), bool)
    corners = triangles.reshape(-1, 3)[:, :2]
    near = (points[:, :2] >= corners.min(axis=0)) & (points[:, :2] <= corners.max(axis=0))
    level = (points[:, 2] > low - below - 1e-3) & (points[:, 2] < high)
    rows = np.flatnonzero(near.all(axis=1) & level)
    flat = points[rows, 0] + 1j * points[rows, 1]
    for plane in triangle_planes(triangles) if len(rows) else ():
        inside[rows] |= plane_heights(plane[None], flat)[1]
    return inside
