"""Shot sizes: by body landmarks for a figure, and by share of the frame for anything else."""

from __future__ import annotations

import numpy as np

from ...maths.arrays import Array
from ...model.actor import Actor
from ...model.shots import SIZES, Setup
from ..actors.motion import ActorMotion
from .poses import CameraPoses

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
CROWN_TO_EYES_SIZES = 0.07


def fstop_of(setup: Setup) -> float:
    return setup.fstop or FSTOP[setup.size]


def crops_body(actor: Actor, size: str) -> bool:
    """Whether the frame's lower edge crops the body at this shot size."""
    return actor.traits.upright and size in HEADROOM


def drop_from_crown(actor: Actor, size: str) -> float:
    """Metres from the crown to the frame's lower edge, at the knees, hips, chest or chin."""
    assert actor.head
    head = 2 * actor.head.radius
    torso = max(actor.size - actor.hip_height - head, 0.1 * actor.size)
    return {
        "medium_long": actor.size - actor.hip_height / 2,
        "medium": head + 1.05 * torso,
        "medium_close": head + 0.56 * torso,
        "close": head + min(0.55 * head, 0.27 * torso),
        "extreme_close": 1.08 * head,
    }[size]


def wanted_share(actor: Actor, size: str) -> float:
    """The actor's size over the height of the frame at the actor."""
    if crops_body(actor, size):
        return actor.size / (drop_from_crown(actor, size) / (1 - HEADROOM[size]))
    return actor.size / (actor.size / FILL[size])


def share_in_frame(actor: Actor, frames: Array, poses: CameraPoses) -> Array:
    """[..., frame]: the actor's size over the frame's. A figure counts as standing upright."""
    if not actor.traits.upright:
        return poses.extent(actor, frames)
    depths, half_height = poses.screen(actor.eye[frames, None])[1][..., 0], poses.half_views[..., 1]
    # A camera that looks down is farther from the middle of what it shows than the eyes.
    drops = np.minimum(half_height * depths, actor.size / 2) - CROWN_TO_EYES_SIZES * actor.size
    depths = depths - poses.axes[..., 2, 2] * np.maximum(drops, 0)
    shares: Array = actor.size / (2 * half_height * np.maximum(depths, 1e-3))
    return shares


def nearest_size(actor: Actor, share: float) -> str:
    """The name of the size at which the actor's own size spans that share of the frame."""
    shares = np.array([wanted_share(actor, size) for size in SIZES])
    return SIZES[int(np.abs(np.log(shares / max(share, 1e-6))).argmin())]


def measured_size(motions: list[ActorMotion], frames: Array, poses: CameraPoses) -> str:
    """The name of a finished shot's size, which is that of the actor who is largest in it."""
    shares = {m.actor: float(np.median(share_in_frame(m.actor, frames, poses))) for m in motions}
    return max((nearest_size(*each) for each in shares.items()), key=SIZES.index)
