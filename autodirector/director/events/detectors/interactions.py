"""What two actors do together: meet, face, follow and overtake, and who is doing the talking."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from ....maths.arrays import Array, degrees_between, dot, flat, from_bearing, length, runs, unit
from ....model.events import Event
from ...actors.motion import ActorMotion, BodyMotion

# Distances are in body sizes.
TALKING_RANGE, MEETING_RANGE, FOLLOWING_RANGE, PASSING_RANGE = 2.4, 1.15, 8.0, 2.0
FACING_DEG = 62


def relate(a: BodyMotion, b: BodyMotion) -> Iterator[Event]:
    size = (a.actor.size + b.actor.size) / 2
    offset = b.place - a.place
    gap = np.where(a.actor.present & b.actor.present, length(offset) / size, np.inf)
    if gap.min() > FOLLOWING_RANGE:
        return
    if a.actor.head and b.actor.head and gap.min() < TALKING_RANGE:
        yield from _encounters(a, b, gap)
    if (a.moving & b.moving).any():
        yield from _pursuits(a, b, gap)
        yield from _pursuits(b, a, gap)
        if gap.min() < PASSING_RANGE:
            yield from _overtakes(a, b, gap, size)


def _looks_at(a: ActorMotion, b: ActorMotion) -> Array:
    """[frame]: whether its body or its head is turned toward the other."""
    toward = flat(b.place - a.place)
    gaze = from_bearing(a.actor.head.gaze) if a.actor.head else a.forward
    off = np.minimum(degrees_between(a.forward, toward), degrees_between(gaze, toward))
    result: Array = off < FACING_DEG
    return result


def _in_sight(a: ActorMotion, b: ActorMotion, span: range) -> bool:
    frames = np.linspace(span.start, span.stop - 1, 7).astype(int)
    return bool(np.isinf(a.take.opaque.hits(a.actor.eye[frames], b.actor.eye[frames])).mean() > 0.4)


def _encounters(a: ActorMotion, b: ActorMotion, gap: Array) -> Iterator[Event]:
    take = a.take
    on_their_feet = (a.stature > 0.45) & (b.stature > 0.45) if a.actor.kind == "figure" else True
    mutual = _looks_at(a, b) & _looks_at(b, a) & (gap < TALKING_RANGE) & on_their_feet
    for span in runs(mutual, take.count(1.2), take.count(0.8)):
        here = slice(span.start, span.stop)
        lingers = (length(a.velocity - b.velocity)[here] < 0.2 * a.natural_speed).sum()
        if lingers < take.count(0.4) or not _in_sight(a, b, span):
            continue  # they only pass each other
        end, gaps = span.stop - 1, gap[here]
        yield Event("face", span.start, end, (span.start + end) // 2, (a.index, b.index))
        soon = gaps[: take.count(4)]
        arrival = span.start + int((soon < soon.min() + 0.06).argmax())
        earlier = max(arrival - take.count(2), 0)
        if soon.min() < MEETING_RANGE and gap[earlier] > soon.min() + 0.4:
            walked = [length(m.place[arrival] - m.place[earlier]) for m in (a, b)]
            # Where both come a good part of the way, neither leads, and the cast's order stands.
            order = (b.index, a.index) if walked[1] > 2 * walked[0] else (a.index, b.index)
            start, stop = max(arrival - take.count(0.4), 0), min(arrival + take.count(0.4), end)
            yield Event("meet", start, stop, arrival, order)


def _pursuits(follower: BodyMotion, leader: BodyMotion, gap: Array) -> Iterator[Event]:
    """The follower keeps to the leader's trail, or comes up beside it."""
    take, toward = follower.take, unit(leader.place - follower.place)
    own, theirs = dot(toward, follower.heading), dot(toward, leader.heading)
    chasing = follower.moving & leader.moving & (gap < FOLLOWING_RANGE) & (own + theirs > 0)
    if not runs(chasing, take.count(1.5), take.count(2)):
        return
    frames = np.flatnonzero(chasing & ~((own > 0.9) & (theirs > 0.3)))  # not heading right for it
    lags = np.round(np.arange(0, 5, 0.15) * take.rate).astype(int)
    earlier = np.maximum(frames - lags[:, None], 0)
    same_way = dot(leader.heading[earlier], follower.heading[frames]) > 0.7
    close = length(leader.place[earlier] - follower.place[frames]) < 1.1 * leader.actor.size
    chasing[frames] = (same_way & close).any(axis=0)
    for span in runs(chasing, take.count(1.5), take.count(2)):
        end = span.stop - 1
        yield Event(
            "follow", span.start, end, (span.start + end) // 2, (follower.index, leader.index)
        )


def _overtakes(a: BodyMotion, b: BodyMotion, gap: Array, size: float) -> Iterator[Event]:
    take, way = a.take, unit(a.heading + b.heading)
    together = a.moving & b.moving & (dot(a.heading, b.heading) > 0.85)
    lead = dot(a.place - b.place, way) / size
    for span in runs(together, take.count(0.3), take.count(1.5)):
        leads = lead[span.start : span.stop]
        clear = np.abs(leads) > 0.4
        clear[-1] |= span.stop == len(gap)  # as the take ends, a nose ahead is enough
        decided = np.flatnonzero(clear)
        for change in np.flatnonzero(np.diff(np.sign(leads[decided]))).tolist():
            before, after = decided[change], decided[change + 1]
            peak = span.start + before + int(np.abs(leads[before : after + 1]).argmin())
            if gap[peak] < PASSING_RANGE:
                order = (a.index, b.index) if leads[after] > 0 else (b.index, a.index)
                start = max(span.start + before, peak - take.count(1))
                end = min(span.start + after, peak + take.count(1))
                # People pass each other all the time; it is news when they are running.
                racing = min(a.gait[peak], b.gait[peak]) > 0.55 or a.actor.kind == "vehicle"
                yield Event(
                    "overtake", int(start), int(end), int(peak), order, 1 if racing else 0.4
                )


def gestures(motions: Sequence[ActorMotion], faces: list[Event]) -> Iterator[Event]:
    """In a conversation, the one whose hands are clearly the busiest is taken to be talking."""
    talkers = sorted({actor for face in faces for actor in face.actors})
    effort = {index: _effort(motions[index]) for index in talkers}
    for index in talkers:
        take, own = motions[index].take, effort[index]
        rival, listener = np.zeros(len(own)), np.full(len(own), -1)
        for face in sorted(faces, key=lambda face: face.start - face.end):
            if index in face.actors:
                here, other = slice(face.start, face.end + 1), sum(face.actors) - index
                rival[here] = np.maximum(rival[here], effort[other][here])
                listener[here] = np.where(listener[here] < 0, other, listener[here])
        talking = (listener >= 0) & (own > 0.06) & (own > 1.3 * rival)
        for span in runs(talking, take.count(0.9), take.count(0.7)):
            end = span.stop - 1
            pair = (index, int(listener[span.start]))
            yield Event("gesture", span.start, end, (span.start + end) // 2, pair)


def _effort(motion: ActorMotion) -> Array:
    """Hands that move, or that are held out from where they usually hang."""
    effort = motion.liveliness
    if limbs := motion.actor.limbs:
        heights = motion.in_body_space(limbs.hands, motion.actor.core)[..., 2].max(axis=1)
        effort = effort + 0.6 * motion.blur(
            np.maximum(heights - np.percentile(heights, 10), 0), 0.2
        )
    result: Array = effort * (motion.blur(motion.gait, 0.2) < 0.1)
    return result
