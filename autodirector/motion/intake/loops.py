"""Whether a clip ends as it began."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ...maths import quaternions
from ...maths.arrays import length
from ...model.clips import Clip, Skeleton
from ..kinematics import pose
from .tables import about_z, closed, frames_of

CLOSE_M = 0.012  # over all joints
SHORTEST_S = 0.25


def looped(skeleton: Skeleton, clip: Clip) -> Clip:
    """Closed exactly if it nearly closes, or stops one frame short of doing so."""
    if len(clip) < 4 or (len(clip) - 1) / clip.fps < SHORTEST_S:
        return clip
    ends = [0, 1, -2, -1]
    first, second, before, last = pose(skeleton, clip.hips[ends], clip.rotations[ends])[0]
    gap = float(length(last - first).mean())
    step = (second - first + last - before) / 2
    short = float(length(last + step - first).mean())
    if min(gap, short) > CLOSE_M + 0.3 * length(step).mean():
        return clip
    if short < 0.5 * gap and gap > 0.002:
        longer = frames_of(clip, np.r_[0 : len(clip), 0])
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
