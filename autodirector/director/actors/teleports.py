"""Finds the frames on which an actor jumps to another place, appears or vanishes."""

from __future__ import annotations

import numpy as np

from ...maths.arrays import length
from ...model.actor import Actor
from ...model.scene_model import SceneModel

# A teleport is at least this far, this fast, and this many times the steps around it.
MIN_TELEPORT_SIZES, MIN_TELEPORT_M, MIN_TELEPORT_M_PER_S, MIN_STEP_RATIO = 0.25, 0.4, 10.0, 4
GLITCH_S = 0.12  # a capture often opens on a pose or two that belong nowhere
# This many jumps, each this soon after the last, are the held poses of a blocking pass.
STEPPED_JUMPS, STEPPED_S = 3, 2.0


def find_discontinuities(actor: Actor, fps: float) -> list[int]:
    """The frames that do not follow on from the one before, in place or in visibility."""
    steps = length(np.diff(actor.core, axis=0))
    broken = np.diff(actor.present)
    far = steps > max(MIN_TELEPORT_SIZES * actor.size, MIN_TELEPORT_M, MIN_TELEPORT_M_PER_S / fps)
    if len(steps) > 2 and far.any():
        around = np.lib.stride_tricks.sliding_window_view(np.pad(steps, 2, "reflect"), 5)
        # Unlike the steps on both sides: what is shot from a gun keeps going.
        broken |= far & (steps > MIN_STEP_RATIO * np.median(around, axis=1))
    return [frame + 1 for frame in np.flatnonzero(broken).tolist()]


def find_teleports(actor: Actor, world: SceneModel, glitch_s: float = GLITCH_S) -> list[int]:
    """The first frame after each jump in place, except within `glitch_s` of either end."""
    glitch, least = world.count(glitch_s), max(MIN_TELEPORT_SIZES * actor.size, MIN_TELEPORT_M)
    jumps = [
        frame
        for frame in find_discontinuities(actor, world.rate)
        if glitch <= frame <= len(actor.core) - glitch
        and length(actor.core[frame] - actor.core[frame - 1]) > least
    ]
    gaps = np.flatnonzero(np.diff(jumps) > world.count(STEPPED_S))
    bursts = np.split(np.array(jumps, int), gaps + 1)
    return [frame for burst in bursts if len(burst) < STEPPED_JUMPS for frame in burst.tolist()]


def without_teleports(actor: Actor, world: SceneModel) -> Actor:
    """The actor with its past moved to where it is now, so that a jump is not taken for speed."""
    # On its first frame, a prop that is struck cannot be told from one that jumps.
    if actor.is_prop or not (teleports := find_teleports(actor, world, 0)):
        return actor
    shifts = np.zeros_like(actor.core)
    for frame in teleports:
        shifts[:frame] += actor.core[frame] - actor.core[frame - 1]
    return actor.during(slice(None), shifts)
