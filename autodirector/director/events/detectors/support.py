"""Whether something holds an actor up, which tells a jump from flight and driving from flying."""

from __future__ import annotations

import numpy as np

from ....maths.arrays import UP
from ....model.actor import Actor
from ....spatial.occlusion import distance_to_actor
from ...actors.motion import ActorMotion

CLEARANCE_SIZES = 0.25  # it rests on what is this near under it
SURROUNDING_RATIO, AFLOAT_SIZES = 4, 0.08
LEVEL_S, LEVEL_SIZES = 0.25, 0.01  # with no floor at all, it keeps its height this well this long


def is_supported(motion: ActorMotion, frame: int) -> bool:
    """Whether it is on the set or on another actor. Over a void, keeping level will do."""
    actor, world = motion.actor, motion.world
    core, sole, near = actor.core[frame], actor.low[frame, 2], CLEARANCE_SIZES * actor.size
    (drop,) = world.solid.cast(core[None], (core - UP * world.reach)[None]).distances
    if sole - (core[2] - drop) < near:
        return True
    for other in world.actors:
        low, high = other.low[frame], other.high[frame]
        over = (low < core).all() and (core[:2] < high[:2]).all()
        if other is not actor and other.present[frame] and over and sole - high[2] < near:
            # A filler's bounds are mostly air.
            foot = np.array([frame]), np.array([(*core[:2], sole)])
            if not other.is_filler or distance_to_actor(other, *foot, near)[0] < near:
                return True
    span, soles = world.count(LEVEL_S), actor.low[:, 2]
    sides = soles[max(frame - span, 0) : frame + 1], soles[frame : frame + span + 1]
    level = any(len(side) > span and np.ptp(side) < LEVEL_SIZES * actor.size for side in sides)
    return level and not np.isfinite(drop)


def is_mostly_supported(motion: ActorMotion, start: int, stop: int, samples: int = 5) -> bool:
    frames = np.linspace(start, stop - 1, samples).astype(int).tolist()
    return 2 * sum(is_supported(motion, frame) for frame in frames) > samples


def is_amid(actor: Actor, other: Actor, frame: int) -> bool:
    """Whether it is already within a much larger actor's bounds, as a boat is in the sea."""
    core = actor.core[frame]
    within = (other.low[frame] < core).all() and (core[:2] < other.high[frame, :2]).all()
    sunk = actor.low[frame, 2] < other.high[frame, 2] + AFLOAT_SIZES * actor.size
    return bool(within and sunk and other.size > SURROUNDING_RATIO * actor.size)
