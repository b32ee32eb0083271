"""Runs every recogniser over the take."""

from __future__ import annotations

from itertools import combinations

from ...model.events import Event
from ...model.progress import Progress, Work
from ..sight import Sight
from .impacts import blows, collisions
from .motion import Motion
from .relations import gestures, relate
from .solo import falls, starts_and_stops, turns

DOING = "Watching the action"


def recognise(motions: list[Motion], sight: Sight) -> Work[list[Event]]:
    events: list[Event] = []
    for motion in motions:
        yield Progress(DOING, 0.3 * motion.index / len(motions))
        events += [*starts_and_stops(motion), *turns(motion), *falls(motion)]
        events += blows(motion, motions)
    pairs = list(combinations([motion for motion in motions if not motion.actor.is_prop], 2))
    for number, pair in enumerate(pairs):
        yield Progress(DOING, 0.3 + 0.6 * number / len(pairs))
        events += relate(*pair)
    events += gestures(motions, [event for event in events if event.kind == "face"])
    landed = [event for event in events if event.kind in ("strike", "kick") and event.actors[1:]]
    events = [event for event in events if not _is_recoil(event, landed)]
    events += [hit for hit in collisions(motions, sight) if not _is_blow(hit, landed)]
    return sorted(events, key=lambda event: (event.start, event.kind, event.actors))


def _is_recoil(event: Event, blows: list[Event]) -> bool:
    """Arms fly out when a blow lands, and that is no blow in return."""
    return event.kind in ("strike", "kick") and any(
        blow.actors[1] == event.actors[0] and event.start <= blow.end and blow.peak < event.peak
        for blow in blows
    )


def _is_blow(collision: Event, blows: list[Event]) -> bool:
    return any(
        set(blow.actors) == set(collision.actors) and blow.start <= collision.peak <= blow.end
        for blow in blows
    )
