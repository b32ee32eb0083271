"""Driving or rolling into the set: straight at a wall, and too near to stop."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from ...maths.arrays import UP, flat, length, ramp, unit
from ...model.events import Event, Forecast
from ..action.motion import FAST, GRAVITY, Motion
from .approaches import BASELINE_S, LEAST_WARNING_S, LOOK_S, REVISED_S
from .ballistics import points

GRIP = 0.7 * GRAVITY  # the hardest that it could brake or steer
STEADY = 0.15 * GRAVITY
HORIZON_S = 1.5


def crash_courses(motion: Motion) -> Iterator[Event]:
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
    for row in np.flatnonzero(straight & (speeds > FAST * motion.natural_speed)).tolist():
        frame, speed, way = int(frames[row]), float(speeds[row]), ways[row]
        outline = actor.hull.points(np.array([frame]))[0] - here[row]
        front, rise = float((outline @ way).max()), 0.4 * float(outline[:, 2].max())
        warning = HORIZON_S if actor.is_prop else min(speed / (2 * GRIP), HORIZON_S)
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
        probability, reach = 0.9 - 0.3 * seconds / HORIZON_S, take.count(0.15)
        forecast = Forecast(frame, probability, points(np.stack([here[row], end])))
        strength = probability * float(ramp(speed / motion.natural_speed, 0, 1))
        name = take.solid.owner(end, end + way * 1.2 * front) or ""
        span = peak - reach, peak + reach, peak
        yield Event(
            "collision", *span, (motion.index,), strength, "predicted", name, forecast=forecast
        )
