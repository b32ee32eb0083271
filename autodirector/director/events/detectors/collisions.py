"""Detects `collision`, with another actor or with the set, and plays down a crash's debris."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from itertools import compress

import numpy as np

from ....maths.arrays import Array, dot, flat, length, ramp, unit
from ....maths.filters import find_peaks, shift
from ....model.events import Event
from ....model.scene_model import SceneModel
from ....spatial.occlusion import distance_to_actor
from ...actors.motion import ActorMotion, BodyMotion
from .blows import landed_blows
from .context import DetectionContext
from .knocks import TOUCH_SIZES, brisk_speed, eases_in, gaps_between, is_knock

VELOCITY_WINDOW_S = 0.12
JOLT_GAIT, LIMBED_JOLT_GAIT = 0.3, 0.3 * 1.6  # the least change of velocity that can be a collision
CONTACT_STEP_SHARE = 0.6  # of what two close in a frame: they may touch before the next
CLOSING_GAIT, LIMBED_CLOSING_GAIT, FULL_STRENGTH_GAIT = 0.25, 0.45, 0.7
SLIDE_SHARE, SLIDE_STEPS = 0.5, 13  # two that would keep this much of their gap only slide past
SUDDEN_RATIO = 2  # of how fast they slow on touching, to how fast just before
CHECKED_SHARE = 0.75  # of their closing speed, at most, is left afterwards
VANISHES_WITHIN_S = 0.15  # of reaching what it hits
SET_CRASH_GAIT, SET_AHEAD_SIZES = 0.5, 0.2  # it loses this speed, with the set this near its front
# Knocks within this distance and time of a harder one are the same crash.
SAME_CRASH_SIZES, SAME_CRASH_BEFORE_S, SAME_CRASH_AFTER_S, PROP_AFTERMATH_S = 8, 0.4, 0.7, 2.5
MAJOR_SIZE_RATIO, MINOR_STRENGTH = 4, 0.3  # things this many times smaller than people count less
# Debris: this many props, this near a crash, that lay still before it and move soon after.
MIN_DEBRIS_PIECES, DEBRIS_SIZES, DEBRIS_SPREAD_S, STILL_SIZES, AT_REST_S = 3, 10, 1.5, 0.05, 0.5
DEBRIS_STRENGTH = 0.2
START_LEAD_S = 0.6  # the start of a move is smoothed, and so comes a little before its cause

Impact = tuple[float, Event]  # the closing speed as a gait, and the event


def detect_collisions(context: DetectionContext) -> list[Event]:
    """A sudden change of velocity, at the moment of closing on another actor or on the set."""
    world, bodies, spheres = context.world, context.bodies, context.occlusion
    window = world.count(VELOCITY_WINDOW_S)
    cores = np.stack([body.actor.core for body in bodies], axis=1)
    before = (cores - shift(cores, -window)) * world.rate / window  # [frame, actor, 3]
    after = shift(before, window)
    impacts: list[Impact] = []
    acting = np.array([not body.actor.is_filler for body in bodies])
    for body in compress(bodies, acting):
        a, actor = body.index, body.actor
        jolts = length(after[:, a] - before[:, a]) / brisk_speed(body)
        jolts[:window] = jolts[-window:] = 0
        jolts *= actor.present
        for span in body.continuous_spans[1:]:
            jolts[max(span.start - window, 0) : span.start + window] = 0
        for frame in find_peaks(jolts, LIMBED_JOLT_GAIT if actor.limbs else JOLT_GAIT, 2 * window):
            frames = np.arange(max(frame - 2 * window, 0), min(frame + window + 1, len(jolts)))
            apart = length(spheres.centres[frame] - spheres.centres[frame, a])
            near = (apart < spheres.radii[frame] + spheres.radii[frame, a]) & spheres.present[frame]
            others = [bodies[b] for b in np.flatnonzero(near & acting).tolist() if b != a]
            touches = (_with_actor(body, other, frames, before) for other in others)
            hits = [hit for hit in touches if hit and _is_checked(hit[1], before, cores, window)]
            if not hits and (hit := _with_set(body, frame, before[frame, a], after[frame, a])):
                hits = [hit]
            impacts += hits
    # Of several that are hit at once, the one that is knocked hardest is named.
    knocks = length(shift(after, 1) - shift(before, -1))
    impacts.sort(key=lambda hit: -knocks[hit[1].peak, hit[1].actors[-1]])
    blows = landed_blows(context)
    return [
        hit
        for hit in _one_for_each_crash(impacts, world, window)
        if not any(set(b.actors) == set(hit.actors) and b.start <= hit.peak <= b.end for b in blows)
    ]


def _with_actor(a: ActorMotion, b: ActorMotion, frames: Array, velocities: Array) -> Impact | None:
    """The impact, if the two come to touch on these frames while closing."""
    small, large = sorted((a, b), key=lambda motion: motion.actor.size)
    gaps = gaps_between(a, b, frames)
    relative = velocities[frames, a.index] - velocities[frames, b.index]
    closing = dot(relative, unit(b.actor.core[frames] - a.actor.core[frames]))
    step = CONTACT_STEP_SHARE * np.abs(closing) / a.world.rate
    touching = gaps < TOUCH_SIZES * small.actor.size + step
    if not touching.any() or touching[0]:
        return None
    row = int(touching.argmax())
    frame, force = int(frames[row]), float(closing[row] / brisk_speed(large))
    if force < (LIMBED_CLOSING_GAIT if a.actor.limbs and b.actor.limbs else CLOSING_GAIT):
        return None
    if _slide_past(a, b, frame, relative[row], float(gaps[row])):
        return None
    speeds = length(velocities[frame])
    mover, other = (a, b) if speeds[a.index] >= speeds[b.index] else (b, a)
    if not is_knock(mover, other, frame):
        return None
    strength = float(ramp(force, 0, FULL_STRENGTH_GAIT))
    return force, Event("collision", frame, frame, frame, (mover.index, other.index), strength)


def _slide_past(a: ActorMotion, b: ActorMotion, frame: int, relative: Array, gap: float) -> bool:
    """Whether two rigid things would come no nearer by going on, as when they fall side by side."""
    # A large piece is a hollow surface, which the steps would pass through unnoticed.
    if gap <= 0 or any(each.actor.limbs or each.actor.hull.surfaces for each in (a, b)):
        return False
    steps = np.outer(np.linspace(0, 2 * VELOCITY_WINDOW_S, SLIDE_STEPS), relative)[:, None]
    for one, other, sign in ((a.actor, b.actor, 1), (b.actor, a.actor, -1)):
        points = (one.hull.points(np.array([frame])) + sign * steps).reshape(-1, 3)
        if distance_to_actor(other, np.full(len(points), frame), points).min() < SLIDE_SHARE * gap:
            return False
    return True


def _is_checked(hit: Event, velocities: Array, cores: Array, window: int) -> bool:
    """Whether they suddenly close more slowly for it: not so if they brush, or were easing in."""
    a, b = hit.actors
    way = unit(cores[hit.peak, b] - cores[hit.peak, a])
    frames = slice(hit.peak, hit.peak + 3 * window + 1)
    closing = dot(velocities[frames, a] - velocities[frames, b], way)
    earlier = velocities[max(hit.peak - window, 0)]
    easing = dot(earlier[a] - earlier[b], way) - closing[0]
    check = (closing - shift(closing, window)).max()
    return bool(closing.min() < CHECKED_SHARE * closing.max() and check > SUDDEN_RATIO * easing)


def detect_vanishing_hits(context: DetectionContext) -> Iterator[Event]:
    """A shot that vanishes as it reaches its target has hit it, though neither is jolted."""
    world, spheres = context.world, context.occlusion
    window, known = world.count(VANISHES_WITHIN_S), context.of_kind("collision")
    for gone in context.of_kind("vanish"):
        shot, last = context.bodies[gone.actors[0]], gone.peak
        first, core = last - window, shot.actor.core
        if shot.actor.head or first < 0 or not shot.is_continuous(first, last):
            continue
        step, radii = core[last] - core[last - 1], spheres.radii[last]
        apart = length(spheres.centres[last] - core[last])
        near = (apart < radii + radii[shot.index] + length(step)) & spheres.present[last]
        for target in (context.bodies[index] for index in np.flatnonzero(near).tolist()):
            theirs = target.actor.core
            if target.actor.size <= shot.actor.size or not target.is_continuous(first, last):
                continue
            closed = length(theirs[first] - core[first]) - length(theirs[last] - core[last])
            relative = step - (theirs[last] - theirs[last - 1])
            ahead = core[last] + np.outer((0, 0.5, 1), relative)
            gap = distance_to_actor(target.actor, np.full(3, last), ahead).min()
            fast = closed * world.rate / window > FULL_STRENGTH_GAIT * target.natural_speed
            fast &= length(step) > length(relative) / 2  # or else it is run over, or collected
            told = any(shot.index in e.actors and first <= e.end and e.start <= last for e in known)
            if fast and gap < shot.actor.size and not told:
                end = min(last + 2 * window, len(core) - 1)
                yield Event("collision", first, end, last, (shot.index, target.index))
                break


def _with_set(motion: ActorMotion, frame: int, before: Array, after: Array) -> Impact | None:
    """The impact, if it is stopped with the set right in front of it; or else the near miss."""
    actor, world, way = motion.actor, motion.world, unit(flat(before))
    force = float(dot(before - after, way)) / motion.natural_speed
    if force < SET_CRASH_GAIT or eases_in(motion, frame):
        return None
    start, front = actor.core[frame], float((actor.outline(frame) @ way).max())
    near = front + SET_AHEAD_SIZES * actor.size
    end = start + way * (near + length(before) / world.rate)
    (distance,) = world.solid.cast(start[None], end[None]).distances
    if not np.isfinite(distance):
        return None
    # It has to get there: by the next frame, or on its way to a bounce between the two.
    onward = max(float((actor.core[frame + 1] - start) @ way), 0)
    unseen = onward + min(length(before), length(flat(after))) / world.rate
    kind = "collision" if distance <= near + unseen else "near_miss"
    strength, name = float(ramp(force, 0, 1)), world.solid.owner(start, end) or ""
    return force, Event(kind, frame, frame, frame, (motion.index,), strength, label=name)


def _one_for_each_crash(impacts: list[Impact], world: SceneModel, window: int) -> list[Event]:
    """Non-maximum suppression: keep the hardest impact of those close in place and time."""
    kept: list[Event] = []
    sizes = [actor.size for actor in world.actors if actor.weight > 0 and not actor.is_prop]
    ranked = sorted(impacts, key=lambda hit: (-round(hit[0], 1), hit[1].peak))
    for _, event in sorted(ranked, key=lambda hit: hit[1].kind == "near_miss"):
        actor = world.actors[event.actors[0]]
        place, reach = actor.core[event.peak], SAME_CRASH_SIZES * actor.size
        after = world.count(PROP_AFTERMATH_S if actor.is_prop else SAME_CRASH_AFTER_S)
        if not any(
            -world.count(SAME_CRASH_BEFORE_S) <= event.peak - other.peak <= after
            and length(place - world.actors[other.actors[0]].core[other.peak]) < reach
            for other in kept
        ):
            start = max(event.peak - window, 0)
            end = min(event.peak + 3 * window, len(world.frames) - 1)
            # Pebbles that click together among people matter less than they would by themselves.
            largest = max(world.actors[index].size for index in event.actors)
            factor = MAJOR_SIZE_RATIO * largest / min(sizes, default=largest)
            strength = event.strength * float(np.clip(factor, MINOR_STRENGTH, 1))
            kept.append(replace(event, start=start, end=end, strength=strength))
    return kept


def without_debris(context: DetectionContext) -> list[Event]:
    """Of all that the pieces of a crash do, keep the longest fall, and their knocks as faint."""
    if not (crashes := context.of_kind("collision")):
        return context.events
    crash_of = _find_debris(sorted(crashes, key=lambda event: event.peak), context)
    kept, falls = [], dict[int, list[Event]]()
    for event in context.events:
        frame = event.peak + (event.kind == "start") * context.world.count(START_LEAD_S)
        if event.kind in ("jump", "land") and _is_flung_by_crash(event, context):
            continue
        causes = crash_of[min(frame, len(crash_of) - 1), list(event.actors)]
        if causes.min() < 0 or event.kind not in ("collision", "fall", "start", "stop"):
            kept.append(event)
        elif event.kind == "collision":
            kept.append(replace(event, strength=DEBRIS_STRENGTH * event.strength))
        elif event.kind == "fall":
            falls.setdefault(int(causes[0]), []).append(event)

    def drop(fall: Event) -> float:
        return float(np.ptp(context.bodies[fall.actors[0]].place[fall.start : fall.end + 1, 2]))

    return kept + [max(group, key=drop) for group in falls.values()]


def _is_flung_by_crash(event: Event, context: DetectionContext) -> bool:
    """Whether this is the jump of a brick that a crash has thrown, or its landing."""
    piece, count = context.motions[event.actors[0]], context.world.count
    if piece.actor.head or piece.actor.traits.drives:
        return False
    jumps = (jump for jump in context.of_kind("jump") if jump.actors == event.actors)
    start = next(
        (jump.start for jump in jumps if jump.start <= event.peak <= jump.end), event.start
    )
    return follows_crash(piece, start, context, -count(SAME_CRASH_BEFORE_S), count(DEBRIS_SPREAD_S))


def _find_debris(crashes: list[Event], context: DetectionContext) -> Array:
    """[frame, actor]: the frame of the crash that it is a piece of, or -1."""
    world = context.world
    crash_of = np.full((len(world.frames), len(world.actors)), -1)
    for crash in crashes:
        cause = int(crash_of[crash.peak, list(crash.actors)].min())
        place = world.actors[crash.actors[0]].core[crash.peak]
        pieces = [body for body in context.bodies if _is_knocked(body, crash.peak, place)]
        spread = crash.peak + world.count(DEBRIS_SPREAD_S)
        if cause >= 0 or len(pieces) >= MIN_DEBRIS_PIECES:
            for piece in pieces:
                rests = max((j.stop for j in piece.journeys if j.start < spread), default=0)
                until = max(rests, spread) + world.count(AT_REST_S)
                crash_of[crash.peak + 1 : until, piece.index] = crash.peak if cause < 0 else cause
    return crash_of


def _is_knocked(body: BodyMotion, frame: int, place: Array) -> bool:
    """Whether it is a prop that lay still by the crash, and moves soon after."""
    actor, world = body.actor, body.world
    if not actor.is_prop or length(actor.core[frame] - place) > DEBRIS_SIZES * actor.size:
        return False
    before = actor.core[max(frame - world.count(AT_REST_S), 0) : max(frame - 1, 1)]
    after = actor.core[frame : frame + world.count(DEBRIS_SPREAD_S)]
    lay, moved = (length(np.ptp(track, axis=0)) / actor.size for track in (before, after))
    return bool(lay < STILL_SIZES < moved)


def follows_crash(
    piece: ActorMotion, frame: int, context: DetectionContext, earliest: int, latest: int
) -> bool:
    """Whether a frame is from `earliest` to `latest` frames after a collision near the piece."""
    return any(
        earliest <= frame - crash.peak <= latest
        and piece.near(context.motions[crash.actors[0]], crash.peak, DEBRIS_SIZES)
        for crash in context.of_kind("collision")
    )


def without_trivial_predictions(context: DetectionContext) -> list[Event]:
    """Drop predictions of no strength, of scenery, and of where the pieces of a crash will fly."""
    aftermath = context.world.count(PROP_AFTERMATH_S)

    def is_trivial(event: Event, made: int) -> bool:
        flier = context.motions[event.actors[0]]
        scattered = flier.actor.is_prop and follows_crash(flier, made, context, 0, aftermath)
        return scattered or not (event.strength > 0 and flier.actor.weight > 0)

    return [e for e in context.events if not (e.forecast and is_trivial(e, e.forecast.made))]
