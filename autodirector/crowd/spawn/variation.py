"""Makes the agents of a group differ, and neighbours most of all."""

from __future__ import annotations

import numpy as np

from ...maths.arrays import Array
from ...maths.spatial_hash import min_by_owner, pairs_within, sum_by_owner

ROUNDS = 12
SHADES = 12


def about_one(random: np.random.Generator, count: int, most: float) -> Array:
    """A bell-shaped spread that never strays further than `most`."""
    return (1 + most * (2 * random.beta(2, 2, count) - 1)).astype(np.float32)


class Neighbourhood:
    """Who is next to whom at the start."""

    def __init__(self, places: Array) -> None:
        self.count = len(places)
        i, j = pairs_within(places, places, 2.5)
        self.i, self.j = i[i != j], j[i != j]
        gaps = np.abs(places[self.i] - places[self.j])
        nearest = min_by_owner(self.i, gaps, self.count, np.inf)
        close = gaps < 2 * nearest[self.i] + 0.5
        self.i, self.j, self.weights = self.i[close], self.j[close], gaps[close] ** -4

    def kinds(self, random: np.random.Generator, kinds: int) -> Array:
        """[agent]: whole numbers below `kinds`, in about equal shares."""
        return self._settle(random, np.eye(kinds))

    def shares(self, random: np.random.Generator) -> Array:
        """[agent]: from 0 to 1, far from its neighbours' round the circle."""
        steps = np.arange(SHADES)
        apart = np.abs((steps[:, None] - steps + SHADES // 2) % SHADES - SHADES // 2)
        shades = self._settle(random, np.exp(-((apart / 1.5) ** 2)))
        return ((shades + random.random(self.count) * 0.999) / SHADES).astype(np.float32)

    def _settle(self, random: np.random.Generator, likeness: Array) -> Array:
        kinds = len(likeness)
        chosen = random.permutation(self.count) % kinds
        for _ in range(ROUNDS if kinds > 1 else 0):
            votes = sum_by_owner(self.i * kinds + chosen[self.j], self.weights, self.count * kinds)
            costs = votes.reshape(-1, kinds) @ likeness
            costs[np.arange(self.count), chosen] -= 1e-6
            # Only a few change at a time, or neighbours would all jump to the same.
            turn = random.random(self.count) < 0.3
            chosen[turn] = (costs + 1e-7 * random.random(costs.shape))[turn].argmin(axis=1)
        return chosen
