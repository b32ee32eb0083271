"""Resolves the `at` and `facing` of a story's places, blocks and roles, as at its start."""

from __future__ import annotations

from collections.abc import Callable, Mapping

import numpy as np

from ..maths.arrays import Array
from ..maths.yaw import yaw_to
from ..model.story import Facing, Story, StoryActor, StoryBlock, StoryPlace, Target
from .expand.steps import StoryStep

APART_M = 1.5  # between roles that are given no place

# By name: the position [3] and yaw of each place or role that is an object of the scene.
Placements = Mapping[str, tuple[Array, float]]


class StartPositions:
    def __init__(
        self,
        story: Story,
        placements: Placements,
        top: Callable[[float, float], float],
    ) -> None:
        """`top` gives the height of a point that is written with none."""
        self.placements, self.top = placements, top
        self.named: dict[str, StoryPlace | StoryBlock | StoryActor] = {
            **story.places,
            **story.set.blocks,
        }
        self.named |= {**story.actors, **story.props}
        roles = [*story.actors, *story.props]
        self.unplaced = [
            name for name in roles if self.named[name].at is None and name not in placements
        ]

    def point(self, target: Target) -> Array:
        """[3] metres. Roles that are given no place stand in a row along X."""
        if not isinstance(target, str):
            x, y = target[:2]
            return np.array((x, y, target[2] if len(target) > 2 else self.top(x, y)), float)
        if (at := self.named[target].at) is not None:
            return self.point(at)
        if target in self.placements:
            return self.placements[target][0].astype(float)
        row = (
            self.unplaced.index(target) - (len(self.unplaced) - 1) / 2
            if target in self.unplaced
            else 0
        )
        return self.point((APART_M * row, 0.0))

    def yaw(self, target: Target) -> float | None:
        """The yaw of a named thing, or None if it is given no facing."""
        if not isinstance(target, str):
            return None
        part = self.named[target]
        if part.facing is not None:
            return self.facing(self.point(target), part.facing)
        if part.at is None:
            return self.placements[target][1] if target in self.placements else None
        return self.yaw(part.at)

    def facing(self, start: Array, facing: Facing) -> float:
        """The yaw at `start` for a `facing`: degrees, or a target to turn to."""
        if isinstance(facing, int | float):
            return float(np.radians(facing))
        return yaw_to(start, self.point(facing), 0.0)


def named_points(story: Story, actions: list[StoryStep], placements: Placements) -> Array:
    """[point, 2]: every position that the story names, which bound the area that it plays in."""
    starts = StartPositions(story, placements, lambda x, y: 0.0)
    points = [starts.point(name) for name in starts.named]
    for step in (step for action in actions for step in action.leaves()):
        args = step.arguments
        if step.do in ("translate", "create"):
            spots = (args.get("to"), args.get("at"), *args.get("via", ()))
            points += [starts.point(spot) for spot in spots if spot is not None]
    return np.array(points)[:, :2]
