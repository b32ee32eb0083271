"""The array type, and vector helpers. Vectors are [..., 3], and leading shapes broadcast."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

UP = np.array((0.0, 0.0, 1.0))


def dot(a: Array, b: Array) -> Array:
    result: Array = np.einsum("...i,...i->...", a, b)
    return result


def cross(a: Array, b: Array) -> Array:
    """As `np.cross`, which is several times slower on small tables."""
    ax, ay, az, bx, by, bz = a[..., 0], a[..., 1], a[..., 2], b[..., 0], b[..., 1], b[..., 2]
    return np.stack([ay * bz - az * by, az * bx - ax * bz, ax * by - ay * bx], axis=-1)


def cofactors(linear: Array) -> Array:
    """Of matrices [..., 3, 3]: each one's inverse, transposed and times its determinant."""
    result = np.empty(linear.shape)
    for row in range(3):
        result[..., row, :] = cross(linear[..., row - 2, :], linear[..., row - 1, :])
    return result


def length(vectors: Array) -> Array:
    return np.sqrt(dot(vectors, vectors))


def unit(vectors: Array) -> Array:
    """The same directions at length one; a zero vector stays zero."""
    result: Array = vectors / np.maximum(length(vectors), 1e-12)[..., None]
    return result


def flat(vectors: Array) -> Array:
    """The horizontal part of each vector: Z becomes zero."""
    result = np.array(vectors, float)
    result[..., 2] = 0
    return result


def bearing(vectors: Array) -> Array:
    """Radians anticlockwise from +X, seen from above."""
    return np.arctan2(vectors[..., 1], vectors[..., 0])


def from_bearing(bearings: Array) -> Array:
    """The unit vector on the ground for each bearing."""
    return np.stack([np.cos(bearings), np.sin(bearings), np.zeros_like(bearings)], axis=-1)


def wrap_angle(radians: Array) -> Array:
    """The same angles, from -pi up to pi."""
    return (radians + np.pi) % (2 * np.pi) - np.pi


def degrees_between(a: Array, b: Array) -> Array:
    cosines = dot(a, b) / np.maximum(length(a) * length(b), 1e-24)
    result: Array = np.degrees(np.arccos(np.clip(cosines, -1, 1)))
    return result


def min_max(values: Array, axis: int) -> tuple[Array, Array]:
    """The minimum and maximum along an axis. numpy's own are very slow over short inner axes."""
    axis %= values.ndim
    others = [each for each in range(values.ndim) if each != axis]
    short = values.size > values.shape[axis] ** 2
    table = values.transpose((axis, *others) if short else (*others, axis)).copy()
    return table.min(axis=0 if short else -1), table.max(axis=0 if short else -1)


def transform(matrices: Array, points: Array) -> Array:
    """Points [..., 3] moved by matrices [..., 3 or 4, 4]; leading shapes broadcast."""
    turned = np.einsum("...ij,...j->...i", matrices[..., :3, :3], points)
    result: Array = turned + matrices[..., :3, 3]
    return result


def ramp(values: Array | float, start: float, end: float) -> Array:
    """Linear from 0 at `start` to 1 at `end`, and clamped beyond. `end` may be the smaller."""
    result: Array = np.minimum(np.maximum((np.asarray(values) - start) / (end - start), 0.0), 1.0)
    return result


def runs(flags: Array, bridge: int = 0, shortest: int = 1) -> list[range]:
    """The runs of at least `shortest` true flags, joined across gaps of up to `bridge`."""
    edges = np.flatnonzero(np.diff(np.r_[False, flags, False].astype(np.int8)))
    found: list[range] = []
    for start, stop in edges.reshape(-1, 2).tolist():
        if found and start - found[-1].stop <= bridge:
            start = found.pop().start
        found.append(range(start, stop))
    return [run for run in found if len(run) >= shortest]


def rows_by_value(values: Array) -> list[tuple[int, Array]]:
    """Each of some whole numbers, from the least, with the rows that have it."""
    if len(values) < 2:
        return [(int(value), np.zeros(1, int)) for value in values]
    order = np.argsort(values, kind="stable")
    groups = np.split(order, np.flatnonzero(np.diff(values[order])) + 1)
    return [(int(values[rows[0]]), rows) for rows in groups]


def rotate_z(vectors: Array, yaw: Array) -> Array:
    """Vectors [..., 3] rotated about Z by `yaw` [...] radians."""
    cosine, sine = np.cos(yaw), np.sin(yaw)
    x, y, z = np.moveaxis(vectors, -1, 0)
    return np.stack(np.broadcast_arrays(cosine * x - sine * y, sine * x + cosine * y, z), axis=-1)
