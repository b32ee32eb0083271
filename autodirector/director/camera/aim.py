"""Smooths a camera's aim over a shot: still where possible, and otherwise in eased moves."""

from __future__ import annotations

import numpy as np

from ...maths.arrays import Array
from ...maths.filters import smooth
from .framing import AimRange

SMOOTH_S, KNOT_S = 0.3, 0.3
BAND = 4  # knots to either side that a second difference can reach
# Angles below are in half frames, and time in seconds.
# How far the subject may drift from its ideal place, across and up, before the camera follows.
DEAD_ZONES = {"hold": (0.6, 0.3), "tilt": (0.5, 0.05), "pan": (0.14, 0.2)}
MOVING_DEAD_ZONE, MIN_ZONE, ZONE_PER_SPARE = (0.14, 0.12), 0.1, 0.32
HOLD_PERCENTILE = 92  # of the frames inside the dead zone, for the camera not to turn at all
# Weights of the fit. That of leaving the frame grows each round, and latches near the end.
ACCELERATION, SPEED, OFF_IDEAL, OUT_OF_ZONE, OUT_OF_FRAME = 0.5, 0.3, 0.8, 15.0, 20_000.0
FIRST_OUT_OF_FRAME, PENALTY_GROWTH, LATCH_ROUND, ROUNDS, REST_SPEED = 100, 1.6, 14, 24, 0.004


def dead_zone(move: str) -> Array:
    return np.array(DEAD_ZONES.get(move, MOVING_DEAD_ZONE))


def smooth_aim(aim: AimRange, half_view: Array, move: str, fps: float, margin: float) -> Array:
    """[frame, 2]: yaw and pitch. `margin` is kept free, in radians, for a handheld wobble."""
    scale = np.arctan(half_view)
    ideal = smooth(aim.ideal, SMOOTH_S * fps, keep_slope=True) / scale
    spare = ZONE_PER_SPARE * np.median(aim.spare, axis=0) * (1 + (move == "hold") / 3)
    zones = np.minimum(dead_zone(move), MIN_ZONE + spare)  # a full frame has no room to drift in
    least, most = (aim.least + margin) / scale, (aim.most - margin) / scale
    middle = (least + most) / 2
    least, most = np.minimum(least, middle), np.maximum(most, middle)
    axes = [_fit_angle(ideal[:, i], zones[i], least[:, i], most[:, i], fps) for i in range(2)]
    result: Array = np.stack(axes, axis=1) * scale
    return result


def _fit_angle(ideal: Array, zone: float, least: Array, most: Array, fps: float) -> Array:
    """[frame]: one angle, as a cubic B-spline fitted by iteratively reweighted least squares. It
    stays near `ideal`, and between `least` and `most`."""
    if least.max() <= most.min():
        held = np.clip(np.median(ideal), least.max(), most.min())
        if np.percentile(np.abs(ideal - held), HOLD_PERCENTILE) <= zone or len(ideal) < 4:
            return np.full(len(ideal), held)
    if len(ideal) < 4:
        return np.clip(ideal, least, most)
    basis = _spline_basis(len(ideal), KNOT_S * fps)
    speed, acceleration = np.diff(basis, axis=0) * fps, np.diff(basis, 2, axis=0) * fps**2
    steady = ACCELERATION * acceleration.T @ acceleration + OFF_IDEAL * basis.T @ basis
    steady += 1e-9 * np.eye(len(steady))  # a very short shot has more knots than frames
    angles = np.clip(ideal, least, most)
    penalties, targets = np.zeros(len(angles)), angles
    # The penalty on speed is L1 and not L2, which gives true holds.
    for round_number in range(ROUNDS):
        drag = SPEED / 2 / np.maximum(np.abs(np.diff(angles)) * fps, REST_SPEED)
        system = steady + speed.T @ (drag[:, None] * speed) + basis.T @ (penalties[:, None] * basis)
        angles = basis @ _solve_banded(system, basis.T @ (OFF_IDEAL * ideal + penalties * targets))
        inside, zoned = np.clip(angles, least, most), np.clip(angles, ideal - zone, ideal + zone)
        was_out = penalties > OUT_OF_ZONE
        out = (inside != angles) | (was_out & (round_number > LATCH_ROUND))
        targets = np.where(inside != angles, inside, np.where(out, targets, zoned))
        hard = min(FIRST_OUT_OF_FRAME * PENALTY_GROWTH**round_number, OUT_OF_FRAME)
        soft = np.where(zoned != angles, OUT_OF_ZONE, np.minimum(penalties, OUT_OF_ZONE) / 2)
        penalties = np.where(out, hard, soft)
    return angles


def _solve_banded(system: Array, targets: Array) -> Array:
    """Gaussian elimination within the band. LAPACK would start threads even for a system this
    small, which on a busy machine takes many times as long."""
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
