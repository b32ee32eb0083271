"""Predicts where a thing in free flight comes down, from a ballistic arc fitted to its past."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ....maths.arrays import UP, Array, dot, flat, length, ramp, runs, unit
from ....model.actor import Actor
from ....model.events import Event, Forecast, Point
from ....model.scene_model import SceneModel
from ....spatial.occlusion import OcclusionQuery, distance_to_actor
from ...actors.motion import GRAVITY, ActorMotion
from ..detectors.context import DetectionContext
from ..detectors.support import is_amid, is_supported

FIT_WINDOWS_S = (0.5, 0.32, 0.16)
# Free flight has a gravity in this range. The other limits are shares of that gravity, or its drop.
MIN_GRAVITY, MAX_GRAVITY = 0.15 * GRAVITY, 5 * GRAVITY
MAX_SWERVE_SHARE, MAX_SCATTER_SHARE, MAX_JERK_SHARE = 0.3, 0.025, 0.5
ERROR_M_PER_S, ERROR_PER_SCATTER = 0.02, 8
HORIZON_S, MIN_WARNING_S, FULL_WARNING_S, PREDICT_EVERY_S, EVENT_S = 20.0, 0.2, 0.8, 0.12, 0.12
# The probability falls to 0 as the error grows to this many sizes, of at least this many metres.
MAX_PROBABILITY, HOPELESS_SIZES, MIN_SIZE_M = 0.98, 2.0, 0.5
SAME_TIME_S, SAME_PLACE_SIZES, SAME_PLACE_M = 0.08, 0.4, 0.3  # two predictions agree within these
AIRBORNE_SIZES, LANDING_HIPS, LANDING_COS, OTHERS_VELOCITY_S = 0.08, 0.9, 0.7, 0.2
FALLING_M_PER_S = 0.5
TAKE_OFF_S = 0.5  # what moves by itself was on the ground this soon before it began to fall
PATH_POINTS, RAYS_AT_A_TIME = 13, 48


@dataclass(frozen=True, eq=False)
class BallisticArc:
    """Flight under gravity with linear drag, in any units of length and time."""

    place: Array
    velocity: Array
    gravity: float
    drag: float = 0.0  # the share of its speed that it loses in a unit of time
    scatter: float = 0.0  # the largest residual of the fit
    window: float = 1.0  # the time that the fit spans

    def error(self, ahead: float) -> float:
        """How far off it may be. The error of a fit grows with the square of the time ahead."""
        return ERROR_M_PER_S * ahead + ERROR_PER_SCATTER * self.scatter * (ahead / self.window) ** 2

    def at(self, times: Array) -> Array:
        """[time, 3]: its places."""
        drag = max(self.drag, 1e-5)
        coasted = -np.expm1(-drag * times[:, None]) / drag
        fallen = self.gravity * (times[:, None] - coasted) / drag
        result: Array = self.place + self.velocity * coasted - UP * fallen
        return result


def fit_arc(places: Array, fps: float) -> BallisticArc | None:
    """The least-squares arc through places [frame, 3], from the last, if they are in free flight.

    Animators pick their own gravity, and a physics engine adds drag, so both are measured.
    """
    times = (np.arange(len(places)) - len(places) + 1) / fps
    powers = np.vander(times, 4, increasing=True)
    terms = np.linalg.lstsq(powers[:, :3], places, rcond=None)[0]
    acceleration, velocity = 2 * terms[2], terms[1] + terms[2] * times[0]  # at the middle
    level = flat(velocity)
    drag = float(np.clip(-dot(acceleration, level) / max(float(dot(level, level)), 1.0), 0, 1))
    gravity = -float(acceleration[2] + drag * velocity[2])
    swerve = float(length(flat(acceleration + drag * velocity)))
    if not MIN_GRAVITY < gravity < MAX_GRAVITY or swerve > MAX_SWERVE_SHARE * gravity:
        return None
    scatter = float(length(powers[:, :3] @ terms - places).max())
    if scatter > MAX_SCATTER_SHARE * gravity * times[0] ** 2 / 2:
        return None
    # An acceleration that is still growing belongs to the throw, and not to the flight.
    growth = 6 * np.linalg.lstsq(powers, places[:, 2], rcond=None)[0][3] * times[0]
    if abs(growth) > (MAX_JERK_SHARE + drag) * gravity:
        return None
    return BallisticArc(terms[0], terms[1], gravity, drag, scatter, -float(times[0]))


def fit_actor_arc(actor: Actor, frame: int, world: SceneModel) -> BallisticArc | None:
    """The surest of the arcs fitted to windows of several lengths that end on this frame."""
    arcs = []
    for seconds in FIT_WINDOWS_S:
        first = frame - max(world.count(seconds), 3)
        if first >= 0 and actor.present[first : frame + 1].all():
            arcs.append(fit_arc(actor.core[first : frame + 1], world.rate))
    return min(filter(None, arcs), key=lambda arc: arc.error(1), default=None)


def predict_landings(motion: ActorMotion, context: DetectionContext) -> Iterator[Event]:
    """One prediction for each flight, made as early as can be, and more if it turns out wrong."""
    actor, world = motion.actor, motion.world
    if len(world.frames) < 4:
        return
    sinks = -np.diff(actor.core[:, 2], 2) * world.rate**2 > MIN_GRAVITY
    shortest = max(world.count(min(FIT_WINDOWS_S)), 3)
    last: Event | None = None
    for span in runs(sinks, shortest=shortest - 1):
        frames = range(span.start + shortest, span.stop + 2)
        # A body's hips drop that fast in every stride, so it has to have left the ground too.
        aloft = frames and _is_airborne(actor, frames[len(frames) // 2], world)
        if aloft and not _is_flying(motion, span.start):
            for frame in frames[:: world.count(PREDICT_EVERY_S)]:
                event = _predict_landing(motion, frame, context.occlusion)
                if event and not (last and _agree(last, event, world, actor.size)):
                    yield (last := event)


def _is_airborne(actor: Actor, frame: int, world: SceneModel) -> bool:
    below = np.array((*actor.core[frame, :2], actor.low[frame, 2] - AIRBORNE_SIZES * actor.size))
    return not world.solid.cast(actor.core[frame, None], below[None]).blocked[0]


def _is_flying(motion: ActorMotion, frame: int) -> bool:
    """Whether it was in the air under its own power, so that its dive is no fall."""
    if motion.actor.is_prop or motion.actor.limbs:
        return False
    frames = np.linspace(max(frame - motion.world.count(TAKE_OFF_S), 0), frame, 3).astype(int)
    return not any(is_supported(motion, each) for each in frames.tolist())


def _agree(one: Event, other: Event, world: SceneModel, size: float) -> bool:
    assert one.forecast and other.forecast
    apart = length(np.subtract(one.forecast.path[-1], other.forecast.path[-1]))
    same_place = bool(apart < max(SAME_PLACE_SIZES * size, SAME_PLACE_M))
    return same_place and abs(one.peak - other.peak) <= world.count(SAME_TIME_S)


def _predict_landing(motion: ActorMotion, frame: int, spheres: OcclusionQuery) -> Event | None:
    """Where and when it comes down or hits something, from what is known on this frame."""
    actor, world = motion.actor, motion.world
    if not (arc := fit_actor_arc(actor, frame, world)):
        return None
    track, outline = arc.at(np.arange(world.count(HORIZON_S)) / world.rate), actor.outline(frame)
    # Legs that are tucked up will be put down.
    shapes = [outline, -UP[None] * LANDING_HIPS * actor.hip_height] if actor.limbs else [outline]
    step, point = min((_meets_set(world, track, s) for s in shapes), key=lambda meeting: meeting[0])
    if step < MIN_WARNING_S * world.rate:
        return None
    flight = track[: int(min(step, len(track))) + 2]
    hit_step, target = _meets_actor(motion, frame, flight, outline, spheres)
    step, target = (hit_step, target) if hit_step <= step else (step, None)
    if not MIN_WARNING_S * world.rate <= step < len(track):
        return None
    seconds = step / world.rate
    error = arc.error(seconds) / max(actor.size, MIN_SIZE_M)
    probability = float(MAX_PROBABILITY * ramp(error, HOPELESS_SIZES, 0))
    places = arc.at(np.linspace(0, seconds, PATH_POINTS))
    forecast = Forecast(frame, probability, as_points(places))
    strength = probability * float(ramp(seconds, 0, FULL_WARNING_S))
    peak, margin = frame + round(step), world.count(EVENT_S)
    span = peak - margin, peak + margin, peak
    if target is not None:
        actors = (motion.index, target)
        return Event("collision", *span, actors, strength, "predicted", forecast=forecast)
    name = world.solid.owner(places[-1], point) or ""
    kind = "land" if unit(point - places[-1])[2] < -LANDING_COS else "collision"
    return Event(kind, *span, (motion.index,), strength, "predicted", name, forecast=forecast)


def as_points(places: Array) -> tuple[Point, ...]:
    return tuple((x, y, z) for x, y, z in places.tolist())


def _meets_set(world: SceneModel, track: Array, outline: Array) -> tuple[float, Array]:
    """The frames until its lowest or its foremost point meets the set, and a point just inside."""
    steps = np.diff(track, axis=0)
    way = unit(flat(steps[0]))
    first, inside = np.inf, track[-1]
    for lead in (UP * outline[:, 2].min(), way * (outline @ way).max()):
        for start in range(0, int(min(first, len(steps))), RAYS_AT_A_TIME):
            rows = slice(start, start + RAYS_AT_A_TIME)
            hits = world.solid.cast(track[:-1][rows] + lead, track[1:][rows] + lead)
            if hits.blocked.any():
                row = start + int(hits.blocked.argmax())
                share = float(hits.distances[row - start] / length(steps[row]))
                if row + share < first:
                    first, inside = row + share, track[row] + share * steps[row] + 1.2 * lead
                break
    return first, inside


def _meets_actor(
    motion: ActorMotion, frame: int, track: Array, outline: Array, spheres: OcclusionQuery
) -> tuple[float, int | None]:
    """The frames until it hits another actor, and which, if all keep on as they are going."""
    world, radius = motion.world, float(np.median(length(outline)))
    radius = min(radius, float(-outline[:, 2].min())) if motion.actor.is_prop else 0.5 * radius
    first, target, back = np.inf, None, max(frame - world.count(OTHERS_VELOCITY_S), 0)
    centres = spheres.centres[frame]
    strays = length(flat(centres - spheres.centres[back])) * len(track) / max(frame - back, 1)
    off = length(centres - np.clip(centres, track.min(axis=0), track.max(axis=0)))
    near = spheres.present[frame] & (off < 2 * spheres.radii[frame] + radius + strays)
    for index in np.flatnonzero(near).tolist():
        other = world.actors[index]
        if index == motion.index or other.is_filler:
            continue
        drift = (other.core[frame] - other.core[back]) / max(frame - back, 1)
        if other.is_prop and drift[2] * world.rate < -FALLING_M_PER_S:
            continue  # where it will be depends on what it meets first
        relative = track - np.arange(len(track))[:, None] * flat(drift)
        bound = length(other.high[frame] - other.low[frame]) + radius
        if (length(relative - other.core[frame]) > bound + length(track[1] - track[0])).all():
            continue
        if is_amid(motion.actor, other, frame):
            continue
        gaps = distance_to_actor(other, np.full(len(track), frame), relative) - radius
        if gaps[0] > 0.5 * radius and (gaps <= 0).any():
            row = int((gaps <= 0).argmax())
            if (step := row - 1 + gaps[row - 1] / (gaps[row - 1] - gaps[row])) < first:
                first, target = float(step), index
    return first, target
