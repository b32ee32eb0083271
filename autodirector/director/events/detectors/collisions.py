"""Crashes: an actor runs into another, or into the set.

The aftermath of a crash: its pieces start, tumble, knock together and stop, and none is news.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ....maths.arrays import Array, dot, flat, length, ramp, unit
from ....maths.filters import find_peaks, shift
from ....model.events import Event
from ....model.scene_model import SceneModel
from ....spatial.occlusion import OcclusionQuery, contact_points, distance_to_actor
from ...actors.motion import ActorMotion, BodyMotion

JOLT = 0.3  # the least sudden change of velocity that can be a collision


def collisions(motions: Sequence[BodyMotion], sight: OcclusionQuery) -> list[Event]:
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
        jolts *= actor.present
        for part in motion.stretches[1:]:
            jolts[max(part.start - beat, 0) : part.start + beat] = 0
        for frame in find_peaks(jolts, JOLT * (1.6 if actor.limbs else 1), 2 * beat):
            frames = np.arange(max(frame - 2 * beat, 0), min(frame + beat + 1, len(jolts)))
            apart = length(sight.centres[frame] - sight.centres[frame, a])
            near = (apart < sight.radii[frame] + sight.radii[frame, a]) & sight.present[frame]
            others = [motions[b] for b in np.flatnonzero(near).tolist() if b != a]
            hits = [hit for other in others if (hit := _contact(motion, other, frames, before))]
            if not hits and (hit := _crash(motion, frame, before[frame, a], after[frame, a])):
                hits = [hit]
            found += hits
    # Of several that are hit at once, the one that is knocked hardest is named.
    knocks = length(shift(after, 1) - shift(before, -1))
    found.sort(key=lambda hit: -knocks[hit[1].peak, hit[1].actors[-1]])
    return _without_echoes(found, motions, beat)


def _contact(
    a: ActorMotion, b: ActorMotion, frames: Array, velocities: Array
) -> tuple[float, Event] | None:
    """The force and the event, if the two touch on these frames while closing."""
    small, large = sorted((a, b), key=lambda motion: motion.actor.size)
    gaps = np.full(len(frames), np.inf)
    for one, other in ((small, large), (large, small)):
        points = contact_points(one.actor, frames)
        on = np.repeat(frames, points.shape[1])
        apart = distance_to_actor(other.actor, on, points.reshape(-1, 3), large.actor.size)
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


def _crash(
    motion: ActorMotion, frame: int, before: Array, after: Array
) -> tuple[float, Event] | None:
    """It is stopped short, with the set right in front of it."""
    actor, way = motion.actor, unit(flat(before))
    force = float(dot(before - after, way)) / motion.natural_speed
    start = actor.core[frame]
    front = float(((actor.hull.points(np.array([frame]))[0] - start) @ way).max())
    end = start + way * (front + 0.2 * actor.size + length(before) / motion.take.rate)
    if force < 0.5 or np.isinf(motion.take.solid.hits(start[None], end[None])[0]):
        return None
    return force, Event("collision", frame, frame, frame, (motion.index,), float(ramp(force, 0, 1)))


def _without_echoes(
    found: list[tuple[float, Event]], motions: Sequence[ActorMotion], beat: int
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
            start, end = max(event.peak - beat, 0), min(event.peak + 3 * beat, last)
            strength = event.strength * _heft(event, take)
            kept.append(replace(event, start=start, end=end, strength=strength))
    return kept


def _heft(event: Event, take: SceneModel) -> float:
    """Pebbles that click together among people matter less than they would by themselves."""
    largest = max(take.actors[actor].size for actor in event.actors)
    sizes = [actor.size for actor in take.actors if actor.weight > 0 and not actor.is_prop]
    return float(np.clip(4 * largest / min(sizes, default=largest), 0.3, 1))


MIN_PIECES = 3  # one prop that is knocked away may be what the scene is about
SPREAD, SPREAD_S = 10, 1.5  # how far, in a piece's sizes, and how soon the crash reaches it
FAINT = 0.2


def without_debris(events: list[Event], bodies: list[BodyMotion]) -> list[Event]:
    """Of all that the pieces of a crash do, keep the longest fall, and their knocks as faint."""
    crashes = [event for event in events if event.kind == "collision"]
    if not crashes:
        return events
    wreck = _wrecks(sorted(crashes, key=lambda event: event.peak), bodies)
    kept, falls = [], dict[int, list[Event]]()
    for event in events:
        # The start of a move is smoothed, and so comes a little before its cause.
        frame = event.peak + (event.kind == "start") * bodies[0].take.count(0.6)
        causes = wreck[min(frame, len(wreck) - 1), list(event.actors)]
        if causes.min() < 0 or event.kind not in ("collision", "fall", "start", "stop"):
            kept.append(event)
        elif event.kind == "collision":
            kept.append(replace(event, strength=FAINT * event.strength))
        elif event.kind == "fall":
            falls.setdefault(int(causes[0]), []).append(event)

    def drop(fall: Event) -> float:
        return float(np.ptp(bodies[fall.actors[0]].place[fall.start : fall.end + 1, 2]))

    return kept + [max(group, key=drop) for group in falls.values()]


def _wrecks(crashes: list[Event], bodies: list[BodyMotion]) -> Array:
    """[frame, actor]: the frame of the crash that it is a piece of, or -1."""
    take = bodies[0].take
    wreck = np.full((len(take.frames), len(bodies)), -1)
    for crash in crashes:
        cause = int(wreck[crash.peak, list(crash.actors)].min())
        place = bodies[crash.actors[0]].actor.core[crash.peak]
        pieces = [body for body in bodies if _is_knocked(body, crash.peak, place)]
        if cause >= 0 or len(pieces) >= MIN_PIECES:
            for piece in pieces:
                moves = (j for j in piece.journeys if j.start < crash.peak + take.count(SPREAD_S))
                rests = max((j.stop for j in moves), default=0)
                until = max(rests, crash.peak + take.count(SPREAD_S)) + take.count(0.5)
                wreck[crash.peak + 1 : until, piece.index] = crash.peak if cause < 0 else cause
    return wreck


def _is_knocked(body: BodyMotion, frame: int, place: Array) -> bool:
    """It lay still by the crash, and moves soon after."""
    actor, take = body.actor, body.take
    if not actor.is_prop or length(actor.core[frame] - place) > SPREAD * actor.size:
        return False
    before = actor.core[max(frame - take.count(0.5), 0) : max(frame - 1, 1)]
    after = actor.core[frame : frame + take.count(SPREAD_S)]
    lay, moved = (length(np.ptp(path, axis=0)) / actor.size for path in (before, after))
    return bool(lay < 0.05 < moved)
