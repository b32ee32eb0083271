"""Understanding a take: all that is observed, recognised and predicted, in one event tree."""

from __future__ import annotations

from dataclasses import replace

from ...core.progress import Work
from ...model.scene_model import SceneModel
from ...model.settings import Settings
from ...model.shots import Film, Happening
from ...model.style import Style
from ...spatial.occlusion import OcclusionQuery
from ..actors.motion import measure_motions
from .detection import detect_events
from .event_tree import EventTree


def analyse_scene(
    take: SceneModel, style: Style, seed: int
) -> Work[tuple[EventTree, OcclusionQuery]]:
    motions, sight = measure_motions(take), OcclusionQuery(take)
    events = yield from detect_events(motions, sight, style)
    return EventTree(motions, events, style, seed), sight


def film_without_shots(tree: EventTree, settings: Settings) -> Film:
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
