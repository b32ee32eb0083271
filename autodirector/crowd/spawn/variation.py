"""Random variation between agents, arranged so that neighbours differ most."""

from __future__ import annotations

from functools import partial

import numpy as np

from ...maths.arrays import Array
from ...maths.random_streams import random_stream
from ...maths.spatial_hash import min_by_owner, pairs_within, sum_by_owner
from ...model.recipe import AgentGroup

ROUNDS, BINS = 12, 12  # of the search; round the circle of tints or phases
NEIGHBOUR_M = 2.5
CHANGE_SHARE = 0.3  # of the agents, in each round


def random_factors(random: np.random.Generator, count: int, spread: float) -> Array:
    """[agent]: factors within `spread` of 1, from a bell-shaped beta distribution."""
    return (1 + spread * (2 * random.beta(2, 2, count) - 1)).astype(np.float32)


def draw_traits(group: AgentGroup, kinds: int, places: Array) -> tuple[Array, Array, Array, Array]:
    """[agent]: the character (one of `kinds`), scale, tint and phase."""
    random, around = partial(random_stream, group.seed, group.name), Neighbourhood(places)
    characters = around.assign(random("characters"), np.eye(kinds))
    scales = random_factors(random("sizes"), len(places), group.size_variation)
    return characters, scales, around.shares(random("tints")), around.shares(random("phases"))


class Neighbourhood:
    """The weighted graph of near neighbours on the first frame."""

    def __init__(self, places: Array) -> None:
        self.count = len(places)
        i, j = pairs_within(places, places, NEIGHBOUR_M)
        self.i, self.j = i[i != j], j[i != j]
        gaps = np.abs(places[self.i] - places[self.j])
        nearest = min_by_owner(self.i, gaps, self.count, np.inf)
        close = gaps < 2 * nearest[self.i] + 0.5
        self.i, self.j, self.weights = self.i[close], self.j[close], gaps[close] ** -4

    def shares(self, random: np.random.Generator) -> Array:
        """[agent]: cyclic values from 0 to 1, far from the neighbours'."""
        steps = np.arange(BINS)
        apart = np.abs((steps[:, None] - steps + BINS // 2) % BINS - BINS // 2)
        bins = self.assign(random, np.exp(-((apart / 1.5) ** 2)))
        return ((bins + random.random(self.count) * 0.999) / BINS).astype(np.float32)

    def assign(self, random: np.random.Generator, similarity: Array) -> Array:
        """Graph colouring by local search: each takes the kind least like its neighbours'."""
        kinds = len(similarity)
        chosen = random.permutation(self.count) % kinds
        for _ in range(ROUNDS if kinds > 1 else 0):
            votes = sum_by_owner(self.i * kinds + chosen[self.j], self.weights, self.count * kinds)
            costs = votes.reshape(-1, kinds) @ similarity
            costs[np.arange(self.count), chosen] -= 1e-6
            # Only a few change at a time, or neighbours would all jump to the same.
            turn = random.random(self.count) < CHANGE_SHARE
            chosen[turn] = (costs + 1e-7 * random.random(costs.shape))[turn].argmin(axis=1)
        return chosen
