"""Pinhole cameras. Yaw is the view's bearing, pitch its angle above level, and roll is clockwise
as seen from behind."""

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


def view_axes(yaw: Array, pitch: Array, roll: Array | float | None = None) -> Array:
    """[..., 3, 3]: the rows are right, up and forward."""
    cy, sy, cp, sp = np.cos(yaw), np.sin(yaw), np.cos(pitch), np.sin(pitch)
    entries = [sy, -cy, np.zeros_like(cy), -sp * cy, -sp * sy, cp, cp * cy, cp * sy, sp]
    result: Array = np.stack(entries, axis=-1).reshape(*np.shape(yaw), 3, 3)
    if roll is None:
        return result
    cr, sr = np.cos(roll)[..., None], np.sin(roll)[..., None]
    right, up, forward = np.moveaxis(result, -2, 0)
    return np.stack([cr * right - sr * up, sr * right + cr * up, forward], axis=-2)


def roll_of(axes: Array) -> Array:
    """Radians. The axes may be sheared along the view, as by a shifted lens."""
    forward = axes[..., 2:, :]
    rises = axes[..., :2, 2] - (axes[..., :2, :] * forward).sum(axis=-1) * forward[..., 2]
    result: Array = np.arctan2(-rises[..., 0], rises[..., 1])
    return result


def euler_of_angles(angles: Array) -> Array:
    """[..., 3]: Blender's XYZ rotation, from yaw, pitch and a roll of under a quarter turn."""
    yaw, pitch, roll = np.moveaxis(angles, -1, 0)
    x = np.arctan2(np.cos(roll) * np.cos(pitch), -np.sin(pitch))
    z = yaw - np.pi / 2 + np.arctan2(np.sin(roll) * np.sin(pitch), np.cos(roll))
    return np.stack([x, np.arcsin(np.sin(roll) * np.cos(pitch)), z], axis=-1)


def angles_of_euler(euler: Array) -> Array:
    """The inverse of `euler_of_angles`."""
    x, y, z = np.moveaxis(euler, -1, 0)
    pitch, roll = -np.arcsin(np.cos(x) * np.cos(y)), np.arctan2(np.sin(y), np.sin(x) * np.cos(y))
    yaw = z + np.pi / 2 - np.arctan2(np.sin(roll) * np.sin(pitch), np.cos(roll))
    return np.stack([yaw, pitch, roll], axis=-1)


def aim_to_place(directions: Array, tangents: Array, roll: float) -> Array:
    """[..., 2]: the yaw and pitch that put each of `directions` at `tangents` off the axis."""
    x, y = np.moveaxis(tangents, -1, 0)
    x, y = np.cos(roll) * x + np.sin(roll) * y, np.cos(roll) * y - np.sin(roll) * x
    yaw, elevation = yaw_and_pitch(directions)
    sine = np.sin(elevation) * np.sqrt((1 + x * x + y * y) / (1 + y * y))
    pitch = np.arcsin(np.clip(sine, -1, 1)) - np.arctan(y)
    return np.stack([yaw + np.arctan2(x, np.cos(pitch) - y * np.sin(pitch)), pitch], axis=-1)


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
