"""Getting about on foot: walk and run."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from ...maths.arrays import Array, length, runs
from ...model.events import Event
from .body import Body
from .motion import FAST, MOVING

# People break into a run at a Froude number of a half. Near it, the bounce tells which it is.
JOGGING, BREAKING, SPRINTING = 0.33, 0.52, 0.72
ON_THE_SPOT = 0.13
TREAD_SHARE = 0.75  # of the true pace: part of the time, the lower foot is swinging through


def gaits(body: Body) -> Iterator[Event]:
    actor, take = body.actor, body.take
    if actor.kind not in ("figure", "creature"):
        return
    going, pace = (body.gait > MOVING) & actor.present, body.gait
    upright = body.erect > 0.5 if actor.limbs else actor.present
    if actor.limbs:
        # Legs that keep still are carried. A cycle that plays on the spot is a gait all the same.
        swing = length(body.rate(body.feet[:, 0] - body.feet[:, 1])) * actor.size
        stepping = body.blur(swing, 0.3) > np.minimum(0.4 * body.speed, 0.1 * body.natural_speed)
        treading = _treading(body) & actor.present
        afoot = (body.hips > 0.6) & (upright | (pace > FAST))
        going = ((going & stepping) | treading) & afoot
        pace = np.where(body.gait > MOVING, pace, body.tread / TREAD_SHARE)
    running = pace > FAST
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


def _treading(body: Body) -> Array:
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


def _bounce(body: Body) -> Array:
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
