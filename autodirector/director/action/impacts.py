"""Blows and crashes: strike, kick and collision."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ...maths.arrays import Array, dot, flat, length, ramp, unit
from ...maths.smoothing import peaks, rate, shift
from ...model.events import Event
from ..sight import Sight, corners_of, gap_to_actor
from .motion import FAST, Motion

# Limb speeds in units of the body's natural speed: with a target, and at thin air.
LANDED_BLOW, SHADOW_BLOW = 0.55, 0.7
JOLT = 0.3  # the least sudden change of velocity that can be a collision


def blows(motion: Motion, motions: list[Motion]) -> Iterator[Event]:
    """A hand or foot that shoots out. It counts in full when it lands on another actor."""
    actor, take = motion.actor, motion.take
    if not actor.limbs:
        return
    wind_up = take.count(0.3)
    for kind, ends, origin in (
        ("strike", actor.limbs.hands, actor.limbs.chest),
        ("kick", actor.limbs.feet, actor.core),
    ):
        offsets = ends - origin[:, None]
        reach = length(flat(offsets)) / np.percentile(length(offsets), 95)  # [frame, side]
        speed = length(rate(offsets, take.rate)) / motion.natural_speed
        top_speed = np.max([shift(speed, -lag) for lag in range(wind_up + 1)], axis=0)
        thrust = reach - np.min([shift(reach, -lag) for lag in range(wind_up + 1)], axis=0)
        height = (ends[..., 2] - actor.low[:, 2, None]) / actor.size
        ahead = dot(unit(flat(offsets)), motion.forward[:, None])
        raised = (height > 0.5) & (height < 1) if kind == "strike" else (height > 0.3)
        at_a_face = (ahead > 0.5) & (height > 0.68) & (motion.gait < 0.2)[:, None]
        upright = (motion.stature > 0.65) & (motion.gait < FAST) & actor.present
        thrown = (
            raised & (ahead > -0.3) & (thrust > 0.25) & (reach > 0.62) & (top_speed > LANDED_BLOW)
        )
        extension = np.where(thrown & upright[:, None], reach + (kind == "kick") * 2 * height, 0)
        for peak in peaks(extension.max(axis=1), 0, take.count(0.45)):
            side = int(extension[peak].argmax())
            frames = np.arange(max(peak - wind_up // 2, 0), min(peak + 2, len(reach)))
            target = _target(motion, motions, frames, ends[frames, side])
            start, end = max(peak - wind_up, 0), min(peak + wind_up // 2, len(reach) - 1)
            force = float(top_speed[peak, side])
            if target is not None and (force > 1.3 * LANDED_BLOW or _reels(motions[target], peak)):
                yield Event(kind, start, end, peak, (motion.index, target))
            elif kind == "kick":
                yield Event(kind, start, end, peak, (motion.index,), 0.65)
            elif force > SHADOW_BLOW and at_a_face[peak, side] and _is_level(ends[frames, side]):
                yield Event(kind, start, end, peak, (motion.index,), 0.25)


def _is_level(path: Array) -> bool:
    """A punch travels outward. An arm that is raised or dropped sweeps through the same place."""
    return bool(np.ptp(path[:, 2]) < length(np.ptp(flat(path), axis=0)))


def _target(motion: Motion, motions: list[Motion], frames: Array, path: Array) -> int | None:
    size = motion.actor.size
    gaps = {
        other.index: float(gap_to_actor(other.actor, frames, path, size).min())
        for other in motions
        if other is not motion
        and other.actor.present[frames[-1]]
        and length(other.place[frames[-1]] - path[-1]) < size + other.actor.size
    }
    nearest = min(gaps, key=gaps.__getitem__, default=None)
    return nearest if nearest is not None and gaps[nearest] < 0.14 * size else None


def _reels(motion: Motion, frame: int) -> bool:
    after = motion.actor.eye[frame : frame + motion.take.count(0.6)]
    return bool(length(after - after[0]).max() > 0.1 * motion.actor.size)


def collisions(motions: list[Motion], sight: Sight) -> list[Event]:
    """A sudden change of velocity, at the moment of closing on another actor or on the set."""
    take = sight.take
    beat = take.count(0.12)
    cores = np.stack([motion.actor.core for motion in motions], axis=1)
    before = (cores - shift(cores, -beat)) * take.rate / beat  # [frame, actor, 3]
    after = shift(before, beat)
    found: list[tuple[float, Event]] = []
    for motion in motions:
        a, actor = motion.index, motion.actor
        jolts = length(after[:, a] - before[:, a]) / motion.natural_speed
        jolts[:beat] = jolts[-beat:] = 0
        jolts *= shift(actor.present, -beat) & shift(actor.present, beat)
        for frame in peaks(jolts, JOLT * (1.6 if actor.limbs else 1), 2 * beat):
            frames = np.arange(max(frame - 2 * beat, 0), min(frame + beat + 1, len(jolts)))
            apart = length(sight.centres[frame] - sight.centres[frame, a])
            near = (apart < sight.radii[frame] + sight.radii[frame, a]) & sight.present[frame]
            others = [motions[b] for b in np.flatnonzero(near).tolist() if b != a]
            hits = [hit for other in others if (hit := _contact(motion, other, frames, before))]
            if hit := max(hits, key=lambda hit: hit[0], default=None) or _crash(
                motion, frame, before[frame, a], after[frame, a]
            ):
                found.append(hit)
    return _without_debris(found, motions, beat)


def _contact(a: Motion, b: Motion, frames: Array, velocities: Array) -> tuple[float, Event] | None:
    """The force and the event, if the two touch on these frames while closing."""
    small, large = sorted((a, b), key=lambda motion: motion.actor.size)
    gaps = np.full(len(frames), np.inf)
    for one, other in ((small, large), (large, small)):
        points = corners_of(one.actor, frames)
        on = np.repeat(frames, points.shape[1])
        apart = gap_to_actor(other.actor, on, points.reshape(-1, 3), large.actor.size)
        gaps = np.minimum(gaps, apart.reshape(len(frames), -1).min(axis=1))
    relative = velocities[frames, a.index] - velocities[frames, b.index]
    closing = dot(relative, unit(b.actor.core[frames] - a.actor.core[frames]))
    touching = gaps < 0.05 * small.actor.size + 0.6 * np.abs(closing) / a.take.rate
    if not touching.any() or touching[0]:
        return None
    row = int(touching.argmax())
    frame, force = int(frames[row]), float(closing[row] / large.natural_speed)
    if force < (0.45 if a.actor.limbs and b.actor.limbs else 0.25):
        return None
    speeds = length(velocities[frame])
    order = (a.index, b.index) if speeds[a.index] >= speeds[b.index] else (b.index, a.index)
    strength = float(ramp(force, 0, 0.7))
    return force, Event("collision", frame, frame, frame, order, strength)


def _crash(motion: Motion, frame: int, before: Array, after: Array) -> tuple[float, Event] | None:
    """It is stopped short, with the set right in front of it."""
    actor, way = motion.actor, unit(flat(before))
    force = float(dot(before - after, way)) / motion.natural_speed
    start = actor.core[frame]
    front = float(((actor.hull.points(np.array([frame]))[0] - start) @ way).max())
    end = start + way * (front + 0.2 * actor.size + length(before) / motion.take.rate)
    if force < 0.5 or np.isinf(motion.take.solid.hits(start[None], end[None])[0]):
        return None
    return force, Event("collision", frame, frame, frame, (motion.index,), float(ramp(force, 0, 1)))


def _without_debris(
    found: list[tuple[float, Event]], motions: list[Motion], beat: int
) -> list[Event]:
    """One crash is one event, however many pieces then knock against each other."""
    take, kept = motions[0].take, list[Event]()
    for _, event in sorted(found, key=lambda hit: (-round(hit[0], 1), hit[1].peak)):
        actor = motions[event.actors[0]].actor
        place = actor.core[event.peak]
        echoes = (
            -take.count(0.4) <= event.peak - other.peak <= take.count(2.5 if actor.is_prop else 0.7)
            and length(place - take.actors[other.actors[0]].core[other.peak]) < 8 * actor.size
            for other in kept
        )
        if not any(echoes):
            last = len(take.frames) - 1
            kept.append(
                replace(
                    event, start=max(event.peak - beat, 0), end=min(event.peak + 3 * beat, last)
                )
            )
    return kept
