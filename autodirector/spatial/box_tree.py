"""A tree of bounding boxes in arrays, which many queries go down together, nearest first."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from ..core.progress import Progress, Work
from ..maths.arrays import Array

BRANCHES = 8  # a power of two
AXIS_SAMPLES = 8  # boxes from which a group's longest side is judged
MAX_PAIRS = 2048  # of a query and a box, opened at a time; the farther ones wait
PROGRESS_LABEL = "Reading the set"

# From queries [pair], and middles and halves [3, branch, pair]: no more than the distance to
# anything in each box [branch, pair]. A box that is NaN must give NaN or infinity.
LeastDistances = Callable[[Array, Array, Array], Array]


@dataclass(frozen=True, eq=False)
class BoxTree:
    levels: list[Array]  # from the root down, each [node, middle or half * axis * branch]
    items: Array  # [leaf]: which of the boxes it is

    def search(
        self, queries: Array, least: LeastDistances, limits: Callable[[Array], Array]
    ) -> Iterator[tuple[Array, Array]]:
        """Batches of queries, each with a box that is within its limit.

        The limits are asked for afresh, so lowering them after one batch prunes the rest.
        """
        waiting = [(0, queries, np.zeros(len(queries), int), np.zeros(len(queries), np.float32))]
        while waiting:
            depth, queries, nodes, distances = waiting.pop()
            rows = np.flatnonzero(distances <= limits(queries))
            if len(rows) > MAX_PAIRS:
                rows = rows[np.argpartition(distances[rows], len(rows) // 2)]
                for half in (rows[len(rows) // 2 :], rows[: len(rows) // 2]):
                    waiting.append((depth, queries[half], nodes[half], distances[half]))
            elif len(rows) and depth == len(self.levels):
                yield queries[rows], self.items[nodes[rows]]
            elif len(rows):
                queries, nodes = queries[rows], nodes[rows]
                boxes = self.levels[depth].take(nodes, axis=0).T.copy().reshape(2, 3, BRANCHES, -1)
                distances = least(queries, *boxes)
                near = np.flatnonzero(distances <= limits(queries))
                branches, rows = np.divmod(near, len(queries))
                below = nodes[rows] * BRANCHES + branches
                waiting.append((depth + 1, queries[rows], below, distances.take(near)))


def build_box_tree(middles: Array, halves: Array) -> Work[BoxTree]:
    """A tree of one or more boxes, each [3, box]."""
    order = yield from _order_by_place(middles)
    ends = np.stack([middles - halves, middles + halves], dtype=np.float32).take(order, axis=2)
    levels: list[Array] = []
    while not levels or len(levels[0]) > 1:
        yield Progress(PROGRESS_LABEL, 0)
        spare = np.full((2, 3, -ends.shape[2] % BRANCHES), np.nan, np.float32)
        groups = np.concatenate([ends, spare], axis=2).reshape(2, 3, -1, BRANCHES)
        low, high = groups.swapaxes(2, 3).copy()
        slack = 2e-6 * np.maximum(np.abs(low), np.abs(high))  # for single precision
        boxes = np.stack([(low + high) / 2, (high - low) / 2 + slack])
        levels.insert(0, boxes.reshape(6 * BRANCHES, -1).T.copy())
        ends = np.stack([np.fmin.reduce(low, axis=1), np.fmax.reduce(high, axis=1)])
    return BoxTree(levels, order)


def _order_by_place(points: Array) -> Work[Array]:
    """An order of points [3, point] in which each aligned run of a power of two is compact.

    All the runs of one length are halved at once, each across its longest side.
    """
    count = points.shape[1]
    points, order = np.ascontiguousarray(points, np.float32), np.arange(count)
    half = 1 << (count - 1).bit_length() >> 1
    while half >= BRANCHES:
        yield Progress(PROGRESS_LABEL, 0)
        whole = count - count % (2 * half)
        for runs in (order[:whole].reshape(-1, 2 * half), order[None, whole:]):
            if runs.size > half:
                sample = points[:, runs[:, :: max(runs.shape[1] // AXIS_SAMPLES, 1)].T.copy()]
                axes = np.ptp(sample, axis=1).argmax(axis=0)
                keys = points.take(runs + count * axes[:, None])
                runs[:] = np.take_along_axis(runs, np.argpartition(keys, half, axis=1), axis=1)
        half //= 2
    return order


def inverse_steps(directions: Array) -> Array:
    """One over each component, for `box_crossings`."""
    result: Array = 1 / np.where(np.abs(directions) < 1e-12, 1e-12, directions)
    return result


def box_crossings(offsets: Array, halves: Array, inverses: Array) -> tuple[Array, Array]:
    """Where rays enter and leave boxes. A ray that misses leaves before it enters.

    Each is [3, ...], and `offsets` lead from a ray's start to its box's middle.
    """
    middles, reach = offsets * inverses, halves * np.abs(inverses)
    return np.maximum((middles - reach).max(axis=0), 0), (middles + reach).min(axis=0)


def box_gaps(offsets: Array, halves: Array) -> Array:
    """The distances from points to boxes, given as for `box_crossings`."""
    result: Array = np.sqrt((np.maximum(np.abs(offsets) - halves, 0) ** 2).sum(axis=0))
    return result
