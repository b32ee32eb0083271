from __future__ import annotations

from bisect import bisect_right
from dataclasses import replace
from functools import lru_cache

import numpy as np

from ...maths.arrays import Array
from ..actors.motion import ActorMotion
from ..actors.teleports import find_teleports
from .moves import SmoothedTrack


class TeleportHolds:
    """Each actor's stretches between teleports."""

    def __init__(self, motions: list[ActorMotion], routes: list[SmoothedTrack]) -> None:
        self.motions, self.routes = motions, routes
        self.breaks = [find_teleports(motion.actor, motion.take) for motion in motions]
        self._held = lru_cache(maxsize=32)(self._hold)

    def number(self, cast: tuple[int, ...], frames: Array) -> Array:
        """[frame]: the same for frames with no teleport of any of the cast between them."""
        breaks = sorted(frame for actor in cast for frame in self.breaks[actor])
        return np.searchsorted(breaks, frames, "right")

    def route(self, actor: int, frame: int) -> SmoothedTrack:
        if not self.breaks[actor]:
            return self.routes[actor]
        return self._held(actor, bisect_right(self.breaks[actor], frame))

    def as_at(self, cast: tuple[int, ...], frame: int) -> list[ActorMotion]:
        """All the motions, with those of the cast standing still outside this frame's stay."""
        return [self.route(m.index, frame).motion if m.index in cast else m for m in self.motions]

    def _hold(self, index: int, stay: int) -> SmoothedTrack:
        take = self.motions[index].take
        start, stop = [0, *self.breaks[index], len(take.frames)][stay : stay + 2]
        actors = list(take.actors)
        actors[index] = actors[index].during(np.arange(len(take.frames)).clip(start, stop - 1))
        return SmoothedTrack(ActorMotion(replace(take, actors=tuple(actors)), index))
