"""Herds: Reynolds' alignment and cohesion on the ground. Collision avoidance gives separation."""

from __future__ import annotations

import numpy as np

from ...maths.arrays import Array
from ...maths.spatial_hash import unit_2d
from .state import dot_2d

SIGHT_RADII = 24
OWN_WEIGHT, ALIGNMENT_WEIGHT, COHESION_WEIGHT = 1.5, 1.0, 1.2
GRAZE_S = 20.0  # before a herd with no goal makes for another place
PULL_RATE, CATCH_UP_SHARE = 0.2, 0.3  # the pull's change on each tick; the most change of pace


def local_means(points: Array, values: Array, sight: float, random: np.random.Generator) -> Array:
    """[agent, column]: the mean of `values` over the agents in each one's grid cell.

    The grid is shifted at random on each call, so over a few ticks this is a smooth neighbourhood,
    at a cost that does not grow with the density.
    """
    cells = np.floor(points / sight + random.random(points.shape[1])).astype(np.int64)
    cells -= cells.min(axis=0)
    numbers: Array = cells @ np.cumprod(np.r_[1, cells.max(axis=0)[:-1] + 1])
    cell = np.unique(numbers, return_inverse=True)[1]
    sums = np.stack([np.bincount(cell, column) for column in values.T], axis=1)
    return (sums / np.bincount(cell)[:, None])[cell]


class Herd:
    def __init__(self, area: Array, count: int, random: np.random.Generator) -> None:
        self._area, self._random = area, random
        self._aim, self._until = 0j, -1.0
        self._pull = np.zeros(count, complex)

    def roam(self, seconds: float, places: Array) -> Array:
        """[agent]: the direction to the herd's shared destination, which changes now and then."""
        middle = places.mean()
        if seconds > self._until or abs(self._aim - middle) < places.std() + 1:
            options = self._random.choice(self._area, 4)
            self._aim, self._until = options[np.abs(options - middle).argmax()], seconds + GRAZE_S
        return unit_2d(self._aim - places)

    def steer(
        self, agents: Array, places: Array, velocity: Array, directions: Array, comfort: float
    ) -> tuple[Array, Array]:
        """New directions, and factors on pace: stragglers hurry, and leaders slow down."""
        table = np.c_[places.real, places.imag, velocity.real, velocity.imag]
        means = local_means(table[:, :2], table, SIGHT_RADII * comfort, self._random)
        middle = 0.5 * (means[:, 0] + 1j * means[:, 1] + places.mean())
        inward = (middle - places) / (comfort * (4 + 3 * np.sqrt(len(places))))
        inward /= np.maximum(np.abs(inward), 1)
        pull = ALIGNMENT_WEIGHT * unit_2d(means[:, 2] + 1j * means[:, 3]) + COHESION_WEIGHT * inward
        self._pull[agents] += PULL_RATE * (pull - self._pull[agents])
        paces = 1 + CATCH_UP_SHARE * dot_2d(inward, directions)
        return unit_2d(OWN_WEIGHT * directions + self._pull[agents]), paces
