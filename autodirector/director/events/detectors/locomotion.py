"""Detects start, stop, turn, fall, walk, run, appear, vanish, sit, stand and stooping."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from ....maths.arrays import Array, dot, length, ramp, runs
from ....maths.filters import find_peaks, shift
from ....model.events import DASH_PHRASE, LOWERED_PHRASE, STIRRING_PHRASE, Event
from ...actors.motion import (
    FAST_GAIT,
    GRAVITY,
    MOVING_GAIT,
    SWAY_BLUR_S,
    BodyMotion,
    Debounce,
    mask_of,
)
from ...actors.teleports import GLITCH_S
from .context import DetectionContext, event_around, event_over
from .knocks import eases_to_rest
from .support import is_mostly_supported, is_supported

START_S = 0.3  # either side of a start or stop, which is also how far from the ends one must be
# Breaking into a run is a start, if it has been going this long and was slower a second before.
DASH, DASH_AFTER_S, BEFORE_DASH_GAIT = Debounce(bridge_s=1, min_s=1), 1.5, 0.7 * FAST_GAIT
STOPPED_GAIT, STOPPED_SHARE = 1.2 * MOVING_GAIT, 0.35  # of its top speed in the last second
TURN_DEG, FULL_TURN_DEG, TURN_WINDOW_S, TURN_S = 55, 110, 0.8, 0.5
# A fall goes from upright to down in this time, and stays down.
MAX_FALL_S, STAYS_DOWN_S, SETTLE_S, DOWN = 1.5, 0.7, 0.25, Debounce(bridge_s=0.3)
DOWN_STATURE, UPRIGHT_STATURE, DOWN_ERECT, OVERTURNED_COS, LEVEL_COS = 0.42, 0.7, 0.6, 0.35, 0.85
# A prop falls if it drops this fast, and was at rest this long before.
DROP_GAIT, BEFORE_DROP_S, AT_REST_GAIT, DROP_STRENGTH = 0.3, 1.2, 0.1, 0.35
MIN_DROP_GRAVITY = 0.15 * GRAVITY
# People break into a run at a Froude number of a half. Near it, the bounce tells which it is.
RUN_GAIT_BY_BOUNCE, BOUNCE_BLUR_S = ((-0.6, 0, 0.4), (0.72, 0.52, 0.33)), 0.4
RUNNING, GAIT = Debounce(bridge_s=0.4, min_s=0.5), Debounce(bridge_s=0.3, min_s=0.5)
MIN_TRAVEL_SIZES, MIN_WALK_BY_RUN_S, AFOOT_HIPS, AFOOT_ERECT = 0.25, 1, 0.6, 0.5
# Legs step if they swing at this share of the body's speed, or at this gait.
STEP_SPEED_SHARE, STEP_GAIT, STEP_BLUR_S = 0.4, 0.1, 0.3
TREADING, TREADING_GAIT, TREADING_LULL_GAIT = Debounce(bridge_s=0.4, min_s=1), 0.13, 0.8 * 0.13
LEG_GAIT_SHARE = 0.75  # of the true gait: part of the time, the lower foot is swinging through
PROP_APPEARANCE_STRENGTH = 0.5
# Postures. `_HIPS` counts the standing height of the hips, and `_ERECT` is as `BodyMotion.erect`.
STANDING_HIPS, STANDING_ERECT, LYING_HIPS, LYING_ERECT = 0.87, 0.7, 0.45, 0.5
SEATED, LYING = Debounce(bridge_s=0.3, min_s=0.5), Debounce(min_s=1)
MAX_CHANGE_S, CHANGE_MARGIN_S = 3.0, 0.3
SEATED_HIPS, SEATED_ERECT, FLOOR_SEATED_HIPS = 0.78, 0.55, 0.25
STILL_GAIT, STILL_LEG_GAIT = 0.08, 0.1
# The centre of mass is this share of the way to the head. Behind the feet, it needs a seat.
MASS_SHARE, UNBALANCED_HIPS, LEANING_HIPS = 0.4, 0.17, 0.5
SEAT_BELOW_SIZES, MIN_SEAT_HIPS = 0.14, 0.25
MIN_STOOP_S, MAX_STOOP_S, STOOP_HAND_HIPS, MIN_STOOP_ERECT, STOOP_STRENGTH = 0.3, 4, 0.33, -0.6, 0.7
PLANTED_SOLE_SIZES, PLANTED_STRIDE_SIZES, PLANTED_GAIT = 0.06, 0.45, 0.25


def detect_starts_and_stops(body: BodyMotion, _: DetectionContext) -> Iterator[Event]:
    world, body = body.world, _as_a_whole(body)
    words = "" if body.actor.traits.has_front else STIRRING_PHRASE
    edge, second = world.count(START_S), world.count(1)
    pulling_up = body.gait[-1] < min(STOPPED_GAIT, STOPPED_SHARE * body.gait[-second:].max())
    for journey in body.journeys:
        if journey.start > edge:
            yield event_around("start", body, journey.start, START_S, label=words)
        if journey.stop < len(body.gait) - edge or pulling_up:
            yield event_around("stop", body, journey.stop - 1, START_S)
        gait = body.gait[journey.start : journey.stop]
        for dash in DASH.spans(gait > FAST_GAIT, world):
            if dash.start > DASH_AFTER_S * second and gait[dash.start - second] < BEFORE_DASH_GAIT:
                frame = journey.start + dash.start
                yield event_around("start", body, frame, START_S, label=DASH_PHRASE)


def _as_a_whole(body: BodyMotion) -> BodyMotion:
    """The motion of its steadiest piece, if that travels. A turret or a beam shifts its middle."""
    actor = body.actor
    if actor.head or actor.point_speeds is not None or len(actor.hull.halves) < 2:
        return body
    tracks = actor.hull.poses[..., 3]
    steadiest = int(length(np.diff(tracks, axis=0)).sum(axis=0).argmin())
    whole = BodyMotion(body.world, body.index, tracks[:, steadiest].astype(float))
    return whole if whole.journeys else body


def detect_turns(body: BodyMotion, _: DetectionContext) -> Iterator[Event]:
    if not body.actor.traits.has_front:
        return
    facing, window = body.blur(body.actor.facing, SWAY_BLUR_S), body.world.count(TURN_WINDOW_S)
    turned = np.degrees(np.abs(shift(facing, window) - shift(facing, -window)))
    sharpness = np.abs(shift(facing, 1) - shift(facing, -1)) * (turned > TURN_DEG)
    upright = body.stature > UPRIGHT_STATURE if body.actor.head else 1
    for peak in find_peaks(sharpness * upright, 0, 3 * window):
        yield event_around("turn", body, peak, TURN_S, float(ramp(turned[peak], 0, FULL_TURN_DEG)))


def detect_falls(body: BodyMotion, _: DetectionContext) -> Iterator[Event]:
    """A figure goes down and stays down; a vehicle or creature overturns; a prop drops."""
    actor, world = body.actor, body.world
    if actor.is_prop:
        yield from _drops(body)
        return
    if actor.traits.upright:
        down = (body.stature < DOWN_STATURE) & (body.erect < DOWN_ERECT)
        standing = body.stature > UPRIGHT_STATURE
    else:
        axes = actor.hull.main_axes()
        level = axes[:, :, 2] @ axes[0, :, 2]
        down, standing = level < OVERTURNED_COS, level > LEVEL_COS
    for span in DOWN.spans(down & actor.present, world):
        stays = len(span) >= world.count(STAYS_DOWN_S) or span.stop == len(down)
        before = np.flatnonzero(standing[: span.start])
        if stays and len(before) and span.start - before[-1] <= world.count(MAX_FALL_S):
            end = min(span.start + world.count(SETTLE_S), len(down) - 1)
            # An aircraft that rolls or a swimmer who levels out has not fallen.
            if actor.limbs or is_supported(body, min(end, span.stop - 1)):
                yield Event("fall", int(before[-1]), end, span.start, (body.index,))


def _drops(prop: BodyMotion) -> Iterator[Event]:
    """It falls from rest by more than its own size, and was not thrown up first."""
    height, size = prop.place[:, 2], prop.actor.size
    for drop in runs(prop.velocity[:, 2] < -DROP_GAIT * prop.natural_speed):
        earlier, end = max(drop.start - prop.world.count(BEFORE_DROP_S), 0), drop.stop - 1
        thrown = height[earlier : drop.start + 1].max() - height[earlier] > size
        far = height[drop.start] - height[end] > size
        rested = prop.gait[earlier] < AT_REST_GAIT and prop.is_continuous(earlier, drop.start)
        track = prop.actor.core[max(drop.start - 1, 0) : drop.stop + 1, 2]
        sinking = -np.diff(track) * prop.world.rate
        if rested and far and not thrown and _gathers_speed(sinking, prop.world.rate):
            words = LOWERED_PHRASE if eases_to_rest(sinking) else ""
            yield Event("fall", drop.start, end, end, (prop.index,), DROP_STRENGTH, label=words)


def _gathers_speed(sinking: Array, fps: float) -> bool:
    """Whether it sinks faster and faster. What is lowered keeps its pace."""
    fallen = float(sinking[: sinking.argmax() + 1].sum()) / fps
    return bool(sinking.max() ** 2 > 2 * MIN_DROP_GRAVITY * fallen)


def detect_walks_and_runs(body: BodyMotion, _: DetectionContext) -> Iterator[Event]:
    actor, world = body.actor, body.world
    if not actor.traits.walks:
        return
    going, gait = (body.gait > MOVING_GAIT) & actor.present, body.gait
    upright, running = actor.present, gait > FAST_GAIT
    if actor.limbs:
        # Legs that keep still are carried. A cycle that plays on the spot is a gait all the same.
        swing = length(body.derivative(body.feet[:, 0] - body.feet[:, 1])) * actor.size
        least = np.minimum(STEP_SPEED_SHARE * body.speed, STEP_GAIT * body.natural_speed)
        going &= body.blur(swing, STEP_BLUR_S) > least
        going |= _treading(body) & actor.present
        upright = body.erect > AFOOT_ERECT
        going &= (body.hips > AFOOT_HIPS) & (upright | running)
        gait = np.where(gait > MOVING_GAIT, gait, body.leg_gait / LEG_GAIT_SHARE)
        least = np.interp(_bounce(body), *RUN_GAIT_BY_BOUNCE)
        # A cartoon's walk bounces too. At a walking speed, the legs have to be running as well.
        brisk = (gait > FAST_GAIT) | (body.leg_gait / LEG_GAIT_SHARE > least)
        running = (gait > least) & brisk
    running = RUNNING.mask(running & going, world)
    for kind, flags in (("run", running), ("walk", going & ~running & upright)):
        for part in body.continuous_spans:
            for span in GAIT.spans(flags[part], world):
                start, stop = part.start + span.start, part.start + span.stop
                travel = gait[start:stop].sum() * body.natural_speed / world.rate
                by_run = running[max(start - 1, 0)] or running[min(stop, len(gait) - 1)]
                run_up = kind == "walk" and by_run and len(span) < world.count(MIN_WALK_BY_RUN_S)
                if travel <= MIN_TRAVEL_SIZES * actor.size or run_up:
                    continue
                if actor.limbs or _is_afoot(body, start, stop):
                    yield event_over(kind, range(start, stop), (body.index,))


def _is_afoot(body: BodyMotion, start: int, stop: int) -> bool:
    """A bird or a fish travels well above the ground. A scene may have no ground at all."""
    middle = body.actor.core[(start + stop) // 2, None]
    void = not np.isfinite(body.floor_below(middle, body.world.reach)[0])
    return void or is_mostly_supported(body, start, stop)


def _treading(body: BodyMotion) -> Array:
    """[frame]: whether its feet keep passing under it, through the lull of each step."""
    gait = body.leg_gait
    spans = TREADING.spans(gait > TREADING_LULL_GAIT, body.world)
    return mask_of([s for s in spans if gait[s.start : s.stop].mean() > TREADING_GAIT], len(gait))


def _bounce(body: BodyMotion) -> Array:
    """[frame]: the correlation of stride width with hip height, from -1 (a walk) to 1 (a run).

    A walker vaults over the standing leg, so is lowest with the feet apart. A runner sinks onto
    it, and is highest then.
    """
    apart = np.ptp(body.feet[..., 0], axis=1)
    apart = apart - body.blur(apart, SWAY_BLUR_S)
    height = (body.actor.core[:, 2] - body.place[:, 2]) / body.actor.size
    spread = np.sqrt(body.blur(apart**2, BOUNCE_BLUR_S) * body.blur(height**2, BOUNCE_BLUR_S))
    result: Array = body.blur(apart * height, BOUNCE_BLUR_S) / (spread + 1e-5)
    return result


def detect_appearances(body: BodyMotion, _: DetectionContext) -> Iterator[Event]:
    """`appear` and `vanish`. A teleport by more than the actor's size is both."""
    actor, glitch = body.actor, max(body.world.count(GLITCH_S) - 1, 1)
    strength = PROP_APPEARANCE_STRENGTH if actor.is_prop else 1.0
    for before, after in pairwise(body.continuous_spans):
        last, first = before.stop - 1, after.start
        present: Array = actor.present[[last, first]]
        brief = min(last - before.start, after.stop - first - 1) < glitch
        if present.all() and (brief or length(actor.core[first] - actor.core[last]) < actor.size):
            continue
        for kind, frame, seen in zip(("vanish", "appear"), (last, first), present, strict=True):
            if seen:
                yield Event(kind, frame, frame, frame, (body.index,), strength)


def detect_posture_changes(body: BodyMotion, _: DetectionContext) -> Iterator[Event]:
    if not body.actor.limbs:
        return
    world, seated, who = body.world, _seated(body), (body.index,)
    standing = (body.hips > STANDING_HIPS) & (body.erect > STANDING_ERECT) & ~seated
    lying = (body.hips < LYING_HIPS) & (body.erect < LYING_ERECT)
    resting = SEATED.mask(seated, world) | LYING.mask(lying, world)
    slowest, margin = world.count(MAX_CHANGE_S), world.count(CHANGE_MARGIN_S)
    # Whatever it does between leaving its feet and regaining them is one rest.
    for down in runs(~standing):
        frames = down.start + np.flatnonzero(resting[down.start : down.stop])
        if not len(frames):
            yield from _stoop(body, down)
            continue
        first, last = int(frames[0]), int(frames[-1])
        if down.start > 0 and seated[first] and first - down.start < slowest:
            yield Event("sit", max(down.start - margin, 0), min(first + margin, last), first, who)
        if down.stop < len(seated) and down.stop - last < slowest:
            yield Event("stand", max(last - margin, first), down.stop, (last + down.stop) // 2, who)


def _seated(body: BodyMotion) -> Array:
    """[frame]: the hips are low, and something other than the legs must be holding them up."""
    actor = body.actor
    assert actor.limbs
    # One who crouches keeps the weight over the feet.
    mass = (1 - MASS_SHARE) * actor.core + MASS_SHARE * actor.eye
    behind = dot(actor.limbs.feet.mean(axis=1) - mass, body.forward) / actor.hip_height
    low = (body.hips < SEATED_HIPS) | (behind > LEANING_HIPS)
    still = np.abs(body.derivative(actor.core[:, 2] - body.sole)) < STILL_GAIT * body.natural_speed
    possible = low & still & (body.erect > SEATED_ERECT) & (body.leg_gait < STILL_LEG_GAIT)
    seated: Array = possible & ((behind > UNBALANCED_HIPS) | (body.hips < FLOOR_SEATED_HIPS))
    if len(frames := np.flatnonzero(possible & ~seated)):
        seats = body.floor_below(actor.core[frames], SEAT_BELOW_SIZES * actor.size)
        seated[frames] = seats > body.sole[frames] + MIN_SEAT_HIPS * actor.hip_height
    return seated


def _stoop(body: BodyMotion, down: range) -> Iterator[Event]:
    """Down from standing until a hand is by the floor, and up again, with the feet planted."""
    actor, world, here = body.actor, body.world, slice(down.start, down.stop)
    assert actor.limbs
    whole = down.start > 0 and down.stop < len(body.sole)
    if not whole or not world.count(MIN_STOOP_S) <= len(down) <= world.count(MAX_STOOP_S):
        return
    hand = actor.limbs.hands[here, :, 2].min(axis=1) - body.sole[here]
    peak = down.start + int(hand.argmin())
    if (
        hand.min() < STOOP_HAND_HIPS * actor.hip_height
        and np.ptp(body.sole[here]) < PLANTED_SOLE_SIZES * actor.size
        and np.ptp(body.feet[here, 0, 0] - body.feet[here, 1, 0]) < PLANTED_STRIDE_SIZES
        and body.gait[peak] < PLANTED_GAIT
        and body.erect[here].min() > MIN_STOOP_ERECT
    ):
        yield Event("pick_up", down.start, down.stop, peak, (body.index,), STOOP_STRENGTH)
