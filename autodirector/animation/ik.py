"""Analytic two-bone inverse kinematics (IK), for legs and arms. Leading shapes broadcast.

A limb is a chain of three bones, such as hip, knee and ankle. `turns` are global rotations.
"""

from __future__ import annotations

import numpy as np

from ..maths import quaternions
from ..maths.arrays import Array, dot, flat, length, unit
from ..model.clips import Skeleton
from .kinematics import forward_kinematics

FORWARD = np.array((0.0, -1.0, 0.0), np.float32)
# The distance from hip to ankle, over the leg's length. A knee that locks straight snaps.
MIN_EXTENSION, MAX_EXTENSION = 0.28, 0.992
MAX_ANKLE_RAD = np.radians(50)  # beyond the animated pose
MIN_SPAN_M = 0.1
# A straight limb has no plane of its own, so this much of the thigh's is mixed in.
POLE_BIAS, HINGE_BIAS = 0.03, 0.15
REVERSED_SINE = -0.2  # a knee that bends backwards by more is meant to, as a bird's is


def middle_joint(line: Array, pole: Array, span: Array, upper: Array, lower: Array) -> Array:
    """[..., 3]: the knee, from the hip, by the law of cosines.

    The ankle is `span` along the unit vector `line`, the knee points along the unit vector `pole`,
    which is square to it, and the bones are `upper` and `lower` long.
    """
    along = (span**2 + upper**2 - lower**2) / (2 * np.maximum(span, 1e-6))
    out = np.sqrt(np.maximum(upper**2 - along**2, 0))
    result: Array = line * along[..., None] + pole * out[..., None]
    return result


def solve_from_rest(
    rest: Array, reach: Array, pole: Array, rest_pole: Array
) -> tuple[Array, Array]:
    """The global rotations of the two bones of a limb whose joints `rest` [3, 3] are in a line.

    Its end goes to `reach` from its top. Its middle joint points to `pole`, and at rest to
    `rest_pole`.
    """
    top, middle, end = rest
    upper, lower = length(middle - top), length(end - middle)
    span, line = np.clip(length(reach), MIN_SPAN_M, upper + lower - 1e-6), unit(reach)
    hinge = unit(np.cross(line, pole))
    knee = middle_joint(line, np.cross(hinge, line), span, upper, lower)
    from_rest = quaternions.inverse(_bone_frame(end - top, np.cross(end - top, rest_pole)))
    first, second = _bone_frame(knee, hinge), _bone_frame(line * span[..., None] - knee, hinge)
    return quaternions.multiply(first, from_rest), quaternions.multiply(second, from_rest)


def _bone_frame(direction: Array, hinge: Array) -> Array:
    x, y = unit(hinge), unit(direction)
    return quaternions.from_matrix(np.stack([x, y, np.cross(x, y)], axis=-1))


def longest_reach(skeleton: Skeleton, chain: list[int], positions: Array) -> Array:
    """How far the ankle may be from the hip. A pose that is straighter already is left so."""
    bones = np.diff(skeleton.rest[chain], axis=0)
    posed = length(positions[..., chain[2], :] - positions[..., chain[0], :])
    return np.maximum(posed, MAX_EXTENSION * length(bones).sum())


def solve_limb(
    skeleton: Skeleton, chain: list[int], positions: Array, turns: Array, target: Array, foot: Array
) -> tuple[Array, Array, Array]:
    """The global rotations of thigh, shin and foot that bring a posed ankle nearest to `target`.

    The knee keeps pointing as it did. The foot turns to `foot`, as far as the ankle allows.
    """
    hip, knee, ankle = (positions[..., bone, :] for bone in chain)
    thigh, shin = length(knee - hip), length(ankle - knee)
    line, old_line = unit(target - hip), unit(ankle - hip)
    shortest = np.maximum(MIN_EXTENSION * (thigh + shin), 1.01 * np.abs(thigh - shin))
    shortest = np.minimum(shortest, length(ankle - hip))
    span = np.clip(length(target - hip), shortest, longest_reach(skeleton, chain, positions))
    ahead = quaternions.rotate(turns[..., chain[0], :], FORWARD)
    pole = knee - hip + POLE_BIAS * thigh[..., None] * ahead
    pole -= old_line * dot(pole, old_line)[..., None]
    swing = quaternions.between(old_line, line)
    new_knee = middle_joint(line, unit(quaternions.rotate(swing, pole)), span, thigh, shin)
    raised = quaternions.between(quaternions.rotate(swing, knee - hip), new_knee)
    upper, new_shin = quaternions.multiply(raised, swing), line * span[..., None] - new_knee
    bent = quaternions.between(quaternions.rotate(upper, ankle - knee), new_shin)
    lower = quaternions.multiply(bent, upper)
    carried = quaternions.multiply(lower, turns[..., chain[2], :])
    strain = quaternions.angle_between(carried, foot)
    foot = quaternions.slerp(carried, foot, np.minimum(1, MAX_ANKLE_RAD / np.maximum(strain, 1e-6)))
    upper = quaternions.multiply(upper, turns[..., chain[0], :])
    return upper, quaternions.multiply(lower, turns[..., chain[1], :]), foot


def place_limb(
    skeleton: Skeleton, hips: Array, rotations: Array, chain: list[int], at: Array, turn: Array
) -> Array:
    """Local rotations [frame, bone, 4] that give a limb's end a place and a turn in root space."""
    positions, turns = forward_kinematics(skeleton, hips, rotations)
    solved = solve_limb(skeleton, chain, positions, turns, at, turn)
    rotations, change = rotations.copy(), quaternions.IDENTITY
    for bone, own in zip(chain, solved, strict=True):
        # A twist bone between two joints has turned with the upper one.
        parent = quaternions.multiply(change, turns[:, skeleton.parents[bone]])
        rotations[:, bone] = quaternions.relative(parent, own)
        change = quaternions.multiply(own, quaternions.inverse(turns[:, bone]))
    return rotations


def solve_hinge(
    chain: list[int], positions: Array, turns: Array, target: Array, reach: Array
) -> tuple[Array, Array]:
    """The global rotations of thigh and shin that bring the ankle to `target`, within `reach`.

    Unlike `solve_limb`, this bends the knee about a hinge and has no joint limits.
    """
    hip, knee, ankle = (positions[:, bone] for bone in chain)
    upper, lower = knee - hip, ankle - knee
    sideways = quaternions.rotate(turns[:, chain[0]], np.eye(3)[0])
    normal = np.cross(unit(upper), unit(lower))
    way = np.where(dot(normal, sideways) < REVERSED_SINE, -1, 1)[:, None]
    hinge = unit(normal + HINGE_BIAS * sideways * way)
    # Turning about the hinge, the shin's share along the thigh is fixed + x cos + y sin.
    fixed = dot(upper, hinge) * dot(lower, hinge)
    x: Array = dot(upper, lower) - fixed
    y = dot(upper, np.cross(hinge, lower))
    span = np.minimum(length(target - hip), reach)
    wanted = (span**2 - length(upper) ** 2 - length(lower) ** 2) / 2 - fixed
    angle = np.arctan2(y, x) + np.arccos(np.clip(wanted / np.maximum(np.hypot(x, y), 1e-12), -1, 1))
    bend = quaternions.from_axis_angle(hinge, angle)
    swing = quaternions.between(upper + quaternions.rotate(bend, lower), target - hip)
    thigh, shin = turns[:, chain[0]], quaternions.multiply(bend, turns[:, chain[1]])
    return quaternions.multiply(swing, thigh), quaternions.multiply(swing, shin)


def hip_drop(hip: Array, target: Array, reach: Array) -> Array:
    """How far a hip must sink for a leg of length `reach` to get to `target`; negative if not."""
    offset = hip - target
    result: Array = offset[..., 2] - np.sqrt(np.maximum(reach**2 - length(flat(offset)) ** 2, 0))
    return result
