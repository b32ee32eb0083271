"""Detects what a figure does to a prop, from the prop's motion: `pick_up` and `kick`."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from ....maths.arrays import Array, length, ramp
from ....model.events import Event
from ....spatial.occlusion import distance_to_actor
from ...actors.motion import BodyMotion, Debounce
from .context import DetectionContext

TOUCH_SIZES = 0.12  # sizes here are the figure's
STIRRING_M_PER_S, STIRRING = 0.08, Debounce(bridge_s=0.25, min_s=0.3)
REACHING_S, CARRIED_S = 0.5, 1  # before a prop is picked up, and after
# A carried prop is no larger than this, rises or sinks, and slips by this share of its travel.
MAX_PROP_SIZES, MIN_LIFT_SIZES, MAX_SLIP_SHARE = 1.5, 0.02, 0.4
KICK_GAIN_M_PER_S, KICK_WINDOW_S, KICKING = 2.0, 0.08, Debounce(bridge_s=0.25)
WIND_UP_S, MIN_FOOT_GAIT, FULL_KICK_GAIT = 0.3, 0.4, 2


def detect_pick_ups(prop: BodyMotion, context: DetectionContext) -> Iterator[Event]:
    if not (prop.actor.is_prop and (figures := context.bodies_with_limbs)):
        return
    world, speeds = prop.world, length(prop.derivative(prop.actor.core))
    for move in STIRRING.spans(speeds > STIRRING_M_PER_S, world):
        if move.start >= world.count(STIRRING.bridge_s):
            frames = np.array(move[: world.count(CARRIED_S)])
            if holder := next((b for b in figures if _carries(b, prop, frames)), None):
                start, end = max(move.start - world.count(REACHING_S), 0), frames[len(frames) // 2]
                yield Event("pick_up", start, int(end), move.start, (holder.index, prop.index))


def detect_prop_kicks(prop: BodyMotion, context: DetectionContext) -> Iterator[Event]:
    if not (prop.actor.is_prop and (figures := context.bodies_with_limbs)):
        return
    world, speeds = prop.world, length(prop.derivative(prop.actor.core))
    window = world.count(KICK_WINDOW_S)
    gain = speeds[2 * window :] - speeds[: -2 * window]
    for burst in KICKING.spans(gain > KICK_GAIN_M_PER_S, world):
        peak = burst.start + window + int(gain[burst.start : burst.stop].argmax())
        frames = np.arange(max(peak - 2 * window, 0), peak + window)
        if kicker := next((body for body in figures if _kicks(body, prop, frames)), None):
            strength = float(ramp(gain[peak - window] / kicker.natural_speed, 0, FULL_KICK_GAIT))
            start = max(peak - world.count(WIND_UP_S), 0)
            yield Event("kick", start, peak + window, peak, (kicker.index, prop.index), strength)


def _touches(figure: BodyMotion, prop: BodyMotion, frames: Array, track: Array) -> Array:
    """[frame]: whether a hand or foot on this track is at the prop."""
    reach = TOUCH_SIZES * figure.actor.size
    near: Array = length(track - prop.actor.core[frames]) < reach + prop.actor.size
    near &= figure.actor.present[frames]
    if near.any():
        near &= distance_to_actor(prop.actor, frames, track, 2 * reach) < reach
    return near


def _carries(figure: BodyMotion, prop: BodyMotion, frames: Array) -> bool:
    """Whether the prop keeps to a hand and leaves the level that it lay on, so is not pushed."""
    limbs, size, track = figure.actor.limbs, figure.actor.size, prop.actor.core[frames]
    assert limbs
    if prop.actor.size > MAX_PROP_SIZES * size or np.ptp(track[:, 2]) < MIN_LIFT_SIZES * size:
        return False
    return any(
        np.ptp(length(hand - track)) < MAX_SLIP_SHARE * length(np.ptp(track, axis=0))
        and _touches(figure, prop, frames, hand).all()
        for hand in limbs.hands[frames].swapaxes(0, 1)
    )


def _kicks(figure: BodyMotion, prop: BodyMotion, frames: Array) -> bool:
    """Whether a fast foot touches the prop on these frames."""
    limbs, least = figure.actor.limbs, MIN_FOOT_GAIT * figure.natural_speed
    assert limbs
    return any(
        length(np.diff(foot, axis=0)).max() * figure.world.rate > least
        and _touches(figure, prop, frames, foot).any()
        for foot in limbs.feet[frames].swapaxes(0, 1)
    )
