"""Detects what actors do to each other: face, meet, follow, overtake, go past, gesture, wave."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations

import numpy as np

from ....maths.arrays import Array, degrees_between, dot, flat, from_bearing, length, runs, unit
from ....model.events import Event
from ...actors.motion import SWAY_BLUR_S, BodyMotion, Debounce
from .context import DetectionContext, event_around, event_over

# `_SIZES` counts the mean size of the two.
FACING, FACING_DEG, TALKING_SIZES, MIN_STATURE = Debounce(bridge_s=1.2, min_s=0.8), 62, 2.4, 0.45
LINGER_GAIT, LINGER_S = 0.2, 0.4  # otherwise they only pass each other
SIGHT_RAYS, IN_SIGHT_SHARE = 7, 0.4
# A meeting: soon after facing they are this near, having closed this far in this time.
MEET_WITHIN_S, MEETING_SIZES, ARRIVED_SIZES, APPROACH_SIZES, APPROACH_S = 4, 1.15, 0.06, 0.4, 2
MEETING_S = 0.4
# A follower heads right for the leader, or goes the same way near where the leader lately was.
FOLLOWING, FOLLOWING_SIZES, AIMED_COS, FLEEING_COS = Debounce(bridge_s=1.5, min_s=2), 8.0, 0.9, 0.3
TRAIL_LAGS_S, TRAIL_COS, TRAIL_SIZES = np.arange(0, 5, 0.15), 0.7, 1.1
RIDING_SIZES = 0.35  # of the leader's: one who is nearer than this rides it
FOLLOWING_LAG_S = 2.5  # a fast vehicle follows from as far as it goes in this time
ABREAST, ABREAST_COS, PASSING_SIZES, CLEAR_LEAD_SIZES = Debounce(0.3, min_s=1.5), 0.85, 2.0, 0.4
OVERTAKE_S, RACING_GAIT, STROLL_PAST_STRENGTH = 1, 0.55, 0.4
# Two with no heads go past each other: opposite ways, this near and this fast.
ONCOMING_COS, GOING_PAST_SIZES, GOING_PAST_GAIT, GOING_PAST_S = -0.6, 5, 0.8, 0.5
SAME_PASS_S = 1.5  # all that one goes past in this time are passed at once
# The talker stands still, with hands this lively and this many times as lively as the listener's.
GESTURING, MIN_EFFORT, EFFORT_RATIO, STANDING_GAIT = Debounce(0.9, min_s=0.7), 0.06, 1.3, 0.1
# A dancer's hands are this far out from the chest, and no lower, for this share of the time.
FLOURISH_SIZES, FLOURISH_LEVEL_SIZES, FLOURISH_SHARE, FLOURISH_BLUR_S = 0.27, -0.15, 0.25, 2.0
AFTER_BLOW_S = 5
RAISED_HAND_EFFORT = 0.6  # for each size that a hand is above where it hangs
# A wave: a raised hand swings from side to side. Here `_SIZES` counts the waver's own size.
RAISED, WAVING = Debounce(bridge_s=0.15, min_s=0.5), Debounce(bridge_s=0.5)
MIN_SWING_SIZES, MAX_SWING_S, MIN_SIDEWAYS_RATIO = 0.025, 0.75, 0.8
WAVE_ERECT, WAVE_MARGIN_S = 0.6, 0.25
CLAP_APART_SIZES, CLAP_HEIGHT_SIZES = 0.1, 0.25  # heights are above the chest
# A boxer's guard sways too, but low and narrowly, or with a fist that goes out and back.
GUARD_HEIGHT_SIZES, GUARD_SWAY_SIZES, JAB_RATIO = (-0.05, 0.15), 0.1, 1.2
FLAILING_RATIO = 0.5  # two raised hands flail if they go this far to and fro, for their sway
GREETING_DEG, GREETING_SIZES, UNAIMED_STRENGTH = 35, 30, 0.8


def detect_interactions(body: BodyMotion, context: DetectionContext) -> Iterator[Event]:
    """With each later actor, so that a pair is looked at once."""
    for other in context.bodies[body.index + 1 :]:
        if not (body.actor.is_prop or other.actor.is_prop):
            yield from _interactions(body, other)


def _interactions(a: BodyMotion, b: BodyMotion) -> Iterator[Event]:
    size = (a.actor.size + b.actor.size) / 2
    gap = np.where(a.actor.present & b.actor.present, length(b.place - a.place) / size, np.inf)
    reach = FOLLOWING_SIZES
    if a.actor.traits.drives and b.actor.traits.drives:
        reach = max(reach, FOLLOWING_LAG_S * float(np.minimum(a.speed, b.speed).max()) / size)
    if gap.min() > reach:
        return
    if a.actor.head and b.actor.head and gap.min() < TALKING_SIZES:
        yield from _faces_and_meetings(a, b, gap)
    if (a.moving & b.moving).any():
        yield from _follows(a, b, gap < reach)
        yield from _follows(b, a, gap < reach)
        if gap.min() < PASSING_SIZES:
            yield from _overtakes(a, b, gap, size)


def _looks_at(a: BodyMotion, b: BodyMotion) -> Array:
    """[frame]: whether its body or its head is turned toward the other."""
    toward = flat(b.place - a.place)
    gaze = from_bearing(a.actor.gaze)
    off = np.minimum(degrees_between(a.forward, toward), degrees_between(gaze, toward))
    return off < FACING_DEG


def _faces_and_meetings(a: BodyMotion, b: BodyMotion, gap: Array) -> Iterator[Event]:
    world, mutual = a.world, _looks_at(a, b) & _looks_at(b, a) & (gap < TALKING_SIZES)
    if a.actor.traits.upright:
        mutual &= (a.stature > MIN_STATURE) & (b.stature > MIN_STATURE)
    for span in FACING.spans(mutual, world):
        here = slice(span.start, span.stop)
        lingers = (length(a.velocity - b.velocity)[here] < LINGER_GAIT * a.natural_speed).sum()
        frames = np.linspace(span.start, span.stop - 1, SIGHT_RAYS).astype(int)
        in_sight = ~world.opaque.cast(a.actor.eye[frames], b.actor.eye[frames]).blocked
        if lingers < world.count(LINGER_S) or in_sight.mean() <= IN_SIGHT_SHARE:
            continue
        yield event_over("face", span, (a.index, b.index))
        soon = gap[here][: world.count(MEET_WITHIN_S)]
        arrival = span.start + int((soon < soon.min() + ARRIVED_SIZES).argmax())
        earlier, margin = max(arrival - world.count(APPROACH_S), 0), world.count(MEETING_S)
        if soon.min() < MEETING_SIZES and gap[earlier] > soon.min() + APPROACH_SIZES:
            walked = [length(m.place[arrival] - m.place[earlier]) for m in (a, b)]
            # Where both come a good part of the way, neither leads, and the cast's order stands.
            order = (b.index, a.index) if walked[1] > 2 * walked[0] else (a.index, b.index)
            start, end = max(arrival - margin, 0), min(arrival + margin, span.stop - 1)
            yield Event("meet", start, end, arrival, order)


def _follows(follower: BodyMotion, leader: BodyMotion, near: Array) -> Iterator[Event]:
    world, toward = follower.world, unit(leader.place - follower.place)
    own, theirs = dot(toward, follower.heading), dot(toward, leader.heading)
    chasing = follower.moving & leader.moving & near & (own + theirs > 0)
    chasing &= length(flat(leader.place - follower.place)) > RIDING_SIZES * leader.actor.size
    if not FOLLOWING.spans(chasing, world):
        return
    frames = np.flatnonzero(chasing & ~((own > AIMED_COS) & (theirs > FLEEING_COS)))
    earlier = np.maximum(frames - np.round(TRAIL_LAGS_S * world.rate).astype(int)[:, None], 0)
    same_way = dot(leader.heading[earlier], follower.heading[frames]) > TRAIL_COS
    close = length(leader.place[earlier] - follower.place[frames]) < TRAIL_SIZES * leader.actor.size
    chasing[frames] = (same_way & close).any(axis=0)
    for span in FOLLOWING.spans(chasing, world):
        yield event_over("follow", span, (follower.index, leader.index))


def _overtakes(a: BodyMotion, b: BodyMotion, gap: Array, size: float) -> Iterator[Event]:
    """The lead changes hands while they travel the same way."""
    world, margin = a.world, a.world.count(OVERTAKE_S)
    together = a.moving & b.moving & (dot(a.heading, b.heading) > ABREAST_COS)
    lead = dot(a.place - b.place, unit(a.heading + b.heading)) / size
    for span in ABREAST.spans(together, world):
        clear = np.abs(lead[span.start : span.stop]) > CLEAR_LEAD_SIZES
        clear[-1] |= span.stop == len(gap)  # as the frames end, a nose ahead is enough
        decided = span.start + np.flatnonzero(clear)
        for change in np.flatnonzero(np.diff(np.sign(lead[decided]))).tolist():
            before, after = decided[change : change + 2].tolist()
            peak = before + int(np.abs(lead[before : after + 1]).argmin())
            if gap[peak] < PASSING_SIZES:
                order = (a.index, b.index) if lead[after] > 0 else (b.index, a.index)
                start, end = max(before, peak - margin), min(after, peak + margin)
                racing = min(a.gait[peak], b.gait[peak]) > RACING_GAIT or a.actor.traits.drives
                strength = 1 if racing else STROLL_PAST_STRENGTH
                yield Event("overtake", start, end, peak, order, strength)


def detect_passings(context: DetectionContext) -> list[Event]:
    """`go_past`. A group is passed once, and in traffic each pass counts for little."""
    world, found = context.world, list[tuple[float, Event]]()
    movers = [b for b in context.bodies if not (b.actor.head or b.actor.is_prop) and b.moving.any()]
    for a, b in combinations(movers, 2):
        size = (a.actor.size + b.actor.size) / 2
        gap = length(a.place - b.place) / size
        frame = int(np.where(a.moving & b.moving, gap, np.inf).argmin())
        closing = length(a.velocity[frame] - b.velocity[frame]) / max(
            a.natural_speed, b.natural_speed
        )
        whole = 0 < frame < len(gap) - 1 and gap[frame] <= gap[frame - 1 : frame + 2].min()
        oncoming = dot(a.heading[frame], b.heading[frame]) < ONCOMING_COS
        if whole and oncoming and gap[frame] < GOING_PAST_SIZES and closing > GOING_PAST_GAIT:
            event = event_around("go_past", a, frame, GOING_PAST_S)
            found.append((float(gap[frame]), replace(event, actors=(a.index, b.index))))
    counts = Counter(actor for _, event in found for actor in event.actors)
    kept, others = list[Event](), context.of_kind("collision", "near_miss")
    for _, event in sorted(found, key=lambda each: each[0]):
        if not any(
            set(other.actors) & set(event.actors)
            and abs(other.peak - event.peak) < world.count(SAME_PASS_S)
            for other in (*others, *kept)
        ):  # the one that passes the most is named first
            order = sorted(event.actors, key=lambda actor: -counts[actor])
            kept.append(replace(event, actors=tuple(order)))
    return [replace(event, strength=1 / len(kept)) for event in kept]


def detect_gestures(context: DetectionContext) -> Iterator[Event]:
    """In a conversation, the one whose hands are clearly the busiest is taken to be talking."""
    faces = sorted(context.of_kind("face"), key=lambda face: face.start - face.end)
    talkers = sorted({actor for face in faces for actor in face.actors})
    effort = {index: _hand_effort(context.bodies[index]) for index in talkers}
    for index, own in effort.items():
        rival, listener = np.zeros(len(own)), np.full(len(own), -1)
        for face in faces:
            if index in face.actors:
                here, other = slice(face.start, face.end + 1), sum(face.actors) - index
                rival[here] = np.maximum(rival[here], effort[other][here])
                listener[here] = np.where(listener[here] < 0, other, listener[here])
        talking = (listener >= 0) & (own > MIN_EFFORT) & (own > EFFORT_RATIO * rival)
        talking &= ~_is_past_talking(context.bodies[index], context)
        for span in GESTURING.spans(talking, context.world):
            yield event_over("gesture", span, (index, int(listener[span.start])))


def _is_past_talking(body: BodyMotion, context: DetectionContext) -> Array:
    """[frame]: whether its busy hands are a dancer's, flung wide or high, or a boxer's."""
    busy = np.zeros(len(body.gait), bool)
    if body.actor.limbs:
        hands = body.hands
        out = (length(hands[..., 1:]) > FLOURISH_SIZES) & (hands[..., 2] > FLOURISH_LEVEL_SIZES)
        busy |= body.blur(1.0 * out.any(axis=1), FLOURISH_BLUR_S) > FLOURISH_SHARE
    for blow in context.of_kind("strike"):
        if body.index in blow.actors:
            busy[blow.end : blow.end + body.world.count(AFTER_BLOW_S)] = True
    return busy


def _hand_effort(body: BodyMotion) -> Array:
    """[frame]: how much the hands move, or are held above where they usually hang."""
    effort = body.extremity_speed
    if limbs := body.actor.limbs:
        heights = body.in_body_space(limbs.hands, body.actor.core)[..., 2].max(axis=1)
        raised = np.maximum(heights - np.percentile(heights, 10), 0)
        effort = effort + RAISED_HAND_EFFORT * body.blur(raised, SWAY_BLUR_S)
    return effort * (body.blur(body.gait, SWAY_BLUR_S) < STANDING_GAIT)


def detect_waves(body: BodyMotion, context: DetectionContext) -> Iterator[Event]:
    if not body.actor.limbs:
        return
    world, hands, margin = body.world, body.hands, body.world.count(WAVE_MARGIN_S)
    waving = np.zeros(len(hands), bool)
    for side in (0, 1):
        for span in RAISED.spans((hands[:, side, 2] > 0) & (body.erect > WAVE_ERECT), world):
            turns = _reversals(hands[span.start : span.stop, side, 1])
            # Three or more reversals in quick succession.
            for run in runs(np.diff(turns) <= world.count(MAX_SWING_S), shortest=2):
                swings = slice(span.start + turns[run.start], span.start + turns[run.stop] + 1)
                if _is_wave(hands[swings], side) and _moves_arm(body, swings, side):
                    waving[max(swings.start - margin, 0) : swings.stop + margin] = True
    for span in WAVING.spans(waving, world):
        wave = event_over("wave", span, (body.index,), UNAIMED_STRENGTH)
        greeted = _greeted(body, context.bodies, wave.peak)
        yield replace(wave, actors=(body.index, *greeted), strength=1.0) if greeted else wave


def _reversals(values: Array) -> list[int]:
    """The frames at which a value turns back, with a hysteresis of one swing."""
    found, way, low, high = [], 0, 0, 0
    track = values.tolist()
    for frame, value in enumerate(track):
        low = frame if value < track[low] else low
        high = frame if value > track[high] else high
        if way >= 0 and track[high] - value > MIN_SWING_SIZES:
            found += [high] * (way != 0)
            way, low = -1, frame
        elif way <= 0 and value - track[low] > MIN_SWING_SIZES:
            found += [low] * (way != 0)
            way, high = 1, frame
    return found


def _is_wave(hands: Array, side: int) -> bool:
    """Whether the swings of `hands` [frame, side, 3] are sideways, and no claps, jabs or flails."""
    ahead, across, up = np.abs(np.diff(hands[:, side], axis=0)).sum(axis=0)
    height, sway = hands[:, side, 2].mean(), np.ptp(hands[:, side, 1])
    apart = length(hands[:, 0] - hands[:, 1]).min()
    claps = apart < CLAP_APART_SIZES and height < CLAP_HEIGHT_SIZES
    raised = hands[..., 2].mean(axis=0) > GUARD_HEIGHT_SIZES[0]
    guards = raised.all() and sway < GUARD_SWAY_SIZES and height < GUARD_HEIGHT_SIZES[1]
    thrust = np.ptp(hands[:, raised, 0], axis=0).max(initial=0)
    jabs = thrust > max(JAB_RATIO * sway, GUARD_SWAY_SIZES)
    flails = raised.all() and thrust > FLAILING_RATIO * sway
    sideways = across > MIN_SIDEWAYS_RATIO * max(ahead, up)
    return bool(sideways and not (claps or guards or jabs or flails))


def _moves_arm(body: BodyMotion, swings: slice, side: int) -> bool:
    """Whether the hand moves on the body, and is not only rocked with it, as in a waddle."""
    actor = body.actor
    assert actor.limbs
    hand = actor.limbs.hands[swings, side]
    reaches = [np.ptp(length(hand - track[swings])) for track in (actor.eye, actor.core)]
    return bool(max(reaches) > MIN_SWING_SIZES / 2 * actor.size)


def _greeted(body: BodyMotion, bodies: list[BodyMotion], frame: int) -> list[int]:
    """The actor most squarely before its face, if there is one in sight."""
    actor, ranks = body.actor, []
    ways = np.array([from_bearing(actor.gaze[frame]), body.forward[frame]])
    for other in bodies:
        if other is body or other.actor.is_prop or not other.actor.present[frame]:
            continue
        eyes = actor.eye[frame, None], other.actor.eye[frame, None]
        toward = flat(eyes[1] - eyes[0])[0]
        off, far = float(degrees_between(ways, toward).min()), float(length(toward)) / actor.size
        ahead = off < GREETING_DEG and far < GREETING_SIZES
        if ahead and not body.world.opaque.cast(*eyes).blocked[0]:
            ranks.append((off + far, other.index))
    return [index for _, index in sorted(ranks)[:1]]
