"""Neighbour search on a uniform grid, and sums over the pairs that it finds.

A point is the complex number x + iy. An owner is the index of the first point of a pair.
"""

from __future__ import annotations

import numpy as np

from .arrays import Array
from .raster import Lattice, expand_ranges


def pairs_within(points: Array, others: Array, reach: float) -> tuple[Array, Array]:
    """All pairs nearer than `reach`, as indices into `points` (rising) and into `others`."""
    if not (len(points) and len(others)):
        return np.empty(0, np.intp), np.empty(0, np.intp)
    low = np.array([others.real.min(), others.imag.min()], float) - 2 * reach
    high = np.array([others.real.max(), others.imag.max()], float) + 2 * reach
    cell = max(reach, float(np.sqrt(np.prod(high - low) / (16 * len(others) + 1024))))
    lattice = Lattice.over(low, high, cell)
    cells = lattice.cells(others)
    order = np.argsort(cells, kind="stable")
    starts = np.r_[0, np.cumsum(np.bincount(cells, minlength=len(lattice)))]
    # Three cells in a row are one stretch of the sorted points.
    middles = lattice.cells(points)[:, None] + lattice.columns * np.arange(-1, 2)
    first, last = (starts.take(middles.ravel() + shift, mode="clip") for shift in (-1, 2))
    stretch, member = expand_ranges(first, last - first)
    point = stretch // 3
    near = np.flatnonzero(np.abs(others[order][member] - points[point]) < reach)
    return point[near], order[member[near]]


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


def unit_2d(vectors: Array) -> Array:
    """Complex vectors at length one; zero stays zero."""
    result: Array = vectors * (1 / np.maximum(np.abs(vectors), 1e-9))
    return result
