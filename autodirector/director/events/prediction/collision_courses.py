"""Collision courses: the closest approach of each two that are near, and the misses.

Driving or rolling into the set: straight at a wall, and too near to stop.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator

import numpy as np

from ....maths.arrays import UP, Array, dot, flat, length, ramp, unit
from ....maths.spatial_hash import pairs_within
from ....model.actor import Actor
from ....model.events import Event, Forecast
from ....spatial.occlusion import contact_points, distance_to_actor
from ...actors.motion import FAST_GAIT, GRAVITY, ActorMotion
from .ballistics import points

HORIZON_S, LEAST_WARNING_S, LOOK_S, BASELINE_S = 2.0, 0.2, 0.125, 0.25
CLOSING = 0.5  # natural speeds of the larger; anything slower is a meeting
LIKELY = 0.5
REVISED_S = 0.25
BRAKING, JOLT = 0.15, 1.5  # of gravity: the least that is not noise, and more than wheels can do
# How far off a straight course a body strays in a second, as a share of its size.
STRAY = {"figure": 0.11, "creature": 0.15, "vehicle": 0.06, "prop": 0.1}
TOUCHES = frozenset({"collision", "strike", "kick", "meet", "pick_up", "launch", "pass"})


def collision_courses(motions: list[ActorMotion]) -> Iterator[Event]:
    """Each is told when it first becomes likely, and again if its time changes."""
    take = motions[0].take
    if len(motions) < 2:
        return
    actors, back, step = take.actors, take.count(BASELINE_S), take.count(LOOK_S)
    cores = np.stack([actor.core for actor in actors], axis=1)
    present = np.stack([actor.present for actor in actors], axis=1)
    sizes = np.array([actor.size for actor in actors])
    natural = np.array([motion.natural_speed for motion in motions])
    steady = np.array([not actor.limbs for actor in actors])  # legs brake in every stride
    last = len(take.frames) - 1
    told: dict[frozenset[int], int] = {}
    for frame in range(back + (last - back) % step, last + 1, step):
        here = present[frame] & present[frame - back]
        velocities = (cores[frame] - cores[frame - back]) * take.rate / back
        speeds, braking = length(flat(velocities)), np.zeros(len(actors))
        # What flies or falls is on an arc, and not on a line.
        level = here & (np.abs(velocities[:, 2]) < 0.4 * speeds + 0.1 * natural)
        if frame >= 2 * back:
            earlier = (cores[frame - back] - cores[frame - 2 * back]) * take.rate / back
            pull = (velocities - earlier) * take.rate / back / GRAVITY
            # The top of an arc is level too, and what has just been hit has no course yet.
            level &= (pull[:, 2] > -0.5) & (length(flat(pull)) < JOLT)
            slowing = (length(flat(earlier)) - speeds) * take.rate / back
            braking = slowing * (steady & (slowing > BRAKING * GRAVITY))
            # A velocity is measured over the last moments, so it is already out of date.
            speeds = np.maximum(speeds - braking * back / take.rate / 2, 0)
            velocities = unit(flat(velocities)) * speeds[:, None]
        if not len(hurried := np.flatnonzero(level & (speeds > FAST_GAIT * natural))):
            continue
        others = np.flatnonzero(level)
        middles = cores[frame] + velocities * HORIZON_S / 2
        spots = middles[:, 0] + 1j * middles[:, 1]
        reach = float(speeds[others].max() * HORIZON_S + sizes[others].max())
        rows, columns = pairs_within(spots[hurried], spots[others], reach)
        a, b = hurried[rows], others[columns]
        offsets, closing = cores[frame, b] - cores[frame, a], flat(velocities[a] - velocities[b])
        times = dot(offsets, closing) / np.maximum(dot(closing, closing), 1e-9)
        misses = length(offsets - closing * times[:, None])
        worth = (length(closing) > CLOSING * np.maximum(natural[a], natural[b])) & (times > 0)
        worth &= (speeds[a] > speeds[b]) | ((speeds[a] == speeds[b]) & (a < b))
        worth &= misses < sizes[a] + sizes[b]
        courses = (
            _course(motions[two[0]], motions[two[1]], frame, velocities[two], braking[two])
            for two in np.c_[a[worth], b[worth]]
        )
        for event in _soonest(filter(None, courses)):
            pair = frozenset(event.actors)
            if event.peak - frame < take.count(LEAST_WARNING_S):
                continue
            if pair not in told or abs(event.peak - told[pair]) > take.count(REVISED_S):
                told[pair] = event.peak
                yield event


def _soonest(courses: Iterable[Event]) -> Iterable[Event]:
    """Each mover's first collision, after which it will be on another course."""
    first: dict[int, Event] = {}
    for event in sorted(courses, key=lambda event: (event.peak, -event.strength)):
        first.setdefault(event.actors[0], event)
    return first.values()


def _travels(velocities: Array, braking: Array, times: Array) -> Array:
    """[actor, time, 3]: how far each gets, if it goes on braking until it stops."""
    speeds, braking = length(flat(velocities))[:, None], braking[:, None]
    rolling = np.minimum(times, speeds / np.maximum(braking, 1e-9))
    distances = speeds * rolling - braking * rolling**2 / 2
    result: Array = unit(flat(velocities))[:, None] * distances[..., None]
    return result


def _outline(actor: Actor, frame: int) -> Array:
    outline: Array = actor.hull.points(np.array([frame]))[0] - actor.core[frame]
    return outline * (0.6, 0.6, 1) if actor.limbs else outline  # limbs give way


def _course(
    a: ActorMotion, b: ActorMotion, frame: int, velocities: Array, braking: Array
) -> Event | None:
    take, start = a.take, a.actor.core[frame]
    offset, closing = b.actor.core[frame] - start, flat(velocities[0] - velocities[1])
    own, theirs = _outline(a.actor, frame), _outline(b.actor, frame) + offset
    if own[:, 2].min() > theirs[:, 2].max() or own[:, 2].max() < theirs[:, 2].min():
        return None
    ahead, times = unit(closing), np.linspace(0, HORIZON_S, 41)
    travels = _travels(velocities, braking, times)
    gained = np.maximum.accumulate((travels[0] - travels[1]) @ ahead)
    gap = (theirs @ ahead).min() - (own @ ahead).max()
    seconds = float(np.interp(gap, gained, times, right=np.inf))
    if not 1 / take.rate <= seconds <= HORIZON_S:
        return None
    gone = _travels(velocities, braking, np.array([seconds]))[:, 0]
    # They touch if the sideways error leaves the two outlines overlapping.
    own, theirs = (each @ np.cross(UP, ahead) for each in (own + gone[0], theirs + gone[1]))
    strays = [STRAY[m.actor.kind] * m.actor.size * min(1, 0.2 + m.gait[frame]) for m in (a, b)]
    spread = math.sqrt(2) * math.hypot(*strays) * seconds**1.5
    limits = (theirs.min() - own.max(), theirs.max() - own.min())
    probability = (math.erf(limits[1] / spread) - math.erf(limits[0] / spread)) / 2
    probability *= 1 - 0.4 * seconds / HORIZON_S  # and if nobody reacts
    end = start + gone[0]
    if probability < LIKELY or np.isfinite(take.solid.hits(start[None], end[None])[0]):
        return None
    peak, reach = frame + take.count(seconds), take.count(0.15)
    forecast = Forecast(frame, probability, points(np.stack([start, end])))
    actors = (a.index, b.index)
    strength = probability * _gravity(a, b, float(length(closing)))
    span = peak - reach, peak + reach, peak
    return Event("collision", *span, actors, strength, "predicted", forecast=forecast)


def _gravity(a: ActorMotion, b: ActorMotion, closing: float) -> float:
    """Runners dodge each other all the time, and a small ball hurts nobody."""
    small, large = sorted((a, b), key=lambda motion: motion.actor.size)
    weight = 0.45 if a.actor.head and b.actor.head else 1.0
    if small.actor.is_prop:
        weight *= float(ramp(small.actor.size / large.actor.size, 0, 0.4))
    return weight * float(ramp(closing / large.natural_speed, 0, 1))


def near_misses(
    motions: list[ActorMotion], foreseen: list[Event], events: list[Event]
) -> list[Event]:
    """A collision that was likely does not happen, though they come close, and fast."""
    take, found = motions[0].take, list[Event]()
    second, last = take.count(1), len(take.frames) - 1
    for event in foreseen:
        if event.kind != "collision" or len(event.actors) < 2 or event.peak >= last:
            continue
        assert event.forecast
        a, b = (motions[actor] for actor in event.actors)
        frames = np.arange(event.forecast.made, min(event.peak + second, last) + 1)
        if any(
            frames[0] <= other.peak <= frames[-1]
            and (other.kind in TOUCHES or other.kind == "near_miss")
            and (set(event.actors) <= set(other.actors) or _deflects(other, event))
            for other in (*events, *found)
        ):
            continue
        corners = contact_points(a.actor, frames)
        on = np.repeat(frames, corners.shape[1])
        gaps = (
            distance_to_actor(b.actor, on, corners.reshape(-1, 3)).reshape(len(frames), -1).min(1)
        )
        peak = int(frames[length(a.actor.core[frames] - b.actor.core[frames]).argmin()])
        size = max(a.actor.size, b.actor.size)
        if peak < last and gaps.min() < 0.5 * size:
            strength = _gravity(a, b, 1.3 * _closing(event, b)) * float(
                ramp(gaps.min() / size, 1, 0)
            )
            span = max(peak - second // 3, 0), min(peak + second // 4, last), peak
            found.append(Event("near_miss", *span, event.actors, strength))
    return found


def _deflects(other: Event, course: Event) -> bool:
    return other.kind in TOUCHES and course.actors[0] in other.actors


def _closing(course: Event, target: ActorMotion) -> float:
    assert course.forecast
    made, path = course.forecast.made, np.array(course.forecast.path)
    velocity = (path[-1] - path[0]) * target.take.rate / (course.peak - made)
    return float(length(velocity - target.velocity[made]))


GRIP = 0.7 * GRAVITY  # the hardest that it could brake or steer
STEADY = 0.15 * GRAVITY
WALL_HORIZON_S = 1.5


def crash_courses(motion: ActorMotion) -> Iterator[Event]:
    """Those on legs are left out, as they can stop within a stride."""
    actor, take = motion.actor, motion.take
    if actor.head:
        return
    back, step, last = take.count(BASELINE_S), take.count(LOOK_S), len(take.frames) - 1
    frames = np.arange(2 * back + (last - 2 * back) % step, last + 1, step)
    here, before, earlier = (actor.core[frames - lag * back] for lag in range(3))
    velocities = (here - before) * take.rate / back
    speeds, ways = length(flat(velocities)), unit(flat(velocities))
    pulls = length(here - 2 * before + earlier) * (take.rate / back) ** 2
    straight = (pulls < STEADY) & (np.abs(velocities[:, 2]) < 0.1 * speeds)
    straight &= actor.present[frames] & actor.present[frames - 2 * back]
    told = -np.inf
    for row in np.flatnonzero(straight & (speeds > FAST_GAIT * motion.natural_speed)).tolist():
        frame, speed, way = int(frames[row]), float(speeds[row]), ways[row]
        outline = actor.hull.points(np.array([frame]))[0] - here[row]
        front, rise = float((outline @ way).max()), 0.4 * float(outline[:, 2].max())
        warning = WALL_HORIZON_S if actor.is_prop else min(speed / (2 * GRIP), WALL_HORIZON_S)
        starts = np.stack([here[row], here[row] + UP * rise])
        low, high = take.solid.hits(starts, starts + way * (front + speed * warning))
        # A ramp or a hill is farther off higher up.
        if not np.isfinite(low) or high - low > rise:
            continue
        seconds = float(low - front) / speed
        peak = frame + round(seconds * take.rate)
        if seconds < LEAST_WARNING_S or abs(peak - told) <= take.count(REVISED_S):
            continue
        told, end = peak, here[row] + way * (low - front)
        probability, reach = 0.9 - 0.3 * seconds / WALL_HORIZON_S, take.count(0.15)
        forecast = Forecast(frame, probability, points(np.stack([here[row], end])))
        strength = probability * float(ramp(speed / motion.natural_speed, 0, 1))
        name = take.solid.owner(end, end + way * 1.2 * front) or ""
        span = peak - reach, peak + reach, peak
        yield Event(
            "collision", *span, (motion.index,), strength, "predicted", name, forecast=forecast
        )
