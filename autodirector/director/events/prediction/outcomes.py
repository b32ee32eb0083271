"""Holds each predicted landing or collision to what then happens, where that is known."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ....maths.arrays import UP, length, runs, unit
from ....maths.filters import shift
from ....model.events import Event
from ..detectors.context import DetectionContext
from ..detectors.knocks import eases_both_ways, gaps_between, is_knock

ON_TIME_S = 0.3
# It arrives within this many of its sizes, plus this share of the way, at this share of the speed.
ARRIVES_SIZES, ARRIVES_SHARE, ARRIVAL_SPEED_SHARE = 0.5, 0.05, 0.5
IMPACT_S, IMPACT_SHARE = 0.085, 0.3  # of its speed is left this soon after
STRAY_SHARE = 0.3  # of the way so far: one that is further off its course will not arrive
LATELY_S, GOING_SHARE = 0.15, 0.2  # nor will one that makes less than this of the speed foreseen
TOUCH_SIZES = 0.15  # of the smaller of two


def without_refuted_predictions(context: DetectionContext) -> list[Event]:
    """Keep those that come true, or still may. One that ends in a near miss says so."""
    misses, second, kept = context.of_kind("near_miss"), context.world.count(1), []
    last = len(context.world.frames) - 1
    for event in context.events:
        holds = _is_on_course if event.peak >= last else _comes_true
        if not event.forecast or holds(event, context):
            kept.append(event)
        elif any(
            set(miss.actors) == set(event.actors)
            and event.forecast.made <= miss.peak <= event.peak + second
            for miss in misses
        ):
            kept.append(replace(event, forecast=replace(event.forecast, averted=True)))
    return kept


def _is_on_course(event: Event, context: DetectionContext) -> bool:
    """Whether, as the frames end, it is still going as was foreseen."""
    assert event.forecast
    actor, made, path = (
        context.world.actors[event.actors[0]],
        event.forecast.made,
        np.array(event.forecast.path),
    )
    frames = np.arange(made, len(actor.core))
    times = np.linspace(made, event.peak, len(path))
    due = np.stack([np.interp(frames, times, axis) for axis in path.T], axis=1)
    leeway = ARRIVES_SIZES * actor.size + STRAY_SHARE * length(due - path[0])
    lately = slice(-context.world.count(LATELY_S) - 1, None)
    gone, expected = (length(np.diff(t[lately], axis=0)).sum() for t in (actor.core[frames], due))
    going = actor.present[-1] and gone >= GOING_SHARE * expected
    # A bubble or a hook that eases to the top of its climb slows just as a thrown thing does.
    climb = np.diff(actor.core[:, 2])
    rising = event.kind == "land" and actor.is_prop and climb[-1] > 0
    if rising and eases_both_ways(climb[max(runs(climb > 0)[-1].start - 1, 0) :]):
        return False
    return bool(going and (length(actor.core[frames] - due) < leeway).all())


def _comes_true(event: Event, context: DetectionContext) -> bool:
    assert event.forecast
    world, actor = context.world, context.world.actors[event.actors[0]]
    slack, made = world.count(ON_TIME_S), event.forecast.made
    frames = np.arange(max(event.peak - slack, made), min(event.peak + slack + 1, len(actor.core)))
    if not actor.present[frames[0]]:
        return False
    contacts = context.of_kind("collision", "land", "kick", "strike")
    if any(
        set(event.actors) == set(e.actors) and abs(e.peak - event.peak) <= slack for e in contacts
    ):
        return True
    path = np.array(event.forecast.path)
    way = -UP if event.kind == "land" else unit(path[-1] - path[-2])
    steps = np.diff(actor.core[max(frames[0] - 1, 0) : frames[-1] + 1], axis=0) @ way
    expected = float((path[-1] - path[-2]) @ way) * (len(path) - 1) / max(event.peak - made, 1)
    if event.actors[1:]:
        mover, struck = (context.motions[each] for each in event.actors)
        other = struck.actor
        there = gaps_between(mover, struck, frames) < TOUCH_SIZES * min(actor.size, other.size)
        # Two who go their own ways and brush past have hit nothing.
        there &= other.present[frames] & (actor.is_prop or other.is_prop)
    else:
        leeway = ARRIVES_SIZES * actor.size + ARRIVES_SHARE * length(path[-1] - path[0])
        there = length(actor.core[frames] - path[-1]) < leeway + expected / 2
        # It is stopped short. What is set down, or parked, eases in.
        checked = shift(steps, world.count(IMPACT_S)) < IMPACT_SHARE * steps
        return bool(there.any() and (checked & (steps > ARRIVAL_SPEED_SHARE * expected)).any())
    arrival = int(there.argmax())
    fast = there.any() and steps[: arrival + 1].max() > ARRIVAL_SPEED_SHARE * expected
    return bool(fast) and is_knock(mover, struck, int(frames[arrival]))
