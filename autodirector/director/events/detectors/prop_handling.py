"""What a figure does to a prop: picks it up, or kicks it away."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from ....maths.arrays import Array, length, ramp, runs
from ....model.events import Event
from ....spatial.occlusion import distance_to_actor
from ...actors.motion import BodyMotion

STIRRING_M_PER_S = 0.08
GRASP = 0.12  # of the figure's height


def handlings(prop: BodyMotion, figures: list[BodyMotion]) -> Iterator[Event]:
    if not figures:
        return
    take, velocity = prop.take, prop.rate(prop.actor.core)
    rest = take.count(0.25)
    for move in runs(length(velocity) > STIRRING_M_PER_S, rest, take.count(0.3)):
        if move.start >= rest:
            frames = np.array(move[: take.count(1)])
            holders = (figure for figure in figures if _carries(figure, prop, frames))
            if holder := next(holders, None):
                start, end = max(move.start - take.count(0.5), 0), int(frames[len(frames) // 2])
                yield Event("pick_up", start, end, move.start, (holder.index, prop.index))
    beat = take.count(0.08)
    gain = length(velocity[2 * beat :]) - length(velocity[: -2 * beat])
    for burst in runs(gain > 2.0, rest):
        peak = burst.start + beat + int(gain[burst.start : burst.stop].argmax())
        frames = np.arange(max(peak - 2 * beat, 0), peak + beat)
        if kicker := next((figure for figure in figures if _boots(figure, prop, frames)), None):
            strength = float(ramp(gain[peak - beat] / kicker.natural_speed, 0, 2))
            start, end = max(peak - take.count(0.3), 0), peak + beat
            yield Event("kick", start, end, peak, (kicker.index, prop.index), strength)


def _touches(figure: BodyMotion, prop: BodyMotion, frames: Array, path: Array) -> Array:
    """[frame]: whether a hand or foot on this path is at the prop."""
    reach = GRASP * figure.actor.size
    near: Array = length(path - prop.actor.core[frames]) < reach + prop.actor.size
    near &= figure.actor.present[frames]
    return (
        near & (distance_to_actor(prop.actor, frames, path, 2 * reach) < reach)
        if near.any()
        else near
    )


def _carries(figure: BodyMotion, prop: BodyMotion, frames: Array) -> bool:
    """The prop keeps to a hand, and leaves the level that it lay on: it is not just pushed."""
    assert figure.actor.limbs
    path, size = prop.actor.core[frames], figure.actor.size
    if prop.actor.size > 1.5 * size or np.ptp(path[:, 2]) < 0.02 * size:
        return False
    for hand in figure.actor.limbs.hands[frames].swapaxes(0, 1):
        together = np.ptp(length(hand - path)) < 0.4 * length(np.ptp(path, axis=0))
        if together and _touches(figure, prop, frames, hand).all():
            return True
    return False


def _boots(figure: BodyMotion, prop: BodyMotion, frames: Array) -> bool:
    assert figure.actor.limbs
    for foot in figure.actor.limbs.feet[frames].swapaxes(0, 1):
        speed = length(np.diff(foot, axis=0)).max() * figure.take.rate
        if speed > 0.4 * figure.natural_speed and _touches(figure, prop, frames, foot).any():
            return True
    return False
