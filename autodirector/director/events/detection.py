"""Runs every recogniser over the take."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations

from ...core.progress import Progress, Work, scale_progress
from ...model.events import LASTING_KINDS, Event
from ...model.scene_model import SceneModel
from ...model.style import Style
from ...spatial.occlusion import OcclusionQuery
from ..actors.motion import ActorMotion, BodyMotion
from .ball_game import BallGame
from .detectors.blows import kicks, strikes
from .detectors.collisions import collisions, without_debris
from .detectors.interactions import gestures, relate
from .detectors.jumps import jumps
from .detectors.locomotion import (
    STAYS_DOWN_S,
    comings_and_goings,
    falls,
    gaits,
    starts_and_stops,
    turns,
)
from .detectors.marks import with_marks
from .detectors.postures import postures
from .detectors.projectiles import flights, without_touches
from .detectors.prop_handling import handlings
from .detectors.waves import waves
from .detectors.zones import entries
from .patterns import PROGRESS_LABEL, StateHistories, recognise_patterns
from .prediction.ballistics import landings
from .prediction.collision_courses import collision_courses, crash_courses, near_misses

# What the same actor may seem to do in the course of each kind.
EXPLAINS = {
    "jump": ("strike", "wave", "pick_up", "walk"),
    "land": ("strike", "pick_up", "collision"),
    "fall": ("strike", "kick", "sit", "pick_up", "walk"),
    "wave": ("strike",),
    "kick": ("strike",),
}


def recognise(motions: list[ActorMotion], sight: OcclusionQuery) -> Work[list[Event]]:
    take = sight.take
    bodies = [BodyMotion(take, motion.index) for motion in motions]
    events: list[Event] = []
    for body in bodies:
        yield Progress(PROGRESS_LABEL, 0.3 * body.index / len(bodies))
        events += _alone(body, bodies)
    pairs = list(combinations([body for body in bodies if not body.actor.is_prop], 2))
    for number, pair in enumerate(pairs):
        yield Progress(PROGRESS_LABEL, 0.3 + 0.6 * number / len(pairs))
        events += relate(*pair)
    yield Progress(PROGRESS_LABEL, 0.9)
    events += gestures(bodies, [event for event in events if event.kind == "face"])
    landed = [event for event in events if event.kind in ("strike", "kick") and event.actors[1:]]
    events = [event for event in events if not _is_recoil(event, landed)]
    events += [hit for hit in collisions(bodies, sight) if not _is_blow(hit, landed)]
    yield Progress(PROGRESS_LABEL, 0.95)
    events = _without_echoes([event for event in events if _is_seamless(event, bodies)], take)
    events = without_debris(events, bodies)
    events += [event for body in bodies for event in comings_and_goings(take, body.index)]
    return sorted(with_marks(take, events), key=lambda e: (e.start, e.kind, e.actors))


def _alone(body: BodyMotion, everyone: list[BodyMotion]) -> Iterator[Event]:
    for recogniser in (starts_and_stops, turns, falls, gaits, jumps, postures):
        yield from recogniser(body)
    for aimed in (strikes, kicks, waves):
        yield from aimed(body, everyone)
    if body.actor.is_prop:
        yield from handlings(body, [other for other in everyone if other.actor.limbs])


def _is_seamless(event: Event, bodies: list[BodyMotion]) -> bool:
    """A change of place, speed or pose across a teleport is nothing that the actor did."""
    if event.kind in LASTING_KINDS:
        return True
    end = event.peak + 1 if event.kind == "collision" else event.end
    involved = event.actors if event.kind in ("meet", "overtake") else event.actors[:1]
    return all(bodies[actor].unbroken(event.start, end) for actor in involved)


def _without_echoes(events: list[Event], take: SceneModel) -> list[Event]:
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
        if event.kind in LASTING_KINDS:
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


def detect_events(
    motions: list[ActorMotion], sight: OcclusionQuery, style: Style
) -> Work[list[Event]]:
    events = yield from scale_progress(recognise(motions, sight), 0, 0.6)
    flown = flights(motions, events)
    events = without_touches(events, flown, motions)
    events += _unmarked([*flown, *entries(motions, flown)], events, sight.take)
    yield Progress(PROGRESS_LABEL, 0.65)
    foreseen = list(collision_courses(motions))
    for motion in motions:
        yield Progress("Looking ahead", 0.7 + 0.1 * motion.index / len(motions))
        foreseen += (*landings(motion), *crash_courses(motion))
    foreseen = [_discounted(event, events, motions) for event in foreseen]
    foreseen = without_touches([event for event in foreseen if event.strength > 0], flown, motions)
    events += _unmarked(near_misses(motions, foreseen, events), events, sight.take)
    yield Progress(PROGRESS_LABEL, 0.85)
    histories = StateHistories(motions, events, BallGame(motions, events).on)
    events += yield from scale_progress(recognise_patterns(histories, style.patterns), 0.85, 1)
    return sorted((*events, *foreseen), key=lambda event: (event.start, event.kind, event.actors))


def _unmarked(found: list[Event], events: list[Event], take: SceneModel) -> list[Event]:
    """The artist's mark stands in place of what is seen."""
    marked = [event for event in events if event.source == "marked"]
    return [
        event
        for event in found
        if not any(
            (mark.kind, mark.actors[0]) == (event.kind, event.actors[0])
            and abs(mark.peak - event.peak) <= take.count(0.5)
            for mark in marked
        )
    ]


def _discounted(foreseen: Event, events: list[Event], motions: list[ActorMotion]) -> Event:
    """Where the pieces of a crash will fly is no news."""
    assert foreseen.forecast
    made, flier = foreseen.forecast.made, motions[foreseen.actors[0]]
    scattered = flier.actor.is_prop and any(
        event.kind == "collision"
        and 0 <= made - event.peak <= flier.take.count(2.5)
        and flier.near(motions[event.actors[0]], event.peak, 10)
        for event in events
    )
    return replace(foreseen, strength=0) if scattered else foreseen
