"""Stances, the unbroken runs of a foot's contact, for many bodies at once."""

from __future__ import annotations

import numpy as np

from ..maths.arrays import Array


class Stances:
    """All bodies' stances, as the rows of one flat table. `of` [row] is each row's stance."""

    def __init__(self, planted: Array) -> None:
        self.shape = planted.shape
        self.bodies, self.frames = np.nonzero(planted.T)
        begins = np.r_[True, (np.diff(self.frames) != 1) | (np.diff(self.bodies) != 0)]
        begins = begins[: len(self.frames)]
        self.firsts, self.of = np.flatnonzero(begins), np.cumsum(begins) - 1
        self.lengths = np.diff(self.firsts, append=len(self.frames))

    def gather(self, table: Array) -> Array:
        """[frame, body, ...] to [row, ...]."""
        return table[self.frames, self.bodies]

    def scatter(self, rows: Array) -> Array:
        """[row, ...] to [frame, body, ...], with zeros outside the stances."""
        table = np.zeros((*self.shape, *rows.shape[1:]), np.float32)
        table[self.frames, self.bodies] = rows
        return table

    def cancel(self, slips: Array) -> Array:
        """[row, ...]: offsets that cancel the slips between rows, centred on their range."""
        total = np.cumsum(np.r_[np.zeros((1, *slips.shape[1:])), slips], axis=0)
        high, low = (extreme.reduceat(total, self.firsts) for extreme in (np.maximum, np.minimum))
        result: Array = ((high + low) / 2)[self.of] - total
        return result

    def centred(self, values: Array) -> Array:
        """The values, less their mean over each stance."""
        result: Array = values - (np.add.reduceat(values, self.firsts).T / self.lengths).T[self.of]
        return result

    def argmin(self, values: Array) -> Array:
        """[stance]: the row with the smallest value."""
        result: Array = np.lexsort((values, self.of))[self.firsts]
        return result
