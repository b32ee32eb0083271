"""Turns the artist's marks into events, which overrule detected ones, and detects zone entries."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from ....maths.arrays import Array, length, runs
from ....maths.boxes import axis_scales, segment_hits_box, to_box_space
from ....model.events import LASTING_KINDS, Event, in_order
from ....model.marks import SCRIPTED, ActionMark, split_words
from ....model.scene_model import SceneModel, Zone
from ...actors.motion import ActorMotion, Debounce, mask_of
from .context import DetectionContext, event_around

SAME_EVENT_S = 0.5
MOMENT_S = 0.25  # either side of a marker
# Entering a zone.
ENTRY_S, INSIDE = 0.15, Debounce(bridge_s=1)
RUNNER_UP_S, RUNNER_UP_STRENGTH = 4, 0.55  # of an entry soon after another, as in a race
FLAT_ZONE_SIZES, VERTICAL_COS = 1.2, 0.7  # a flat zone reaches this far up its vertical axis
# A goal has sides of this many balls, and the ball stays in it and slows to this share.
GOAL_SIZES, IN_GOAL, MIN_STAY_S, CAUGHT_SPEED_SHARE = (1.3, 60), Debounce(bridge_s=0.2), 0.5, 0.4
MAX_SHOT_AT_GOAL_S = 5.0


def unmarked(found: Iterable[Event], context: DetectionContext) -> list[Event]:
    """Newly detected events, without those that a marked event already stands for."""
    marked = [e for e in context.events if e.is_known] if context.world.marks else []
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
    marked, lines, replaced = list[Event](), list[Event](), set[Event]()
    for mark in _distinct_marks(world):
        event = _as_event(world, mark)
        detected = [other for other in observed if _is_same_event(world, event, other)]
        replaced.update(detected)
        if len(event.actors) == 1 and detected and not mark.action:
            # The mark says who, and the motion to whom.
            event = replace(event, actors=max((each.actors for each in detected), key=len))
        (lines if mark.evidence else marked).append(event)  # lines that are found are distinct
    talks = lines + [event for event in marked if event.kind == "talk"]
    replaced.update(e for e in observed if e.kind == "gesture" and _is_scripted(e, talks, faces))
    return in_order(
        [*(event for event in observed if event not in replaced), *_merged(marked), *lines]
    )


def _distinct_marks(world: SceneModel) -> list[ActionMark]:
    """Without the deeds that the artist has marked too, and the keys of a story's own lines."""
    marks = [(mark, _as_event(world, mark)) for mark in world.marks if mark.kind != SCRIPTED]
    staged = [event for mark, event in marks if mark.action]
    lines = {
        (e.actors[0], f) for e in staged if e.kind == "talk" for f in range(e.start, e.end + 1)
    }
    by_hand = [
        (mark, event)
        for mark, event in marks
        if not (mark.action or (mark.kind == "talk" and (mark.actors[0], mark.start) in lines))
    ]
    moments = [event for _, event in by_hand if not event.lasts]
    return [mark for mark, _ in by_hand] + [
        mark
        for mark, event in marks
        if mark.action and not any(_is_same_event(world, each, event) for each in moments)
    ]


def _as_event(world: SceneModel, mark: ActionMark) -> Event:
    margin = 0 if mark.kind in LASTING_KINDS else world.count(MOMENT_S)
    start = max(min(mark.start, mark.peak - margin), 0)
    end = min(max(mark.end, mark.peak + margin), len(world.frames) - 1)
    source, span = "staged" if mark.action else "marked", (start, end, mark.peak)
    label = mark.label if mark.action else mark.said or mark.label
    return Event(mark.kind, *span, mark.actors, mark.strength, source, label, action=mark.action)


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


def _is_scripted(gesture: Event, talks: list[Event], faces: list[Event]) -> bool:
    """Whether a gesture is by or to someone whose lines are known, or someone in their company."""
    company = set(gesture.actors)
    company.update(
        *(f.actors for f in faces if company & set(f.actors) and _overlap(f, gesture) > 0)
    )
    return any(talk.actors[0] in company for talk in talks)


def _merged(events: list[Event]) -> Iterator[Event]:
    """Without duplicates: a line may be marked twice over, by a marker and by a property."""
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


def detect_zone_entries(context: DetectionContext) -> Iterator[Event]:
    """`enter`: of a zone that the artist has named, or of a goal that a ball ends up in."""
    world, motions = context.world, context.motions
    for zone in world.zones:
        # Where a ball is in play, a keeper who steps into the goal has not scored.
        for_balls = bool(context.flights) and "goal" in split_words(zone.name)
        entrants = [motion for motion in motions if motion.actor.is_prop or not for_balls]
        found = sorted((f, m.index) for m in entrants for f in _entry_frames(m, zone))
        for rank, (frame, actor) in enumerate(found):
            follows = rank and frame - found[rank - 1][0] < world.count(RUNNER_UP_S)
            strength = RUNNER_UP_STRENGTH if follows else 1
            yield event_around("enter", motions[actor], frame, ENTRY_S, strength, zone.name)
    named = {zone.name for zone in world.zones}
    for launch in context.flights:
        if launch.kind == "launch" and launch.actors[1:]:
            goals = _goals(motions[launch.actors[0]], launch.peak)
            yield from (goal for goal in goals if goal.label not in named)


def _entry_frames(motion: ActorMotion, zone: Zone) -> list[int]:
    """A zone that lies flat, such as a painted line, reaches up over whoever crosses it."""
    actor, scales = motion.actor, axis_scales(zone.pose)
    vertical = np.abs(zone.pose[2, :3]) / scales > VERTICAL_COS
    raised = np.maximum(zone.halves, FLAT_ZONE_SIZES * actor.size / scales)
    local, halves = to_box_space(zone.pose, actor.core), np.where(vertical, raised, zone.halves)
    inside = segment_hits_box(np.r_[local[:1], local[:-1]], local, halves) & actor.present
    return [span.start for span in INSIDE.spans(inside, motion.world) if span.start > 1]


def _goals(ball: ActorMotion, kicked: int) -> Iterator[Event]:
    """The ball is played from outside into a hollow piece of the set, and stops in it."""
    world, size = ball.world, ball.actor.size
    track = ball.actor.core[kicked : kicked + world.count(MAX_SHOT_AT_GOAL_S)]
    caught: list[tuple[float, int, Zone]] = []
    for zone in world.fixtures:
        sides: Array = 2 * zone.halves * axis_scales(zone.pose)
        if sides.min() < GOAL_SIZES[0] * size or sides.max() > GOAL_SIZES[1] * size:
            continue
        inside = (np.abs(to_box_space(zone.pose, track)) < zone.halves).all(axis=1)
        stay = next(iter(IN_GOAL.spans(inside, world)), range(0))
        if stay.start and (len(stay) > world.count(MIN_STAY_S) or stay.stop == len(track)):
            speeds = length(np.diff(track[stay.start - 1 : stay.stop], axis=0))
            if speeds.min() < CAUGHT_SPEED_SHARE * speeds[0]:
                caught.append((float(sides.prod()), stay.start, zone))
    if caught:
        _, row, zone = min(caught, key=lambda each: each[0])
        yield event_around("enter", ball, kicked + row, ENTRY_S, label=zone.name)
