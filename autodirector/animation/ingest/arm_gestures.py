"""Classifies what a humanoid's arms are doing. Distances are in arm lengths, from the shoulder."""

from __future__ import annotations

import numpy as np

from ...maths import quaternions
from ...maths.arrays import Array, length, runs
from ...maths.filters import derivative, smooth
from ...model.clips import Skeleton
from ..rig.body_space import arm_joints

HANGING, LIFTED, RAISED, OVERHEAD = -0.55, -0.2, 0.05, 0.3  # the hand's height
BUSY_SPEED, IDLE_SPEED, TALK_SPEED, TALK_SPEED_RANGE = 0.25, 0.7, 0.9, 0.6
PUNCH_EXTENDING, PUNCH_SPEED, PUNCH_HEIGHT, PUNCH_REACH = 2.2, 4.5, 0.45, 0.7
WAVE_SPEED, WAVE_REVERSALS, WAVE_GAP_S = 0.4, 2, 0.2
SPEED_BLUR_S, HEIGHT_BLUR_S, WAVE_BLUR_S = 0.3, 0.08, 0.03


def find_gestures(
    skeleton: Skeleton, positions: Array, turns: Array, fps: float
) -> dict[str, Array]:
    """Flags [frame] for each gesture's label, and for "hanging", "raised" and "busy" arms."""
    shoulders, hands, arm = arm_joints(skeleton)
    reach = (positions[:, hands] - positions[:, shoulders]) / arm[:, None]
    chest = quaternions.inverse(turns[:, skeleton.roles["chest"], None])
    speeds = length(derivative(quaternions.rotate(chest, reach), fps))
    speed = smooth(speeds, SPEED_BLUR_S * fps).max(axis=1)
    height = smooth(reach[..., 2], HEIGHT_BLUR_S * fps)
    hanging, raised = (height < HANGING).all(axis=1), height > RAISED
    punch = derivative(length(reach), fps) > PUNCH_EXTENDING
    punch &= length(derivative(reach, fps)) > PUNCH_SPEED
    punch &= (np.abs(reach[..., 2]) < PUNCH_HEIGHT) & (length(reach) > PUNCH_REACH)
    return {
        "hanging": hanging,
        "raised": (height > LIFTED).any(axis=1),
        "busy": speed > BUSY_SPEED,
        "idle": hanging & (speed < IDLE_SPEED),
        "talk": ~hanging & ~raised.any(axis=1) & (np.abs(speed - TALK_SPEED) < TALK_SPEED_RANGE),
        "wave": _waving(reach, raised & ~raised[:, ::-1], fps),
        "cheer": (height > OVERHEAD).all(axis=1),
        "strike": punch.any(axis=1),
    }


def _waving(reach: Array, raised: Array, fps: float) -> Array:
    """[frame]: one hand is up, and goes from side to side."""
    waving = np.zeros(len(reach), bool)
    for side in (0, 1):
        swing = derivative(smooth(reach[:, side, 0], WAVE_BLUR_S * fps), fps)
        for run in runs(raised[:, side], round(WAVE_GAP_S * fps)):
            part = swing[run.start : run.stop]
            if (
                np.count_nonzero(np.diff(np.sign(part[np.abs(part) > WAVE_SPEED])))
                >= WAVE_REVERSALS
            ):
                waving[run.start : run.stop] = True
    return waving
