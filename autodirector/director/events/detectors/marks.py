"""Turns the artist's marks into events, which overrule what is detected from motion."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from ....maths.arrays import runs
from ....model.events import LASTING_KINDS, Event, in_order
from ....model.marks import ActionMark
from ....model.scene_model import SceneModel
from ...actors.motion import mask_of
from .context import DetectionContext

SAME_EVENT_S = 0.5
MOMENT_S = 0.25  # either side of a marker


def unmarked(found: Iterable[Event], context: DetectionContext) -> list[Event]:
    """Newly detected events, without those that a marked event already stands for."""
    marked = [e for e in context.events if e.source == "marked"] if context.world.marks else []
    near = context.world.count(SAME_EVENT_S)

    def is_marked(event: Event) -> bool:
        alike = (m for m in marked if (m.kind, m.actors[0]) == (event.kind, event.actors[0]))
        return any(abs(mark.peak - event.peak) <= near for mark in alike)

    return [event for event in found if event.forecast or not is_marked(event)]


def with_marks(context: DetectionContext) -> list[Event]:
    """The events so far, in order, with each mark in place of any detection of the same thing."""
    world, observed = context.world, context.events
    faces = [event for event in observed if event.kind == "face"]
    faces += [_as_event(world, mark) for mark in world.marks if mark.kind == "face"]
    marked, replaced = [], set[Event]()
    for mark in world.marks:
        event = _as_event(world, mark)
        detected = [other for other in observed if _is_same_event(world, event, other)]
        replaced.update(detected)
        if len(event.actors) == 1 and event.kind == "talk":
            event = replace(event, actors=(*event.actors, *_listener(world, event, faces)))
        elif len(event.actors) == 1 and detected:  # the mark says who, and the motion to whom
            event = replace(event, actors=max((each.actors for each in detected), key=len))
        marked.append(event)
    talks = [event for event in marked if event.kind == "talk"]
    replaced.update(e for e in observed if e.kind == "gesture" and _is_scripted(e, talks, faces))
    return in_order([*(event for event in observed if event not in replaced), *_merged(marked)])


def _as_event(world: SceneModel, mark: ActionMark) -> Event:
    margin = 0 if mark.kind in LASTING_KINDS else world.count(MOMENT_S)
    start = max(min(mark.start, mark.peak - margin), 0)
    end = min(max(mark.end, mark.peak + margin), len(world.frames) - 1)
    return Event(mark.kind, start, end, mark.peak, mark.actors, 1.0, "marked", mark.label)


def _overlap(one: Event, other: Event) -> int:
    return min(one.end, other.end) - max(one.start, other.start) + 1


def _is_same_event(world: SceneModel, marked: Event, other: Event) -> bool:
    mutual = marked.kind in ("meet", "face", "collision")
    same_pair = mutual and set(marked.actors) <= set(other.actors)
    if marked.kind != other.kind or not (same_pair or marked.actors[0] == other.actors[0]):
        return False
    near = world.count(SAME_EVENT_S)
    if marked.kind in LASTING_KINDS:
        return _overlap(marked, other) > -near
    return abs(marked.peak - other.peak) <= near or marked.start <= other.peak <= marked.end


def _listener(world: SceneModel, talk: Event, faces: list[Event]) -> list[int]:
    """The one whom the speaker faces for most of the line, and of several the nearest."""
    (speaker,), ranks = talk.actors, []
    for face in faces:
        if speaker in face.actors and (shared := _overlap(face, talk)) > 0:
            other = sum(face.actors) - speaker
            gap = world.actors[other].core[talk.peak] - world.actors[speaker].core[talk.peak]
            ranks.append((-shared, float(np.linalg.norm(gap)), other))
    return [other for _, _, other in sorted(ranks)[:1]]


def _is_scripted(gesture: Event, talks: list[Event], faces: list[Event]) -> bool:
    """Whether a gesture falls in a conversation where anyone's lines are marked."""
    talking = [f for f in faces if set(f.actors) & set(gesture.actors) and _overlap(f, gesture) > 0]
    return any(
        talk.actors[0] in span.actors and _overlap(talk, span) > 0
        for span in (gesture, *talking)
        for talk in talks
    )


def _merged(events: list[Event]) -> Iterator[Event]:
    """Without duplicates: a line may be marked twice over, by its sound and by a property."""
    alike: dict[tuple[str, tuple[int, ...], str], list[Event]] = {}
    for event in events:
        words = event.label if event.kind == "mark" else ""
        alike.setdefault((event.kind, event.actors, words), []).append(event)
    for group in alike.values():
        if group[0].kind not in LASTING_KINDS:
            yield from {event.peak: event for event in reversed(group)}.values()
            continue
        spans = [range(event.start, event.end + 1) for event in group]
        for span in runs(mask_of(spans, max(span.stop for span in spans))):
            first = next(event for event in group if event.start == span.start)
            yield replace(first, end=span.stop - 1, peak=(span.start + span.stop - 1) // 2)
