"""Two-bone inverse kinematics for a leg, within what its joints allow."""

from __future__ import annotations

import numpy as np

from ..maths import quaternions
from ..maths.arrays import Array, dot, length, unit
from ..model.clips import Leg, Skeleton

FORWARD = np.array((0.0, -1.0, 0.0), np.float32)
MAX_EXTENSION = 0.992  # of the leg's length: a locked knee snaps
MIN_EXTENSION = 0.28
MAX_ANKLE_RAD = np.radians(50)  # beyond the animated pose


def longest_reach(skeleton: Skeleton, leg: Leg, positions: Array) -> Array:
    """How far the ankle may be from the hip. A pose that is straighter already is left so."""
    bones = np.diff(skeleton.rest[[leg.hip, leg.knee, leg.ankle]], axis=0)
    posed = length(positions[..., leg.ankle, :] - positions[..., leg.hip, :])
    result: Array = np.maximum(posed, MAX_EXTENSION * length(bones).sum())
    return result


def solve_limb(
    skeleton: Skeleton, leg: Leg, positions: Array, turns: Array, target: Array, foot: Array
) -> tuple[Array, Array, Array]:
    """The whole turns of thigh, shin and foot that bring the ankle nearest to its target."""
    hip, knee, ankle = (positions[..., bone, :] for bone in (leg.hip, leg.knee, leg.ankle))
    thigh, shin = length(knee - hip), length(ankle - knee)
    line, old_line = unit(target - hip), unit(ankle - hip)
    shortest = np.maximum(MIN_EXTENSION * (thigh + shin), 1.01 * np.abs(thigh - shin))
    shortest = np.minimum(shortest, length(ankle - hip))
    span = np.clip(length(target - hip), shortest, longest_reach(skeleton, leg, positions))
    # The knee keeps pointing as it did; a straight one bends forward.
    pole = (
        knee - hip + 0.03 * thigh[..., None] * quaternions.rotate(turns[..., leg.hip, :], FORWARD)
    )
    pole -= old_line * dot(pole, old_line)[..., None]
    swing = quaternions.between(old_line, line)
    pole = unit(quaternions.rotate(swing, pole))
    down = (span**2 + thigh**2 - shin**2) / (2 * np.maximum(span, 1e-6))
    new_knee = line * down[..., None] + pole * np.sqrt(np.maximum(thigh**2 - down**2, 0))[..., None]
    upper = quaternions.multiply(
        quaternions.between(quaternions.rotate(swing, knee - hip), new_knee), swing
    )
    bent = quaternions.between(
        quaternions.rotate(upper, ankle - knee), line * span[..., None] - new_knee
    )
    lower = quaternions.multiply(bent, upper)
    carried = quaternions.multiply(lower, turns[..., leg.ankle, :])
    strain = 2 * np.arccos(np.clip(np.abs(dot(carried, foot)), 0, 1))
    foot = quaternions.slerp(carried, foot, np.minimum(1, MAX_ANKLE_RAD / np.maximum(strain, 1e-6)))
    upper = quaternions.multiply(upper, turns[..., leg.hip, :])
    return upper, quaternions.multiply(lower, turns[..., leg.knee, :]), foot
