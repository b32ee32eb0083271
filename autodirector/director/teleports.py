"""A teleport is a cut. To a camera, the actor stays where it was when the camera was set up."""

from __future__ import annotations

from bisect import bisect_right
from dataclasses import replace
from functools import lru_cache

import numpy as np

from ..maths.arrays import Array, length
from ..model.take import Actor, Take
from .action.motion import Motion
from .action.presence import GLITCH_S, LEAST_M, LEAST_SHARE, seams
from .camera.grip import Route

# This many jumps, each this soon after the last, are the held poses of a blocking pass.
STEPPED, STEPPED_S = 3, 2.0


def teleports(actor: Actor, take: Take, glitch_s: float = GLITCH_S) -> list[int]:
    """The first frame after each, but for those within `glitch_s` of either end."""
    glitch, least = take.count(glitch_s), max(LEAST_SHARE * actor.size, LEAST_M)
    jumps = np.array(
        [
            frame
            for frame in seams(actor, take.rate)
            if glitch <= frame <= len(actor.core) - glitch
            and length(actor.core[frame] - actor.core[frame - 1]) > least
        ],
        int,
    )
    bursts = np.split(jumps, np.flatnonzero(np.diff(jumps) > take.count(STEPPED_S)) + 1)
    return [frame for burst in bursts if len(burst) < STEPPED for frame in burst.tolist()]


def without_teleports(actor: Actor, take: Take) -> Actor:
    """Its past is moved to where it is now, so that a jump is not taken for speed."""
    # On its first frame, a prop that is struck cannot be told from one that jumps.
    if actor.is_prop or not (breaks := teleports(actor, take, 0)):
        return actor
    shifts = np.zeros_like(actor.core)
    for frame in breaks:
        shifts[:frame] += actor.core[frame] - actor.core[frame - 1]
    return actor.during(slice(None), shifts)


class Stays:
    """Each actor's stretches between teleports."""

    def __init__(self, motions: list[Motion], routes: list[Route]) -> None:
        self.motions, self.routes = motions, routes
        self.breaks = [teleports(motion.actor, motion.take) for motion in motions]
        self._held = lru_cache(maxsize=32)(self._hold)

    def number(self, cast: tuple[int, ...], frames: Array) -> Array:
        """[frame]: the same for frames with no teleport of any of the cast between them."""
        breaks = sorted(frame for actor in cast for frame in self.breaks[actor])
        return np.searchsorted(breaks, frames, "right")

    def route(self, actor: int, frame: int) -> Route:
        if not self.breaks[actor]:
            return self.routes[actor]
        return self._held(actor, bisect_right(self.breaks[actor], frame))

    def as_at(self, cast: tuple[int, ...], frame: int) -> list[Motion]:
        """All the motions, with those of the cast standing still outside this frame's stay."""
        return [self.route(m.index, frame).motion if m.index in cast else m for m in self.motions]

    def _hold(self, index: int, stay: int) -> Route:
        take = self.motions[index].take
        start, stop = [0, *self.breaks[index], len(take.frames)][stay : stay + 2]
        actors = list(take.actors)
        actors[index] = actors[index].during(np.arange(len(take.frames)).clip(start, stop - 1))
        return Route(Motion(replace(take, actors=tuple(actors)), index))
