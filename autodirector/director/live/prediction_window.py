"""The last few seconds of a take, and the next few as they are predicted to go."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ...maths.arrays import Array, flat, length, unit
from ...maths.filters import smooth
from ...model.actor import Actor
from ...model.events import Event
from ...model.scene_model import SceneModel
from ..actors.measurement import FACING_SMOOTH_S, next_present_frames
from ..actors.teleports import without_teleports
from ..events.prediction.ballistics import fit_actor_arc

# How far back a velocity is measured: over a whole step for a body, which sways.
BASELINE_S = {"figure": 0.45, "creature": 0.35, "vehicle": 0.15, "prop": 0.08}
STIRRING = 0.2  # sizes a second, below which a body is going nowhere
ONGOING_S, TAKE_OFF_S = 0.5, 0.45


def recent_past(take: SceneModel, now: int, seconds: float) -> SceneModel:
    """Up to and including the frame `now`."""
    start = max(now - take.count(seconds), 0)
    span = slice(start, now + 1)
    marks = tuple(
        replace(
            mark,
            start=max(mark.start - start, 0),
            end=min(mark.end, now) - start,
            peak=min(max(mark.peak, start), now) - start,
        )
        for mark in take.marks
        if mark.start <= now and mark.end >= start
    )
    actors = (without_teleports(actor.during(span), take) for actor in take.actors)
    return replace(
        take,
        frames=take.frames[span],
        actors=tuple(_settled(actor, take.rate) for actor in actors),
        extras=take.extras and replace(take.extras, places=take.extras.places[span]),
        marks=marks,
    )


def _settled(actor: Actor, fps: float) -> Actor:
    """What casting does when it may look ahead, done within the frames that are known."""
    if actor.present.any() and not actor.present.all():
        actor = replace(actor.during(next_present_frames(actor.present)), present=actor.present)
    if not actor.head:
        return actor
    facing, gaze = smooth(np.c_[actor.facing, actor.head.gaze], FACING_SMOOTH_S * fps).T
    return replace(actor, facing=facing, head=replace(actor.head, gaze=gaze))


def extrapolate(past: SceneModel, seconds: float, events: Sequence[Event] = ()) -> SceneModel:
    """Each actor holds its pose, and keeps its course or its arc until it meets something."""
    known, ahead = len(past.frames), past.count(seconds)
    rows = np.minimum(np.arange(known + ahead), known - 1)
    times = np.arange(1, ahead + 1) / past.rate
    courses = [_course(actor, past, times) for actor in past.actors]
    for event in events:
        if event.forecast and event.kind == "collision" and known <= event.peak < known + ahead:
            course = courses[event.actors[0]]
            if past.actors[event.actors[0]].is_prop:
                course[event.peak - known :] = course[event.peak - known]
    actors = tuple(
        actor.during(rows, np.r_[np.zeros((known, 3)), course])
        for actor, course in zip(past.actors, courses, strict=True)
    )
    extras = past.extras
    if extras:
        places = extras.places
        steps = (places[-1] - places[max(known - 2, 0)]) * np.arange(1, ahead + 1)[:, None, None]
        extras = replace(extras, places=np.r_[places, places[-1] + steps.astype(places.dtype)])
    frames = range(past.frames.start, past.frames.stop + ahead)
    return replace(past, frames=frames, actors=actors, extras=extras)


def _course(actor: Actor, past: SceneModel, times: Array) -> Array:
    """[time, 3], from where it is now."""
    now = len(past.frames) - 1
    back = min(past.count(BASELINE_S[actor.kind]), now)
    here = actor.core[now]
    velocity = (here - actor.core[now - back]) * past.rate / max(back, 1)
    if not actor.present[now] or length(velocity) < STIRRING * actor.size:
        return np.zeros((len(times), 3))
    arc = None if actor.head else fit_actor_arc(actor, now, past)
    if not arc and not actor.is_prop and abs(velocity[2]) > 0.6 * length(velocity):
        velocity = flat(velocity)  # a jump, a fall or a crouch soon ends
    course = arc.at(times) - here if arc else velocity * times[:, None]
    path = np.r_[here[None], here + course][:: past.count(0.2)]
    steps = np.diff(path, axis=0)
    reach = 0.3 * actor.size
    hits = past.solid.hits(path[:-1], path[1:] + reach * unit(steps))
    if np.isfinite(hits).any():
        row = int(np.isfinite(hits).argmax())
        stop = int((row + max(hits[row] - reach, 0) / length(steps[row])) * past.count(0.2))
        course[stop:] = course[stop - 1] if stop else 0
    result: Array = course
    return result


def is_taking_off(past: SceneModel, index: int, events: Sequence[Event]) -> bool:
    """Whether a prop has only just been thrown, and there is no telling yet where it will end."""
    actor, now = past.actors[index], len(past.frames) - 1
    if not actor.is_prop or now <= (back := past.count(TAKE_OFF_S)):
        return False
    before, step = np.diff(actor.core, axis=0)[[now - 1 - back, -1]] * past.rate
    climbs = step[2] > max(2 * abs(before[2]), 1.0)
    return bool(climbs) and not any(
        event.forecast and event.actors[0] == index and event.peak > now for event in events
    )


def extend_ongoing(events: Sequence[Event], past: SceneModel, future: SceneModel) -> list[Event]:
    """A state that holds now is expected to go on holding."""
    now, last = len(past.frames) - 1, len(future.frames) - 1
    return [
        replace(event, end=last)
        if event.lasts and not event.forecast and now - event.end <= past.count(ONGOING_S)
        else event
        for event in events
    ]
