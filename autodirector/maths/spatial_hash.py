"""Neighbour search on a uniform grid, and sums over the pairs that it finds.

A point is the complex number x + iy. An owner is the index of the first point of a pair.
"""

from __future__ import annotations

import numpy as np

from .arrays import Array
from .raster import Lattice


def gather(values: Array, rows: Array) -> Array:
    """`values[rows]` in half the time, for rows that are known to be in range."""
    result: Array = values.take(rows, axis=0, mode="wrap")
    return result


def pairs_within(points: Array, others: Array, reach: float) -> tuple[Array, Array]:
    """All pairs nearer than `reach`, as indices into `points` (rising) and into `others`."""
    if not (len(points) and len(others)):
        return np.empty(0, np.intp), np.empty(0, np.intp)
    low = np.array([others.real.min(), others.imag.min()], float) - 2 * reach
    high = np.array([others.real.max(), others.imag.max()], float) + 2 * reach
    cell = max(reach, float(np.sqrt(np.prod(high - low) / (16 * len(others) + 1024))))
    lattice = Lattice.over(low, high, cell)
    cells = lattice.cells(others)
    # The smallest type, since numpy sorts 16 bits by radix.
    order = np.argsort(cells.astype(np.min_scalar_type(len(lattice))), kind="stable")
    starts = np.r_[0, np.cumsum(np.bincount(cells, minlength=len(lattice)))]
    # Three cells in a row are one stretch of the sorted points.
    middles = lattice.cells(points)[:, None] + lattice.columns * np.arange(-1, 2)
    first, last = (starts.take(middles.ravel() + shift, mode="clip") for shift in (-1, 2))
    counts, ends = last - first, np.cumsum(last - first)
    member = np.repeat(last - ends, counts)
    member += np.arange(len(member))
    point = np.repeat(np.arange(len(points)), counts[::3] + counts[1::3] + counts[2::3])
    near = np.flatnonzero(np.abs(gather(others[order], member) - gather(points, point)) < reach)
    return gather(point, near), gather(order, gather(member, near))


def sum_by_owner(owners: Array, values: Array, count: int) -> Array:
    """[count]: the sum of the values of each owner, real or complex."""
    sums: Array = np.bincount(owners, values.real, count).astype(np.float32)
    if np.iscomplexobj(values):
        sums = sums.astype(np.complex64)
        sums.imag = np.bincount(owners, values.imag, count)
    return sums


def min_by_owner(owners: Array, values: Array, count: int, otherwise: float) -> Array:
    """[count]: the least value of each owner, and at most `otherwise`. Owners are in order."""
    found = np.full(count, otherwise, np.float32)
    if len(owners):
        firsts = np.flatnonzero(np.diff(owners, prepend=-1))
        found[owners[firsts]] = np.minimum(np.minimum.reduceat(values, firsts), otherwise)
    return found


def heading_2d(radians: Array) -> Array:
    """Unit vectors at these angles: `exp(1j * radians)`, several times as fast."""
    vectors = np.empty(radians.shape, np.complex64)
    radians = radians.astype(np.float32, copy=False)
    vectors.real, vectors.imag = np.cos(radians), np.sin(radians)
    return vectors


def unit_2d(vectors: Array) -> Array:
    """Complex vectors at length one; zero stays zero."""
    result: Array = vectors * (1 / np.maximum(np.abs(vectors), 1e-9))
    return result
