"""The measures of an actor's motion that recognisers share."""

from __future__ import annotations

from functools import cached_property

import numpy as np

from ...maths.arrays import Array, along, flat, length, runs
from ...maths.smoothing import rate, smooth
from ...model.take import Actor, Take

GRAVITY = 9.81
# In units of `Motion.natural_speed`. A person walks at about 0.3 and runs at 0.9.
MOVING, FAST = 0.09, 0.58


class Motion:
    def __init__(self, take: Take, index: int) -> None:
        self.take, self.index = take, index
        self.actor: Actor = take.actors[index]
        # Bodies of different sizes move alike at speeds that go with the root of their size.
        self.natural_speed = float(np.sqrt(GRAVITY * self.actor.size))

    def blur(self, values: Array, seconds: float) -> Array:
        return smooth(values, seconds * self.take.rate)

    @cached_property
    def place(self) -> Array:
        """[frame, 3]: its path without the sway of each step."""
        return smooth(self.actor.core, 0.2 * self.take.rate, keep_slope=True)

    @cached_property
    def velocity(self) -> Array:
        result: Array = rate(self.place, self.take.rate) * self.actor.present[:, None]
        return result

    @cached_property
    def speed(self) -> Array:
        return length(self.velocity if self.actor.is_prop else flat(self.velocity))

    @cached_property
    def gait(self) -> Array:
        result: Array = self.speed / self.natural_speed
        return result

    @cached_property
    def journeys(self) -> list[range]:
        """The stretches in which it really goes somewhere."""
        found = runs(self.gait > MOVING, self.take.count(0.4), self.take.count(0.4))
        size = self.actor.size
        return [
            r for r in found if length(np.ptp(self.place[r.start : r.stop], axis=0)) > 0.5 * size
        ]

    @cached_property
    def moving(self) -> Array:
        flags = np.zeros(len(self.gait), bool)
        for journey in self.journeys:
            flags[journey.start : journey.stop] = True
        return flags

    @cached_property
    def forward(self) -> Array:
        return along(self.actor.facing)

    @cached_property
    def stature(self) -> Array:
        """[frame]: how high it holds its head, where 1 is standing."""
        result: Array = (self.actor.eye[:, 2] - self.actor.low[:, 2]) / (0.92 * self.actor.size)
        return result

    def near(self, other: Motion, frame: int, sizes: float) -> bool:
        """Whether they are within that many of the other's sizes."""
        gap = length(self.actor.core[frame] - other.actor.core[frame])
        return bool(gap < sizes * other.actor.size)

    def in_body_space(self, points: Array, origin: Array) -> Array:
        """Points [frame, point, 3] as ahead, left and up of an origin, in body heights."""
        offsets = (points - origin[:, None]) / self.actor.size
        ahead, left = self.forward[:, None], along(self.actor.facing + np.pi / 2)[:, None]
        parts = [(offsets * ahead).sum(axis=2), (offsets * left).sum(axis=2), offsets[..., 2]]
        return np.stack(parts, axis=2)

    @cached_property
    def liveliness(self) -> Array:
        """[frame]: how much its hands, or else its surface, stir, in body sizes a second."""
        actor = self.actor
        points = actor.limbs.hands if actor.limbs else actor.hull.points(slice(None))[:, :8]
        own = self.blur((points - actor.core[:, None]) / actor.size, 0.04)
        speeds = length(rate(own, self.take.rate)).max(axis=1)
        result: Array = self.blur(speeds, 0.3) * actor.present
        return result


def motions_of(take: Take) -> list[Motion]:
    return [Motion(take, index) for index in range(len(take.actors))]
