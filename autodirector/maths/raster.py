"""Rasterises triangles [triangle, corner, 3], seen from above, onto a grid of square cells."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from .arrays import Array, unit

BATCH = 500_000  # pairs of a triangle and a cell
EDGE = 1e-6  # a point this near an edge is on it, so that none falls between two triangles


@dataclass(frozen=True)
class Lattice:
    """A 2D grid, with cells numbered row by row. A point is the complex number x + iy."""

    corner: complex
    cell: float
    columns: int
    rows: int

    @classmethod
    def over(cls, low: Array, high: Array, cell: float) -> Lattice:
        """The grid that covers a box, plus a rim of spare cells for all that lies further out."""
        columns, rows = (np.ceil((high[:2] - low[:2]) / cell) + 4).astype(int).tolist()
        return cls(complex(low[0] - 2 * cell, low[1] - 2 * cell), cell, columns, rows)

    def __len__(self) -> int:
        return self.columns * self.rows

    def cells(self, points: Array) -> Array:
        """The number of the cell that holds each point."""
        scaled = (points - self.corner) * (1 / self.cell)
        column = np.clip(scaled.real, 0, self.columns - 1).astype(np.intp)
        result: Array = np.clip(scaled.imag, 0, self.rows - 1).astype(np.intp) * self.columns
        result += column
        return result

    def centres(self, cells: Array) -> Array:
        row, column = np.divmod(cells, self.columns)
        result: Array = self.corner + (column + 1j * row + (0.5 + 0.5j)) * self.cell
        return result

    def touched(self, triangles: Array) -> Iterator[tuple[Array, Array]]:
        """Batches of (triangle, cell), for each cell inside the rim that a triangle touches."""
        corners = (to_complex(triangles) - self.corner) / self.cell
        first, count = _span(corners.imag.min(axis=1), corners.imag.max(axis=1), self.rows)
        _, widths = _span(corners.real.min(axis=1), corners.real.max(axis=1), self.columns)
        count[widths == 0] = 0
        for batch in _batches(count):
            owner, row = expand_ranges(first[batch], count[batch])
            owner += batch.start
            start, width = _span(*_extent_in_row(corners[owner], row), self.columns)
            for part in _batches(width):
                strip, column = expand_ranges(start[part], width[part])
                yield owner[part][strip], row[part][strip] * self.columns + column


def to_complex(points: Array) -> Array:
    """Points [..., 2 or 3] as x + iy."""
    result: Array = points[..., 0] + 1j * points[..., 1]
    return result


def expand_ranges(starts: Array, counts: Array) -> tuple[Array, Array]:
    """For ranges given by start and count: which range each member is of, and the member."""
    owners = np.repeat(np.arange(len(counts)), counts)
    return owners, np.arange(len(owners)) + np.repeat(starts - np.cumsum(counts) + counts, counts)


def triangle_normals(triangles: Array) -> Array:
    return unit(np.cross(triangles[:, 1] - triangles[:, 0], triangles[:, 2] - triangles[:, 0]))


def triangle_planes(triangles: Array) -> Array:
    """[triangle, 9]: barycentric coefficients for `plane_heights`; NaN for a vertical triangle."""
    a, b, c = to_complex(triangles).T
    twice_area = ((b - a).conj() * (c - a)).imag
    twice_area = np.where(np.abs(twice_area) < 1e-12, np.nan, twice_area)
    u, v = -1j * (c - a), 1j * (b - a)
    shares = np.stack([u.real, u.imag, v.real, v.imag]) / twice_area
    z = triangles[..., 2].T
    return np.stack([a.real, a.imag, *shares, z[0], z[1] - z[0], z[2] - z[0]], axis=1)


def plane_heights(rows: Array, points: Array) -> tuple[Array, Array]:
    """For rows of `triangle_planes`: the height at each point, and whether it is inside."""
    x, y = points.real - rows[:, 0], points.imag - rows[:, 1]
    u, v = x * rows[:, 2] + y * rows[:, 3], x * rows[:, 4] + y * rows[:, 5]
    over = (u >= -EDGE) & (v >= -EDGE) & (u + v <= 1 + EDGE)
    return rows[:, 6] + u * rows[:, 7] + v * rows[:, 8], over


def nearest_on_edges(triangles: Array, points: Array) -> Array:
    """For each triangle and its point, the nearest point on its edges, in plan."""
    starts = to_complex(triangles)
    sides = np.roll(starts, -1, axis=1) - starts
    shares = ((points[:, None] - starts) * sides.conj()).real / (np.abs(sides) ** 2 + 1e-18)
    feet = starts + np.clip(shares, 0, 1) * sides
    result: Array = feet[np.arange(len(feet)), np.abs(feet - points[:, None]).argmin(axis=1)]
    return result


def _span(low: Array, high: Array, size: int) -> tuple[Array, Array]:
    """The first cell and the number of cells from `low` to `high`, leaving out the rim."""
    first = np.floor(np.clip(low, 1, size)).astype(np.intp)
    last = np.floor(np.clip(high, 0, size - 2)).astype(np.intp)
    return first, np.maximum(last - first + 1, 0)


def _extent_in_row(corners: Array, row: Array) -> tuple[Array, Array]:
    """The least and greatest x of each triangle within its row of cells."""
    sides = np.roll(corners, -1, axis=1) - corners
    rise = np.where(np.abs(sides.imag) < 1e-12, 1e-12, sides.imag)
    enters, leaves = ((row[:, None] + edge - corners.imag) / rise for edge in (-EDGE, 1 + EDGE))
    within = (np.maximum(enters, leaves) >= 0) & (np.minimum(enters, leaves) <= 1)
    one, other = (corners.real + np.clip(t, 0, 1) * sides.real for t in (enters, leaves))
    low = np.where(within, np.minimum(one, other), np.inf).min(axis=1)
    return low, np.where(within, np.maximum(one, other), -np.inf).max(axis=1)


def _batches(counts: Array) -> list[slice]:
    """Slices whose counts each add up to about `BATCH`."""
    cuts = np.flatnonzero(np.diff(np.cumsum(counts) // BATCH)) + 1
    ends = [0, *cuts.tolist(), len(counts)]
    return [slice(*ends[n : n + 2]) for n in range(len(ends) - 1)]
