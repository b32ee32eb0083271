"""The timeline of one actor or prop: its root motion, clips, gestures, looks and visibility."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

import numpy as np

from ...maths.arrays import Array
from ...model.story import Target
from ..cast import IDLE
from ..expand.steps import StoryStep
from .trajectory import RouteSection


@dataclass(frozen=True, eq=False)
class RootMove:
    first: int
    root: Array  # [frame, 3]
    yaw: Array  # [frame]
    pitch: Array | None = None
    sections: tuple[RouteSection, ...] = ()
    steps: bool = False  # whether it is on foot
    slides: bool = False  # moved with no gait, so its feet are not planted

    @property
    def last(self) -> int:
        return self.first + len(self.root) - 1


@dataclass(frozen=True, eq=False)
class ClipStrip:
    """A clip played over a range of frames. With no label it is steps along the root motion."""

    step: StoryStep
    first: int
    last: int
    label: str | None
    rate: float = 1.0  # the clip's frames to each of the scene's
    then: str = IDLE  # the label to wait in afterwards
    sudden: bool = False  # a reaction, which starts with no blend in


@dataclass(frozen=True, eq=False)
class Spin:
    """A rotation about one of the body's own axes, added to its root motion."""

    first: int
    axis: int
    angles: Array  # [frame] radians


@dataclass(frozen=True)
class TargetSpan:
    """Frames in which a role looks at a target, has a property set, or is carried by an actor."""

    first: int
    last: int | None  # None: until the next, or for a carry until the prop is moved
    of: Target
    limb: str = ""


@dataclass(eq=False)
class RoleTimeline:
    start: Array
    start_yaw: float
    moves: list[RootMove] = field(default_factory=list)
    strips: list[ClipStrip] = field(default_factory=list)
    gestures: list[ClipStrip] = field(default_factory=list)
    spins: list[Spin] = field(default_factory=list)
    looks: list[TargetSpan] = field(default_factory=list)
    marks: list[TargetSpan] = field(default_factory=list)
    carries: list[TargetSpan] = field(default_factory=list)
    shown: dict[int, bool] = field(default_factory=dict)  # the frames where visibility changes
    busy: dict[str, tuple[int, StoryStep]] = field(default_factory=dict)  # until when, by channel

    @property
    def waiting_in(self) -> str:
        return self.strips[-1].then if self.strips else IDLE

    @property
    def spin_yaw(self) -> float:
        """The yaw that spins have added."""
        return sum(float(spin.angles[-1]) for spin in self.spins if spin.axis == 2)

    def at(self, frame: int, settled: bool = False) -> tuple[Array, float]:
        """The root and yaw. When `settled`, those at the end of any move that is under way."""
        for move in reversed(self.moves):
            if move.first <= frame:
                row = -1 if settled else min(frame, move.last) - move.first
                return move.root[row], float(move.yaw[row])
        return self.start, self.start_yaw

    def track(self, frames: Array) -> tuple[Array, Array, Array]:
        """The root [frame, 3], yaw and pitch on the given frames, which are in rising order."""
        root = np.tile(self.start, (len(frames), 1))
        yaw, pitch = np.full(len(frames), self.start_yaw), np.zeros(len(frames))
        starts = np.searchsorted(frames, [move.first for move in self.moves]).tolist()
        for move, start, stop in zip(self.moves, starts, [*starts[1:], None], strict=False):
            rows = np.minimum(frames[start:stop], move.last) - move.first
            root[start:stop], yaw[start:stop] = move.root[rows], move.yaw[rows]
            pitch[start:] = pitch[max(start - 1, 0)] if move.pitch is None else move.pitch[-1]
            if move.pitch is not None:
                pitch[start:stop] = move.pitch[rows]
        return root, yaw, pitch

    def present(self, frames: Array) -> Array:
        """[frame]: whether it is shown. If its first change is `create`, it starts hidden."""
        changes = sorted(self.shown.items())
        present = np.full(len(frames), not (changes and changes[0][1]))
        for frame, shown in changes:
            present[frames >= frame] = shown
        return present

    def cut(self, frame: int, channels: tuple[str, ...]) -> None:
        """Drop what is booked on those channels from this frame on."""
        if "path" in channels:
            self.moves = [_cut_move(move, frame) for move in self.moves if move.first < frame]
        if "pose" in channels:
            self.strips = _cut_strips(self.strips, frame)
        if "upper" in channels or "pose" in channels:
            self.gestures = _cut_strips(self.gestures, frame)


def _cut_move(move: RootMove, frame: int) -> RootMove:
    if move.last <= frame:
        return move
    rows = slice(frame - move.first + 1)
    pitch = None if move.pitch is None else move.pitch[rows]
    return replace(move, root=move.root[rows], yaw=move.yaw[rows], pitch=pitch, sections=())


def _cut_strips(strips: list[ClipStrip], frame: int) -> list[ClipStrip]:
    return [replace(each, last=min(each.last, frame)) for each in strips if each.first < frame]
