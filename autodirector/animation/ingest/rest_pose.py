"""Gives a skeleton with no surface a standing rest pose: legs together, feet flat, head level."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ...maths import quaternions
from ...maths.arrays import UP, Array, degrees_between, flat, length, unit
from ...maths.filters import derivative, smooth
from ...model.clips import Clip, Skeleton
from ..clip_editing import to_local_rotations
from ..kinematics import forward_kinematics
from ..rig.body_space import guessed_sole
from ..rig.bone_tree import BoneTree

MAX_FOOT_DEGREES = 35.0
MAX_HEAD_DEGREES = 35.0


def stood_up(skeleton: Skeleton, clip: Clip) -> tuple[Skeleton, Clip]:
    """The same motion. Markers sit differently on every actor, so the clip itself is the guide."""
    rest = skeleton.rest
    positions, turns = forward_kinematics(skeleton, clip.hips, clip.rotations)
    changes: dict[int, Array] = {}  # from the new rest pose to the old
    for leg in skeleton.legs:
        changes[leg.hip] = quaternions.between(-UP, rest[leg.knee] - rest[leg.hip])
        changes[leg.knee] = quaternions.between(-UP, rest[leg.ankle] - rest[leg.knee])
        splay = quaternions.between(-UP, (rest[leg.ankle] - rest[leg.hip]) * (1, 0, 1))
        changes[leg.ankle] = _flat_foot(
            positions[:, leg.ankle], turns[:, leg.ankle], splay, clip.fps
        )
    if "head" in skeleton.roles:
        changes |= _level_head(skeleton, positions, turns, clip.fps)
    whole, joints = [quaternions.IDENTITY], [rest[0]]
    for bone, parent in enumerate(skeleton.parents[1:], 1):
        whole.append(changes.get(bone, whole[parent]))
        offset = quaternions.rotate(quaternions.inverse(whole[parent]), rest[bone] - rest[parent])
        joints.append(joints[parent] + offset)
    new = np.array(joints)
    soles = [guessed_sole(new, [leg.hip, leg.knee, leg.ankle], leg.toe) for leg in skeleton.legs]
    floor = UP * np.mean(soles, axis=(0, 1))[2]
    legs = tuple(
        replace(leg, heel=heel, ball=ball)
        for leg, (heel, ball) in zip(skeleton.legs, flat(np.array(soles)), strict=True)
    )
    rotations = to_local_rotations(skeleton, quaternions.multiply(turns, np.array(whole)))
    return (
        replace(skeleton, rest=new - floor, legs=legs),
        replace(clip, hips=clip.hips + floor, rotations=rotations),
    )


def _flat_foot(ankle: Array, turns: Array, expected: Array, fps: float) -> Array:
    """A foot is flat when it is low and not turning."""
    ups = quaternions.rotate(quaternions.inverse(turns), UP)
    turning = length(derivative(smooth(ups, 0.02 * fps), fps))
    cost = turning / 0.7 + (ankle[:, 2] - ankle[:, 2].min()) / 0.04
    up = unit(np.median(ups[cost <= np.percentile(cost, 15)], axis=0))
    usual = quaternions.rotate(expected, UP)
    if degrees_between(up, usual) > MAX_FOOT_DEGREES:
        return expected
    return quaternions.multiply(quaternions.between(usual, up), expected)


def _level_head(skeleton: Skeleton, positions: Array, turns: Array, fps: float) -> dict[int, Array]:
    """People who stand or walk hold the neck and head about level, on the whole."""
    chest, head = skeleton.roles["chest"], skeleton.roles["head"]
    upright = degrees_between(positions[:, head] - positions[:, 0], UP) < 25
    if upright.sum() < 0.5 * fps:
        return {}
    bones = BoneTree(dict(enumerate(skeleton.parents))).path(chest, head)
    seen = quaternions.rotate(quaternions.inverse(turns[upright][:, bones]), UP)
    return {
        bone: quaternions.between(UP, up)
        for bone, up in zip(bones, unit(np.median(seen, axis=0)), strict=True)
        if degrees_between(up, UP) < MAX_HEAD_DEGREES
    }
