"""Gives a skeleton with no surface a standing rest pose: legs together, feet flat, head level."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ...maths import quaternions
from ...maths.arrays import UP, Array, degrees_between, flat, length, unit
from ...maths.filters import derivative, smooth
from ...model.clips import Clip, Skeleton
from ..kinematics import forward_kinematics, to_local_rotations
from ..rig.body_space import guessed_sole
from ..rig.bone_tree import BoneTree

MAX_FOOT_DEG = MAX_HEAD_DEG = 35.0  # a larger correction is not believed
# A foot is flat on the frames when it is lowest and turns least. These two cost the same.
FLAT_RAD_S, FLAT_M = 0.7, 0.04
FLAT_PERCENTILE, FOOT_BLUR_S = 15, 0.02
UPRIGHT_DEG, MIN_UPRIGHT_S = 25, 0.5


def with_standing_rest(skeleton: Skeleton, clip: Clip) -> tuple[Skeleton, Clip]:
    """The same motion from a new rest pose, which is judged from the clip itself."""
    rest = skeleton.rest
    positions, turns = forward_kinematics(skeleton, clip.hips, clip.rotations)
    changes: dict[int, Array] = {}  # from the new rest pose to the old
    for leg in skeleton.legs:
        changes[leg.hip] = quaternions.between(-UP, rest[leg.knee] - rest[leg.hip])
        changes[leg.knee] = quaternions.between(-UP, rest[leg.ankle] - rest[leg.knee])
        splay = quaternions.between(-UP, (rest[leg.ankle] - rest[leg.hip]) * (1, 0, 1))
        ankle = positions[:, leg.ankle]
        changes[leg.ankle] = _flat_foot(ankle, turns[:, leg.ankle], splay, clip.fps)
    if "head" in skeleton.roles:
        changes |= _level_head(skeleton, positions, turns, clip.fps)
    totals, joints = [quaternions.IDENTITY], [rest[0]]
    for bone, parent in enumerate(skeleton.parents[1:], 1):
        totals.append(changes.get(bone, totals[parent]))
        offset = quaternions.rotate(quaternions.inverse(totals[parent]), rest[bone] - rest[parent])
        joints.append(joints[parent] + offset)
    new = np.array(joints)
    soles = [guessed_sole(new, leg.chain, leg.toe) for leg in skeleton.legs]
    floor = UP * np.mean(soles, axis=(0, 1))[2]
    legs = tuple(
        replace(leg, heel=heel, ball=ball)
        for leg, (heel, ball) in zip(skeleton.legs, flat(np.array(soles)), strict=True)
    )
    rotations = to_local_rotations(skeleton, quaternions.multiply(turns, np.array(totals)))
    clip = replace(clip, hips=clip.hips + floor, rotations=rotations)
    return replace(skeleton, rest=new - floor, legs=legs), clip


def _flat_foot(ankle: Array, turns: Array, expected: Array, fps: float) -> Array:
    """The rest correction [4] that makes a foot flat when it stands, or else `expected`."""
    ups = quaternions.rotate(quaternions.inverse(turns), UP)
    turning = length(derivative(smooth(ups, FOOT_BLUR_S * fps), fps))
    cost = turning / FLAT_RAD_S + (ankle[:, 2] - ankle[:, 2].min()) / FLAT_M
    up = unit(np.median(ups[cost <= np.percentile(cost, FLAT_PERCENTILE)], axis=0))
    usual = quaternions.rotate(expected, UP)
    if degrees_between(up, usual) > MAX_FOOT_DEG:
        return expected
    return quaternions.multiply(quaternions.between(usual, up), expected)


def _level_head(skeleton: Skeleton, positions: Array, turns: Array, fps: float) -> dict[int, Array]:
    """Rest corrections [4] by bone, which make the neck and head level while upright."""
    chest, head = skeleton.roles["chest"], skeleton.roles["head"]
    upright = degrees_between(positions[:, head] - positions[:, 0], UP) < UPRIGHT_DEG
    if upright.sum() < MIN_UPRIGHT_S * fps:
        return {}
    bones = BoneTree.of(skeleton.parents).path(chest, head)
    seen = quaternions.rotate(quaternions.inverse(turns[upright][:, bones]), UP)
    return {
        bone: quaternions.between(UP, up)
        for bone, up in zip(bones, unit(np.median(seen, axis=0)), strict=True)
        if degrees_between(up, UP) < MAX_HEAD_DEG
    }
