"""Free flight: fits an arc to the last few frames, and follows it to whatever it meets."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ....maths.arrays import UP, Array, dot, flat, length, ramp, runs, unit
from ....model.actor import Actor
from ....model.events import Event, Forecast, Point
from ....model.scene_model import SceneModel
from ....spatial.occlusion import distance_to_actor
from ...actors.motion import GRAVITY, ActorMotion

SHORTEST_FIT_S, LONGEST_FIT_S = 0.16, 0.5
FARTHEST_S, LEAST_WARNING_S = 20.0, 0.2
PATH_POINTS = 13


@dataclass(frozen=True, eq=False)
class BallisticArc:
    """In any units of length and time."""

    place: Array
    velocity: Array
    gravity: float
    drag: float = 0.0  # the share of its speed that it loses in a unit of time
    scatter: float = 0.0  # of the places that it was fitted to
    seen: float = 1.0  # the time that they span

    def doubt(self, ahead: float) -> float:
        """How far off it may be. The error of a fit grows with the square of the time ahead."""
        return 0.02 * ahead + 8 * self.scatter * (ahead / self.seen) ** 2

    def at(self, times: Array) -> Array:
        """[time, 3]"""
        drag = max(self.drag, 1e-5)
        coasted = -np.expm1(-drag * times[:, None]) / drag
        fallen = self.gravity * (times[:, None] - coasted) / drag
        result: Array = self.place + self.velocity * coasted - UP * fallen
        return result


def fit_arc(places: Array, fps: float) -> BallisticArc | None:
    """The arc through these consecutive places, from the last, if they are in free flight.

    Animators pick their own gravity, and a physics engine adds drag, so both are measured.
    """
    times = (np.arange(len(places)) - len(places) + 1) / fps
    powers = np.vander(times, 4, increasing=True)
    terms = np.linalg.lstsq(powers[:, :3], places, rcond=None)[0]
    pull, middle = 2 * terms[2], terms[1] + terms[2] * times[0]
    level = flat(middle)
    drag = float(np.clip(-dot(pull, level) / max(float(dot(level, level)), 1.0), 0, 1))
    gravity = -float(pull[2] + drag * middle[2])
    swerve = float(length(flat(pull + drag * middle)))
    if not 0.15 * GRAVITY < gravity < 5 * GRAVITY or swerve > 0.3 * gravity:
        return None
    scatter = float(length(powers[:, :3] @ terms - places).max())
    # A pull that is still growing belongs to the throw, and not to the flight.
    growth = 6 * np.linalg.lstsq(powers, places[:, 2], rcond=None)[0][3] * times[0]
    if scatter > 0.025 * gravity * times[0] ** 2 / 2 or abs(growth) > (0.5 + drag) * gravity:
        return None
    return BallisticArc(terms[0], terms[1], gravity, drag, scatter, -float(times[0]))


def fit_actor_arc(actor: Actor, frame: int, take: SceneModel) -> BallisticArc | None:
    """The surest of the arcs through a few, or many, frames up to this one."""
    arcs = []
    for seconds in (LONGEST_FIT_S, 2 * SHORTEST_FIT_S, SHORTEST_FIT_S):
        first = frame - max(take.count(seconds), 3)
        if first >= 0 and actor.present[first : frame + 1].all():
            arcs.append(fit_arc(actor.core[first : frame + 1], take.rate))
    return min(filter(None, arcs), key=lambda arc: arc.doubt(1), default=None)


def landings(motion: ActorMotion) -> Iterator[Event]:
    """One prediction for each flight, made as early as can be, and more if it turns out wrong."""
    actor, take = motion.actor, motion.take
    if len(take.frames) < 4:
        return
    sinks = -np.diff(actor.core[:, 2], 2) * take.rate**2 > 0.15 * GRAVITY
    # A body's hips drop that fast in every stride, so it has to have left the ground too.
    last: Event | None = None
    for spell in runs(sinks, shortest=max(take.count(SHORTEST_FIT_S), 3) - 1):
        frames = range(spell.start + max(take.count(SHORTEST_FIT_S), 3), spell.stop + 2)
        if not frames or not _clear_of_ground(motion, frames[len(frames) // 2 :: len(frames)]):
            continue
        for frame in frames[:: take.count(0.12)]:
            event = predict_landing(motion, frame)
            if event and not (last and _agree(last, event, take, actor.size)):
                yield (last := event)


def _clear_of_ground(motion: ActorMotion, frames: range) -> bool:
    actor, frame = motion.actor, frames[0]
    below = np.array((*actor.core[frame, :2], actor.low[frame, 2] - 0.08 * actor.size))
    return bool(np.isinf(motion.take.solid.hits(actor.core[frame, None], below[None])[0]))


def _agree(one: Event, other: Event, take: SceneModel, size: float) -> bool:
    assert one.forecast
    assert other.forecast
    apart = length(np.subtract(one.forecast.path[-1], other.forecast.path[-1]))
    return abs(one.peak - other.peak) <= take.count(0.08) and bool(apart < max(0.4 * size, 0.3))


def predict_landing(motion: ActorMotion, frame: int) -> Event | None:
    """Where and when it comes down, from what is known on this frame."""
    actor, take = motion.actor, motion.take
    if not (arc := fit_actor_arc(actor, frame, take)):
        return None
    times = np.arange(take.count(FARTHEST_S)) / take.rate
    path = arc.at(times)
    outline = actor.hull.points(np.array([frame]))[0] - actor.core[frame]
    step, point = _meets_set(take, path, outline)
    if actor.limbs:  # legs that are tucked up will be put down
        step, point = min(
            (step, point),
            _meets_set(take, path, -UP[None] * 0.9 * actor.hip_height),
            key=lambda meeting: meeting[0],
        )
    if step < LEAST_WARNING_S * take.rate:
        return None
    hit_step, target = _meets_actor(motion, frame, path[: int(min(step, len(path))) + 2], outline)
    step, target = (hit_step, target) if hit_step <= step else (step, None)
    if not LEAST_WARNING_S * take.rate <= step < len(path):
        return None
    seconds = step / take.rate
    probability = float(0.98 * ramp(arc.doubt(seconds) / max(actor.size, 0.5), 2.0, 0))
    peak, reach = frame + round(step), take.count(0.12)
    places = arc.at(np.linspace(0, seconds, PATH_POINTS))
    forecast = Forecast(frame, probability, points(places))
    strength = probability * float(ramp(seconds, 0, 0.8))
    span = peak - reach, peak + reach, peak
    if target is not None:
        actors = (motion.index, target)
        return Event("collision", *span, actors, strength, "predicted", forecast=forecast)
    name = take.solid.owner(places[-1], point) or ""
    kind = "land" if unit(point - places[-1])[2] < -0.7 else "collision"
    return Event(kind, *span, (motion.index,), strength, "predicted", name, forecast=forecast)


def points(places: Array) -> tuple[Point, ...]:
    return tuple((x, y, z) for x, y, z in places.tolist())


def _meets_set(take: SceneModel, path: Array, outline: Array) -> tuple[float, Array]:
    """The frames until its lowest or its foremost point meets the set, and a point just inside."""
    steps = np.diff(path, axis=0)
    way = unit(flat(steps[0]))
    first, inside = np.inf, path[-1]
    for lead in (UP * outline[:, 2].min(), way * (outline @ way).max()):
        for start in range(0, int(min(first, len(steps))), 48):
            rows = slice(start, start + 48)
            hits = take.solid.hits(path[:-1][rows] + lead, path[1:][rows] + lead)
            if np.isfinite(hits).any():
                row = int(np.isfinite(hits).argmax())
                share = float(hits[row] / length(steps[start + row]))
                if start + row + share < first:
                    first = start + row + share
                    inside = path[start + row] + share * steps[start + row] + 1.2 * lead
                break
    return first, inside


def _meets_actor(
    motion: ActorMotion, frame: int, path: Array, outline: Array
) -> tuple[float, int | None]:
    """The others are taken to keep the velocities that they have."""
    take, radius = motion.take, float(np.median(length(outline)))
    radius = min(radius, float(-outline[:, 2].min())) if motion.actor.is_prop else 0.5 * radius
    first, target, back = np.inf, None, max(frame - take.count(0.2), 0)
    for index, other in enumerate(take.actors):
        if index == motion.index or not other.present[frame]:
            continue
        drift = flat(other.core[frame] - other.core[back]) / max(frame - back, 1)
        relative = path - np.arange(len(path))[:, None] * drift
        bound = length(other.high[frame] - other.low[frame]) + radius
        if (length(relative - other.core[frame]) > bound + length(path[1] - path[0])).all():
            continue
        gaps = distance_to_actor(other, np.full(len(path), frame), relative) - radius
        if gaps[0] > 0.5 * radius and (gaps <= 0).any():
            row = int((gaps <= 0).argmax())
            if (step := row - 1 + gaps[row - 1] / (gaps[row - 1] - gaps[row])) < first:
                first, target = float(step), index
    return first, target
