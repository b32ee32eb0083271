"""What an actor does by itself: start, stop, turn and fall.

Getting about on foot: walk and run.

Coming and going: appear and vanish, and the teleport that is both.
"""

from __future__ import annotations

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from ....maths.arrays import Array, length, ramp, runs, unit
from ....maths.filters import find_peaks, shift
from ....model.events import Event
from ....model.scene_model import SceneModel
from ...actors.motion import FAST_GAIT, MOVING_GAIT, ActorMotion, BodyMotion
from ...actors.teleports import GLITCH_S, continuous_spans

TURN_DEG = 55
STAYS_DOWN_S = 0.7
DOWN, UPRIGHT_STATURE = 0.42, 0.7  # of standing stature


def _around(
    motion: ActorMotion, kind: str, peak: int, seconds: float, strength: float = 1
) -> Event:
    reach, last = motion.take.count(seconds), len(motion.gait) - 1
    return Event(
        kind, max(peak - reach, 0), min(peak + reach, last), peak, (motion.index,), strength
    )


def starts_and_stops(motion: ActorMotion) -> Iterator[Event]:
    """Breaking into a run is a start too."""
    edge, frames = motion.take.count(0.3), len(motion.gait)
    for journey in motion.journeys:
        if journey.start > edge:
            yield _around(motion, "start", journey.start, 0.3)
        if journey.stop < frames - edge or _is_pulling_up(motion):
            yield _around(motion, "stop", journey.stop - 1, 0.3)
        gait, second = motion.gait[journey.start : journey.stop], motion.take.count(1)
        for dash in runs(gait > FAST_GAIT, second, second):
            if dash.start > 1.5 * second and gait[dash.start - second] < 0.7 * FAST_GAIT:
                yield _around(motion, "start", journey.start + dash.start, 0.3)


def _is_pulling_up(motion: ActorMotion) -> bool:
    """The take ends as it is all but at rest, having lost most of its speed in a second."""
    gait = motion.gait[-motion.take.count(1) :]
    return bool(gait[-1] < min(1.2 * MOVING_GAIT, 0.35 * gait.max()))


def turns(motion: ActorMotion) -> Iterator[Event]:
    if motion.actor.is_prop:
        return
    facing, reach = motion.blur(motion.actor.facing, 0.2), motion.take.count(0.8)
    turned = np.degrees(np.abs(shift(facing, reach) - shift(facing, -reach)))
    sharpest = np.abs(shift(facing, 1) - shift(facing, -1)) * (turned > TURN_DEG)
    for peak in find_peaks(
        sharpest * (motion.stature > UPRIGHT_STATURE if motion.actor.head else 1), 0, 3 * reach
    ):
        yield _around(motion, "turn", peak, 0.5, float(ramp(turned[peak], 0, 110)))


def falls(motion: ActorMotion) -> Iterator[Event]:
    """A figure goes down and stays down; a vehicle or creature overturns; a prop drops."""
    actor, take = motion.actor, motion.take
    if actor.kind == "figure":
        lying = unit(actor.eye - actor.core)[:, 2] < 0.6
        down, standing = (motion.stature < DOWN) & lying, motion.stature > UPRIGHT_STATURE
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


# People break into a run at a Froude number of a half. Near it, the bounce tells which it is.
JOGGING, BREAKING, SPRINTING = 0.33, 0.52, 0.72
ON_THE_SPOT = 0.13
TREAD_SHARE = 0.75  # of the true pace: part of the time, the lower foot is swinging through


def gaits(body: BodyMotion) -> Iterator[Event]:
    actor, take = body.actor, body.take
    if actor.kind not in ("figure", "creature"):
        return
    going, pace = (body.gait > MOVING_GAIT) & actor.present, body.gait
    upright = body.erect > 0.5 if actor.limbs else actor.present
    if actor.limbs:
        # Legs that keep still are carried. A cycle that plays on the spot is a gait all the same.
        swing = length(body.rate(body.feet[:, 0] - body.feet[:, 1])) * actor.size
        stepping = body.blur(swing, 0.3) > np.minimum(0.4 * body.speed, 0.1 * body.natural_speed)
        treading = _treading(body) & actor.present
        afoot = (body.hips > 0.6) & (upright | (pace > FAST_GAIT))
        going = ((going & stepping) | treading) & afoot
        pace = np.where(body.gait > MOVING_GAIT, pace, body.tread / TREAD_SHARE)
    running = pace > FAST_GAIT
    if actor.limbs:
        running = pace > np.interp(_bounce(body), (-0.6, 0, 0.4), (SPRINTING, BREAKING, JOGGING))
    running = _lasting(running & going, take.count(0.5), take.count(0.4))
    for kind, flags in (("run", running), ("walk", going & ~running & upright)):
        for part in body.stretches:
            for span in runs(flags[part], take.count(0.3), take.count(0.5)):
                start, end = part.start + span.start, part.start + span.stop - 1
                far = pace[start : end + 1].sum() * body.natural_speed / take.rate
                by_a_run = running[max(start - 1, 0)] or running[min(end + 1, len(pace) - 1)]
                gearing = kind == "walk" and by_a_run and len(span) < take.count(1)
                if far > 0.25 * actor.size and not gearing:
                    yield Event(kind, start, end, (start + end) // 2, (body.index,))


def _treading(body: BodyMotion) -> Array:
    """[frame]: whether its feet keep passing under it, through the lull of each step."""
    flags, take = np.zeros(len(body.tread), bool), body.take
    for span in runs(body.tread > 0.8 * ON_THE_SPOT, take.count(0.4), take.count(1)):
        flags[span.start : span.stop] = body.tread[span.start : span.stop].mean() > ON_THE_SPOT
    return flags


def _lasting(flags: Array, shortest: int, bridge: int = 0) -> Array:
    kept = np.zeros(len(flags), bool)
    for span in runs(flags, bridge, shortest):
        kept[span.start : span.stop] = True
    return kept


def _bounce(body: BodyMotion) -> Array:
    """[frame]: from -1 for a walk to 1 for a run.

    A walker vaults over the standing leg, so is lowest with the feet apart. A runner sinks onto
    it, and is highest then.
    """
    apart, height = np.ptp(body.feet[..., 0], axis=1), body.actor.core[:, 2]
    apart = apart - body.blur(apart, 0.2)
    height = (height - body.place[:, 2]) / body.actor.size
    spread = np.sqrt(body.blur(apart**2, 0.4) * body.blur(height**2, 0.4))
    result: Array = body.blur(apart * height, 0.4) / (spread + 1e-5)
    return result


def comings_and_goings(take: SceneModel, index: int) -> Iterator[Event]:
    actor = take.actors[index]
    for before, after in pairwise(continuous_spans(actor, take.rate)):
        last, first = before.stop - 1, after.start
        there: Array = actor.present[[last, first]]
        if there.all():
            brief = min(last - before.start, after.stop - first - 1) < max(
                take.count(GLITCH_S) - 1, 1
            )
            if brief or length(actor.core[first] - actor.core[last]) < actor.size:
                continue
        for kind, frame, seen in zip(("vanish", "appear"), (last, first), there, strict=True):
            if seen:
                yield Event(kind, frame, frame, frame, (index,), 0.5 if actor.is_prop else 1.0)
