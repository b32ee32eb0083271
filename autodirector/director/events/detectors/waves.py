"""A raised hand that swings from side to side, and whom it is meant for."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from ....maths.arrays import Array, degrees_between, flat, from_bearing, length, runs
from ....model.events import Event
from ...actors.motion import BodyMotion

RAISED, SWING = 0.0, 0.025  # in body heights: above the chest, and from side to side
SLOWEST_SWING_S = 0.75
AIM_DEG, FARTHEST = 35, 30


def waves(body: BodyMotion, everyone: list[BodyMotion]) -> Iterator[Event]:
    if not body.actor.limbs:
        return
    take, hands = body.take, body.hands
    waving = np.zeros(len(hands), bool)
    for side in (0, 1):
        raised = (hands[:, side, 2] > RAISED) & (body.erect > 0.6)
        for span in runs(raised, take.count(0.15), take.count(0.5)):
            here = slice(span.start, span.stop)
            for first, last in _flurries(hands[here, side, 1], take.count(SLOWEST_SWING_S)):
                swings = slice(span.start + first, span.start + last + 1)
                if _is_wave(hands[swings], side):
                    margin = take.count(0.25)
                    waving[max(swings.start - margin, 0) : swings.stop + margin] = True
    for span in runs(waving, take.count(0.5)):
        peak = (span.start + span.stop - 1) // 2
        actors = (body.index, *_greeted(body, everyone, peak))
        yield Event("wave", span.start, span.stop - 1, peak, actors, 1.0 if actors[1:] else 0.8)


def _reversals(values: Array) -> list[int]:
    """The frames at which it turns back, between two moves of at least a swing."""
    found, way, low, high = [], 0, 0, 0
    path = values.tolist()
    for frame, value in enumerate(path):
        low = frame if value < path[low] else low
        high = frame if value > path[high] else high
        if way >= 0 and path[high] - value > SWING:
            found += [high] * (way != 0)
            way, low = -1, frame
        elif way <= 0 and value - path[low] > SWING:
            found += [low] * (way != 0)
            way, high = 1, frame
    return found


def _flurries(across: Array, slowest: int) -> Iterator[tuple[int, int]]:
    """The first and last of each three or more reversals in quick succession."""
    turns = _reversals(across)
    quick = np.array([after - before <= slowest for before, after in pairwise(turns)], bool)
    for run in runs(quick, 0, 2):
        yield turns[run.start], turns[run.stop]


def _is_wave(hands: Array, side: int) -> bool:
    ahead, across, up = np.abs(np.diff(hands[:, side], axis=0)).sum(axis=0)
    apart = length(hands[:, 0] - hands[:, 1])
    claps = apart.min() < 0.1 and hands[:, side, 2].mean() < 0.25
    # A boxer's guard sways too, but one fist or the other goes out and back.
    raised = hands[..., 2].mean(axis=0) > RAISED - 2 * SWING
    thrust = np.ptp(hands[:, raised, 0], axis=0).max(initial=0)
    sweep = np.ptp(hands[:, side, 1])
    guards = raised.all() and sweep < 4 * SWING and hands[:, side, 2].mean() < 0.15
    spars = guards or thrust > max(1.2 * sweep, 4 * SWING)
    return bool(across > 0.8 * max(ahead, up) and not claps and not spars)


def _greeted(body: BodyMotion, everyone: list[BodyMotion], frame: int) -> list[int]:
    """The character most squarely before its face, if there is one in sight."""
    actor, ranks = body.actor, []
    assert actor.head
    for other in everyone:
        if other is body or other.actor.is_prop or not other.actor.present[frame]:
            continue
        eyes = actor.eye[frame, None], other.actor.eye[frame, None]
        toward = flat(eyes[1] - eyes[0])[0]
        ways = np.array([from_bearing(actor.head.gaze[frame]), body.forward[frame]])
        off, far = float(degrees_between(ways, toward).min()), float(length(toward)) / actor.size
        if off < AIM_DEG and far < FARTHEST and np.isinf(body.take.opaque.hits(*eyes)[0]):
            ranks.append((off + far, other.index))
    return [index for _, index in sorted(ranks)[:1]]
