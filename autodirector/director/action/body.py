"""The further measures that tell what a body is doing with its limbs."""

from __future__ import annotations

from functools import cached_property

import numpy as np

from ...maths.arrays import Array, flat, length, unit
from ...maths.smoothing import rate, smooth
from .motion import Motion
from .presence import stretches

ANKLE = 0.065  # of a figure's height: no joint is higher than this when it rests on the ground
USUAL_HIPS = 0.5


class Body(Motion):
    """A motion in which a teleport is no move."""

    @cached_property
    def stretches(self) -> list[slice]:
        return stretches(self.actor, self.take.rate)

    def rate(self, values: Array) -> Array:
        return np.concatenate([rate(values[part], self.take.rate) for part in self.stretches])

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
