"""Oriented boxes: a pose [..., 3, 4] at the centre, and half-sizes [..., 3] along its axes."""

from __future__ import annotations

import numpy as np

from .arrays import Array, length

TIGHTER = 0.8  # principal axes replace the points' own only if the volume falls to this share


def axis_scales(poses: Array) -> Array:
    """[..., 3]: the length of each of a pose's axes."""
    return np.maximum(length(np.swapaxes(poses[..., :3], -1, -2)), 1e-9)


def to_box_space(poses: Array, points: Array) -> Array:
    """World points in each box's own space. The axes are taken to be square to each other."""
    offsets = np.einsum("...ji,...j->...i", poses[..., :3], points - poses[..., 3])
    result: Array = offsets / axis_scales(poses) ** 2
    return result


def segment_hits_box(starts: Array, ends: Array, halves: Array) -> Array:
    """Whether each segment, given in its box's space, touches the box (the slab test)."""
    step = ends - starts
    step = np.where(np.abs(step) < 1e-12, 1e-12, step)
    one, other = (-halves - starts) / step, (halves - starts) / step
    near, far = np.minimum(one, other), np.maximum(one, other)
    enters = np.maximum(np.maximum(near[..., 0], near[..., 1]), np.maximum(near[..., 2], 0))
    leaves = np.minimum(np.minimum(far[..., 0], far[..., 1]), np.minimum(far[..., 2], 1))
    result: Array = enters <= leaves
    return result


def distance_to_box(poses: Array, halves: Array, points: Array) -> Array:
    """The distance from each world point to its box; zero inside."""
    outside = np.maximum(np.abs(to_box_space(poses, points)) - halves, 0)
    return length(outside * axis_scales(poses))


def fit_box(points: Array) -> tuple[Array, Array]:
    """A tight box round points [point, 3], by principal axes: a [4, 4] pose and half-sizes."""
    _, principal = np.linalg.eigh(np.cov(points.T) if len(points) > 3 else np.eye(3))
    options = (np.eye(3), principal)
    volumes = [np.prod(np.ptp(points @ axes, axis=0) + 1e-6) for axes in options]
    axes = options[int(volumes[1] < TIGHTER * volumes[0])]
    local = points @ axes
    low, high = local.min(axis=0), local.max(axis=0)
    pose = np.eye(4)
    pose[:3, :3], pose[:3, 3] = axes, axes @ (low + high) / 2
    return pose, (high - low) / 2


def stable_argmax(values: Array) -> int:
    """`argmax`, but left and right of a mirrored body tie alike whatever the rounding errors."""
    most = values.max()
    return int((values >= most - 1e-6 * abs(most)).argmax())


def farthest_points(points: Array, count: int) -> Array:
    """Indices of up to `count` points, by farthest point sampling from the highest."""
    chosen = [stable_argmax(points[:, 2])]
    axes, gaps = np.ascontiguousarray(points.T), np.full(len(points), np.inf)
    while len(chosen) < count:
        np.minimum(gaps, np.sqrt(np.square(axes - axes[:, chosen[-1], None]).sum(axis=0)), out=gaps)
        if not gaps[furthest := stable_argmax(gaps)] > 0:
            break
        chosen.append(furthest)
    return np.array(chosen)
