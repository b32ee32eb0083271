"""Scatters agents over an area, as far apart as it allows and never overlapping."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ...maths.arrays import Array
from ...maths.spatial_hash import pairs_within
from ...navigation.grid import OPEN_M, NavGrid
from ..sim.state import STOREY_M

LOOSENESS = (1, 1, 1, 0.6, 0.6, 0.3, 0.3, *[0] * 14)  # of the spare room, round by round
MAX_SPARE_M = 0.6


@dataclass(frozen=True, eq=False)
class Discs:
    """Room that is taken."""

    places: Array
    z: Array
    radii: Array

    @classmethod
    def none(cls) -> Discs:
        return cls(np.empty(0, complex), np.empty(0), np.empty(0))

    def __len__(self) -> int:
        return len(self.places)

    def __add__(self, other: Discs) -> Discs:
        return Discs(
            np.r_[self.places, other.places], np.r_[self.z, other.z], np.r_[self.radii, other.radii]
        )

    def __getitem__(self, rows: Array | slice) -> Discs:
        return Discs(self.places[rows], self.z[rows], self.radii[rows])

    def gaps(self, others: Discs, reach: float) -> tuple[Array, Array, Array]:
        """The pairs whose rims are within `reach`, and the gap between those."""
        found = []
        small = others.radii <= 2 * self.radii.max(initial=0)
        for rows in map(np.flatnonzero, (small, ~small)):  # or one lorry would widen every search
            span = self.radii.max(initial=0) + others.radii[rows].max(initial=0) + reach
            i, j = pairs_within(self.places, others.places[rows], float(span))
            found.append((i, rows[j]))
        i, j = (np.concatenate(column) for column in zip(*found, strict=True))
        gaps = np.abs(self.places[i] - others.places[j]) - self.radii[i] - others.radii[j]
        near = (gaps < reach) & (np.abs(self.z[i] - others.z[j]) < STOREY_M)
        return i[near], j[near], gaps[near]

    def apart(self, spare: float) -> Array:
        """[disc]: whether it is clear of all that come before it."""
        i, j, _ = self.gaps(self, spare)
        result: Array = np.bincount(i[j < i], minlength=len(self)) == 0
        return result


def scatter(
    grid: NavGrid,
    nodes: Array,
    count: int,
    radius: float,
    taken: Discs,
    random: np.random.Generator,
    weights: Array | None = None,
) -> Discs:
    """Up to `count` places. The rounds are few and bounded by the area, so a full one ends soon."""
    placed = Discs.none()
    area = len(nodes) * grid.cell**2
    chances = None if weights is None else weights / weights.sum()
    spare = (
        0.0
        if weights is not None
        else np.clip(0.6 * np.sqrt(area / max(count, 1)) - 2 * radius, 0, MAX_SPARE_M)
    )
    for looseness in LOOSENESS:
        if len(placed) == count or not len(nodes):
            break
        gap = float(spare * looseness)
        tries = int(min(area / (2 * radius + gap) ** 2, 8 * count)) + 8
        chosen = random.choice(nodes, tries if len(placed) == 0 else 3 * tries, p=chances)
        jitter = random.uniform(-0.5, 0.5, (len(chosen), 2)) @ np.array([1, 1j]) * grid.cell
        darts = Discs(grid.centres[chosen] + jitter, grid.z[chosen], np.full(len(chosen), radius))
        free = grid.room(darts.places, chosen) >= min(0.9 * radius + gap / 4, OPEN_M - 0.1)
        free[darts.gaps(taken + placed, gap)[0]] = False
        # Too many at once would crowd each other out most where the paint is thickest.
        darts = darts[free][: tries if weights is None else min(tries, count // 2 + 8)]
        placed += darts[darts.apart(gap)][: count - len(placed)]
    return placed
