"""Unit quaternions as [..., 4] arrays in wxyz order. Leading shapes broadcast."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from .arrays import UP, Array, cross, dot, length, unit

IDENTITY = np.array((1.0, 0.0, 0.0, 0.0))


def multiply(a: Array, b: Array) -> Array:
    """The rotation `b` and then `a`."""
    (aw, ax, ay, az), (bw, bx, by, bz) = _components(a, b)
    return _assembled(
        aw * bw - dot(a[..., 1:], b[..., 1:]),
        aw * bx + bw * ax + (ay * bz - az * by),
        aw * by + bw * ay + (az * bx - ax * bz),
        aw * bz + bw * az + (ax * by - ay * bx),
    )


def inverse(rotations: Array) -> Array:
    result: Array = rotations * np.array((1.0, -1.0, -1.0, -1.0))
    return result


def relative(parent: Array, child: Array) -> Array:
    """The rotation `child` in the space of `parent`: from a global rotation to a local one."""
    return multiply(inverse(parent), child)


def rotate(rotations: Array, vectors: Array) -> Array:
    (w, x, y, z), (vx, vy, vz) = _components(rotations, vectors)
    tx, ty, tz = 2 * (y * vz - z * vy), 2 * (z * vx - x * vz), 2 * (x * vy - y * vx)
    return _assembled(
        vx + w * tx + (y * tz - z * ty),
        vy + w * ty + (z * tx - x * tz),
        vz + w * tz + (x * ty - y * tx),
    )


def slerp(a: Array, b: Array, share: ArrayLike) -> Array:
    """From `a` at share 0 to `b` at share 1, at an even rate and the short way round."""
    cosine = dot(a, b)[..., None]
    angle = np.arccos(np.clip(np.abs(cosine), 0.0, 1.0)) / np.pi
    t = np.asarray(share)[..., None]
    # Written with sinc, so that equal rotations need no special case.
    from_a, from_b = (1 - t) * np.sinc((1 - t) * angle), t * np.sinc(t * angle)
    return unit(from_a * a + from_b * np.where(cosine < 0, -b, b))


def from_axis_angle(axes: ArrayLike, radians: ArrayLike) -> Array:
    half = np.asarray(radians) / 2
    return _join(np.cos(half), unit(np.asarray(axes, dtype=float)) * np.sin(half)[..., None])


def about_z(radians: ArrayLike) -> Array:
    return from_axis_angle(UP, radians)


def angle_between(a: Array, b: Array) -> Array:
    """The angle of the rotation from `a` to `b`, in radians from 0 to pi."""
    result: Array = 2 * np.arccos(np.clip(np.abs(dot(a, b)), 0, 1))
    return result


def from_euler(radians: Array) -> Array:
    """Angles [..., 3] about X, then Y, then Z, as in Blender's XYZ mode."""
    x, y, z = (from_axis_angle(axis, radians[..., i]) for i, axis in enumerate(np.eye(3)))
    return multiply(z, multiply(y, x))


def to_matrix(rotations: Array) -> Array:
    """Matrices [..., 3, 3] that act on column vectors."""
    return np.stack([rotate(rotations, axis) for axis in np.eye(3)], axis=-1)


def from_matrix(matrices: Array) -> Array:
    """The rotation in the top-left 3x3 of each matrix, which must hold no scale."""
    (xx, xy, xz), (yx, yy, yz), (zx, zy, zz) = np.moveaxis(matrices[..., :3, :3], (-2, -1), (0, 1))
    rows = [
        [1 + xx + yy + zz, zy - yz, xz - zx, yx - xy],
        [zy - yz, 1 + xx - yy - zz, xy + yx, xz + zx],
        [xz - zx, xy + yx, 1 - xx + yy - zz, yz + zy],
        [yx - xy, xz + zx, yz + zy, 1 - xx - yy + zz],
    ]
    # Every row is a multiple of the answer; the longest is the best conditioned.
    multiples = np.moveaxis(np.array(rows), (0, 1), (-2, -1))
    best = length(multiples).argmax(axis=-1)[..., None, None]
    return unit(np.take_along_axis(multiples, best, axis=-2)[..., 0, :])


def between(start: Array, end: Array) -> Array:
    """The smallest rotation that turns the direction `start` into the direction `end`."""
    start, end = np.broadcast_arrays(unit(start), unit(end))
    w = 1 + dot(start, end)
    square_to_start = cross(start, np.eye(3)[np.abs(start).argmin(axis=-1)])
    opposite = (w < 1e-12)[..., None]
    return unit(_join(w, np.where(opposite, square_to_start, cross(start, end))))


def continuous(rotations: Array) -> Array:
    """The same rotations [frame, ..., 4], signed so that interpolation goes the short way."""
    flips = np.where(dot(rotations[1:], rotations[:-1]) < 0, -1.0, 1.0)
    return np.concatenate([rotations[:1], rotations[1:] * np.cumprod(flips, axis=0)[..., None]])


def _components(a: Array, b: Array) -> list[Array]:
    """Each with its last axis first, in one type. numpy is slow along an axis of three or four."""
    kind = np.promote_types(a.dtype, b.dtype)
    return [each.transpose(-1, *range(each.ndim - 1)).astype(kind, order="C") for each in (a, b)]


def _assembled(*components: Array) -> Array:
    result = np.empty((*components[0].shape, len(components)), components[0].dtype)
    for number, component in enumerate(components):
        result[..., number] = component
    return result


def _join(w: Array, xyz: Array) -> Array:
    return np.concatenate([np.broadcast_to(w, xyz.shape[:-1])[..., None], xyz], axis=-1)
