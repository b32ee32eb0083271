"""Entering a place: one that the artist has named, or a goal or basket that a ball ends up in."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from ....maths.arrays import Array, length, runs
from ....maths.boxes import axis_scales, segment_hits_box, to_box_space
from ....model.events import Event
from ....model.marks import split_words
from ....model.scene_model import Zone
from ...actors.motion import ActorMotion

LONGEST_SHOT_S = 5.0
LATER_ARRIVAL = 0.55  # the strength of each entry soon after the first, as in a race


def entries(motions: list[ActorMotion], flown: list[Event]) -> Iterator[Event]:
    take = motions[0].take
    for zone in take.zones:
        # Where a ball is in play, a keeper who steps into the goal has not scored.
        for_balls = bool(flown) and "goal" in split_words(zone.name)
        entrants = [motion for motion in motions if motion.actor.is_prop or not for_balls]
        found = sorted((f, m.index) for m in entrants for f in _crossings(m, zone))
        for rank, (frame, actor) in enumerate(found):
            follows = rank and frame - found[rank - 1][0] < take.count(4)
            yield _entry(motions[actor], zone, frame, LATER_ARRIVAL if follows else 1)
    named = {zone.name for zone in take.zones}
    for shot in flown:
        if shot.kind == "launch" and shot.actors[1:]:
            scores = _scores(motions[shot.actors[0]], shot.peak)
            yield from (event for event in scores if event.label not in named)


def _entry(motion: ActorMotion, zone: Zone, frame: int, strength: float) -> Event:
    reach, last = motion.take.count(0.15), len(motion.take.frames) - 1
    start, end = max(frame - reach, 0), min(frame + reach, last)
    return Event("enter", start, end, frame, (motion.index,), strength, label=zone.name)


def _crossings(motion: ActorMotion, zone: Zone) -> list[int]:
    """A zone that lies flat, such as a painted line, reaches up over whoever crosses it."""
    actor, scales = motion.actor, axis_scales(zone.pose)
    upright = np.abs(zone.pose[2, :3]) / scales > 0.7
    halves = np.where(upright, np.maximum(zone.halves, 1.2 * actor.size / scales), zone.halves)
    local = to_box_space(zone.pose, actor.core)
    inside = segment_hits_box(np.r_[local[:1], local[:-1]], local, halves) & actor.present
    return [run.start for run in runs(inside, motion.take.count(1)) if run.start > 1]


def _scores(ball: ActorMotion, kicked: int) -> Iterator[Event]:
    """The ball is played from outside into a hollow piece of the set, and stops in it."""
    take, size = ball.take, ball.actor.size
    path = ball.actor.core[kicked : kicked + take.count(LONGEST_SHOT_S)]
    caught: list[tuple[float, int, Zone]] = []
    for zone in take.fixtures:
        sides: Array = 2 * zone.halves * axis_scales(zone.pose)
        if sides.min() < 1.3 * size or sides.max() > 60 * size:
            continue
        inside = (np.abs(to_box_space(zone.pose, path)) < zone.halves).all(axis=1)
        stay = next(iter(runs(inside, take.count(0.2))), range(0))
        if stay.start and (len(stay) > take.count(0.5) or stay.stop == len(path)):
            speeds = length(np.diff(path[stay.start - 1 : stay.stop], axis=0))
            if speeds.min() < 0.4 * speeds[0]:
                caught.append((float(sides.prod()), stay.start, zone))
    if caught:
        _, row, zone = min(caught, key=lambda each: each[0])
        yield _entry(ball, zone, kicked + row, 1)
