"""Where the story's names stand at its start, and which way they face."""

from __future__ import annotations

from collections.abc import Callable, Mapping

import numpy as np

from ..maths.arrays import Array
from ..maths.yaw import yaw_to
from ..model.story import Facing, Story, StoryActor, StoryBlock, StoryPlace, Target

APART_M = 1.5  # between roles that are given no place


class StartPositions:
    def __init__(
        self,
        story: Story,
        found: Mapping[str, tuple[Array, float]],
        top: Callable[[float, float], float],
    ) -> None:
        """`top` gives the height of a point that is written with none."""
        self.found, self.top = found, top
        self.parts: dict[str, StoryPlace | StoryBlock | StoryActor] = {
            **story.places,
            **story.set.blocks,
        }
        self.parts |= {**story.actors, **story.props}
        roles = [*story.actors, *story.props]
        self.loose = [name for name in roles if self.parts[name].at is None and name not in found]

    def point(self, target: Target) -> Array:
        if not isinstance(target, str):
            x, y = target[:2]
            return np.array((x, y, target[2] if len(target) > 2 else self.top(x, y)), float)
        if (at := self.parts[target].at) is not None:
            return self.point(at)
        if target in self.found:
            return self.found[target][0].astype(float)
        row = self.loose.index(target) - (len(self.loose) - 1) / 2 if target in self.loose else 0
        return self.point((APART_M * row, 0.0))

    def yaw(self, target: Target) -> float | None:
        """None if nothing says."""
        if not isinstance(target, str):
            return None
        part = self.parts[target]
        if part.facing is not None:
            return self.facing(self.point(target), part.facing)
        if part.at is None:
            return self.found[target][1] if target in self.found else None
        return self.yaw(part.at)

    def facing(self, start: Array, facing: Facing) -> float:
        if isinstance(facing, int | float):
            return float(np.radians(facing))
        return yaw_to(start, self.point(facing), 0.0)
