"""Tables of costs by term, and how they are summed, sampled and shown."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np

from ...maths.arrays import Array
from .terms import HIDDEN_COST, Costs

SPARSE_STEP = 5  # samples


class TermCosts(dict[str, Array]):
    """Costs by the name of their term."""

    def add(self, *groups: Iterable[tuple[str, Array]]) -> TermCosts:
        for name, costs in (each for group in groups for each in group):
            self[name] = self[name] + costs if name in self else costs
        return self

    def total(self) -> Array:
        result: Array = sum(self.values(), np.zeros(()))
        return result

    def capped_means(self, most: float) -> Array:
        """[camera], or 0 with no terms: the mean over the samples of their totals, up to `most`."""
        result: Array = np.minimum(np.atleast_2d(self.total()), most).mean(axis=1)
        return result

    def table(self, cameras: int, samples: int) -> Array:
        """[camera, term, sample], in half precision, only to be shown."""
        table = np.empty((cameras, len(self), samples), np.float16)
        for number, each in enumerate(self.values()):
            table[:, number] = each
        return table


def per_step(costs: Array) -> Array:
    """Costs at cut points as costs between them. A fault at either end spoils the whole step."""
    worse = np.maximum(costs[:, :-1], costs[:, 1:])
    return np.where(worse >= HIDDEN_COST, worse, (costs[:, :-1] + costs[:, 1:]) / 2)


def as_scores(costs: Iterable[tuple[str, Array]]) -> dict[str, float]:
    """One cost for each term, as `Shot.scores` holds them: rounded, the largest first, no zeros."""
    rounded = [(name, round(float(each), 2)) for name, each in costs]
    return {name: each for name, each in sorted(rounded, key=lambda row: -row[1]) if each}


def spread_rows(count: int, wanted: int) -> Array:
    """Up to `wanted` of `count` rows, evenly spread, with both ends."""
    result: Array = np.unique(np.linspace(0, count - 1, wanted).astype(int))
    return result


def sparse_rows(count: int) -> Array:
    """Those of `count` samples on which grids of rays are cast."""
    return spread_rows(count, count // SPARSE_STEP + 2)


def resampled(values: Array, known: Array, wanted: Array) -> Array:
    """Values [camera, sample, ...] at the times `known`, linearly interpolated to others."""
    at = np.interp(wanted, known, np.arange(len(known)))
    before, after = values[:, np.floor(at).astype(int)], values[:, np.ceil(at).astype(int)]
    result: Array = before + (at % 1).reshape(-1, *[1] * (values.ndim - 2)) * (after - before)
    return result


def interpolated(costs: Iterable[tuple[str, Array]], rows: Array) -> Costs:
    """Costs [camera, row] on some rows, linearly interpolated to all."""
    return ((name, resampled(each, rows, np.arange(rows[-1] + 1))) for name, each in costs)
