"""Everyone's track so far, and what can be asked of them."""

from __future__ import annotations

import numpy as np

from ...maths.arrays import Array, flat, length
from ...maths.yaw import yaw_to
from ...model.story import Facing, Story, Target
from ..cast import StoryCast
from ..expand.steps import StoryStep
from ..floor import ObstacleDisc
from ..start_positions import StartPositions
from .timeline import RoleTimeline

LOW_M = 0.3  # a prop that is lower is stepped over


class BlockingState:
    def __init__(self, story: Story, company: StoryCast) -> None:
        self.story, self.company = story, company
        self.marks = StartPositions(story, company.found, company.floor.top)
        self.tracks = {
            name: RoleTimeline(self.marks.point(name), self.marks.yaw(name) or 0.0)
            for name in (*story.actors, *story.props)
        }
        self.faults: list[str] = []
        self.warnings: list[str] = []

    def warn(self, step: StoryStep, text: str) -> None:
        self.warnings.append(f"{step.where}: {text}")

    def seconds(self, frame: float) -> str:
        return f"{frame / self.company.fps:.2f} s"

    def is_role(self, target: Target) -> bool:
        return isinstance(target, str) and target in self.tracks

    def point(self, target: Target, frame: int) -> Array:
        """Of one who is on the move, where that move ends."""
        if isinstance(target, str) and target in self.tracks:
            carries = self.tracks[target].carries
            holder = carries[-1].of if carries and carries[-1].last is None else target
            return self.tracks[str(holder)].at(frame, settled=True)[0].copy()
        return self.marks.point(target)

    def yaw(self, target: Target, frame: int) -> float | None:
        """The way that a place or a seat faces, if it has one."""
        if isinstance(target, str) and target in self.tracks and self.tracks[target].moves:
            return self.tracks[target].at(frame, settled=True)[1]
        return self.marks.yaw(target)

    def facing(self, start: Array, facing: Facing, frame: int, otherwise: float) -> float:
        if isinstance(facing, int | float):
            return float(np.radians(facing))
        return yaw_to(start, self.point(facing, frame), otherwise)

    def clash(
        self, name: str, first: int, root: Array, spared: set[str]
    ) -> tuple[str, ObstacleDisc] | None:
        """The first whom this root would go through, and where they are then."""
        company, frames = self.company, first + np.arange(len(root))
        found = []
        for other, track in self.tracks.items():
            thing = company.things.get(other)
            if other == name or other in spared or (thing and thing.size[2] < LOW_M):
                continue
            if track.carries and track.carries[-1].last is None:
                continue
            theirs = track.path(frames)[0]
            room = company.radius(name) + company.radius(other)
            gaps = length(flat(theirs - root))
            near = track.present(frames) & (np.abs(theirs[:, 2] - root[:, 2]) < 1.5)
            # Those who start or end close together are not in each other's way for that.
            near &= gaps < min(room, gaps[0] - 0.05, gaps[-1] - 0.05)
            if near.any():
                row = int(np.where(near, gaps, np.inf).argmin())
                x, y = theirs[row, :2].round(2).tolist()
                found.append((row, other, ObstacleDisc(x, y, room + 0.2)))
        return min(found, key=lambda each: each[0])[1:] if found else None
