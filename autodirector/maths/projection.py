"""Pinhole cameras with no roll. Yaw is the view's bearing, and pitch its angle above level."""

from __future__ import annotations

import numpy as np

from .arrays import Array, bearing, flat, length


def half_view(lens_mm: Array | float, sensor_mm: float, aspect: float) -> Array:
    """[..., 2]: the tangents of half the width and half the height of the view.

    The sensor spans the longer side of the picture, as in Blender's automatic fit.
    """
    shape = np.array((1, 1 / aspect) if aspect >= 1 else (aspect, 1))
    result: Array = (sensor_mm / 2 / np.asarray(lens_mm, float))[..., None] * shape
    return result


def yaw_and_pitch(directions: Array) -> tuple[Array, Array]:
    return bearing(directions), np.arctan2(directions[..., 2], length(flat(directions)))


def view_axes(yaw: Array, pitch: Array) -> Array:
    """[..., 3, 3]: the rows are right, up and forward."""
    cy, sy, cp, sp = np.cos(yaw), np.sin(yaw), np.cos(pitch), np.sin(pitch)
    entries = [sy, -cy, np.zeros_like(cy), -sp * cy, -sp * sy, cp, cp * cy, cp * sy, sp]
    result: Array = np.stack(entries, axis=-1).reshape(*np.shape(yaw), 3, 3)
    return result


def project(positions: Array, axes: Array, points: Array) -> tuple[Array, Array]:
    """Points [..., K, 3] as tangents [..., K, 2] off each camera's axis, and their depths.

    A point behind the camera comes out far off the screen.
    """
    local = axes @ (np.swapaxes(points, -1, -2) - positions[..., None])  # the long axis last
    depths = local[..., 2:, :]
    tangents = local[..., :2, :] / np.maximum(depths, 1e-3)
    if not (ahead := depths > 1e-3).all():
        tangents = np.where(ahead, tangents, np.copysign(1e3, tangents))
    return np.swapaxes(tangents, -1, -2), depths[..., 0, :]
