"""The aftermath of a crash: its pieces start, tumble, knock together and stop, and none is news."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ...maths.arrays import Array, length
from ...model.events import Event
from .body import Body

FEWEST_PIECES = 3  # one prop that is knocked away may be what the scene is about
SPREAD, SPREAD_S = 10, 1.5  # how far, in a piece's sizes, and how soon the crash reaches it
FAINT = 0.2


def without_debris(events: list[Event], bodies: list[Body]) -> list[Event]:
    """Of all that the pieces of a crash do, keep the longest fall, and their knocks as faint."""
    crashes = [event for event in events if event.kind == "collision"]
    if not crashes:
        return events
    wreck = _wrecks(sorted(crashes, key=lambda event: event.peak), bodies)
    kept, falls = [], dict[int, list[Event]]()
    for event in events:
        # The start of a move is smoothed, and so comes a little before its cause.
        frame = event.peak + (event.kind == "start") * bodies[0].take.count(0.6)
        causes = wreck[min(frame, len(wreck) - 1), list(event.actors)]
        if causes.min() < 0 or event.kind not in ("collision", "fall", "start", "stop"):
            kept.append(event)
        elif event.kind == "collision":
            kept.append(replace(event, strength=FAINT * event.strength))
        elif event.kind == "fall":
            falls.setdefault(int(causes[0]), []).append(event)

    def drop(fall: Event) -> float:
        return float(np.ptp(bodies[fall.actors[0]].place[fall.start : fall.end + 1, 2]))

    return kept + [max(group, key=drop) for group in falls.values()]


def _wrecks(crashes: list[Event], bodies: list[Body]) -> Array:
    """[frame, actor]: the frame of the crash that it is a piece of, or -1."""
    take = bodies[0].take
    wreck = np.full((len(take.frames), len(bodies)), -1)
    for crash in crashes:
        cause = int(wreck[crash.peak, list(crash.actors)].min())
        place = bodies[crash.actors[0]].actor.core[crash.peak]
        pieces = [body for body in bodies if _is_knocked(body, crash.peak, place)]
        if cause >= 0 or len(pieces) >= FEWEST_PIECES:
            for piece in pieces:
                moves = (j for j in piece.journeys if j.start < crash.peak + take.count(SPREAD_S))
                rests = max((j.stop for j in moves), default=0)
                until = max(rests, crash.peak + take.count(SPREAD_S)) + take.count(0.5)
                wreck[crash.peak + 1 : until, piece.index] = crash.peak if cause < 0 else cause
    return wreck


def _is_knocked(body: Body, frame: int, place: Array) -> bool:
    """It lay still by the crash, and moves soon after."""
    actor, take = body.actor, body.take
    if not actor.is_prop or length(actor.core[frame] - place) > SPREAD * actor.size:
        return False
    before = actor.core[max(frame - take.count(0.5), 0) : max(frame - 1, 1)]
    after = actor.core[frame : frame + take.count(SPREAD_S)]
    lay, moved = (length(np.ptp(path, axis=0)) / actor.size for path in (before, after))
    return bool(lay < 0.05 < moved)
