"""What is painted or fenced off on the ground."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ..maths.arrays import Array
from ..maths.raster import Lattice, plane_heights, triangle_planes
from ..model.site import DensityPaint

FENCE_M = 1000.0  # up and down from a flat zone


def density_at(lattice: Lattice, points: Array, paints: Sequence[DensityPaint]) -> Array:
    """[point]: from 0 to 1."""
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
    result: Array = painted[lattice.cells(points)].clip(0, 1)
    return result


def covers(triangles: Array, points: Array, below: float = 1.0) -> Array:
    """[point]: whether it is over or under a flat zone, or inside a solid one."""
    low, high = _heights(triangles)
    inside = np.zeros(len(points), bool)
    corners = triangles.reshape(-1, 3)[:, :2]
    near = (points[:, :2] >= corners.min(axis=0)) & (points[:, :2] <= corners.max(axis=0))
    rows = np.flatnonzero(
        near.all(axis=1) & (points[:, 2] > low - below - 1e-3) & (points[:, 2] < high)
    )
    flat = points[rows, 0] + 1j * points[rows, 1]
    for plane in triangle_planes(triangles) if len(rows) else ():
        inside[rows] |= plane_heights(plane[None], flat)[1]
    return inside


def _heights(triangles: Array) -> tuple[float, float]:
    low, high = float(triangles[..., 2].min()), float(triangles[..., 2].max())
    return (low - FENCE_M, high + FENCE_M) if high - low < 0.5 else (low, high)
