"""Predicts collisions on the level by closest approach, and detects the `near_miss`."""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np

from ....maths.arrays import UP, Array, dot, flat, length, ramp, unit
from ....maths.spatial_hash import pairs_within
from ....model.actor import Actor
from ....model.events import Event, Forecast
from ....spatial.occlusion import distance_between_actors
from ...actors.motion import FAST_GAIT, GRAVITY, ActorMotion
from ..detectors.context import DetectionContext
from ..detectors.support import is_amid
from .ballistics import MIN_WARNING_S, as_points

HORIZON_S, PREDICT_EVERY_S, VELOCITY_WINDOW_S, REVISED_S, EVENT_S = 2.0, 0.125, 0.25, 0.25, 0.15
CLOSING_GAIT = 0.5  # of the larger; anything slower is a meeting
# On the level: it climbs by less than this slope plus this gait, and is neither falling nor hit.
MAX_SLOPE, BOB_GAIT, FALLING_G, JOLT_G = 0.4, 0.1, 0.5, 1.5
MIN_ACCELERATION = 0.15 * GRAVITY  # any less is noise
LIMBED_WIDTH_SHARE = 0.6  # limbs give way
STILL_DRIFT_SHARE, REACTION_CHANCE, MIN_PROBABILITY = 0.2, 0.4, 0.5
DODGER_STRENGTH, HARMFUL_PROP_SIZES = 0.45, 0.4
NEAR_MISS_SIZES, NEAR_MISS_SPEED_BOOST = 0.5, 1.3
PULLED_UP_SIZES = 0.25  # of the smaller: one that has slowed down has missed only if it is so near
CONTACT_KINDS = ("collision", "strike", "kick", "meet", "pick_up", "launch", "pass")
# Into the set: the probability falls with the time ahead.
WALL_HORIZON_S, WALL_MAX_SLOPE, WALL_PROBABILITY, WALL_PROBABILITY_LOSS = 1.5, 0.1, 0.9, 0.3
MAX_BRAKING, UPPER_RAY_SHARE = 0.7 * GRAVITY, 0.4


def predict_actor_collisions(context: DetectionContext) -> Iterator[Event]:
    """Each is predicted when it first becomes likely, and again if its time changes."""
    world, motions, actors = context.world, context.motions, context.world.actors
    if len(motions) < 2:
        return
    back, step = world.count(VELOCITY_WINDOW_S), world.count(PREDICT_EVERY_S)
    cores = np.stack([actor.core for actor in actors], axis=1)
    present = np.stack([actor.present for actor in actors], axis=1)
    sizes = np.array([actor.size for actor in actors])
    natural = np.array([motion.natural_speed for motion in motions])
    steady = np.array([not actor.limbs for actor in actors])  # legs brake in every stride
    last, predicted = len(world.frames) - 1, dict[frozenset[int], int]()
    for frame in range(back + (last - back) % step, last + 1, step):
        velocities = (cores[frame] - cores[frame - back]) * world.rate / back
        speeds, braking = length(flat(velocities)), np.zeros(len(actors))
        level = present[frame] & present[frame - back]
        level &= np.abs(velocities[:, 2]) < MAX_SLOPE * speeds + BOB_GAIT * natural
        if frame >= 2 * back:
            earlier = (cores[frame - back] - cores[frame - 2 * back]) * world.rate / back
            pull = (velocities - earlier) * world.rate / back / GRAVITY
            # The top of an arc is level too, and what has just been hit has no course yet.
            level &= (pull[:, 2] > -FALLING_G) & (length(flat(pull)) < JOLT_G)
            slowing = (length(flat(earlier)) - speeds) * world.rate / back
            braking = slowing * (steady & (slowing > MIN_ACCELERATION))
            # A velocity is measured over the last moments, so it is already out of date.
            speeds = np.maximum(speeds - braking * back / world.rate / 2, 0)
            velocities = unit(flat(velocities)) * speeds[:, None]
        if not len(fast := np.flatnonzero(level & (speeds > FAST_GAIT * natural))):
            continue
        others = np.flatnonzero(level)
        middles = cores[frame] + velocities * HORIZON_S / 2
        spots = middles[:, 0] + 1j * middles[:, 1]
        reach = float(speeds[others].max() * HORIZON_S + sizes[others].max())
        rows, columns = pairs_within(spots[fast], spots[others], reach)
        a, b = fast[rows], others[columns]
        offsets, closing = cores[frame, b] - cores[frame, a], flat(velocities[a] - velocities[b])
        times = dot(offsets, closing) / np.maximum(dot(closing, closing), 1e-9)
        close = (times > 0) & (length(offsets - closing * times[:, None]) < sizes[a] + sizes[b])
        close &= length(closing) > CLOSING_GAIT * np.maximum(natural[a], natural[b])
        close &= (speeds[a] > speeds[b]) | ((speeds[a] == speeds[b]) & (a < b))
        courses = (
            _predict_pair(motions[two[0]], motions[two[1]], frame, velocities[two], braking[two])
            for two in np.c_[a[close], b[close]]
        )
        soonest: dict[int, Event] = {}  # by mover: after it, it will be on another course
        for event in sorted(filter(None, courses), key=lambda event: (event.peak, -event.strength)):
            soonest.setdefault(event.actors[0], event)
        for event in soonest.values():
            pair = frozenset(event.actors)
            known = abs(event.peak - predicted.get(pair, math.inf)) <= world.count(REVISED_S)
            if event.peak - frame >= world.count(MIN_WARNING_S) and not known:
                predicted[pair] = event.peak
                yield event


def _displacements(velocities: Array, braking: Array, times: Array) -> Array:
    """[actor, time, 3]: how far each gets, if it goes on braking until it stops."""
    speeds, braking = length(flat(velocities))[:, None], braking[:, None]
    rolling = np.minimum(times, speeds / np.maximum(braking, 1e-9))
    distances = speeds * rolling - braking * rolling**2 / 2
    result: Array = unit(flat(velocities))[:, None] * distances[..., None]
    return result


def _firm_outline(actor: Actor, frame: int) -> Array:
    outline = actor.outline(frame)
    return outline * (LIMBED_WIDTH_SHARE, LIMBED_WIDTH_SHARE, 1) if actor.limbs else outline


def _predict_pair(
    a: ActorMotion, b: ActorMotion, frame: int, velocities: Array, braking: Array
) -> Event | None:
    """Their collision, if it is likely when each drifts sideways by a Gaussian error."""
    world, start = a.world, a.actor.core[frame]
    if is_amid(a.actor, b.actor, frame) or is_amid(b.actor, a.actor, frame):
        return None
    offset, closing = b.actor.core[frame] - start, flat(velocities[0] - velocities[1])
    own, theirs = _firm_outline(a.actor, frame), _firm_outline(b.actor, frame) + offset
    if own[:, 2].min() > theirs[:, 2].max() or own[:, 2].max() < theirs[:, 2].min():
        return None
    ahead, times = unit(closing), np.linspace(0, HORIZON_S, 41)
    travels = _displacements(velocities, braking, times)
    gained = np.maximum.accumulate((travels[0] - travels[1]) @ ahead)
    gap = (theirs @ ahead).min() - (own @ ahead).max()
    seconds = float(np.interp(gap, gained, times, right=np.inf))
    if not 1 / world.rate <= seconds <= HORIZON_S:
        return None
    gone = _displacements(velocities, braking, np.array([seconds]))[:, 0]
    # They touch if the sideways error leaves the two outlines overlapping.
    own, theirs = (each @ np.cross(UP, ahead) for each in (own + gone[0], theirs + gone[1]))
    drifts = [
        m.actor.traits.drift_sizes * m.actor.size * min(1, STILL_DRIFT_SHARE + m.gait[frame])
        for m in (a, b)
    ]
    spread = math.sqrt(2) * math.hypot(*drifts) * seconds**1.5
    limits = (theirs.min() - own.max(), theirs.max() - own.min())
    probability = (math.erf(limits[1] / spread) - math.erf(limits[0] / spread)) / 2
    probability *= 1 - REACTION_CHANCE * seconds / HORIZON_S
    end = start + gone[0]
    if probability < MIN_PROBABILITY or world.solid.cast(start[None], end[None]).blocked[0]:
        return None
    peak, margin = frame + world.count(seconds), world.count(EVENT_S)
    forecast = Forecast(frame, probability, as_points(np.stack([start, end])))
    strength = probability * _severity(a, b, float(length(closing)))
    span = peak - margin, peak + margin, peak
    return Event("collision", *span, (a.index, b.index), strength, "predicted", forecast=forecast)


def _severity(a: ActorMotion, b: ActorMotion, closing: float) -> float:
    """From 0 to 1. Runners dodge each other all the time, and a small ball hurts nobody."""
    small, large = sorted((a, b), key=lambda motion: motion.actor.size)
    weight = DODGER_STRENGTH if a.actor.head and b.actor.head else 1.0
    if small.actor.is_prop:
        weight *= float(ramp(small.actor.size / large.actor.size, 0, HARMFUL_PROP_SIZES))
    return weight * float(ramp(closing / large.natural_speed, 0, 1))


def detect_near_misses(context: DetectionContext) -> list[Event]:
    """A predicted collision does not happen, though the two come close, and fast."""
    world, found, contacts = context.world, list[Event](), context.of_kind(*CONTACT_KINDS)
    misses, second, last = context.of_kind("near_miss"), world.count(1), len(world.frames) - 1
    thrown = {launch.actors[0] for launch in context.of_kind("launch")}
    for event in context.events:
        if not (event.forecast and event.kind == "collision" and event.actors[1:]):
            continue
        a, b = (context.motions[actor] for actor in event.actors)
        made, end = event.forecast.made, min(event.peak + second, last)
        settled = [other for other in contacts if a.index in other.actors]
        settled += [other for other in (*misses, *found) if set(event.actors) <= set(other.actors)]
        if event.peak >= last or any(made <= other.peak <= end for other in settled):
            continue
        # Things that tumble about together are near each other all the time.
        tumbling = a.actor.is_prop and b.actor.is_prop and a.index not in thrown
        if tumbling or not (a.actor.present & b.actor.present)[made : end + 1].all():
            continue
        frames, size = np.arange(made, end + 1), max(a.actor.size, b.actor.size)
        gap = distance_between_actors(a.actor, b.actor, frames).min()
        peak = int(frames[length(a.actor.core[frames] - b.actor.core[frames]).argmin()])
        passing = length(a.velocity[peak] - b.velocity[peak])
        fast = passing > CLOSING_GAIT * max(a.natural_speed, b.natural_speed)
        near = NEAR_MISS_SIZES * size if fast else PULLED_UP_SIZES * min(a.actor.size, b.actor.size)
        if peak < last and 0 < gap < near:
            track = np.array(event.forecast.path)
            velocity = (track[-1] - track[0]) * world.rate / (event.peak - made)
            closing = NEAR_MISS_SPEED_BOOST * float(length(velocity - b.velocity[made]))
            strength = _severity(a, b, closing) * float(ramp(gap / size, 1, 0))
            span = max(peak - second // 3, 0), min(peak + second // 4, last), peak
            found.append(Event("near_miss", *span, event.actors, strength))
    return found


def predict_wall_crashes(motion: ActorMotion, _: DetectionContext) -> Iterator[Event]:
    """It drives or rolls straight at the set, too near to stop. Legs could stop in a stride."""
    actor, world = motion.actor, motion.world
    if actor.head:
        return
    back, step = world.count(VELOCITY_WINDOW_S), world.count(PREDICT_EVERY_S)
    last, margin, predicted = len(world.frames) - 1, world.count(EVENT_S), -np.inf
    frames = np.arange(2 * back + (last - 2 * back) % step, last + 1, step)
    here, before, earlier = (actor.core[frames - lag * back] for lag in range(3))
    velocities = (here - before) * world.rate / back
    speeds, ways = length(flat(velocities)), unit(flat(velocities))
    straight = length(here - 2 * before + earlier) * (world.rate / back) ** 2 < MIN_ACCELERATION
    straight &= np.abs(velocities[:, 2]) < WALL_MAX_SLOPE * speeds
    straight &= actor.present[frames] & actor.present[frames - 2 * back]
    for row in np.flatnonzero(straight & (speeds > FAST_GAIT * motion.natural_speed)).tolist():
        frame, speed, way = int(frames[row]), float(speeds[row]), ways[row]
        outline = actor.outline(frame)
        front, rise = float((outline @ way).max()), UPPER_RAY_SHARE * float(outline[:, 2].max())
        warning = min(math.inf if actor.is_prop else speed / (2 * MAX_BRAKING), WALL_HORIZON_S)
        starts = np.stack([here[row], here[row] + UP * rise])
        low, high = world.solid.cast(starts, starts + way * (front + speed * warning)).distances
        if not np.isfinite(low) or high - low > rise:  # a ramp or a hill is farther off higher up
            continue
        seconds = float(low - front) / speed
        peak = frame + round(seconds * world.rate)
        if seconds < MIN_WARNING_S or abs(peak - predicted) <= world.count(REVISED_S):
            continue
        predicted, end = peak, here[row] + way * (low - front)
        probability = WALL_PROBABILITY - WALL_PROBABILITY_LOSS * seconds / WALL_HORIZON_S
        forecast = Forecast(frame, probability, as_points(np.stack([here[row], end])))
        strength = probability * float(ramp(speed / motion.natural_speed, 0, 1))
        name = world.solid.owner(end, end + way * 1.2 * front) or ""
        span, who = (peak - margin, peak + margin, peak), (motion.index,)
        yield Event("collision", *span, who, strength, "predicted", name, forecast=forecast)
