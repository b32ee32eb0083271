"""Resolves the `at` and `facing` of a story's places, blocks and roles, as at its start."""

from __future__ import annotations

from collections.abc import Callable, Mapping

import numpy as np

from ..maths.arrays import Array
from ..maths.yaw import yaw_to
from ..model.story import Story, StoryActor, StoryBlock, StoryPlace, Target
from .expand.steps import StoryStep, leaves_of

APART_M = 1.5  # between roles that are given no place

# By name: the position [3] and yaw of each place or role that is an object of the scene.
Placements = Mapping[str, tuple[Array, float]]
GroundHeight = Callable[[float, float], float]  # at an x and y


class StartPositions:
    def __init__(self, story: Story, placements: Placements, top: GroundHeight) -> None:
        """`top` gives the height of a point that is written with none."""
        self.placements, self.top = placements, top
        self.named: dict[str, StoryPlace | StoryBlock | StoryActor]
        self.named = {**story.places, **story.set.blocks, **story.actors, **story.props}
        roles = [name for name in (*story.actors, *story.props) if name not in placements]
        unplaced = [name for name in roles if self.named[name].at is None]
        self._rows = {name: row - (len(unplaced) - 1) / 2 for row, name in enumerate(unplaced)}

    def point(self, target: Target) -> Array:
        """[3] metres. Roles that are given no place stand in a row along X."""
        if not isinstance(target, str):
            x, y = target[:2]
            return np.array((x, y, target[2] if len(target) > 2 else self.top(x, y)), float)
        if (at := self.named[target].at) is not None:
            return self.point(at)
        if target in self.placements:
            return self.placements[target][0].astype(float)
        return self.point((APART_M * self._rows.get(target, 0), 0.0))

    def yaw(self, target: Target) -> float | None:
        """The yaw of a named thing, or None if it is given no facing."""
        if not isinstance(target, str):
            return None
        part = self.named[target]
        if isinstance(part.facing, int | float):
            return float(np.radians(part.facing))
        if part.facing is not None:
            return yaw_to(self.point(target), self.point(part.facing), 0.0)
        if part.at is None:
            return self.placements[target][1] if target in self.placements else None
        return self.yaw(part.at)


def named_points(story: Story, actions: list[StoryStep], placements: Placements) -> Array:
    """[point, 2]: every position that the story names, which bound the area that it plays in."""
    starts = StartPositions(story, placements, lambda x, y: 0.0)
    points = [starts.point(name) for name in starts.named]
    for step in leaves_of(actions):
        args = step.arguments
        if step.do in ("translate", "create"):
            spots = (args.get("to"), args.get("at"), *args.get("via", ()))
            points += [starts.point(spot) for spot in spots if spot is not None]
    return np.array(points)[:, :2]
