"""Detects `wave`: a raised hand that swings from side to side, and whom it is meant for."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

import numpy as np

from ....maths.arrays import Array, degrees_between, flat, from_bearing, length, runs
from ....model.events import Event
from ...actors.motion import BodyMotion, Debounce
from .context import DetectionContext, event_over

RAISED, WAVING = Debounce(bridge_s=0.15, min_s=0.5), Debounce(bridge_s=0.5)
MIN_SWING_SIZES, MAX_SWING_S, MIN_SIDEWAYS_RATIO, MIN_ERECT, MARGIN_S = 0.025, 0.75, 0.8, 0.6, 0.25
CLAP_APART_SIZES, CLAP_HEIGHT_SIZES = 0.1, 0.25  # heights are above the chest
# A boxer's guard sways too, but low and narrowly, or with a fist that goes out and back.
GUARD_HEIGHT_SIZES, GUARD_SWAY_SIZES, JAB_RATIO = (-0.05, 0.15), 0.1, 1.2
GREETING_DEG, GREETING_SIZES, UNAIMED_STRENGTH = 35, 30, 0.8


def detect_waves(body: BodyMotion, context: DetectionContext) -> Iterator[Event]:
    if not body.actor.limbs:
        return
    world, hands, margin = body.world, body.hands, body.world.count(MARGIN_S)
    waving = np.zeros(len(hands), bool)
    for side in (0, 1):
        for span in RAISED.spans((hands[:, side, 2] > 0) & (body.erect > MIN_ERECT), world):
            across = hands[span.start : span.stop, side, 1]
            for first, last in _oscillations(across, world.count(MAX_SWING_S)):
                swings = slice(span.start + first, span.start + last + 1)
                if _is_wave(hands[swings], side):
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


def _oscillations(across: Array, slowest: int) -> Iterator[tuple[int, int]]:
    """The first and last frame of each three or more reversals in quick succession."""
    turns = _reversals(across)
    quick = np.array([after - before <= slowest for before, after in pairwise(turns)], bool)
    for run in runs(quick, 0, 2):
        yield turns[run.start], turns[run.stop]


def _is_wave(hands: Array, side: int) -> bool:
    """Whether the swings of `hands` [frame, side, 3] are sideways, and no clapping or boxing."""
    ahead, across, up = np.abs(np.diff(hands[:, side], axis=0)).sum(axis=0)
    height, sway = hands[:, side, 2].mean(), np.ptp(hands[:, side, 1])
    apart = length(hands[:, 0] - hands[:, 1]).min()
    claps = apart < CLAP_APART_SIZES and height < CLAP_HEIGHT_SIZES
    raised = hands[..., 2].mean(axis=0) > GUARD_HEIGHT_SIZES[0]
    guards = raised.all() and sway < GUARD_SWAY_SIZES and height < GUARD_HEIGHT_SIZES[1]
    thrust = np.ptp(hands[:, raised, 0], axis=0).max(initial=0)
    jabs = thrust > max(JAB_RATIO * sway, GUARD_SWAY_SIZES)
    return bool(across > MIN_SIDEWAYS_RATIO * max(ahead, up) and not (claps or guards or jabs))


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
