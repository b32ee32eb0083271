"""The timelines booked so far, with queries for where any role or place is on a frame."""

from __future__ import annotations

import numpy as np

from ...maths.arrays import Array, flat, length
from ...maths.yaw import yaw_to
from ...model.story import Facing, Story, Target
from ..cast import StoryCast
from ..expand.steps import StoryStep
from ..routing import ObstacleDisc
from .timeline import RoleTimeline

LOW_M = 0.3  # a prop that is lower is stepped over
OVERHEAD_M = 1.5  # roles that are further apart in height do not collide
MIN_APPROACH_M, DETOUR_MARGIN_M = 0.05, 0.2


class BlockingState:
    def __init__(self, story: Story, cast: StoryCast) -> None:
        self.story, self.cast, self.starts = story, cast, cast.starts
        self.timelines = {
            name: RoleTimeline(self.starts.point(name), self.starts.yaw(name) or 0.0)
            for name in (*story.actors, *story.props)
        }
        self.faults: list[str] = []
        self.warnings: list[str] = []

    def warn(self, step: StoryStep, text: str) -> None:
        self.warnings.append(f"{step.where}: {text}")

    def seconds(self, frame: float) -> str:
        return f"{frame / self.cast.fps:.2f} s"

    def is_role(self, target: Target) -> bool:
        return isinstance(target, str) and target in self.timelines

    def point(self, target: Target, frame: int) -> Array:
        """A target's position [3]. For a role that is moving, it is where that move ends."""
        if isinstance(target, str) and target in self.timelines:
            carries = self.timelines[target].carries
            holder = carries[-1].of if carries and carries[-1].last is None else target
            return self.timelines[str(holder)].at(frame, settled=True)[0].copy()
        return self.starts.point(target)

    def yaw(self, target: Target, frame: int) -> float | None:
        """A target's yaw, or None if it has no facing."""
        if isinstance(target, str) and target in self.timelines and self.timelines[target].moves:
            return self.timelines[target].at(frame, settled=True)[1]
        return self.starts.yaw(target)

    def facing(self, start: Array, facing: Facing, frame: int, otherwise: float) -> float:
        if isinstance(facing, int | float):
            return float(np.radians(facing))
        return yaw_to(start, self.point(facing, frame), otherwise)

    def first_collision(
        self, name: str, first: int, root: Array, ignored: set[str]
    ) -> tuple[str, ObstacleDisc] | None:
        """The first role that `root` [frame, 3] would run into, and a disc to go round it by."""
        cast, frames = self.cast, first + np.arange(len(root))
        hits = []
        for other, timeline in self.timelines.items():
            shape = cast.props.get(other)
            if other == name or other in ignored or (shape and shape.size[2] < LOW_M):
                continue
            if timeline.carries and timeline.carries[-1].last is None:
                continue
            others = timeline.track(frames)[0]
            room = cast.radius(name) + cast.radius(other)
            gaps = length(flat(others - root))
            near = timeline.present(frames) & (np.abs(others[:, 2] - root[:, 2]) < OVERHEAD_M)
            # Starting or ending close together is not a collision.
            near &= gaps < min(room, gaps[0] - MIN_APPROACH_M, gaps[-1] - MIN_APPROACH_M)
            if near.any():
                row = int(np.where(near, gaps, np.inf).argmin())
                x, y = others[row, :2].round(2).tolist()
                hits.append((row, other, ObstacleDisc(x, y, room + DETOUR_MARGIN_M)))
        return min(hits, key=lambda each: each[0])[1:] if hits else None
