"""Aims as an operator would: still where possible, and otherwise in one eased move."""

from __future__ import annotations

import numpy as np

from ...maths.arrays import Array
from ...maths.filters import smooth
from .framing import AimRange

# How far the subject may drift from its mark, across and up, before the camera follows.
DEAD_ZONES = {"hold": (0.6, 0.3), "tilt": (0.5, 0.05), "pan": (0.14, 0.2)}
MOVING_DEAD_ZONE = (0.14, 0.12)
KNOT_S = 0.3
BAND = 4  # knots to either side that a second difference can reach
# Weights, with angles in half frames and time in seconds.
ACCELERATION, SPEED, OFF_MARK, OUT_OF_ZONE, OUT_OF_FRAME = 0.5, 0.3, 0.8, 15.0, 20_000.0


def smooth_aim(aim: AimRange, half_view: Array, move: str, fps: float, margin: float) -> Array:
    """[frame, 2]: yaw and pitch. `margin` is kept free, in radians, for a handheld wobble."""
    scale = np.arctan(half_view)
    ideal = smooth(aim.ideal, 0.3 * fps, keep_slope=True) / scale
    zones = np.array(DEAD_ZONES.get(move, MOVING_DEAD_ZONE))
    # A subject that fills the frame has no room to wander in it.
    zones = np.minimum(
        zones, 0.1 + 0.32 * np.median(aim.spare, axis=0) * (1 + (move == "hold") / 3)
    )
    least, most = (aim.least + margin) / scale, (aim.most - margin) / scale
    middle = (least + most) / 2
    least, most = np.minimum(least, middle), np.maximum(most, middle)
    axes = [_follow(ideal[:, i], zones[i], least[:, i], most[:, i], fps) for i in range(2)]
    result: Array = np.stack(axes, axis=1) * scale
    return result


def _follow(ideal: Array, zone: float, least: Array, most: Array, fps: float) -> Array:
    if least.max() <= most.min():
        held = np.clip(np.median(ideal), least.max(), most.min())
        if np.percentile(np.abs(ideal - held), 92) <= zone or len(ideal) < 4:
            return np.full(len(ideal), held)
    if len(ideal) < 4:
        return np.clip(ideal, least, most)
    basis = _spline_basis(len(ideal), KNOT_S * fps)
    speed, acceleration = np.diff(basis, axis=0) * fps, np.diff(basis, 2, axis=0) * fps**2
    steady = ACCELERATION * acceleration.T @ acceleration + OFF_MARK * basis.T @ basis
    steady += 1e-9 * np.eye(len(steady))  # a very short shot has more knots than frames
    path = np.clip(ideal, least, most)
    pulls, targets = np.zeros(len(path)), path
    # Reweighted least squares. Paying for speed, and not for its square, gives true holds.
    for round_number in range(24):
        drag = SPEED / 2 / np.maximum(np.abs(np.diff(path)) * fps, 0.004)
        system = steady + speed.T @ (drag[:, None] * speed) + basis.T @ (pulls[:, None] * basis)
        path = basis @ _solve_banded(system, basis.T @ (OFF_MARK * ideal + pulls * targets))
        inside, zoned = np.clip(path, least, most), np.clip(path, ideal - zone, ideal + zone)
        was_out = pulls > OUT_OF_ZONE
        out = (inside != path) | (was_out & (round_number > 14))
        targets = np.where(inside != path, inside, np.where(out, targets, zoned))
        hard = min(100 * 1.6**round_number, OUT_OF_FRAME)
        pulls = np.where(
            out, hard, np.where(zoned != path, OUT_OF_ZONE, np.minimum(pulls, OUT_OF_ZONE) / 2)
        )
    return path


def _solve_banded(system: Array, targets: Array) -> Array:
    """A cubic spline ties each knot to few others. LAPACK would start threads even for this,
    which on a busy machine costs many times the sum."""
    rows, values, count = system.tolist(), targets.tolist(), len(targets)
    for pivot, above in enumerate(rows):
        near = range(pivot + 1, min(pivot + BAND + 1, count))
        for row in near:
            share = rows[row][pivot] / above[pivot]
            values[row] -= share * values[pivot]
            for column in near:
                rows[row][column] -= share * above[column]
    for row in reversed(range(count)):
        for column in range(row + 1, min(row + BAND + 1, count)):
            values[row] -= rows[row][column] * values[column]
        values[row] /= rows[row][row]
    return np.array(values)


def _spline_basis(frames: int, spacing: float) -> Array:
    """[frame, knot]: a uniform cubic B-spline."""
    spans = max(1, round((frames - 1) / max(spacing, 2)))
    gaps = np.abs(np.linspace(0, spans, frames)[:, None] - np.arange(-1, spans + 2))
    result: Array = (np.maximum(2 - gaps, 0) ** 3 - 4 * np.maximum(1 - gaps, 0) ** 3) / 6
    return result
