"""Reynolds' alignment and cohesion. Steering already keeps those on the ground apart."""

from __future__ import annotations

import numpy as np

from ...maths.arrays import Array
from ...maths.spatial_hash import unit_2d

SIGHT = 24  # comfort radii
ALIGNMENT, COHESION = 1.0, 1.2
GRAZE_S = 20.0  # before a herd with no goal makes for another place


def local_means(points: Array, values: Array, sight: float, random: np.random.Generator) -> Array:
    """[agent, column]: the mean over those in its cell, itself too.

    The cells are laid anew each time, so over a few ticks this is a smooth neighbourhood, at a cost
    that does not grow with the density.
    """
    cells = np.floor(points / sight + random.random(points.shape[1])).astype(np.int64)
    cells -= cells.min(axis=0)
    numbers: Array = cells @ np.cumprod(np.r_[1, cells.max(axis=0)[:-1] + 1])
    cell = np.unique(numbers, return_inverse=True)[1]
    sums = np.stack([np.bincount(cell, column) for column in values.T], axis=1)
    result: Array = (sums / np.bincount(cell)[:, None])[cell]
    return result


class Herd:
    def __init__(self, pasture: Array, count: int, random: np.random.Generator) -> None:
        self._pasture, self._random = pasture, random
        self._aim, self._until = 0j, -1.0
        self._pull = np.zeros(count, complex)

    def roam(self, seconds: float, places: Array) -> Array:
        """The way to the place that they all make for."""
        middle = places.mean()
        if seconds > self._until or abs(self._aim - middle) < places.std() + 1:
            options = self._random.choice(self._pasture, 4)
            self._aim, self._until = options[np.abs(options - middle).argmax()], seconds + GRAZE_S
        return unit_2d(self._aim - places)

    def together(
        self, agents: Array, places: Array, velocity: Array, ways: Array, comfort: float
    ) -> tuple[Array, Array]:
        """Ways, and shares of its pace: stragglers hurry, and leaders wait."""
        table = np.c_[places.real, places.imag, velocity.real, velocity.imag]
        means = local_means(table[:, :2], table, SIGHT * comfort, self._random)
        middle = 0.5 * (means[:, 0] + 1j * means[:, 1] + places.mean())
        inward = (middle - places) / (comfort * (4 + 3 * np.sqrt(len(places))))
        inward /= np.maximum(np.abs(inward), 1)
        pull = ALIGNMENT * unit_2d(means[:, 2] + 1j * means[:, 3]) + COHESION * inward
        self._pull[agents] += 0.2 * (pull - self._pull[agents])
        return unit_2d(1.5 * ways + self._pull[agents]), 1 + 0.3 * (inward * ways.conj()).real
