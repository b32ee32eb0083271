"""Directions spread over the sphere, and two kinds of table that are looked up by direction."""

from __future__ import annotations

from functools import cache

import numpy as np

from .arrays import Array, unit

GOLDEN_ANGLE = np.pi * (3 - np.sqrt(5))


@cache
def even_directions(count: int) -> Array:
    """[count, 3]: a Fibonacci spiral from the top down. Each stands for the same solid angle."""
    steps = np.arange(count)
    z = 1 - (2 * steps + 1) / count
    ring, turn = np.sqrt(1 - z * z), steps * GOLDEN_ANGLE
    return np.stack([ring * np.cos(turn), ring * np.sin(turn), z], axis=-1)


def map_directions(rows: int) -> Array:
    """[row, 2 * rows, 3]: the middles of a latitude-longitude map's cells, from the bottom up."""
    up = ((np.arange(rows) + 0.5) / rows - 0.5)[:, None] * np.pi
    turn = ((np.arange(2 * rows) + 0.5) / rows - 1) * np.pi
    parts = np.cos(up) * np.cos(turn), np.cos(up) * np.sin(turn), np.sin(up)
    return np.stack(np.broadcast_arrays(*parts), axis=-1)


def map_solid_angles(rows: int) -> Array:
    """[row, 2 * rows]: the size of each cell of that map."""
    bands = np.diff(np.sin(np.linspace(-np.pi / 2, np.pi / 2, rows + 1))) * np.pi / rows
    return np.repeat(bands[:, None], 2 * rows, axis=1)


def map_cells(directions: Array, rows: int) -> tuple[Array, Array]:
    """The row and the column of that map in which each unit vector lies."""
    row = (np.arcsin(np.clip(directions[..., 2], -1, 1)) / np.pi + 0.5) * rows
    column = (np.arctan2(directions[..., 1], directions[..., 0]) / np.pi + 1) * rows
    return np.minimum(row.astype(int), rows - 1), column.astype(int) % (2 * rows)


def octahedral_directions(side: int) -> Array:
    """[side * side, 3]: the nodes of a square grid that is folded round the sphere."""
    u, v = np.meshgrid(*[np.linspace(-1, 1, side)] * 2, indexing="ij")
    z = 1 - np.abs(u) - np.abs(v)
    fold = np.maximum(-z, 0)
    parts = u - np.copysign(fold, u), v - np.copysign(fold, v), z
    return unit(np.stack(parts, axis=-1)).reshape(-1, 3)


def octahedral_places(directions: Array, side: int) -> tuple[Array, Array]:
    """Where each direction lies along the two axes of that grid, from 0 to `side - 1`."""
    x, y, z = directions[..., 0], directions[..., 1], directions[..., 2]
    scale = 1 / np.maximum(np.abs(x) + np.abs(y) + np.abs(z), 1e-12)
    fold, half = np.maximum(-z, 0), (side - 1) / 2
    u, v = (((each + np.copysign(fold, each)) * scale + 1) * half for each in (x, y))
    return u, v
