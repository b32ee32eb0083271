"""Remembers a colour for each small patch of the set, so that nearby rays share the work."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from ...maths.arrays import Array

SLOT_BITS = 20
# Large odd numbers that mix a cell, a normal, a cell size and a state into one key.
MIXERS = np.random.default_rng(0).integers(2**61, 2**62, 8) * 2 + 1


class PlaceCache:
    """A hash table of fixed size, in which a new entry takes the place of an old one."""

    def __init__(self) -> None:
        self._keys = np.zeros(1 << SLOT_BITS, np.int64)
        self._colours = np.zeros((1 << SLOT_BITS, 3), np.float32)

    def clear(self) -> None:
        self._keys.fill(0)

    def get(self, keys: Array, compute: Callable[[Array], Array]) -> Array:
        """[key, 3]. `compute` is given one row for each key that is not known."""
        slots = (keys >> (64 - SLOT_BITS)) & ((1 << SLOT_BITS) - 1)
        colours: Array = self._colours.take(slots, axis=0)
        if len(missing := np.flatnonzero(self._keys.take(slots) != keys)):
            _, firsts, copies = np.unique(keys[missing], return_index=True, return_inverse=True)
            found = compute(rows := missing[firsts])
            colours[missing] = found[copies]
            self._keys[slots[rows]], self._colours[slots[rows]] = keys[rows], found
        return colours


def patch_keys(points: Array, normals: Array, sizes: Array, states: Array | int = 0) -> Array:
    """[point]: equal for points that face alike in one cell, of up to about their `sizes`.

    Normals are rounded to whole numbers, so longer ones are told apart more finely.
    """
    levels = np.frexp(sizes)[1] - 1
    cells = np.floor(points * np.ldexp(1.0, -levels)[:, None]).astype(np.int64)
    sides = np.rint(normals).astype(np.int64)
    keys: Array = cells @ MIXERS[:3] + sides @ MIXERS[3:6]
    keys += levels.astype(np.int64) * MIXERS[6] + (np.asarray(states, np.int64) + 1) * MIXERS[7]
    return keys
