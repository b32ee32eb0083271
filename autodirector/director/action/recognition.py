"""Runs every recogniser over the take."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import combinations

from ...model.events import LASTING, Event
from ...model.progress import Progress, Work
from ...model.take import Take
from ..sight import Sight
from .blows import kicks, strikes
from .body import Body
from .debris import without_debris
from .gaits import gaits
from .handling import handlings
from .impacts import collisions
from .jumps import jumps
from .marked import with_marks
from .motion import Motion
from .postures import postures
from .presence import comings_and_goings
from .relations import gestures, relate
from .solo import STAYS_DOWN_S, falls, starts_and_stops, turns
from .waves import waves

DOING = "Watching the action"
# What the same actor may seem to do in the course of each kind.
EXPLAINS = {
    "jump": ("strike", "wave", "pick_up", "walk"),
    "land": ("strike", "pick_up", "collision"),
    "fall": ("strike", "kick", "sit", "pick_up", "walk"),
    "wave": ("strike",),
    "kick": ("strike",),
}


def recognise(motions: list[Motion], sight: Sight) -> Work[list[Event]]:
    take = sight.take
    bodies = [Body(take, motion.index) for motion in motions]
    events: list[Event] = []
    for body in bodies:
        yield Progress(DOING, 0.3 * body.index / len(bodies))
        events += _alone(body, bodies)
    pairs = list(combinations([body for body in bodies if not body.actor.is_prop], 2))
    for number, pair in enumerate(pairs):
        yield Progress(DOING, 0.3 + 0.6 * number / len(pairs))
        events += relate(*pair)
    yield Progress(DOING, 0.9)
    events += gestures(bodies, [event for event in events if event.kind == "face"])
    landed = [event for event in events if event.kind in ("strike", "kick") and event.actors[1:]]
    events = [event for event in events if not _is_recoil(event, landed)]
    events += [hit for hit in collisions(bodies, sight) if not _is_blow(hit, landed)]
    yield Progress(DOING, 0.95)
    events = _without_echoes([event for event in events if _is_seamless(event, bodies)], take)
    events = without_debris(events, bodies)
    events += [event for body in bodies for event in comings_and_goings(take, body.index)]
    return sorted(with_marks(take, events), key=lambda e: (e.start, e.kind, e.actors))


def _alone(body: Body, everyone: list[Body]) -> Iterator[Event]:
    for recogniser in (starts_and_stops, turns, falls, gaits, jumps, postures):
        yield from recogniser(body)
    for aimed in (strikes, kicks, waves):
        yield from aimed(body, everyone)
    if body.actor.is_prop:
        yield from handlings(body, [other for other in everyone if other.actor.limbs])


def _is_seamless(event: Event, bodies: list[Body]) -> bool:
    """A change of place, speed or pose across a teleport is nothing that the actor did."""
    if event.kind in LASTING:
        return True
    end = event.peak + 1 if event.kind == "collision" else event.end
    involved = event.actors if event.kind in ("meet", "overtake") else event.actors[:1]
    return all(bodies[actor].unbroken(event.start, end) for actor in involved)


def _without_echoes(events: list[Event], take: Take) -> list[Event]:
    """Drop what is only a part of a bigger action, or the same one seen without its object."""
    doings: dict[int, list[Event]] = {}
    slack = take.count(0.6)
    for event in events:
        if event.kind in EXPLAINS or event.kind == "pick_up":
            doings.setdefault(event.actors[0], []).append(event)

    def echoes(event: Event, other: Event) -> bool:
        if event.kind == other.kind:
            overlap = event.start <= other.end and other.start <= event.end
            fuller = other.actors[1:] and (not event.actors[1:] or other.peak < event.peak)
            same = event.actors[1:] in ((), other.actors[1:])
            return bool(event.kind in ("kick", "pick_up") and overlap and fuller and same)
        if (event.kind, other.kind) == ("fall", "jump"):
            # As the take ends, a dive has not yet had time to roll to its feet.
            unproven = event.peak + take.count(STAYS_DOWN_S) > len(take.frames)
            return unproven and other.start <= event.peak <= other.end + slack
        within = other.start <= event.peak <= other.end and not event.actors[1:]
        if event.kind in LASTING:
            within = within and other.start - slack <= event.start <= event.end <= other.end + slack
        return within and event.kind in EXPLAINS.get(other.kind, ())

    return [e for e in events if not any(echoes(e, o) for o in doings.get(e.actors[0], ()))]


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
