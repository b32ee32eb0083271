"""Removes what is not performance: T-poses at either end, and frames that jump.

Whether a clip ends as it began.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ...maths import quaternions
from ...maths.arrays import Array, dot, flat, length, unit
from ...maths.filters import smooth
from ...model.clips import Clip, Skeleton
from ..clip_editing import about_z, closed, slice_clip
from ..kinematics import forward_kinematics, world_pose
from ..rig.humanoid import SIDES

WRIST_BLUR_S = 0.05

LEAD_IN_S = 0.1
TELEPORT_M_S = 25.0
SPIKE_RADIANS_S = 40.0


def without_lead_in(skeleton: Skeleton, clip: Clip, captured: bool) -> Clip:
    """An animator's clip may start with a snap, so it is cut only if it starts in a T-pose."""
    positions, _ = world_pose(skeleton, clip)
    spread = _arm_spread(skeleton, positions)
    first, stop = 0, len(clip)
    if captured or spread[0] > 0.9:
        first = _after_jump(length(np.diff(positions, axis=0)).mean(axis=1) * clip.fps, clip.fps)
    lowered = np.flatnonzero(spread[first:] < 0.55) + first
    if len(lowered) > 0.5 * (stop - first):
        held = max(1, round(0.15 * clip.fps))
        if captured and spread[first : first + held].min() > 0.9:
            first = int(lowered[0])
        if captured and spread[-held:].min() > 0.9:
            stop = int(lowered[-1]) + 1
    return slice_clip(clip, slice(first, stop))


def without_spikes(clip: Clip) -> Clip:
    """The clip's root must still be at the origin, so that `hips` holds all travel."""
    if len(clip) < 7:
        return clip
    rotations = clip.rotations.copy()
    apart = 2 * np.arccos(np.clip(np.abs(dot(rotations[1:], rotations[:-1])), 0, 1))
    limit = max(SPIKE_RADIANS_S / clip.fps, 0.45)
    for frame, bone in np.argwhere(apart > limit).tolist():
        # A spike comes back within a few frames; a fast move does not.
        before = rotations[frame, bone]
        later = rotations[frame + 1 : frame + 2 + max(1, round(clip.fps / 24)), bone]
        gaps = 2 * np.arccos(np.clip(np.abs(later @ before), 0, 1))
        if gaps[0] > limit and (back := np.flatnonzero(gaps < 0.4 * gaps[0])).size:
            share = np.arange(1, back[0] + 1) / (back[0] + 1)
            later[: back[0]] = quaternions.slerp(before, later[back[0]], share)
    steps = np.diff(clip.hips, axis=0)
    usual = np.median(
        np.lib.stride_tricks.sliding_window_view(np.pad(steps, ((3, 3), (0, 0)), "reflect"), 7, 0),
        axis=-1,
    )
    jumps = length(steps - usual) > min(TELEPORT_M_S / clip.fps, 0.35)
    steps[jumps] = usual[jumps]
    hips = clip.hips[0] + np.vstack([np.zeros(3), np.cumsum(steps, axis=0)])
    return replace(clip, hips=hips, rotations=rotations)


def _after_jump(speeds: Array, fps: float) -> int:
    early = max(2, round(LEAD_IN_S * fps))
    if len(speeds) < early + 3:
        return 0
    usual = float(np.median(speeds[early : 3 * early]))
    if not (speeds[:early] > 2 * usual + 1.5).any():
        return 0
    last = int(np.flatnonzero(speeds[:early] > 2 * usual + 1.5)[-1])
    # A pose that is blended in trails off.
    while last + 1 < early and speeds[last + 1] > 1.25 * usual + 0.1:
        last += 1
    return last + 1


def _arm_spread(skeleton: Skeleton, positions: Array) -> Array:
    """[frame]: 1 with both arms straight out to the sides."""
    if not skeleton.roles:
        return np.zeros(len(positions))
    shoulders, elbows, hands = (
        [skeleton.roles[f"{part}.{side}"] for side in "LR"]
        for part in ("upper_arm", "forearm", "hand")
    )
    rest = skeleton.rest
    reach = length(rest[elbows] - rest[shoulders]) + length(rest[hands] - rest[elbows])
    left = unit(flat(positions[:, shoulders[0]] - positions[:, shoulders[1]]))
    out = dot(positions[:, hands] - positions[:, shoulders], left[:, None]) * (1, -1) / reach
    result: Array = out.min(axis=1)
    return result


CLOSE_M = 0.012  # over all joints
SHORTEST_S = 0.25


def looped(skeleton: Skeleton, clip: Clip) -> Clip:
    """Closed exactly if it nearly closes, or stops one frame short of doing so."""
    if len(clip) < 4 or (len(clip) - 1) / clip.fps < SHORTEST_S:
        return clip
    ends = [0, 1, -2, -1]
    first, second, before, last = forward_kinematics(
        skeleton, clip.hips[ends], clip.rotations[ends]
    )[0]
    gap = float(length(last - first).mean())
    step = (second - first + last - before) / 2
    short = float(length(last + step - first).mean())
    if min(gap, short) > CLOSE_M + 0.3 * length(step).mean():
        return clip
    if short < 0.5 * gap and gap > 0.002:
        longer = slice_clip(clip, np.r_[0 : len(clip), 0])
        turn = clip.yaw[-1] - clip.yaw[0]
        onward = quaternions.rotate(about_z(turn), clip.root[1] - clip.root[0])
        longer.root[-1] = clip.root[-1] + (clip.root[-1] - clip.root[-2] + onward) / 2
        longer.yaw[-1] = (
            clip.yaw[-1] + (clip.yaw[-1] - clip.yaw[-2] + clip.yaw[1] - clip.yaw[0]) / 2
        )
        clip = longer
    # Left in, a slight mismatch would add up lap by lap.
    share = np.linspace(0, 1, len(clip))
    travel, turn = clip.root[-1] - clip.root[0], clip.yaw[-1] - clip.yaw[0]
    return closed(
        replace(
            clip,
            root=clip.root - np.outer(share, travel) * (length(travel) < 0.05),
            yaw=clip.yaw - share * turn * (abs(turn) < 0.08),
        )
    )


def smooth_wrists(skeleton: Skeleton, clip: Clip) -> Clip:
    """A hand's markers are close together, so its capture shakes, and long fingers show it."""
    hands = [skeleton.roles[f"hand.{side}"] for side in SIDES]
    rotations = clip.rotations.copy()
    wrists = quaternions.continuous(rotations[:, hands])
    rotations[:, hands] = unit(smooth(wrists, WRIST_BLUR_S * clip.fps, keep_slope=True))
    return replace(clip, rotations=rotations)
