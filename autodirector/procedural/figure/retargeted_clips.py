"""The figure's story motions as clips, retargeted to any humanoid skeleton."""

from __future__ import annotations

from functools import cache

from ...animation.ingest.source_clip import SourceClip
from ...animation.retarget.fingers import relaxed_hands
from ...animation.retarget.transfer import retarget
from ...animation.rig.body_space import leg_length
from ...core.errors import UserError, suggestion
from ...maths import quaternions
from ...maths.arrays import Array
from ...model.clips import LABELS, Clip, Skeleton
from .source_clips import FIGURE_SKELETON, as_source_clip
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
def _generated(name: str, fps: float) -> SourceClip:
    label = name if name in LABELS else "other"
    return as_source_clip(name, story_motion(name, fps), label, name in LOOPS)


def _retarget(source: SourceClip, skeleton: Skeleton, fingers: Array | None = None) -> Clip:
    if skeleton is FIGURE_SKELETON:
        return source.clip
    return retarget(source, skeleton, source.clip.fps, fingers)


def retargeted_walk(skeleton: Skeleton, fps: float, root: Array, yaw: Array) -> Clip:
    """A walk generated for this root motion, with its steps scaled to the skeleton's legs."""
    scaled = (root - root[0]) * leg_length(FIGURE_SKELETON) / leg_length(skeleton)
    return _retarget(as_source_clip("walk", walk_along(scaled, yaw, fps), "walk", False), skeleton)
