"""Which of a character's clips a crowd has use for."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from ...animation.kinematics import forward_kinematics, root_steps
from ...animation.motion_graph.library import ACTIVITIES
from ...animation.rig.bone_names import name_words
from ...model.clips import LABELS, Clip, Skeleton
from .motion_matching import SUITS

IDLE = LABELS.index("idle")
USEFUL = [LABELS.index(label) for suits in SUITS.values() for label in suits if suits[label] < 1]
ODD = 0.1  # body heights
STANDING = {"idle", "talk", "sit"}
PLAIN_WORDS = {"idle", "loop", "neutral", "chair", "stand", "standing"}


def useful(skeleton: Skeleton, clips: Sequence[Clip], wanted: Collection[str]) -> list[Clip]:
    """Those that do something a brain can ask for, and those named in `wanted`."""
    if not any((clip.labels == IDLE).sum() > clip.fps for clip in clips):
        clips = [_as_idle(skeleton, clip) for clip in clips]
    kept = [c for c in clips if c.name in wanted or np.isin(c.labels, USEFUL).sum() > 0.3 * c.fps]
    return kept or list(clips)


def _as_idle(skeleton: Skeleton, clip: Clip) -> Clip:
    """With no plain idle, any business that is done standing on the spot will serve as one."""
    upright = clip.hips[:, 2] > -0.06 * skeleton.height
    slow = np.hypot(*root_steps(clip)[:, :2].T) * clip.fps < 0.15 * skeleton.height
    calm = (clip.labels == LABELS.index("other")) & clip.contacts.all(axis=1) & upright & slow
    return replace(clip, labels=np.where(calm, IDLE, clip.labels))


def plainest(skeleton: Skeleton, clips: Sequence[Clip], wanted: Collection[str]) -> list[Clip]:
    """From a whole library, in which nobody has chosen: no crouching, strafing or aiming."""
    doing = {clip: LABELS[np.bincount(ACTIVITIES[clip.labels]).argmax()] for clip in clips}
    kept = {clip for clip in clips if clip.name in wanted}
    for label in set(doing.values()):
        rivals = [clip for clip in clips if doing[clip] == label]
        if label in STANDING:
            # An idle with an unseen sword moves like any other, so here the names decide.
            named = [
                c for c in rivals if any(word.startswith(label) for word in name_words(c.name))
            ]
            extras = {clip: len(set(name_words(clip.name)) - PLAIN_WORDS) for clip in named}
            rivals = [clip for clip in named if extras[clip] == min(extras.values())] or rivals
        if label in ("idle", "walk", "run"):
            oddities = {clip: _oddity(skeleton, clip) for clip in rivals}
            rivals = [clip for clip in rivals if oddities[clip] < min(oddities.values()) + ODD]
        kept.update(rivals)
    return [clip for clip in clips if clip in kept]


def _oddity(skeleton: Skeleton, clip: Clip) -> float:
    hands = [bone for role, bone in skeleton.roles.items() if role.startswith("hand")]
    usual = forward_kinematics(skeleton, clip.hips, clip.rotations)[0][:, hands].mean(axis=0)
    held_out = max((max(z - skeleton.rest[0, 2], 0) + max(-y, 0) for _, y, z in usual), default=0)
    across, back = root_steps(clip)[:, :2].mean(axis=0) * clip.fps
    crouch = -clip.hips[:, 2].mean()
    return float(held_out + 2 * crouch + abs(across) + max(back, 0)) / skeleton.height
