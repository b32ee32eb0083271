"""Events from the artist's marks, which overrule what is guessed from motion."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ....maths.arrays import runs
from ....model.events import LASTING_KINDS, Event
from ....model.marks import ActionMark
from ....model.scene_model import SceneModel

SAME_EVENT_S = 0.5
MOMENT_S = 0.25  # either side of a marker


def with_marks(take: SceneModel, observed: list[Event]) -> list[Event]:
    if not take.marks:
        return observed
    faces = [event for event in observed if event.kind == "face"]
    faces += [_event(take, mark) for mark in take.marks if mark.kind == "face"]
    marked, replaced = [], set[Event]()
    for mark in take.marks:
        event = _event(take, mark)
        twins = [other for other in observed if _is_twin(take, event, other)]
        replaced.update(twins)
        if len(event.actors) == 1 and event.kind == "talk":
            event = replace(event, actors=(*event.actors, *_listener(take, event, faces)))
        elif len(event.actors) == 1 and twins:  # the mark says who, and the motion to whom
            event = replace(event, actors=max((twin.actors for twin in twins), key=len))
        marked.append(event)
    talks = [event for event in marked if event.kind == "talk"]
    kept = [event for event in observed if event not in replaced]
    gestures = [event for event in kept if event.kind == "gesture"]
    kept = [event for event in kept if event.kind != "gesture"]
    kept += [event for event in gestures if not _is_scripted(event, talks, faces)]
    return kept + list(_merged(marked))


def _event(take: SceneModel, mark: ActionMark) -> Event:
    margin = 0 if mark.kind in LASTING_KINDS else take.count(MOMENT_S)
    start = max(min(mark.start, mark.peak - margin), 0)
    end = min(max(mark.end, mark.peak + margin), len(take.frames) - 1)
    return Event(mark.kind, start, end, mark.peak, mark.actors, 1.0, "marked", mark.label)


def _overlap(one: Event, other: Event) -> int:
    return min(one.end, other.end) - max(one.start, other.start) + 1


def _is_twin(take: SceneModel, marked: Event, other: Event) -> bool:
    if marked.kind != other.kind:
        return False
    mutual = marked.kind in ("meet", "face", "collision") and set(marked.actors) <= set(
        other.actors
    )
    if not mutual and marked.actors[0] != other.actors[0]:
        return False
    near = take.count(SAME_EVENT_S)
    if marked.kind in LASTING_KINDS:
        return _overlap(marked, other) > -near
    return abs(marked.peak - other.peak) <= near or marked.start <= other.peak <= marked.end


def _listener(take: SceneModel, talk: Event, faces: list[Event]) -> list[int]:
    """The one whom the speaker faces for most of the line, and of several the nearest."""
    (speaker,), ranks = talk.actors, []
    for face in faces:
        if speaker in face.actors and (shared := _overlap(face, talk)) > 0:
            other = sum(face.actors) - speaker
            gap = take.actors[other].core[talk.peak] - take.actors[speaker].core[talk.peak]
            ranks.append((-shared, float(np.linalg.norm(gap)), other))
    return [other for _, _, other in sorted(ranks)[:1]]


def _is_scripted(gesture: Event, talks: list[Event], faces: list[Event]) -> bool:
    """Whether it falls in a conversation where anyone's lines are marked."""
    talking = [f for f in faces if set(f.actors) & set(gesture.actors) and _overlap(f, gesture) > 0]
    return any(
        talk.actors[0] in span.actors and _overlap(talk, span) > 0
        for span in (gesture, *talking)
        for talk in talks
    )


def _merged(events: list[Event]) -> Iterator[Event]:
    """A line may be marked twice over, by its sound and by a property."""
    alike: dict[tuple[str, tuple[int, ...], str], list[Event]] = {}
    for event in events:
        words = event.label if event.kind == "mark" else ""
        alike.setdefault((event.kind, event.actors, words), []).append(event)
    for group in alike.values():
        if group[0].kind not in LASTING_KINDS:
            yield from {event.peak: event for event in reversed(group)}.values()
            continue
        flags = np.zeros(max(event.end for event in group) + 1, bool)
        for event in group:
            flags[event.start : event.end + 1] = True
        for span in runs(flags):
            first = next(event for event in group if event.start == span.start)
            yield replace(first, end=span.stop - 1, peak=(span.start + span.stop - 1) // 2)
