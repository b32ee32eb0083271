"""What an actor does by itself: start, stop, turn and fall."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from ...maths.arrays import ramp, runs, unit
from ...maths.smoothing import peaks, shift
from ...model.events import Event
from .motion import FAST, MOVING, Motion

TURN_DEG = 55
STAYS_DOWN_S = 0.7
DOWN, UP = 0.42, 0.7  # of standing stature


def _around(motion: Motion, kind: str, peak: int, seconds: float, strength: float = 1) -> Event:
    reach, last = motion.take.count(seconds), len(motion.gait) - 1
    return Event(
        kind, max(peak - reach, 0), min(peak + reach, last), peak, (motion.index,), strength
    )


def starts_and_stops(motion: Motion) -> Iterator[Event]:
    """Breaking into a run is a start too."""
    edge, frames = motion.take.count(0.3), len(motion.gait)
    for journey in motion.journeys:
        if journey.start > edge:
            yield _around(motion, "start", journey.start, 0.3)
        if journey.stop < frames - edge or _is_pulling_up(motion):
            yield _around(motion, "stop", journey.stop - 1, 0.3)
        gait, second = motion.gait[journey.start : journey.stop], motion.take.count(1)
        for dash in runs(gait > FAST, second, second):
            if dash.start > 1.5 * second and gait[dash.start - second] < 0.7 * FAST:
                yield _around(motion, "start", journey.start + dash.start, 0.3)


def _is_pulling_up(motion: Motion) -> bool:
    """The take ends as it is all but at rest, having lost most of its speed in a second."""
    gait = motion.gait[-motion.take.count(1) :]
    return bool(gait[-1] < min(1.2 * MOVING, 0.35 * gait.max()))


def turns(motion: Motion) -> Iterator[Event]:
    if motion.actor.is_prop:
        return
    facing, reach = motion.blur(motion.actor.facing, 0.2), motion.take.count(0.8)
    turned = np.degrees(np.abs(shift(facing, reach) - shift(facing, -reach)))
    sharpest = np.abs(shift(facing, 1) - shift(facing, -1)) * (turned > TURN_DEG)
    for peak in peaks(sharpest * (motion.stature > UP if motion.actor.head else 1), 0, 3 * reach):
        yield _around(motion, "turn", peak, 0.5, float(ramp(turned[peak], 0, 110)))


def falls(motion: Motion) -> Iterator[Event]:
    """A figure goes down and stays down; a vehicle or creature overturns; a prop drops."""
    actor, take = motion.actor, motion.take
    if actor.kind == "figure":
        lying = unit(actor.eye - actor.core)[:, 2] < 0.6
        down, standing = (motion.stature < DOWN) & lying, motion.stature > UP
    elif actor.is_prop:
        height = motion.place[:, 2]
        for drop in runs(motion.velocity[:, 2] < -0.3 * motion.natural_speed):
            earlier = max(drop.start - take.count(1.2), 0)
            thrown = height[earlier : drop.start + 1].max() - height[earlier] > actor.size
            if (
                motion.gait[earlier] < 0.1
                and not thrown
                and height[drop.start] - height[drop.stop - 1] > actor.size
            ):
                yield Event("fall", drop.start, drop.stop - 1, drop.stop - 1, (motion.index,), 0.35)
        return
    else:
        piece = int(actor.hull.halves.prod(axis=1).argmax())
        axes = unit(np.swapaxes(actor.hull.poses[:, piece, :, :3], 1, 2))
        level = axes[:, :, 2] @ axes[0, :, 2]
        down, standing = level < 0.35, level > 0.85
    for spell in runs(down & actor.present, take.count(0.3)):
        stays = len(spell) >= take.count(STAYS_DOWN_S) or spell.stop == len(down)
        before = np.flatnonzero(standing[: spell.start])
        if stays and len(before) and spell.start - before[-1] <= take.count(1.5):
            end = min(spell.start + take.count(0.25), len(down) - 1)
            yield Event("fall", int(before[-1]), end, spell.start, (motion.index,))
