"""Extracts root motion: a smooth track over the ground, with the hips' sway left relative to it."""

from __future__ import annotations

import numpy as np

from ...maths import quaternions
from ...maths.arrays import bearing, flat, length, ramp, wrap_angle
from ...maths.filters import derivative, smooth
from ...model.clips import Clip, Skeleton
from ..clip_editing import filter_looped, prune_bones, with_new_root
from ..kinematics import world_pose

ROOT_BLUR_S = 0.25
YAW_BLUR, COURSE_BLUR = 0.8, 0.6  # of that time
ON_THE_SPOT_M, ON_THE_SPOT_RAD = 0.3, 0.8  # a clip that moves less has a fixed root
MIN_LEVEL_HIPS = 0.6  # of 2 for level hips and chest; on its side, a body has no heading
AUTHORED_TWIST_RAD = 1.2  # an animator's body that is turned by less faces the way its rig does
# The root faces its course if that is nearly ahead: in a straight loop, or else by degrees.
LOOP_AHEAD_RAD, AHEAD_RAD, TRAVELLING_M_S = 0.4, (0.8, 0.5), (0.3, 0.7)


def root_under_hips(skeleton: Skeleton, clip: Clip) -> Clip:
    """The same motion, with the root on the ground under the hips and facing as the trunk does."""
    core, motion = prune_bones(skeleton, clip, ["chest"])
    positions, turns = world_pose(core, motion)
    middle = positions[:, [leg.hip for leg in core.legs] or [0]].mean(axis=1)
    trunk = [0, core.roles.get("chest", 0)]
    left = quaternions.rotate(turns[:, trunk], np.eye(3)[0]).sum(axis=1)
    clear = np.flatnonzero(length(flat(left)) > MIN_LEVEL_HIPS)
    yaw = np.zeros(len(clip))
    if clear.size:
        yaw = np.interp(np.arange(len(clip)), clear, np.unwrap(bearing(left[clear])))
    return with_new_root(skeleton, clip, flat(middle), yaw)


def smooth_root(skeleton: Skeleton, clip: Clip, authored: bool) -> Clip:
    """The same motion, with a root that is fixed, straight or low-pass filtered, as suits it.

    An `authored` clip on the spot faces the way that its rig does, however the hips twist.
    """
    count = len(clip)
    travel, turn = clip.root[-1] - clip.root[0], clip.yaw[-1] - clip.yaw[0]
    returns = clip.loops and length(travel) < 1e-6
    stays = returns or length(np.ptp(clip.root, axis=0)) < ON_THE_SPOT_M
    if abs(turn) < ON_THE_SPOT_RAD and stays:
        yaw = float(np.median(clip.yaw))
        if np.ptp(clip.yaw) < np.pi / 2 or (authored and returns):
            yaw = 0.0 if authored and abs(yaw) < AUTHORED_TWIST_RAD else yaw
            spot = np.tile(np.median(clip.root, axis=0), (count, 1))
            return with_new_root(skeleton, clip, spot, np.full(count, yaw))
    if clip.loops and abs(turn) < 1e-6:
        line = np.outer(np.linspace(0, 1, count), travel)
        if length(np.ptp(clip.root - line, axis=0)) < ON_THE_SPOT_M:
            yaw = float(clip.yaw.mean())
            yaw = 0.0 if authored and abs(yaw) < AUTHORED_TWIST_RAD else yaw
            off = float(wrap_angle(bearing(travel) + np.pi / 2 - yaw))
            yaws = np.full(count, yaw + off * (abs(off) < LOOP_AHEAD_RAD))
            return with_new_root(skeleton, clip, line + (clip.root - line).mean(axis=0), yaws)
    return filter_looped(clip, lambda long: _filter_root(skeleton, long))


def _filter_root(skeleton: Skeleton, clip: Clip) -> Clip:
    sigma = ROOT_BLUR_S * clip.fps
    # Blurred twice over, less the error, so that corners and stops are not cut.
    once = smooth(clip.root, sigma, keep_slope=True)
    root = once + smooth(clip.root - once, sigma)
    yaw = smooth(clip.yaw, YAW_BLUR * sigma)
    velocity = derivative(once, clip.fps)
    off = wrap_angle(bearing(velocity) + np.pi / 2 - yaw)
    forwards = ramp(length(velocity), *TRAVELLING_M_S) * ramp(np.abs(off), *AHEAD_RAD)
    return with_new_root(skeleton, clip, root, yaw + smooth(off * forwards, COURSE_BLUR * sigma))
