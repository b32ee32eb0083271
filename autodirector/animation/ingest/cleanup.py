"""Cleans captured motion: its T-poses, spikes, shaky wrists, unclosed loops and rest pose."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ...maths import quaternions
from ...maths.arrays import UP, Array, degrees_between, dot, flat, length, unit
from ...maths.filters import derivative, smooth
from ...model.clips import Clip, Skeleton
from ..clip_editing import close_loop, slice_clip
from ..kinematics import forward_kinematics, to_local_rotations, world_pose
from ..rig.body_space import arm_joints, guessed_sole
from ..rig.bone_tree import BoneTree
from ..rig.humanoid import SIDES

T_POSE_SPREAD, LOWERED_SPREAD, T_POSE_HELD_S = 0.9, 0.55, 0.15  # see `_arm_spread`
# Within this long of the start, a snap out of a rest pose is this many times the usual joint speed,
# plus this many m/s. One that is blended in trails off through the lower limit.
LEAD_IN_S, SNAP, SNAP_TAIL = 0.1, (2, 1.5), (1.25, 0.1)
SPIKE_RAD_S, MIN_SPIKE_RAD = 40.0, 0.45
SPIKE_RETURN = 0.4  # a spike comes back to within this share of its size; a fast move does not
TELEPORT_M_S, MAX_STEP_M = 25.0, 0.35  # off the median of the frames around
WRIST_BLUR_S = 0.05
MIN_LOOP_S = 0.25
# The mean gap between a loop's end poses may be this, plus a share of one frame's motion.
LOOP_GAP_M, LOOP_GAP_FRAMES, EXACT_LOOP_M = 0.012, 0.3, 0.002
LOOP_DRIFT_M, LOOP_DRIFT_RAD = 0.05, 0.08  # less in a lap is an error, which would add up

MAX_FOOT_DEG = MAX_HEAD_DEG = 35.0  # a larger correction is not believed
# A foot is flat on the frames when it is lowest and turns least. These two cost the same.
FLAT_RAD_S, FLAT_M = 0.7, 0.04
FLAT_PERCENTILE, FOOT_BLUR_S = 15, 0.02
UPRIGHT_DEG, MIN_UPRIGHT_S = 25, 0.5


def trim_t_poses(skeleton: Skeleton, clip: Clip, captured: bool) -> Clip:
    """The clip without a T-pose, or the snap out of one, at its ends.

    An animator's clip may start with a snap, so it is cut only if it starts in a T-pose.
    """
    positions, _ = world_pose(skeleton, clip)
    spread = _arm_spread(skeleton, positions)
    first, stop = 0, len(clip)
    if captured or spread[0] > T_POSE_SPREAD:
        speeds = length(np.diff(positions, axis=0)).mean(axis=1) * clip.fps
        first = _first_steady_frame(speeds, clip.fps)
    lowered = np.flatnonzero(spread[first:] < LOWERED_SPREAD) + first
    if len(lowered) > 0.5 * (stop - first):
        held = max(1, round(T_POSE_HELD_S * clip.fps))
        if captured and spread[first : first + held].min() > T_POSE_SPREAD:
            first = int(lowered[0])
        if captured and spread[-held:].min() > T_POSE_SPREAD:
            stop = int(lowered[-1]) + 1
    return slice_clip(clip, slice(first, stop))


def remove_spikes(clip: Clip) -> Clip:
    """The clip with jumps of a bone or of the whole body interpolated over.

    Its root must still be at the origin, so that `hips` holds all travel.
    """
    if len(clip) < 7:
        return clip
    rotations = clip.rotations.copy()
    apart = quaternions.angle_between(rotations[1:], rotations[:-1])
    limit = max(SPIKE_RAD_S / clip.fps, MIN_SPIKE_RAD)
    for frame, bone in np.argwhere(apart > limit).tolist():
        before = rotations[frame, bone]
        later = rotations[frame + 1 : frame + 2 + max(1, round(clip.fps / 24)), bone]
        gaps = quaternions.angle_between(later, before)
        if gaps[0] > limit and (back := np.flatnonzero(gaps < SPIKE_RETURN * gaps[0])).size:
            share = np.arange(1, back[0] + 1) / (back[0] + 1)
            later[: back[0]] = quaternions.slerp(before, later[back[0]], share)
    steps = np.diff(clip.hips, axis=0)
    padded = np.pad(steps, ((3, 3), (0, 0)), "reflect")
    usual = np.median(np.lib.stride_tricks.sliding_window_view(padded, 7, 0), axis=-1)
    jumps = length(steps - usual) > min(TELEPORT_M_S / clip.fps, MAX_STEP_M)
    steps[jumps] = usual[jumps]
    hips = clip.hips[0] + np.vstack([np.zeros(3), np.cumsum(steps, axis=0)])
    return replace(clip, hips=hips, rotations=rotations)


def _first_steady_frame(speeds: Array, fps: float) -> int:
    early = max(2, round(LEAD_IN_S * fps))
    if len(speeds) < early + 3:
        return 0
    usual = float(np.median(speeds[early : 3 * early]))
    snap, tail = (times * usual + extra for times, extra in (SNAP, SNAP_TAIL))
    if not (speeds[:early] > snap).any():
        return 0
    last = int(np.flatnonzero(speeds[:early] > snap)[-1])
    while last + 1 < early and speeds[last + 1] > tail:
        last += 1
    return last + 1


def _arm_spread(skeleton: Skeleton, positions: Array) -> Array:
    """[frame]: 1 with both arms straight out to the sides."""
    if not skeleton.roles:
        return np.zeros(len(positions))
    shoulders, hands, reach = arm_joints(skeleton)
    left = unit(flat(positions[:, shoulders[0]] - positions[:, shoulders[1]]))
    out = dot(positions[:, hands] - positions[:, shoulders], left[:, None]) * (1, -1) / reach
    result: Array = out.min(axis=1)
    return result


def close_if_loop(skeleton: Skeleton, clip: Clip) -> Clip:
    """The clip as an exact loop if it nearly closes, or stops one frame short of closing."""
    if len(clip) < 4 or (len(clip) - 1) / clip.fps < MIN_LOOP_S:
        return clip
    ends = [0, 1, -2, -1]
    positions, _ = forward_kinematics(skeleton, clip.hips[ends], clip.rotations[ends])
    first, second, before, last = positions
    gap = float(length(last - first).mean())
    step = (second - first + last - before) / 2
    short = float(length(last + step - first).mean())
    if min(gap, short) > LOOP_GAP_M + LOOP_GAP_FRAMES * length(step).mean():
        return clip
    if short < 0.5 * gap and gap > EXACT_LOOP_M:
        longer = slice_clip(clip, np.r_[0 : len(clip), 0])
        turn = clip.yaw[-1] - clip.yaw[0]
        onward = quaternions.rotate(quaternions.about_z(turn), clip.root[1] - clip.root[0])
        longer.root[-1] = clip.root[-1] + (clip.root[-1] - clip.root[-2] + onward) / 2
        yaw = clip.yaw
        longer.yaw[-1] = yaw[-1] + (yaw[-1] - yaw[-2] + yaw[1] - yaw[0]) / 2
        clip = longer
    share = np.linspace(0, 1, len(clip))
    travel, turn = clip.root[-1] - clip.root[0], clip.yaw[-1] - clip.yaw[0]
    root: Array = clip.root - np.outer(share, travel) * (length(travel) < LOOP_DRIFT_M)
    yaw = clip.yaw - share * turn * (abs(turn) < LOOP_DRIFT_RAD)
    return close_loop(replace(clip, root=root, yaw=yaw))


def smooth_wrists(skeleton: Skeleton, clip: Clip) -> Clip:
    """Low-pass filter the wrists. A hand's markers are close together, so its capture shakes."""
    hands = [skeleton.roles[f"hand.{side}"] for side in SIDES]
    rotations = clip.rotations.copy()
    wrists = quaternions.continuous(rotations[:, hands])
    rotations[:, hands] = unit(smooth(wrists, WRIST_BLUR_S * clip.fps, keep_slope=True))
    return replace(clip, rotations=rotations)


def with_standing_rest(skeleton: Skeleton, clip: Clip) -> tuple[Skeleton, Clip]:
    """The same motion from a rest pose with legs together, feet flat and head level.

    It is judged from the clip itself, for a skeleton that has no surface.
    """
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
