"""Understanding a take: all that is observed, recognised and predicted, in one event tree."""

from __future__ import annotations

from dataclasses import replace

from ..model.events import Event
from ..model.progress import Progress, Work, stage
from ..model.settings import Settings
from ..model.shots import Film, Happening
from ..model.style import Style
from ..model.take import Take
from .action.flight import flights, without_touches
from .action.motion import Motion, motions_of
from .action.patterns import recognise_patterns
from .action.recognition import DOING, recognise
from .action.states import Histories
from .action.zones import entries
from .event_tree import EventTree
from .foresight.approaches import collision_courses, near_misses
from .foresight.ballistics import landings
from .foresight.walls import crash_courses
from .play import Play
from .sight import Sight


def find_events(motions: list[Motion], sight: Sight, style: Style) -> Work[list[Event]]:
    events = yield from stage(recognise(motions, sight), 0, 0.6)
    flown = flights(motions, events)
    events = without_touches(events, flown, motions)
    events += _unmarked([*flown, *entries(motions, flown)], events, sight.take)
    yield Progress(DOING, 0.65)
    foreseen = list(collision_courses(motions))
    for motion in motions:
        yield Progress("Looking ahead", 0.7 + 0.1 * motion.index / len(motions))
        foreseen += (*landings(motion), *crash_courses(motion))
    foreseen = [_discounted(event, events, motions) for event in foreseen]
    foreseen = without_touches([event for event in foreseen if event.strength > 0], flown, motions)
    events += _unmarked(near_misses(motions, foreseen, events), events, sight.take)
    yield Progress(DOING, 0.85)
    histories = Histories(motions, events, Play(motions, events).on)
    events += yield from stage(recognise_patterns(histories, style.patterns), 0.85, 1)
    return sorted((*events, *foreseen), key=lambda event: (event.start, event.kind, event.actors))


def _unmarked(found: list[Event], events: list[Event], take: Take) -> list[Event]:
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


def _discounted(foreseen: Event, events: list[Event], motions: list[Motion]) -> Event:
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


def read_take(take: Take, style: Style, seed: int) -> Work[tuple[EventTree, Sight]]:
    motions, sight = motions_of(take), Sight(take)
    events = yield from find_events(motions, sight, style)
    return EventTree(motions, events, style, seed), sight


def as_film(tree: EventTree, settings: Settings) -> Film:
    """The actors and events, with no shots yet."""
    take = tree.take
    names = tuple(actor.name for actor in take.actors if actor.weight > 0 and not actor.extra)
    film = Film(names, _happenings(tree), (), take.warnings, tree.style.name, settings.as_values())
    return replace(film, preset_record=tree.style.record)


def _happenings(tree: EventTree) -> tuple[Happening, ...]:
    """The events as they are reported: in scene frames, scene units and object names."""
    first, units = tree.take.frames.start, tree.take.units_per_metre
    told = []
    for event in tree.events:
        happening = Happening(
            event.kind,
            first + event.start,
            first + event.end,
            tuple(tree.names[actor] for actor in event.actors),
            event.source,
            first + event.peak,
            event.describe(tree.names),
            round(tree.score(event), 2),
            event.meaning,
        )
        if forecast := event.forecast:
            path = tuple(tuple(round(x * units, 3) for x in point) for point in forecast.path)
            happening = replace(
                happening,
                foreseen=first + forecast.made,
                probability=round(forecast.probability, 2),
                place=path[-1] if path else None,
                path=path,
            )
        told.append(happening)
    return tuple(told)
