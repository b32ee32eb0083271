"""The figure's story motions as clips, retargeted to any humanoid skeleton."""

from __future__ import annotations

from dataclasses import replace
from functools import cache

import numpy as np

from ...animation.clip_editing import sole_tracks
from ...animation.ingest.source_clip import SourceClip
from ...animation.retarget.fingers import relaxed_hands
from ...animation.retarget.transfer import retarget
from ...animation.rig.body_space import leg_length
from ...core.errors import UserError, suggestion
from ...maths import quaternions
from ...maths.arrays import Array
from ...model.clips import LABELS, Clip, Skeleton
from .skeleton import FigureMotion
from .source_clips import FIGURE_SKELETON, TOUCHING_M
from .story_motions import FISTED, LOOPS, NAMES, story_motion, walk_along


def retargeted_clip(name: str, skeleton: Skeleton, fps: float) -> Clip:
    if name not in NAMES:
        raise UserError(f"the figure has no clip '{name}'. {suggestion(name, NAMES)}")
    fingers = None
    if name in FISTED:  # four times as bent as when relaxed
        fingers = relaxed_hands(skeleton, None)
        for _ in range(2):
            fingers = quaternions.multiply(fingers, fingers)
    return _retarget(_generated(name, fps), skeleton, fingers)


@cache
def _generated(name: str, fps: float) -> Clip:
    return _as_clip(name, story_motion(name, fps), name in LOOPS)


def _as_clip(name: str, motion: FigureMotion, loops: bool) -> Clip:
    count = len(motion.root)
    label = LABELS.index(name if name in LABELS else "other")
    tables = motion.root, motion.yaw, motion.hips, motion.rotations
    clip = Clip(name, motion.fps, *tables, np.zeros((count, 2), bool), np.full(count, label), loops)
    return replace(
        clip, contacts=sole_tracks(FIGURE_SKELETON, clip)[..., 2].min(axis=2) < TOUCHING_M
    )


def _retarget(clip: Clip, skeleton: Skeleton, fingers: Array | None = None) -> Clip:
    if skeleton is FIGURE_SKELETON:
        return clip
    return retarget(SourceClip(FIGURE_SKELETON, clip), skeleton, clip.fps, fingers)


def retargeted_walk(skeleton: Skeleton, fps: float, root: Array, yaw: Array) -> Clip:
    """A walk generated for this root motion, with its steps scaled to the skeleton's legs."""
    scaled = (root - root[0]) * leg_length(FIGURE_SKELETON) / leg_length(skeleton)
    return _retarget(_as_clip("walk", walk_along(scaled, yaw, fps), False), skeleton)
