"""Detects `enter`: of a zone that the artist has named, or of a goal that a ball ends up in."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from ....maths.arrays import Array, length
from ....maths.boxes import axis_scales, segment_hits_box, to_box_space
from ....model.events import Event
from ....model.marks import split_words
from ....model.scene_model import Zone
from ...actors.motion import ActorMotion, Debounce
from .context import DetectionContext, event_around

ENTRY_S, INSIDE = 0.15, Debounce(bridge_s=1)
RUNNER_UP_S, RUNNER_UP_STRENGTH = 4, 0.55  # of an entry soon after another, as in a race
FLAT_ZONE_SIZES, VERTICAL_COS = 1.2, 0.7  # a flat zone reaches this far up its vertical axis
# A goal has sides of this many balls, and the ball stays in it and slows to this share.
GOAL_SIZES, IN_GOAL, MIN_STAY_S, CAUGHT_SPEED_SHARE = (1.3, 60), Debounce(bridge_s=0.2), 0.5, 0.4
MAX_SHOT_AT_GOAL_S = 5.0


def detect_zone_entries(context: DetectionContext) -> Iterator[Event]:
    world, motions = context.world, context.motions
    for zone in world.zones:
        # Where a ball is in play, a keeper who steps into the goal has not scored.
        for_balls = bool(context.flights) and "goal" in split_words(zone.name)
        entrants = [motion for motion in motions if motion.actor.is_prop or not for_balls]
        found = sorted((f, m.index) for m in entrants for f in _entry_frames(m, zone))
        for rank, (frame, actor) in enumerate(found):
            follows = rank and frame - found[rank - 1][0] < world.count(RUNNER_UP_S)
            strength = RUNNER_UP_STRENGTH if follows else 1
            yield event_around("enter", motions[actor], frame, ENTRY_S, strength, zone.name)
    named = {zone.name for zone in world.zones}
    for launch in context.flights:
        if launch.kind == "launch" and launch.actors[1:]:
            goals = _goals(motions[launch.actors[0]], launch.peak)
            yield from (goal for goal in goals if goal.label not in named)


def _entry_frames(motion: ActorMotion, zone: Zone) -> list[int]:
    """A zone that lies flat, such as a painted line, reaches up over whoever crosses it."""
    actor, scales = motion.actor, axis_scales(zone.pose)
    vertical = np.abs(zone.pose[2, :3]) / scales > VERTICAL_COS
    raised = np.maximum(zone.halves, FLAT_ZONE_SIZES * actor.size / scales)
    local, halves = to_box_space(zone.pose, actor.core), np.where(vertical, raised, zone.halves)
    inside = segment_hits_box(np.r_[local[:1], local[:-1]], local, halves) & actor.present
    return [span.start for span in INSIDE.spans(inside, motion.world) if span.start > 1]


def _goals(ball: ActorMotion, kicked: int) -> Iterator[Event]:
    """The ball is played from outside into a hollow piece of the set, and stops in it."""
    world, size = ball.world, ball.actor.size
    track = ball.actor.core[kicked : kicked + world.count(MAX_SHOT_AT_GOAL_S)]
    caught: list[tuple[float, int, Zone]] = []
    for zone in world.fixtures:
        sides: Array = 2 * zone.halves * axis_scales(zone.pose)
        if sides.min() < GOAL_SIZES[0] * size or sides.max() > GOAL_SIZES[1] * size:
            continue
        inside = (np.abs(to_box_space(zone.pose, track)) < zone.halves).all(axis=1)
        stay = next(iter(IN_GOAL.spans(inside, world)), range(0))
        if stay.start and (len(stay) > world.count(MIN_STAY_S) or stay.stop == len(track)):
            speeds = length(np.diff(track[stay.start - 1 : stay.stop], axis=0))
            if speeds.min() < CAUGHT_SPEED_SHARE * speeds[0]:
                caught.append((float(sides.prod()), stay.start, zone))
    if caught:
        _, row, zone = min(caught, key=lambda each: each[0])
        yield event_around("enter", ball, kicked + row, ENTRY_S, label=zone.name)
