"""What a humanoid's arms are doing, measured in arm lengths."""

from __future__ import annotations

import numpy as np

from ...maths import quaternions
from ...maths.arrays import Array, length, runs
from ...maths.smoothing import rate, smooth
from ...model.clips import Skeleton


def gestures(skeleton: Skeleton, positions: Array, turns: Array, fps: float) -> dict[str, Array]:
    """The frames of each gesture, and of arms that are "hanging", "raised" or "busy"."""
    shoulders, elbows, hands = (
        [skeleton.roles[f"{part}.{side}"] for side in "LR"]
        for part in ("upper_arm", "forearm", "hand")
    )
    rest = skeleton.rest
    arm = length(rest[elbows] - rest[shoulders]) + length(rest[hands] - rest[elbows])
    reach = (positions[:, hands] - positions[:, shoulders]) / arm[:, None]
    chest = quaternions.inverse(turns[:, skeleton.roles["chest"], None])
    speed = length(rate(quaternions.rotate(chest, reach), fps))
    activity = smooth(speed, 0.3 * fps)
    rise = smooth(reach[..., 2], 0.08 * fps)
    hanging = (rise < -0.55).all(axis=1)
    raised = rise > 0.05
    thrust = (rate(length(reach), fps) > 2.2) & (length(rate(reach, fps)) > 4.5)
    return {
        "hanging": hanging,
        "raised": (rise > -0.2).any(axis=1),
        "busy": activity.max(axis=1) > 0.25,
        "idle": hanging & (activity.max(axis=1) < 0.7),
        "talk": ~hanging & ~raised.any(axis=1) & (np.abs(activity.max(axis=1) - 0.9) < 0.6),
        "wave": _waving(reach, raised & ~raised[:, ::-1], fps),
        "cheer": (rise > 0.3).all(axis=1),
        "strike": (thrust & (np.abs(reach[..., 2]) < 0.45) & (length(reach) > 0.7)).any(axis=1),
    }


def _waving(reach: Array, raised: Array, fps: float) -> Array:
    """One hand is up, and goes to and fro."""
    waving = np.zeros(len(reach), bool)
    for side in (0, 1):
        swing = rate(smooth(reach[:, side, 0], 0.03 * fps), fps)
        for run in runs(raised[:, side], round(0.2 * fps)):
            part = swing[run.start : run.stop]
            if np.count_nonzero(np.diff(np.sign(part[np.abs(part) > 0.4]))) >= 2:
                waving[run.start : run.stop] = True
    return waving
