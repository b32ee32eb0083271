"""Holds each predicted landing or collision to what then happens, where that is known."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ....maths.arrays import UP, length, unit
from ....maths.filters import shift
from ....model.events import Event
from ....spatial.occlusion import distance_between_actors
from ..detectors.context import DetectionContext

ON_TIME_S = 0.3
# It arrives within this many of its sizes, plus this share of the way, at this share of the speed.
ARRIVES_SIZES, ARRIVES_SHARE, ARRIVAL_SPEED_SHARE = 0.5, 0.05, 0.5
IMPACT_S, IMPACT_SHARE = 0.085, 0.3  # of its speed is left this soon after
TOUCH_SIZES = 0.15  # of the smaller of two


def without_refuted_predictions(context: DetectionContext) -> list[Event]:
    """Keep those that come true or are not yet due. One that ends in a near miss says so."""
    misses, second, kept = context.of_kind("near_miss"), context.world.count(1), []
    last = len(context.world.frames) - 1
    for event in context.events:
        if not event.forecast or event.peak >= last or _comes_true(event, context):
            kept.append(event)
        elif any(
            set(miss.actors) == set(event.actors)
            and event.forecast.made <= miss.peak <= event.peak + second
            for miss in misses
        ):
            kept.append(replace(event, forecast=replace(event.forecast, averted=True)))
    return kept


def _comes_true(event: Event, context: DetectionContext) -> bool:
    assert event.forecast
    world, actor = context.world, context.world.actors[event.actors[0]]
    slack, made = world.count(ON_TIME_S), event.forecast.made
    frames = np.arange(max(event.peak - slack, made), min(event.peak + slack + 1, len(actor.core)))
    if not actor.present[frames[0]]:
        return False
    contacts = context.of_kind("collision", "land", "kick", "strike")
    if any(
        set(event.actors) <= set(e.actors) and abs(e.peak - event.peak) <= slack for e in contacts
    ):
        return True
    path = np.array(event.forecast.path)
    way = -UP if event.kind == "land" else unit(path[-1] - path[-2])
    steps = np.diff(actor.core[max(frames[0] - 1, 0) : frames[-1] + 1], axis=0) @ way
    expected = float((path[-1] - path[-2]) @ way) * (len(path) - 1) / max(event.peak - made, 1)
    if event.actors[1:]:
        other = world.actors[event.actors[1]]
        gaps = np.minimum(
            distance_between_actors(actor, other, frames),
            distance_between_actors(other, actor, frames),
        )
        there = gaps < TOUCH_SIZES * min(actor.size, other.size)
        # Two who go their own ways and brush past have hit nothing.
        there &= other.present[frames] & (actor.is_prop or other.is_prop)
    else:
        leeway = ARRIVES_SIZES * actor.size + ARRIVES_SHARE * length(path[-1] - path[0])
        there = length(actor.core[frames] - path[-1]) < leeway + expected / 2
        # It is stopped short. What is set down, or parked, eases in.
        checked = shift(steps, world.count(IMPACT_S)) < IMPACT_SHARE * steps
        return bool(there.any() and (checked & (steps > ARRIVAL_SPEED_SHARE * expected)).any())
    arrival = int(there.argmax())
    return bool(there.any() and steps[: arrival + 1].max() > ARRIVAL_SPEED_SHARE * expected)
