"""Samples, extremes, distances and connected pieces of sets of points."""

from __future__ import annotations

from itertools import product

import numpy as np

from .arrays import Array, length, min_max

GOLDEN = (5**0.5 - 1) / 2
# Toward the corners of a box, with opposite ones in turn, and then toward its faces.
_CORNERS = np.array([(x, y, 1) for x, y in product((1, -1), repeat=2)])
OUTWARD = np.stack([np.r_[_CORNERS, np.eye(3)], -np.r_[_CORNERS, np.eye(3)]], axis=1).reshape(-1, 3)
BLOCK_POINTS, BLOCK_PAIRS = 20_000, 250_000  # compared at a time


def even_rows(count: int, wanted: int) -> Array:
    """Indices spread over `count` rows in no regular pattern. Any first few are spread too."""
    if count <= wanted:
        return np.argsort(np.arange(count) * GOLDEN % 1)[np.arange(wanted) % count]
    return (np.arange(wanted) * GOLDEN % 1 * count).astype(int)


def extreme_rows(points: Array) -> Array:
    """[direction]: the index of the point that lies furthest along each of `OUTWARD`."""
    low, high = min_max(points, 0)
    sides = np.maximum(high - low, 1e-3 * (high - low).max() + 1e-12)
    rows: Array = ((OUTWARD / sides).astype(points.dtype) @ (points - low).T).argmax(axis=1)
    return rows


def spanning_rows(points: Array, count: int) -> Array:
    """[count]: the indices of the extremes, and then of an even sample."""
    return np.concatenate([extreme_rows(points), even_rows(len(points), count - len(OUTWARD))])


def nearest_distances(points: Array, others: Array) -> Array:
    """[point]: the distance to the nearest of `others`, or 0 if there are none."""
    middle, gaps = points.mean(axis=0), np.full(len(points), np.inf if len(others) else 0.0)
    for start in range(0, len(others), BLOCK_POINTS):
        block = (others[start : start + BLOCK_POINTS] - middle).astype(float)
        nearest = ((block**2).sum(axis=1) - 2 * (points - middle) @ block.T).argmin(axis=1)
        gaps = np.minimum(gaps, length(points - others[start + nearest]))
    return gaps


def nearest_rows(points: Array, others: Array) -> Array:
    """[point]: the index of the nearest of `others`, which are few."""
    middle = others.mean(axis=0)
    points, others = (points - middle).astype(np.float32), (others - middle).astype(np.float32)
    halves = (others**2).sum(axis=1) / 2
    blocks = np.array_split(points, len(points) * len(others) // BLOCK_PAIRS + 1)
    return np.concatenate([(halves - block @ others.T).argmin(axis=1) for block in blocks])


def connected_labels(count: int, edges: Array) -> Array:
    """[point]: the lowest index among the points that `edges` [edge, 2] connect it to."""
    labels = np.arange(count)
    while len(edges := edges[labels[edges[:, 0]] != labels[edges[:, 1]]]):
        ends = np.sort(labels[edges], axis=1)
        labels[ends[:, 1]] = ends[:, 0]
        while ((above := labels[labels]) != labels).any():
            labels = above
    return labels


def best_rotations(rest: Array, moved: Array) -> Array:
    """[frame, 3, 3]: the turns that best take centred points [point, 3] to [frame, point, 3]."""
    left, _, right = np.linalg.svd(moved.swapaxes(1, 2).astype(float) @ rest)
    left[..., 2] *= np.sign(np.linalg.det(left @ right))[:, None]
    turns: Array = left @ right
    return turns
