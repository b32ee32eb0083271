"""The built-in figure's looks, its `Skeleton`, and its generated motions as source clips."""

from __future__ import annotations

from dataclasses import replace
from functools import cache

import numpy as np

from ...animation.clip_editing import sole_tracks
from ...animation.ingest.source_clip import SourceClip
from ...maths.arrays import flat
from ...model.clips import LABELS, Clip, Leg, Skeleton
from . import clips, duets, skeleton
from .look import Look

LOOKS = (
    Look(),
    Look("#c68a62", "#1f1714", "#c8553d", "#2f3440", hair_style="ponytail", slender=True),
    Look("#8a5a3c", "#15110f", "#e3b23c", "#4d5b45", lips="#5e3028", beard=True),
    Look("#f1c6a7", "#c9a15b", "#4f9d69", "#6b5846", hair_style="bob", slender=True),
    Look("#dba57d", "#8d8a86", "#e6e1d6", "#2b4a6f", hair_style="quiff", long_sleeves=True),
    Look(
        *("#6f4630", "#1a1311", "#8661a8", "#c2b59b"),
        lips="#542a24",
        hair_style="bun",
        slender=True,
        long_sleeves=True,
    ),
)
_ROLES = {  # the others are their bones' names, in lower case
    "UpperArm": "upper_arm",
    "LowerArm": "forearm",
    "UpperLeg": "thigh",
    "LowerLeg": "shin",
}
_LABELS = {"listen": "idle", "sit_down": "sit", "seated": "sit", "stand_up": "sit"}
TOUCHING_M = 0.004  # a sole this low is on the ground


def _figure_leg(side: str) -> Leg:
    hip, knee, ankle, toe = (
        skeleton.INDEX[f"{name}.{side}"] for name in ("UpperLeg", "LowerLeg", "Foot", "Toe")
    )
    footprint = flat(skeleton.REST[f"Foot.{side}"])
    return Leg(hip, knee, ankle, toe, footprint + skeleton.HEEL, footprint + skeleton.BALL)


FIGURE_SKELETON = Skeleton(
    tuple(skeleton.INDEX),
    skeleton.PARENTS,
    np.array(list(skeleton.REST.values())),
    (_figure_leg("L"), _figure_leg("R")),
    skeleton.BONES[skeleton.INDEX["Head"]].tail[2],
    {
        _ROLES.get(part, part.lower()) + dot + side: bone
        for name, bone in skeleton.INDEX.items()
        for part, dot, side in [name.partition(".")]
    },
)


@cache
def figure_clips(fps: float) -> tuple[SourceClip, ...]:
    """The clips that crowds play by default. They are exact, and so skip `ingest_motion`."""
    return tuple(
        as_source_clip(name, motion, _LABELS.get(name, name), name in clips.LOOPS)
        for name, motion in clips.crowd_motions(fps).items()
    )


@cache
def duet_clip(duet: str, part: int, fps: float) -> SourceClip:
    """One of the two parts, 0 or 1, of a paired action such as a handshake."""
    return as_source_clip(f"{duet} {part + 1}", duets.duet_motion(duet, part, fps), "other", True)


def as_source_clip(name: str, motion: skeleton.FigureMotion, label: str, loops: bool) -> SourceClip:
    """A motion of the figure with one label throughout, and contacts from its soles' heights."""
    count = len(motion.root)
    clip = Clip(
        name,
        motion.fps,
        motion.root,
        motion.yaw,
        motion.hips,
        motion.rotations,
        np.zeros((count, 2), bool),
        np.full(count, LABELS.index(label), np.int8),
        loops,
    )
    contacts = sole_tracks(FIGURE_SKELETON, clip)[..., 2].min(axis=2) < TOUCHING_M
    return SourceClip(FIGURE_SKELETON, replace(clip, contacts=contacts))
