"""A teleport is a cut. To a camera, the actor stays where it was when the camera was set up."""

from __future__ import annotations

from itertools import pairwise

import numpy as np

from ...maths.arrays import length
from ...model.actor import Actor
from ...model.scene_model import SceneModel

# A teleport is at least this far, in body sizes and in metres, and this fast.
MIN_TELEPORT_SIZES, MIN_TELEPORT_M, MIN_TELEPORT_M_PER_S = 0.25, 0.4, 10.0
GLITCH_S = 0.12  # a capture often opens on a pose or two that belong nowhere

# This many jumps, each this soon after the last, are the held poses of a blocking pass.
STEPPED, STEPPED_S = 3, 2.0


def find_teleports(actor: Actor, take: SceneModel, glitch_s: float = GLITCH_S) -> list[int]:
    """The first frame after each, but for those within `glitch_s` of either end."""
    glitch, least = take.count(glitch_s), max(MIN_TELEPORT_SIZES * actor.size, MIN_TELEPORT_M)
    jumps = np.array(
        [
            frame
            for frame in find_discontinuities(actor, take.rate)
            if glitch <= frame <= len(actor.core) - glitch
            and length(actor.core[frame] - actor.core[frame - 1]) > least
        ],
        int,
    )
    bursts = np.split(jumps, np.flatnonzero(np.diff(jumps) > take.count(STEPPED_S)) + 1)
    return [frame for burst in bursts if len(burst) < STEPPED for frame in burst.tolist()]


def without_teleports(actor: Actor, take: SceneModel) -> Actor:
    """Its past is moved to where it is now, so that a jump is not taken for speed."""
    # On its first frame, a prop that is struck cannot be told from one that jumps.
    if actor.is_prop or not (breaks := find_teleports(actor, take, 0)):
        return actor
    shifts = np.zeros_like(actor.core)
    for frame in breaks:
        shifts[:frame] += actor.core[frame] - actor.core[frame - 1]
    return actor.during(slice(None), shifts)


def find_discontinuities(actor: Actor, fps: float) -> list[int]:
    """The frames that do not follow on from the one before."""
    steps = length(np.diff(actor.core, axis=0))
    broken = np.diff(actor.present)
    far = steps > max(MIN_TELEPORT_SIZES * actor.size, MIN_TELEPORT_M, MIN_TELEPORT_M_PER_S / fps)
    if len(steps) > 2 and far.any():
        around = np.lib.stride_tricks.sliding_window_view(np.pad(steps, 2, "reflect"), 5)
        # Unlike the steps on both sides: what is shot from a gun keeps going.
        broken |= far & (steps > 4 * np.median(around, axis=1))
    return [frame + 1 for frame in np.flatnonzero(broken).tolist()]


def continuous_spans(actor: Actor, fps: float) -> list[slice]:
    """The take, cut at the actor's seams. No filter should reach across one."""
    return [
        slice(*ends) for ends in pairwise([0, *find_discontinuities(actor, fps), len(actor.core)])
    ]
