"""Shot sizes: by body landmarks for a figure, and by share of the frame for anything else."""

from __future__ import annotations

import numpy as np

from ...maths.arrays import Array
from ...maths.projection import project
from ...model.actor import Actor
from ...model.shots import SIZES

# The share of the frame's height above the crown, in sizes that cut the body.
HEADROOM = {
    "medium_long": 0.1,
    "medium": 0.1,
    "medium_close": 0.09,
    "close": 0.06,
    "extreme_close": -0.12,
}
# The share of the frame that the whole subject fills.
FILL = dict(zip(SIZES, (0.19, 0.42, 0.76, 0.84, 0.92, 1.05, 1.25, 1.6), strict=True))
LENS_MM = dict(zip(SIZES, (21, 27, 35, 40, 50, 65, 75, 100), strict=True))
FSTOP = dict(zip(SIZES, (11, 8, 5.6, 4, 4, 2.8, 2.8, 2.8), strict=True))


def cuts_body(actor: Actor, size: str) -> bool:
    return actor.kind == "figure" and size in HEADROOM


def drop_from_crown(actor: Actor, size: str) -> float:
    """How far below the crown the frame ends: knees, hips, chest, shoulders or chin."""
    assert actor.head
    head = 2 * actor.head.radius
    torso = max(actor.size - actor.hip_height - head, 0.1 * actor.size)
    return {
        "medium_long": actor.size - 0.5 * actor.hip_height,
        "medium": head + 1.05 * torso,
        "medium_close": head + 0.56 * torso,
        "close": head + min(0.55 * head, 0.27 * torso),
        "extreme_close": 1.08 * head,
    }[size]


def frame_height(actor: Actor, size: str) -> float:
    """The height of the frame at the subject, in metres."""
    if cuts_body(actor, size):
        return drop_from_crown(actor, size) / (1 - HEADROOM[size])
    return actor.size / FILL[size]


def wanted_share(actor: Actor, size: str) -> float:
    return actor.size / frame_height(actor, size)


def extent_in_frame(
    actor: Actor, frames: Array, positions: Array, axes: Array, view: Array
) -> Array:
    """[..., frame]: how much of the frame it spans as it is posed, across or up."""
    tangents, _ = project(positions, axes, actor.hull.points(frames))
    result: Array = (np.ptp(tangents, axis=-2) / (2 * view)).max(axis=-1)
    return result


def share_in_frame(
    actor: Actor, frames: Array, positions: Array, axes: Array, view: Array
) -> Array:
    """[..., frame]: its size over the frame's. For a figure, as if it were standing."""
    if actor.kind != "figure":
        return extent_in_frame(actor, frames, positions, axes, view)
    depths = project(positions, axes, actor.eye[frames, None])[1][..., 0]
    # A camera that looks down is farther from the middle of what it shows than the eyes.
    drops = np.minimum(view[..., 1] * depths, actor.size / 2) - 0.07 * actor.size
    depths = depths - axes[..., 2, 2] * np.maximum(drops, 0)
    shares: Array = actor.size / (2 * view[..., 1] * np.maximum(depths, 1e-3))
    return shares


def size_seen(actor: Actor, share: float) -> str:
    """The name of the size at which the actor's own size spans that share of the frame."""
    shares = np.array([wanted_share(actor, size) for size in SIZES])
    return SIZES[int(np.abs(np.log(shares / max(share, 1e-6))).argmin())]
