"""Analyses a scene into an event tree, and reports its events in the scene's own terms."""

from __future__ import annotations

from dataclasses import replace

from ...core.progress import Work
from ...model.events import Event
from ...model.marks import ActionMark
from ...model.scene_model import SceneModel
from ...model.settings import Settings
from ...model.shots import Film, Happening
from ...model.style import Style
from ...spatial.occlusion import OcclusionQuery
from ..actors.motion import measure_motions
from .detection import detect_events
from .event_tree import EventTree


def analyse_scene(
    world: SceneModel, style: Style, seed: int
) -> Work[tuple[EventTree, OcclusionQuery]]:
    """Detect and score the events. The occlusion query is returned for cameras to reuse."""
    motions, occlusion = measure_motions(world), OcclusionQuery(world)
    events = yield from detect_events(motions, occlusion, style)
    return EventTree(motions, events, style, seed), occlusion


def film_without_shots(tree: EventTree, settings: Settings) -> Film:
    """The actors and events, with no shots yet."""
    world = tree.world
    names = tuple(actor.name for actor in world.actors if actor.weight > 0 and not actor.extra)
    lines = {(m.actors[0], m.start): m for m in world.marks if m.evidence or m.said}
    happenings = tuple(_happening(event, tree, lines) for event in tree.events)
    film = Film(names, happenings, (), world.warnings, tree.style.name, settings.as_values())
    return replace(film, preset_record=tree.style.record)


def _happening(
    event: Event, tree: EventTree, lines: dict[tuple[int, int], ActionMark]
) -> Happening:
    """An event as it is reported: in scene frames, scene units and object names."""
    first, units = tree.world.frames.start, tree.world.units_per_metre
    start, end, peak = first + event.start, first + event.end, first + event.peak
    names = tuple(tree.names[actor] for actor in event.actors)
    words, score = event.describe(tree.names), round(tree.score(event), 2)
    source = "marked" if event.source == "staged" else event.source
    about = words, score, event.meaning
    told = Happening(event.kind, start, end, names, source, peak, *about, action=event.action)
    if event.kind == "talk" and (line := lines.get((event.actors[0], event.start))):
        return replace(told, evidence=line.evidence, said=line.said)
    if not (forecast := event.forecast):
        return told
    path = tuple(tuple(round(x * units, 3) for x in point) for point in forecast.path)
    foreseen, probability = first + forecast.made, round(forecast.probability, 2)
    place = path[-1] if path else None
    return replace(told, foreseen=foreseen, probability=probability, place=place, path=path)
