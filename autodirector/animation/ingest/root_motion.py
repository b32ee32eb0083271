"""Splits a body's motion into a steady path over the ground, and the sway about it."""

from __future__ import annotations

import numpy as np

from ...maths import quaternions
from ...maths.arrays import bearing, flat, length, ramp, wrap_angle
from ...maths.filters import derivative, smooth
from ...model.clips import Clip, Skeleton
from ..clip_editing import pruned, rerooted, seamlessly
from ..kinematics import world_pose

STEADY_S = 0.25
ON_THE_SPOT_M = 0.3


def under_the_hips(skeleton: Skeleton, clip: Clip) -> Clip:
    """The root follows every sway."""
    core, motion = pruned(skeleton, clip, ["chest"])
    positions, turns = world_pose(core, motion)
    middle = positions[:, [leg.hip for leg in core.legs] or [0]].mean(axis=1)
    trunk = [0, core.roles.get("chest", 0)]
    left = quaternions.rotate(turns[:, trunk], np.eye(3)[0]).sum(axis=1)
    # On its side, a body has no heading but the last one.
    clear = np.flatnonzero(length(flat(left)) > 0.6)
    yaw = np.zeros(len(clip))
    if clear.size:
        yaw = np.interp(np.arange(len(clip)), clear, np.unwrap(bearing(left[clear])))
    return rerooted(skeleton, clip, flat(middle), yaw)


def steadied(skeleton: Skeleton, clip: Clip, authored: bool) -> Clip:
    """An `authored` clip on the spot faces the way that its rig does, however the hips twist."""
    count = len(clip)
    travel, turn = clip.root[-1] - clip.root[0], clip.yaw[-1] - clip.yaw[0]
    returns = clip.loops and length(travel) < 1e-6
    if abs(turn) < 0.8 and (returns or length(np.ptp(clip.root, axis=0)) < ON_THE_SPOT_M):
        yaw = float(np.median(clip.yaw))
        if np.ptp(clip.yaw) < np.pi / 2 or (authored and returns):
            yaw = 0.0 if authored and abs(yaw) < 1.2 else yaw
            spot = np.tile(np.median(clip.root, axis=0), (count, 1))
            return rerooted(skeleton, clip, spot, np.full(count, yaw))
    if clip.loops and abs(turn) < 1e-6:
        line = np.outer(np.linspace(0, 1, count), travel)
        if length(np.ptp(clip.root - line, axis=0)) < ON_THE_SPOT_M:
            yaw = 0.0 if authored and abs(clip.yaw.mean()) < 1.2 else float(clip.yaw.mean())
            off = float(wrap_angle(bearing(travel) + np.pi / 2 - yaw))
            yaws = np.full(count, yaw + off * (abs(off) < 0.4))
            return rerooted(skeleton, clip, line + (clip.root - line).mean(axis=0), yaws)
    return seamlessly(clip, lambda long: _smoothed(skeleton, long))


def _smoothed(skeleton: Skeleton, clip: Clip) -> Clip:
    sigma = STEADY_S * clip.fps
    # Blurred twice over, less the error, so that corners and stops are not cut.
    once = smooth(clip.root, sigma, keep_slope=True)
    root = once + smooth(clip.root - once, sigma)
    yaw = smooth(clip.yaw, 0.8 * sigma)
    velocity = derivative(once, clip.fps)
    off = wrap_angle(bearing(velocity) + np.pi / 2 - yaw)
    forwards = ramp(length(velocity), 0.3, 0.7) * ramp(np.abs(off), 0.8, 0.5)
    return rerooted(skeleton, clip, root, yaw + smooth(off * forwards, 0.6 * sigma))
