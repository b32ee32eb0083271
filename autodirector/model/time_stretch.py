"""Blender's Time Stretching: conversions between scene frames and animation time.

Scene frames are the ones that are rendered, and sound plays on them. Keys, simulations and markers
are in animation time. Scene frame f shows animation time f * old / new.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np

from .shots import Film, Happening, Shot
from .story import StagedStory


@dataclass(frozen=True)
class TimeStretch:
    """The scene's `frame_map_old` and `frame_map_new`."""

    old: int = 1
    new: int = 1

    def __post_init__(self) -> None:
        if not (self.old >= 1 and self.new >= 1):
            raise ValueError(f"Time Stretching cannot be {self.old} to {self.new}")

    @property
    def speed(self) -> float:
        """Animation frames for each scene frame."""
        return self.old / self.new

    def time(self, frame: float) -> float:
        """The animation time that a scene frame shows."""
        return frame * self.old / self.new

    def marker(self, frame: int) -> int:
        """The last marker position that a scene frame has reached."""
        # In float32, as Blender has it: the product may fall just short of a whole number.
        return int(np.float32(frame) * (np.float32(self.old) / np.float32(self.new)))

    def markers(self, start: int, end: int) -> range:
        """The marker positions that cut to these scene frames, both ends included."""
        return range(min(self.marker(start - 1) + 1, self.marker(start)), self.marker(end) + 1)

    def frame(self, marker: int) -> int:
        """The first scene frame to reach a marker, or any whole animation frame."""
        frame = math.ceil(marker / self.speed)
        if marker <= 0:
            return frame
        return next(f for f in range(frame - 1, frame + 2) if self.marker(f) >= marker)

    def next_cut(self, frame: int) -> int:
        """The first scene frame from this one on which a marker can cut. Slowed, not all can."""
        return self.frame(self.marker(frame - 1) + 1) if frame > 0 else frame

    def previous_cut(self, frame: int) -> int:
        """The last scene frame up to this one on which a marker can cut."""
        return self.frame(self.marker(frame))

    def animation_frames(self, frames: range) -> range:
        """The whole animation frames that span these scene frames."""
        return range(math.floor(self.time(frames[0])), math.ceil(self.time(frames[-1])) + 1)

    def scene_frames(self, times: range) -> range:
        """The scene frames that play these animation frames from end to end."""
        return range(self.frame(times[0]), self.frame(times[-1]) + 1)


def retime_film(film: Film, before: TimeStretch, now: TimeStretch) -> Film:
    """Move a film's frames from the time stretch that it was made under to the current one."""
    if before.speed == now.speed or not film.shots:
        return film
    scale = TimeStretch(now.old * before.new, now.new * before.old)
    first, *rest = film.shots
    cuts = {shot.start: now.frame(before.marker(shot.start)) for shot in rest}
    cuts[first.start] = math.floor((first.start - 1) / scale.speed) + 1

    def at(frame: int) -> int:
        return cuts.get(frame, scale.frame(frame))

    def span(start: int, end: int) -> tuple[int, int]:
        return at(start), max(at(start), at(end + 1) - 1)

    def shot(each: Shot) -> Shot:
        start, end = span(each.start, each.end)
        return replace(each, start=start, end=end)

    def event(each: Happening) -> Happening:
        start, end = span(each.start, each.end)
        frame = min(max(at(each.frame), start), end)
        foreseen = each.foreseen and at(each.foreseen)
        return replace(each, start=start, end=end, frame=frame, foreseen=foreseen)

    screen = []
    for each in film.screen:
        start, end = span(each.story_start, each.story_end)
        screen.append(replace(each, story_start=start, story_end=end))
    return replace(
        film,
        events=tuple(map(event, film.events)),
        shots=tuple(map(shot, film.shots)),
        coverage=tuple(map(shot, film.coverage)),
        replays=tuple(map(shot, film.replays)),
        screen=tuple(screen),
    )


def retime_story(staged: StagedStory, stretch: TimeStretch, first: int) -> StagedStory:
    """Convert a staged story from animation frames to scene frames, which start at `first`."""
    if stretch.speed == 1:
        return staged

    def at(time: int) -> int:
        # A story opens on a whole animation frame, which may come just before the scene does.
        return first if time == math.floor(stretch.time(first)) else stretch.frame(time)

    actions = []
    for action in staged.actions:
        indices = {name: at(time) for name, time in action.indices.items()}
        actions.append(replace(action, start=at(action.start), end=at(action.end), indices=indices))
    frames = range(at(staged.frames[0]), at(staged.frames[-1]) + 1)
    return replace(staged, frames=frames, actions=tuple(actions))
