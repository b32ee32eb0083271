"""Coming and going: appear and vanish, and the teleport that is both."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from ...maths.arrays import Array, length
from ...model.events import Event
from ...model.take import Actor, Take

# A teleport is at least this far, in body sizes and in metres, and this fast.
LEAST_SHARE, LEAST_M, LEAST_M_PER_S = 0.25, 0.4, 10.0
GLITCH_S = 0.12  # a capture often opens on a pose or two that belong nowhere


def seams(actor: Actor, fps: float) -> list[int]:
    """The frames that do not follow on from the one before."""
    steps = length(np.diff(actor.core, axis=0))
    broken = np.diff(actor.present)
    far = steps > max(LEAST_SHARE * actor.size, LEAST_M, LEAST_M_PER_S / fps)
    if len(steps) > 2 and far.any():
        around = np.lib.stride_tricks.sliding_window_view(np.pad(steps, 2, "reflect"), 5)
        # Unlike the steps on both sides: what is shot from a gun keeps going.
        broken |= far & (steps > 4 * np.median(around, axis=1))
    return [frame + 1 for frame in np.flatnonzero(broken).tolist()]


def stretches(actor: Actor, fps: float) -> list[slice]:
    """The take, cut at the actor's seams. No filter should reach across one."""
    return [slice(*ends) for ends in pairwise([0, *seams(actor, fps), len(actor.core)])]


def comings_and_goings(take: Take, index: int) -> Iterator[Event]:
    actor = take.actors[index]
    for before, after in pairwise(stretches(actor, take.rate)):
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
