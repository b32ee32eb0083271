"""A hand or foot that shoots out: strike and kick. A blow counts in full when it lands."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from ....maths.arrays import Array, flat, length, unit
from ....maths.filters import find_peaks, shift
from ....model.events import Event
from ....spatial.occlusion import distance_to_actor
from ...actors.motion import FAST_GAIT, BodyMotion

# Limb speeds in units of the body's natural speed.
BLOW, HARD_BLOW, LOW_KICK, FASTEST_FOOT = 0.55, 0.7, 0.95, 5.5
WIND_UP_S = 0.3
SHORTEST_ARM = 0.2  # of the body's height; a brief take may never show an arm straight
SHADOW_PUNCH, SHADOW_KICK = 0.25, 0.65  # their strengths


class _Pair:
    """Both arms or both legs. Every table is [frame, side]."""

    def __init__(self, body: BodyMotion, ends: Array, offsets: Array, shortest: float) -> None:
        self.body, self.ends = body, ends
        self.wind_up = body.take.count(WIND_UP_S)
        self.length = max(float(np.percentile(length(offsets), 95)), shortest)
        self.reach = length(flat(offsets)) / self.length
        self.ahead = unit(flat(offsets))[..., 0]
        self.thrust = self.reach - self.lately(self.reach).min(axis=0)

    def lately(self, values: Array) -> Array:
        return np.array([shift(values, -lag) for lag in range(self.wind_up + 1)])

    def force(self, origin: Array) -> Array:
        """The top speed in the wind-up, from frame to frame: a jab is over in two."""
        offsets, body = self.ends - origin[:, None], self.body
        speed = length(offsets - shift(offsets, -1)) * body.take.rate / body.natural_speed
        result: Array = self.lately(body.blur(speed, 0.025)).max(axis=0)
        return result

    def throws(self, extension: Array) -> Iterator[tuple[int, int]]:
        """The frame and side of each full stretch that is seen from wind-up to finish."""
        body = self.body
        able = (body.stature > 0.6) & (body.erect > 0.3) & body.actor.present
        best = extension.max(axis=1) * able
        for peak in find_peaks(best, 0, body.take.count(0.45)):
            if self.wind_up < peak < len(best) - 1:
                yield peak, int(extension[peak].argmax())

    def event(self, kind: str, peak: int, target: int | None, strength: float = 1.0) -> Event:
        actors = (self.body.index,) if target is None else (self.body.index, target)
        end = min(peak + self.wind_up // 2, len(self.reach) - 1)
        return Event(kind, peak - self.wind_up, end, peak, actors, strength)

    def victim(self, everyone: list[BodyMotion], peak: int, side: int, force: float) -> int | None:
        """Whom it lands on. A soft blow is a touch, unless the other reels from it."""
        frames, size = np.arange(peak - self.wind_up // 2, peak + 2), self.body.actor.size
        path = self.ends[frames, side]
        gaps = {
            other: float(distance_to_actor(other.actor, frames, path, size).min())
            for other in everyone
            if other is not self.body
            and other.actor.present[frames[-1]]
            and length(other.place[frames[-1]] - path[-1]) < size + other.actor.size
        }
        other = min(gaps, key=gaps.__getitem__, default=None)
        if other is None or gaps[other] > 0.14 * size or _is_held(other, frames, path, size):
            return None
        after = other.actor.eye[peak : peak + other.take.count(0.6)]
        reels = length(after - after[0]).max() > 0.1 * other.actor.size
        return other.index if reels or force > HARD_BLOW else None


def _is_held(other: BodyMotion, frames: Array, path: Array, size: float) -> bool:
    """A sword or a cup goes with the hand, and is not struck by it."""
    moved = length(other.actor.core[frames[-2]] - other.actor.core[frames[0]])
    steady = np.ptp(length(other.actor.core[frames] - path)) < 0.03 * size
    return bool(other.actor.is_prop and steady and moved > 0.03 * size)


def strikes(body: BodyMotion, everyone: list[BodyMotion]) -> Iterator[Event]:
    if not (limbs := body.actor.limbs):
        return
    arms, take = _Pair(body, limbs.hands, body.hands, SHORTEST_ARM), body.take
    force, level = arms.force(limbs.chest), body.hands[..., 2] / arms.length
    out = (arms.ahead > -0.3) & (arms.thrust > 0.25) & (arms.reach > 0.62) & (level > -0.75)
    thrown = out & (force > 0.8 * BLOW) & (body.gait < FAST_GAIT)[:, None]
    for peak, side in arms.throws(np.where(thrown, arms.reach, 0)):
        hardness = float(force[peak, side])
        victim = arms.victim(everyone, peak, side, hardness) if hardness > BLOW else None
        if victim is not None:
            yield arms.event("strike", peak, victim)
            continue
        # At thin air it must look the part: from a bent arm, straight out before the face.
        path = body.hands[max(peak - take.count(0.5), 0) : peak + 1, side] / arms.length
        bent = length(path).min() < 0.8 * length(path[-1])
        aimed = arms.ahead[peak, side] > 0.6 and -0.4 < level[peak, side] < 0.9
        alone = body.hands[peak, 1 - side, 0] < 0.8 * body.hands[peak, side, 0]
        after = arms.reach[peak : peak + take.count(0.7), side]
        snaps = hardness > HARD_BLOW or after[0] - after.min() > 0.6 * arms.thrust[peak, side]
        planted = max(body.gait[peak], body.tread[peak]) < 0.25
        if bent and aimed and alone and snaps and planted and arms.reach[peak, side] > 0.75:
            yield arms.event("strike", peak, None, SHADOW_PUNCH)


def kicks(body: BodyMotion, everyone: list[BodyMotion]) -> Iterator[Event]:
    actor, take = body.actor, body.take
    if not actor.limbs:
        return
    legs = _Pair(body, actor.limbs.feet, body.feet, 0.7 * actor.hip_height / actor.size)
    force = legs.force(actor.core)
    lift = (body.feet[..., 2] - body.feet[..., 2].min(axis=1, keepdims=True)) / legs.length
    out = (legs.thrust > 0.25) & (legs.reach > 0.58)
    # Short legs kick as briskly as long ones, but their feet go slower.
    force = force / np.sqrt(min(legs.length / 0.45, 1))
    high = (lift > 0.5) & (legs.ahead > -0.3) & (force > BLOW) & (body.gait < FAST_GAIT)[:, None]
    low = (lift > 0.3) & (legs.ahead > 0.5) & (force > LOW_KICK + 0.7 * body.gait[:, None])
    # Blending two clips can whip a leg right round for a frame.
    lags = range(-take.count(0.085), take.count(0.085) + 1)
    held = np.median([shift(lift, lag) for lag in lags], axis=0) > 0.5 * lift
    held &= lift < 2 * np.maximum(shift(lift, -1), shift(lift, 1))
    held &= force < FASTEST_FOOT
    for peak, side in legs.throws(np.where(out & held & (high | low), legs.reach + lift, 0)):
        # In a stride, the other leg has just done the same, or is about to.
        about = slice(max(peak - take.count(0.55), 0), peak + take.count(0.55))
        forward = (legs.reach * np.maximum(legs.ahead, 0) * lift)[about].max(axis=0)
        if forward[1 - side] > 0.4 * forward[side] and forward[side] > 0.1:
            continue
        victim = legs.victim(everyone, peak, side, float(force[peak, side]))
        shadow = SHADOW_KICK if high[peak, side] else SHADOW_KICK * 0.7
        yield legs.event("kick", peak, victim, shadow if victim is None else 1.0)
