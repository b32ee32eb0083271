"""The measures of an actor's motion that recognisers share.

The further measures that tell what a body is doing with its limbs.
"""

from __future__ import annotations

from functools import cached_property

import numpy as np

from ...maths.arrays import Array, flat, from_bearing, length, runs, unit
from ...maths.filters import derivative, smooth
from ...model.actor import Actor
from ...model.scene_model import SceneModel
from .teleports import continuous_spans

GRAVITY = 9.81
# In units of `Motion.natural_speed`. A person walks at about 0.3 and runs at 0.9.
MOVING_GAIT, FAST_GAIT = 0.09, 0.58


class ActorMotion:
    def __init__(self, take: SceneModel, index: int) -> None:
        self.take, self.index = take, index
        self.world = take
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
        result: Array = derivative(self.place, self.take.rate) * self.actor.present[:, None]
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
        found = runs(self.gait > MOVING_GAIT, self.take.count(0.4), self.take.count(0.4))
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
        return from_bearing(self.actor.facing)

    @cached_property
    def stature(self) -> Array:
        """[frame]: how high it holds its head, where 1 is standing."""
        result: Array = (self.actor.eye[:, 2] - self.actor.low[:, 2]) / (0.92 * self.actor.size)
        return result

    def near(self, other: ActorMotion, frame: int, sizes: float) -> bool:
        """Whether they are within that many of the other's sizes."""
        gap = length(self.actor.core[frame] - other.actor.core[frame])
        return bool(gap < sizes * other.actor.size)

    def in_body_space(self, points: Array, origin: Array) -> Array:
        """Points [frame, point, 3] as ahead, left and up of an origin, in body heights."""
        offsets = (points - origin[:, None]) / self.actor.size
        ahead, left = self.forward[:, None], from_bearing(self.actor.facing + np.pi / 2)[:, None]
        parts = [(offsets * ahead).sum(axis=2), (offsets * left).sum(axis=2), offsets[..., 2]]
        return np.stack(parts, axis=2)

    @cached_property
    def liveliness(self) -> Array:
        """[frame]: how much its hands, or else its surface, stir, in body sizes a second."""
        actor = self.actor
        points = actor.limbs.hands if actor.limbs else actor.hull.points(slice(None))[:, :8]
        own = self.blur((points - actor.core[:, None]) / actor.size, 0.04)
        speeds = length(derivative(own, self.take.rate)).max(axis=1)
        result: Array = self.blur(speeds, 0.3) * actor.present
        return result


def measure_motions(take: SceneModel) -> list[ActorMotion]:
    return [ActorMotion(take, index) for index in range(len(take.actors))]


ANKLE = 0.065  # of a figure's height: no joint is higher than this when it rests on the ground
USUAL_HIPS = 0.5


class BodyMotion(ActorMotion):
    """A motion in which a teleport is no move."""

    @cached_property
    def stretches(self) -> list[slice]:
        return continuous_spans(self.actor, self.take.rate)

    def rate(self, values: Array) -> Array:
        return np.concatenate([derivative(values[part], self.take.rate) for part in self.stretches])

    def unbroken(self, start: int, end: int) -> bool:
        """Whether it is there, with no teleport, from one frame to another."""
        whole = not any(start < part.start <= end for part in self.stretches[1:])
        return whole and bool(self.actor.present[max(start, 0)])

    @cached_property
    def place(self) -> Array:
        core, sigma = self.actor.core, 0.2 * self.take.rate
        return np.concatenate([smooth(core[p], sigma, keep_slope=True) for p in self.stretches])

    @cached_property
    def velocity(self) -> Array:
        result: Array = self.rate(self.place) * self.actor.present[:, None]
        return result

    @cached_property
    def heading(self) -> Array:
        """[frame, 3]: the way that it is going."""
        return unit(self.velocity)

    @cached_property
    def sole(self) -> Array:
        """[frame]: the height of its lowest point, but for a sword or a hem that dips lower."""
        actor = self.actor
        if not actor.limbs:
            return actor.low[:, 2]
        ends = np.c_[actor.limbs.feet[..., 2], actor.limbs.hands[..., 2], actor.core[:, 2]]
        lowest = np.minimum(ends.min(axis=1), actor.eye[:, 2] - ANKLE * actor.size)
        result: Array = np.maximum(actor.low[:, 2], lowest - ANKLE * actor.size)
        return result

    @cached_property
    def hips(self) -> Array:
        """[frame]: how high a figure holds its hips, where 1 is standing."""
        result: Array = (self.actor.core[:, 2] - self.sole) / max(self.actor.hip_height, 1e-6)
        return result

    @cached_property
    def erect(self) -> Array:
        """[frame]: 1 with its head above its hips, and 0 with its back level."""
        return unit(self.actor.eye - self.actor.core)[:, 2]

    @cached_property
    def hands(self) -> Array:
        """[frame, side, 3]: ahead, left and up of the chest, in body heights."""
        assert self.actor.limbs
        return self.in_body_space(self.actor.limbs.hands, self.actor.limbs.chest)

    @cached_property
    def feet(self) -> Array:
        """[frame, side, 3]: ahead, left and up of the hips, in body heights."""
        assert self.actor.limbs
        return self.in_body_space(self.actor.limbs.feet, self.actor.core)

    @cached_property
    def tread(self) -> Array:
        """[frame]: the gait that its legs show, by how fast the lower foot passes under it."""
        assert self.actor.limbs
        offsets = self.actor.limbs.feet - self.actor.core[:, None]
        lower = offsets[..., 2].argmin(axis=1)
        passing = flat(self.rate(offsets))[np.arange(len(lower)), lower]
        # Legs swing as pendulums do, so short ones make the same gait at a lower speed.
        legs = np.sqrt(min(self.actor.hip_height / (USUAL_HIPS * self.actor.size), 1))
        result: Array = length(self.blur(passing, 0.25)) / (legs * self.natural_speed)
        return result

    def floor_below(self, points: Array, reach: float) -> Array:
        """[point]: the height of the set under each, or minus infinity."""
        result: Array = points[:, 2] - self.take.solid.hits(points, points - (0, 0, reach))
        return result
