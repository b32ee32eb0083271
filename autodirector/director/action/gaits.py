"""Getting about on foot: walk and run."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from ...maths.arrays import Array, length, runs
from ...model.events import Event
from .body import Body
from .motion import FAST, MOVING

JOGGING = 0.36  # from here to FAST, only the bounce tells a run from a walk
ON_THE_SPOT = 0.15


def gaits(body: Body) -> Iterator[Event]:
    actor, take = body.actor, body.take
    if actor.kind not in ("figure", "creature"):
        return
    going, pace = (body.gait > MOVING) & actor.present, body.gait
    if actor.limbs:
        # Legs that keep still are carried. A cycle that plays on the spot is a gait all the same.
        swing = length(body.rate(body.feet[:, 0] - body.feet[:, 1])) * actor.size
        stepping = body.blur(swing, 0.3) > np.minimum(0.4 * body.speed, 0.1 * body.natural_speed)
        treading = _lasting(body.tread > ON_THE_SPOT, take.count(1)) & actor.present
        going = ((going & stepping) | treading) & (body.hips > 0.6) & (body.erect > 0.5)
        pace = np.where(body.gait > MOVING, pace, body.tread)
    running = pace > FAST
    if actor.limbs:
        running |= (pace > JOGGING) & _bounces(body)
    running = _lasting(running & going, take.count(0.5), take.count(0.4))
    for kind, flags in (("run", running), ("walk", going & ~running)):
        for part in body.stretches:
            for span in runs(flags[part], take.count(0.3), take.count(0.5)):
                start, end = part.start + span.start, part.start + span.stop - 1
                far = pace[start : end + 1].sum() * body.natural_speed / take.rate
                by_a_run = running[max(start - 1, 0)] or running[min(end + 1, len(pace) - 1)]
                gearing = kind == "walk" and by_a_run and len(span) < take.count(1)
                if far > 0.25 * actor.size and not gearing:
                    yield Event(kind, start, end, (start + end) // 2, (body.index,))


def _lasting(flags: Array, shortest: int, bridge: int = 0) -> Array:
    kept = np.zeros(len(flags), bool)
    for span in runs(flags, bridge, shortest):
        kept[span.start : span.stop] = True
    return kept


def _bounces(body: Body) -> Array:
    """[frame]: a walker vaults over the standing leg, so is lowest with the feet apart.

    A runner sinks onto it, and is highest then.
    """
    apart, height = np.ptp(body.feet[..., 0], axis=1), body.actor.core[:, 2]
    apart, height = apart - body.blur(apart, 0.2), height - body.blur(height, 0.2)
    spread = np.sqrt(body.blur(apart**2, 0.4) * body.blur(height**2, 0.4))
    result: Array = body.blur(apart * height, 0.4) > 0.3 * spread + 1e-6
    return result
