"""Detects changes of posture: `sit`, `stand`, and stooping to `pick_up` something."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from ....maths.arrays import Array, dot, runs
from ....model.events import Event
from ...actors.motion import BodyMotion, Debounce
from .context import DetectionContext

# `_HIPS` counts the height of the hips when standing, and `_ERECT` is as `BodyMotion.erect`.
STANDING_HIPS, STANDING_ERECT, LYING_HIPS, LYING_ERECT = 0.87, 0.7, 0.45, 0.5
SEATED, LYING = Debounce(bridge_s=0.3, min_s=0.5), Debounce(min_s=1)
MAX_CHANGE_S, MARGIN_S = 3.0, 0.3
SEATED_HIPS, SEATED_ERECT, FLOOR_SEATED_HIPS = 0.78, 0.55, 0.25
STILL_GAIT, STILL_LEG_GAIT = 0.08, 0.1
# The centre of mass is this share of the way to the head. Behind the feet, it needs a seat.
MASS_SHARE, UNBALANCED_HIPS, LEANING_HIPS = 0.4, 0.17, 0.5
SEAT_BELOW_SIZES, MIN_SEAT_HIPS = 0.14, 0.25
MIN_STOOP_S, MAX_STOOP_S, STOOP_HAND_HIPS, MIN_STOOP_ERECT, STOOP_STRENGTH = 0.3, 4, 0.33, -0.6, 0.7
PLANTED_SOLE_SIZES, PLANTED_STRIDE_SIZES, PLANTED_GAIT = 0.06, 0.45, 0.25


def detect_posture_changes(body: BodyMotion, _: DetectionContext) -> Iterator[Event]:
    if not body.actor.limbs:
        return
    world, seated, who = body.world, _seated(body), (body.index,)
    standing = (body.hips > STANDING_HIPS) & (body.erect > STANDING_ERECT) & ~seated
    lying = (body.hips < LYING_HIPS) & (body.erect < LYING_ERECT)
    resting = SEATED.mask(seated, world) | LYING.mask(lying, world)
    slowest, margin = world.count(MAX_CHANGE_S), world.count(MARGIN_S)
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
