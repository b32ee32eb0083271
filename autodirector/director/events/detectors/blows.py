"""Detects `strike` and `kick`: a hand or foot that shoots out. One that lands counts in full."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from ....maths.arrays import Array, dot, flat, length, unit
from ....maths.filters import find_peaks, shift
from ....model.events import Event
from ....spatial.occlusion import distance_to_actor
from ...actors.motion import FAST_GAIT, BodyMotion
from .context import DetectionContext

BLOW_KINDS = ("strike", "kick")
# Any blow. `_LIMBS` counts the length of the arm or leg, and `_COS` is the cosine from ahead.
BLOW_GAIT, HARD_BLOW_GAIT, WIND_UP_S, BLOWS_APART_S, SPEED_BLUR_S = 0.55, 0.7, 0.3, 0.45, 0.025
MIN_THRUST_LIMBS, MIN_AHEAD_COS, MIN_STATURE, MIN_ERECT = 0.25, -0.3, 0.6, 0.3
# It lands if it comes this near, and is hard and aimed, or knocks the other this far this soon.
CONTACT_SIZES, REEL_SIZES, REEL_S, AIMED_COS = 0.14, 0.1, 0.4, 0.6
# One who reels is this many times as fast as before, and as the one who dealt the blow.
REEL_RATIO = 2.5
HELD_SIZES = 0.03  # a prop that moves further than this, and keeps this true to a hand, is held
# Strikes. A brief scene may never show an arm straight, so its length has a floor.
MIN_ARM_SIZES, ARM_REACH_LIMBS, LOWEST_FIST_LIMBS = 0.2, 0.62, -0.75
SOFT_STRIKE_GAIT = 0.8 * BLOW_GAIT
# A punch at thin air starts bent, ends straight before the face, and snaps back.
AIR_PUNCH_STRENGTH, AIR_REACH_LIMBS, AIR_LEVEL_LIMBS = 0.25, 0.75, (-0.4, 0.9)
BENT_S, BENT_SHARE, OTHER_HAND_SHARE = 0.5, 0.75, 0.8
SNAP_S, SNAP_SHARE, PLANTED_GAIT = 0.7, 0.6, 0.25
# Kicks. A low one must be faster than a high one, and the more so the faster the body goes.
MIN_LEG_HIPS, USUAL_LEG_SIZES, LEG_REACH_LIMBS, HIGH_KICK_LIMBS = 0.7, 0.45, 0.58, 0.5
LOW_KICK_LIMBS, LOW_KICK_COS, LOW_KICK_GAIT, LOW_KICK_PER_GAIT = 0.3, 0.5, 0.95, 0.7
HIGH_AIR_KICK_STRENGTH, LOW_AIR_KICK_STRENGTH = 0.65, 0.65 * 0.7
CHAMBERED_SHARE = 0.85  # of the distance from hips to foot at full stretch
MAX_FOOT_GAIT, HELD_KICK_S = 5.5, 0.085  # anything faster or briefer is a glitch
# In a stride, the other leg swings this share as far forward within this time.
STRIDE_S, STRIDE_SHARE, MIN_STRIDE_SWING = 0.55, 0.4, 0.1


class _LimbPair:
    """Both arms or both legs. Every table is [frame, side], and lengths are in limbs."""

    def __init__(self, body: BodyMotion, ends: Array, offsets: Array, shortest: float) -> None:
        self.body, self.ends = body, ends
        self.wind_up = body.world.count(WIND_UP_S)
        self.length = max(float(np.percentile(length(offsets), 95)), shortest)  # in sizes
        self.reach = length(flat(offsets)) / self.length
        self.ahead = unit(flat(offsets))[..., 0]
        self.thrust = self.reach - self._over_wind_up(self.reach).min(axis=0)

    def _over_wind_up(self, values: Array) -> Array:
        return np.array([shift(values, -lag) for lag in range(self.wind_up + 1)])

    def top_speed(self, origin: Array) -> Array:
        """The highest gait in the wind-up, from frame to frame: a jab is over in two."""
        offsets, body = self.ends - origin[:, None], self.body
        speed = length(offsets - shift(offsets, -1)) * body.world.rate / body.natural_speed
        result: Array = self._over_wind_up(body.blur(speed, SPEED_BLUR_S)).max(axis=0)
        return result

    def peaks(self, extension: Array) -> Iterator[tuple[int, int]]:
        """The frame and side of each full extension that is seen from wind-up to finish."""
        body = self.body
        able = (body.stature > MIN_STATURE) & (body.erect > MIN_ERECT) & body.actor.present
        best = extension.max(axis=1) * able
        for peak in find_peaks(best, 0, body.world.count(BLOWS_APART_S)):
            if self.wind_up < peak < len(best) - 1:
                yield peak, int(extension[peak].argmax())

    def event(self, kind: str, peak: int, target: int | None, strength: float = 1.0) -> Event:
        actors = (self.body.index,) if target is None else (self.body.index, target)
        end = min(peak + self.wind_up // 2, len(self.reach) - 1)
        return Event(kind, peak - self.wind_up, end, peak, actors, strength)

    def victim(self, bodies: list[BodyMotion], peak: int, side: int, telling: bool) -> int | None:
        """The actor that it lands on.

        Unless it is `telling`, which is hard and shaped like a blow, the other has to reel from it:
        dancers' and talkers' limbs pass as near.
        """
        frames, size = np.arange(peak - self.wind_up // 2, peak + 2), self.body.actor.size
        track = self.ends[frames, side]
        gaps = {
            other: float(distance_to_actor(other.actor, frames, track, size).min())
            for other in bodies
            if other is not self.body
            and other.actor.present[frames[-1]]
            and length(other.place[frames[-1]] - track[-1]) < size + other.actor.size
        }
        other = min(gaps, key=gaps.__getitem__, default=None)
        if not other or gaps[other] > CONTACT_SIZES * size or _is_held(other, frames, track, size):
            return None
        return other.index if telling or _reels(other, self.body, int(frames[0]), peak) else None


def _reels(victim: BodyMotion, attacker: BodyMotion, touch: int, peak: int) -> bool:
    """Whether its head or its middle suddenly goes away from the attacker, who does not go too."""
    span = victim.world.count(REEL_S)
    away = unit(flat(victim.actor.core[touch] - attacker.actor.core[touch]))
    after, before = slice(touch, peak + span), slice(max(touch - span, 0), touch + 1)
    own = float(np.ptp(dot(attacker.actor.core[after], away)))
    for track in (victim.actor.eye, victim.actor.core):
        gone = track[after] - track[touch]
        knock = float((length(gone) if victim.actor.is_prop else dot(gone, away)).max())
        stirred = float(length(track[before] - track[touch]).max())
        if victim.actor.is_prop:  # it may be played on the move
            own = stirred = 0.0
        if knock > max(REEL_SIZES * victim.actor.size, REEL_RATIO * max(stirred, own)):
            return True
    return False


def _is_held(other: BodyMotion, frames: Array, hand: Array, size: float) -> bool:
    """A sword or a cup goes with the hand, and is not struck by it."""
    moved = length(other.actor.core[frames[-2]] - other.actor.core[frames[0]])
    steady = np.ptp(length(other.actor.core[frames] - hand)) < HELD_SIZES * size
    return bool(other.actor.is_prop and steady and moved > HELD_SIZES * size)


def landed_blows(context: DetectionContext) -> list[Event]:
    return [event for event in context.of_kind(*BLOW_KINDS) if event.actors[1:]]


def detect_strikes(body: BodyMotion, context: DetectionContext) -> Iterator[Event]:
    if not (limbs := body.actor.limbs):
        return
    arms = _LimbPair(body, limbs.hands, body.hands, MIN_ARM_SIZES)
    speeds, level = arms.top_speed(limbs.chest), body.hands[..., 2] / arms.length
    thrown = (arms.ahead > MIN_AHEAD_COS) & (arms.thrust > MIN_THRUST_LIMBS)
    thrown &= (arms.reach > ARM_REACH_LIMBS) & (level > LOWEST_FIST_LIMBS)
    thrown &= (speeds > SOFT_STRIKE_GAIT) & (body.gait < FAST_GAIT)[:, None]
    for peak, side in arms.peaks(np.where(thrown, arms.reach, 0)):
        speed = float(speeds[peak, side])
        telling = speed > HARD_BLOW_GAIT and _is_thrust(arms, peak, side)
        victim = arms.victim(context.bodies, peak, side, telling) if speed > BLOW_GAIT else None
        if victim is not None:
            yield arms.event("strike", peak, victim)
        elif _is_air_punch(arms, peak, side, speed, level[peak, side]):
            yield arms.event("strike", peak, None, AIR_PUNCH_STRENGTH)


def _is_thrust(arms: _LimbPair, peak: int, side: int) -> bool:
    """Whether the hand goes out ahead from a bent arm, and is not swung on a straight one."""
    track = length(arms.body.hands[max(peak - arms.body.world.count(BENT_S), 0) : peak + 1, side])
    return bool(track.min() < BENT_SHARE * track[-1] and arms.ahead[peak, side] > AIMED_COS)


def _is_air_punch(arms: _LimbPair, peak: int, side: int, speed: float, level: float) -> bool:
    body, world = arms.body, arms.body.world
    after = arms.reach[peak : peak + world.count(SNAP_S), side]
    snaps_back = after[0] - after.min() > SNAP_SHARE * arms.thrust[peak, side]
    return bool(
        _is_thrust(arms, peak, side)
        and AIR_LEVEL_LIMBS[0] < level < AIR_LEVEL_LIMBS[1]
        and body.hands[peak, 1 - side, 0] < OTHER_HAND_SHARE * body.hands[peak, side, 0]
        and (speed > HARD_BLOW_GAIT or snaps_back)
        and max(body.gait[peak], body.leg_gait[peak]) < PLANTED_GAIT
        and after[0] > AIR_REACH_LIMBS
    )


def detect_kicks(body: BodyMotion, context: DetectionContext) -> Iterator[Event]:
    actor, world, gait = body.actor, body.world, body.gait[:, None]
    if not actor.limbs:
        return
    shortest = MIN_LEG_HIPS * actor.hip_height / actor.size
    legs = _LimbPair(body, actor.limbs.feet, body.feet, shortest)
    # Short legs kick as briskly as long ones, but their feet go slower.
    speeds = legs.top_speed(actor.core) / np.sqrt(min(legs.length / USUAL_LEG_SIZES, 1))
    lift = (body.feet[..., 2] - body.feet[..., 2].min(axis=1, keepdims=True)) / legs.length
    high = (lift > HIGH_KICK_LIMBS) & (legs.ahead > MIN_AHEAD_COS)
    high &= (speeds > BLOW_GAIT) & (gait < FAST_GAIT)
    low = (lift > LOW_KICK_LIMBS) & (legs.ahead > LOW_KICK_COS)
    low &= speeds > LOW_KICK_GAIT + LOW_KICK_PER_GAIT * gait
    thrown = (high | low) & (legs.thrust > MIN_THRUST_LIMBS) & (legs.reach > LEG_REACH_LIMBS)
    # Blending two clips can whip a leg right round for a frame.
    lags = range(-world.count(HELD_KICK_S), world.count(HELD_KICK_S) + 1)
    thrown &= np.median([shift(lift, lag) for lag in lags], axis=0) > 0.5 * lift
    thrown &= (lift < 2 * np.maximum(shift(lift, -1), shift(lift, 1))) & (speeds < MAX_FOOT_GAIT)
    stride, swings = world.count(STRIDE_S), legs.reach * np.maximum(legs.ahead, 0) * lift
    for peak, side in legs.peaks(np.where(thrown, legs.reach + lift, 0)):
        swing = swings[max(peak - stride, 0) : peak + stride].max(axis=0)
        if swing[1 - side] > STRIDE_SHARE * swing[side] and swing[side] > MIN_STRIDE_SWING:
            continue
        # A kick is drawn back first. A dancer's leg swings up straight.
        knee = length(body.feet[max(peak - legs.wind_up, 0) : peak + 1, side])
        snapped = knee.min() < CHAMBERED_SHARE * knee[-1] and legs.ahead[peak, side] > AIMED_COS
        telling = bool(snapped and speeds[peak, side] > HARD_BLOW_GAIT)
        victim = legs.victim(context.bodies, peak, side, telling)
        in_air = HIGH_AIR_KICK_STRENGTH if high[peak, side] else LOW_AIR_KICK_STRENGTH
        yield legs.event("kick", peak, victim, in_air if victim is None else 1.0)
