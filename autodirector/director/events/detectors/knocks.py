"""Tells a knock from a move that only ends by something: one that eases in, or stops short."""

from __future__ import annotations

import numpy as np

from ....maths.arrays import Array, length
from ....spatial.occlusion import distance_between_actors
from ...actors.motion import ActorMotion

STEP_S = 0.04  # velocities are taken over this, so that the frame rate does not matter
STEPS_BEFORE, STEPS_AFTER = 4, 4
# A jolt changes its velocity in one step by this gait, and this many times as much as just before.
JOLT_GAIT, JOLT_RATIO = 0.1, 4
AT_REST_GAIT, NUDGED_GAIT = 0.01, 0.05  # what lay still, and then has this speed, was nudged
MAX_SIZES_PER_S = 5  # animators move a chess piece far more slowly than it would fall
SLOWING_SHARE = 0.93  # of its speed is left, over the steps before it touches
TOUCH_SIZES = 0.05  # of the smaller of two
# An eased move gains and loses speed alike within this ratio, and ends under this share of it.
EASED_RATIO, RESTING_SHARE = 2, 0.4


def brisk_speed(motion: ActorMotion) -> float:
    """The speed that the gaits of a knock are multiples of."""
    return min(motion.natural_speed, MAX_SIZES_PER_S * motion.actor.size)


def is_knock(mover: ActorMotion, other: ActorMotion, frame: int) -> bool:
    """Whether one that comes to another on this frame moves it, or reaches it with no easing."""
    speeds = length(_velocities(other, frame))
    nudged = speeds[: STEPS_BEFORE - 1].max() < AT_REST_GAIT and speeds.max() > NUDGED_GAIT
    if nudged or _is_jolted(other, frame):
        return True
    return not (eases_in(mover, frame) or _stops_short(mover, other, frame))


def eases_in(motion: ActorMotion, frame: int) -> bool:
    """Whether it was already slowing before this frame, and goes on with no jolt."""
    speeds = length(_velocities(motion, frame))
    # The last step may have been cut short by the knock itself.
    slowing = speeds[STEPS_BEFORE - 2] < speeds[0] and (
        speeds[STEPS_BEFORE - 1] < SLOWING_SHARE * speeds[0]
    )
    return bool(slowing) and not _is_jolted(motion, frame)


def eases_to_rest(speeds: Array) -> bool:
    """Whether a move [frame] comes to rest about as gently as it began, or more so."""
    top, changes = int(speeds.argmax()), np.diff(speeds)
    rests = speeds[top:].min() < RESTING_SHARE * speeds[top]
    return bool(rests and -changes[top:].min() < EASED_RATIO * changes[:top].max(initial=0))


def eases_both_ways(speeds: Array) -> bool:
    """Whether it begins gently too, as a move between two keys does and a throw does not."""
    changes = np.diff(speeds)
    return eases_to_rest(speeds) and bool(changes.max() < -EASED_RATIO * changes.min())


def gaps_between(a: ActorMotion, b: ActorMotion, frames: Array) -> Array:
    """[frame]: metres between their hulls, up to the larger's size."""
    reach = max(a.actor.size, b.actor.size)
    result: Array = np.minimum(
        distance_between_actors(a.actor, b.actor, frames, reach),
        distance_between_actors(b.actor, a.actor, frames, reach),
    )
    return result


def _frames_round(motion: ActorMotion, frame: int) -> Array:
    steps = np.arange(-STEPS_BEFORE, STEPS_AFTER + 1) * motion.world.count(STEP_S)
    frames: Array = np.clip(frame + steps, 0, len(motion.actor.core) - 1)
    return frames


def _velocities(motion: ActorMotion, frame: int) -> Array:
    """[step, 3], as gaits. Row `STEPS_BEFORE` is the step that leaves the frame."""
    world, places = motion.world, motion.actor.core[_frames_round(motion, frame)]
    steps: Array = np.diff(places, axis=0) * world.rate / world.count(STEP_S)
    return steps / brisk_speed(motion)


def _is_jolted(motion: ActorMotion, frame: int) -> bool:
    changes = length(np.diff(_velocities(motion, frame), axis=0))
    usual = float(np.median(changes[: STEPS_BEFORE - 1]))
    return bool(changes[STEPS_BEFORE - 2 :].max() > max(JOLT_GAIT, JOLT_RATIO * usual))


def _stops_short(a: ActorMotion, b: ActorMotion, frame: int) -> bool:
    """Whether a gap is left. A bounce between two frames leaves no more than it then opens."""
    frames = np.arange(frame, min(frame + 3 * a.world.count(STEP_S) + 1, len(a.actor.core)))
    gaps = gaps_between(a, b, frames)
    nearest = int(gaps[:-1].argmin()) if len(gaps) > 1 else 0
    if nearest + 1 >= len(gaps) or gaps[nearest + 1] < gaps[nearest]:
        return False  # they are still closing
    parting = gaps[nearest + 1] - gaps[nearest]
    return bool(gaps[nearest] > max(TOUCH_SIZES * min(a.actor.size, b.actor.size), parting))
