"""Changes of posture: sit, stand, and stooping to pick something up."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from ....maths.arrays import Array, dot, runs
from ....model.events import Event
from ...actors.motion import BodyMotion

SLOWEST_S = 3.0
UPRIGHT, LOWERED = 0.87, 0.78  # of standing hip height


def postures(body: BodyMotion) -> Iterator[Event]:
    if not body.actor.limbs:
        return
    take, seated = body.take, _seated(body)
    standing = (body.hips > UPRIGHT) & (body.erect > 0.7) & ~seated
    lying = (body.hips < 0.45) & (body.erect < 0.5)
    slowest, who = take.count(SLOWEST_S), (body.index,)
    rests = np.zeros(len(seated), bool)
    for spell in runs(seated, take.count(0.3), take.count(0.5)):
        rests[spell.start : spell.stop] = True
    for spell in runs(lying, 0, take.count(1)):
        rests[spell.start : spell.stop] = True
    # Whatever it does between leaving its feet and regaining them is one rest.
    for down in runs(~standing):
        frames = down.start + np.flatnonzero(rests[down.start : down.stop])
        if not len(frames):
            yield from _stoop(body, down)
            continue
        first, last = int(frames[0]), int(frames[-1])
        if down.start > 0 and seated[first] and first - down.start < slowest:
            settled = min(first + take.count(0.3), last)
            yield Event("sit", max(down.start - take.count(0.3), 0), settled, first, who)
        if down.stop < len(seated) and down.stop - last < slowest:
            start = max(last - take.count(0.3), first)
            yield Event("stand", start, down.stop, (last + down.stop) // 2, who)


def _seated(body: BodyMotion) -> Array:
    """[frame]: the hips are low, and something other than the legs must be holding them up."""
    actor = body.actor
    assert actor.limbs
    feet = actor.limbs.feet.mean(axis=1)
    # One who crouches keeps the weight over the feet.
    behind = dot(feet - (0.6 * actor.core + 0.4 * actor.eye), body.forward) / actor.hip_height
    low = (body.hips < LOWERED) | (behind > 0.5)
    still = np.abs(body.rate(actor.core[:, 2] - body.sole)) < 0.08 * body.natural_speed
    possible = low & still & (body.erect > 0.55) & (body.tread < 0.1)
    seated: Array = possible & ((behind > 0.17) | (body.hips < 0.25))
    if len(frames := np.flatnonzero(possible & ~seated)):
        seats = body.floor_below(actor.core[frames], 0.14 * actor.size)
        seated[frames] = seats > body.sole[frames] + 0.25 * actor.hip_height
    return seated


def _stoop(body: BodyMotion, down: range) -> Iterator[Event]:
    """Down from standing until a hand is by the floor, and up again."""
    actor, take, here = body.actor, body.take, slice(down.start, down.stop)
    assert actor.limbs
    whole = down.start > 0 and down.stop < len(body.sole)
    if not whole or not take.count(0.3) <= len(down) <= take.count(SLOWEST_S + 1):
        return
    hand = actor.limbs.hands[here, :, 2].min(axis=1) - body.sole[here]
    peak = down.start + int(hand.argmin())
    planted = np.ptp(body.sole[here]) < 0.06 * actor.size and body.gait[peak] < 0.25
    planted = planted and np.ptp(body.feet[here, 0, 0] - body.feet[here, 1, 0]) < 0.45
    if hand.min() < 0.33 * actor.hip_height and planted and body.erect[here].min() > -0.6:
        yield Event("pick_up", down.start, down.stop, peak, (body.index,), 0.7)
