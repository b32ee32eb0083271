"""Makes a moving camera step with a subject that is animated on twos or threes."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ...maths.arrays import Array, length
from ...maths.filters import dilate
from ...maths.keyframes import BezierKeys
from ...model.actor import Actor
from ...model.scene_model import SceneModel
from ...model.shots import CameraPath

MAX_HOLD_S = 0.18  # a longer hold is a pose of a blocking pass, which a camera moves through
HELD_SHARE, MIN_STEP_SIZES = 0.02, 0.005  # a held frame moves by this share of the steps round it
MIN_HELD_SHARE = 0.3  # of the frames on which it is on the move


def held_frames(actor: Actor, world: SceneModel) -> Array:
    """[frame]: whether it is on the move, and yet just where it was on the frame before."""
    steps = length(np.diff(actor.core, axis=0, prepend=actor.core[:1]))
    around = dilate(steps, world.count(MAX_HOLD_S / 2))
    moving = around > MIN_STEP_SIZES * actor.size
    held: Array = moving & (steps < HELD_SHARE * around)
    held &= held.sum() > max(MIN_HELD_SHARE * moving.sum(), 2 * world.count(MAX_HOLD_S))
    return held


def step_with(path: CameraPath, actor: Actor, world: SceneModel) -> CameraPath:
    """The path, held on each frame on which the actor is. A smooth camera would make it flicker."""
    if not (held := held_frames(actor, world)).any():
        return path
    poses = np.maximum.accumulate(np.arange(len(held)) * ~held) + world.frames.start

    def stepped(keys: BezierKeys) -> BezierKeys:
        if not np.ptp(keys.values, axis=0).any():
            return keys
        frames = np.arange(keys.frames[0], keys.frames[-1] + 1)
        rows = frames - world.frames.start
        shown = np.where(
            (rows >= 0) & (rows < len(poses)), poses[rows.clip(0, len(poses) - 1)], frames
        )
        values = keys.at(shown)
        return BezierKeys(frames, values, np.zeros(values.shape))

    return replace(path, location=stepped(path.location), aim=stepped(path.aim))
