"""Ray and nearest-point queries on placed meshes.

Triangles are put in trees where they stand, which is quickest to ask. Meshes that have too many
copies for that go in a `CopyIndex`, and only the copies round the action get such a tree as well.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..core.progress import Progress, Work, finish
from ..maths.arrays import Array, cofactors, dot, length
from ..model.geometry import PlacedMesh, PlacedTable, RayHits, ShapeTable
from .box_tree import PROGRESS_LABEL, box_crossings, inverse_steps
from .copy_index import COPIES_PER_STEP, CopyIndex, build_copy_index
from .patches import BuildTree, Nearest, PatchSet, build_patches, kept_patches

# Triangles in copies, beyond each mesh's first. Up to the one figure no index is needed. With an
# index, the meshes that add least stay out of it, up to the other.
PLAIN_TRIANGLES, UNINDEXED_TRIANGLES = 600_000, 100_000
# Triangles of the copies round the action. A longer film casts more rays, so it repays more.
NEAR_TRIANGLES_PER_FRAME, MAX_NEAR_TRIANGLES = 1500, 2_000_000
FLATTEST = 1e-5  # a copy that is squashed further has no useful inverse
ANY_DISTANCE = 1e18  # its square still fits in single precision


@dataclass(frozen=True, eq=False)
class _Clearing:
    """A box round the action, and all the indexed copies that reach into it."""

    middle: Array  # [3, 1]
    halves: Array  # [3, 1]
    patches: PatchSet

    def cast(self, best: Nearest, starts: Array, directions: Array, lengths: Array) -> Array:
        """Improve on `best`. Returns how much of each ray that has settled."""
        offsets = self.middle - starts.T.copy()
        _, exits = box_crossings(offsets, self.halves, inverse_steps(directions.T.copy()))
        inside = (np.abs(offsets) < self.halves).all(axis=0)
        self.patches.cast(starts, directions, np.where(inside, lengths, -1), best)
        return np.where(inside, exits, 0)


@dataclass(frozen=True, eq=False)
class _Trees:
    plain: PatchSet
    index: CopyIndex | None = None
    clearing: _Clearing | None = None


class PatchRayCaster:
    """A `RayCaster` whose trees come from `build_tree`."""

    def __init__(self, placed: Sequence[PlacedMesh], build_tree: BuildTree) -> None:
        self.placed, self._build_tree = PlacedTable.of(placed), build_tree
        self._trees: _Trees | None = None

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_trees": None}  # another process builds its own

    def prepare(self) -> Work[None]:
        if self._trees is None:
            self._trees = yield from _build_trees(self.placed, self._build_tree)

    def _prepared(self) -> _Trees:
        if self._trees is None:
            self._trees = finish(_build_trees(self.placed, self._build_tree))
        return self._trees

    def cast(self, starts: Array, ends: Array) -> RayHits:
        lengths, trees = length(steps := ends - starts), self._prepared()
        directions = steps / np.maximum(lengths, 1e-12)[:, None]
        lengths = np.where(lengths < ANY_DISTANCE, lengths, -1)  # no tree is asked about a NaN
        best = trees.plain.cast(starts, directions, lengths)
        if trees.index:
            lengths, settled = np.where(lengths > 0, lengths, -1), np.zeros(len(starts))
            if trees.clearing:
                settled = trees.clearing.cast(best, starts, directions, lengths)
            trees.index.cast(best, starts, directions, settled, lengths)
        return RayHits(best.distances, best.meshes, best.triangles, self.placed)

    def nearest(self, points: Array, reach: float) -> tuple[Array, Array]:
        """`gaps`, and the index of the nearest placed mesh, or -1 if none is within reach."""
        trees = self._prepared()
        best = trees.plain.nearest(points, reach)
        if trees.index:
            trees.index.nearest(best, points)
        return best.distances, best.meshes

    def gaps(self, points: Array, reach: float) -> Array:
        return self.nearest(points, reach)[0]

    def owner(self, start: Array, end: Array) -> str | None:
        mesh = self.cast(start[None], end[None]).meshes[0]
        if mesh < 0:
            mesh = self.nearest(start[None], ANY_DISTANCE)[1][0]
        return self.placed[mesh][0] if mesh >= 0 else None


def _build_trees(placed: PlacedTable, build: BuildTree) -> Work[_Trees]:
    shapes = placed.shapes
    plain, indexed = yield from _divide(shapes)
    patches = yield from kept_patches(shapes, plain, build)
    if not len(indexed):
        return _Trees(patches)
    index = yield from build_copy_index(shapes, indexed, build)
    return _Trees(patches, index, (yield from _build_clearing(placed, indexed, build)))


def _divide(shapes: ShapeTable) -> Work[tuple[Array, Array]]:
    """The rows to put in trees where they stand, and those to index."""
    extra = (np.bincount(shapes.kinds, minlength=len(shapes.meshes)) - 1) * shapes.triangle_counts
    if extra.sum() <= PLAIN_TRIANGLES:
        return np.arange(len(shapes)), np.zeros(0, int)
    order, heavy = np.argsort(extra, kind="stable"), np.zeros(len(extra), bool)
    heavy[order] = np.cumsum(extra[order]) > UNINDEXED_TRIANGLES
    indexed, shown = heavy[shapes.kinds], np.ones(len(shapes), bool)
    for first in range(0, len(shapes), COPIES_PER_STEP):
        yield Progress(PROGRESS_LABEL, 0)
        some = slice(first, first + COPIES_PER_STEP)
        linear = shapes.matrices[some, :3, :3]
        crossed = cofactors(linear)
        spans = np.sqrt(np.einsum("nij,nij->n", crossed, crossed))
        sizes = np.sqrt(np.einsum("nij,nij->n", linear, linear))
        # Scaling a copy to nothing is a way to hide it.
        shown[some] = (spans > 0) & (sizes + length(shapes.matrices[some, :3, 3]) < ANY_DISTANCE)
        indexed[some] &= np.abs(dot(crossed[:, 0], linear[:, 0])) > FLATTEST * spans * sizes
    return np.flatnonzero(shown & ~indexed), np.flatnonzero(shown & indexed)


def _build_clearing(placed: PlacedTable, rows: Array, build: BuildTree) -> Work[_Clearing | None]:
    """The action's box, grown until the copies among `rows` that reach it use up the budget."""
    if placed.action is None:
        return None
    yield Progress(PROGRESS_LABEL, 0)
    shapes, (low, high) = placed.shapes, placed.action.box
    middle, halves = (low + high)[:, None] / 2, (high - low)[:, None] / 2
    middles, reach = shapes.bounds
    gaps = np.maximum.reduce(
        [np.abs(middles[rows, n] - middle[n]) - reach[rows, n] - halves[n] for n in range(3)]
    )
    budget = min(NEAR_TRIANGLES_PER_FRAME * placed.action.frames, MAX_NEAR_TRIANGLES)
    counts = shapes.triangle_counts[shapes.kinds[rows]]
    most = min(budget // counts.min(), len(rows) - 1)
    order = np.argpartition(gaps, most)[: most + 1]
    order = order[np.argsort(gaps[order], kind="stable")]
    fitting = np.searchsorted(np.cumsum(counts[order]), budget, side="right")
    margin = ANY_DISTANCE if fitting == len(rows) else gaps[order[fitting]]
    if margin <= -halves[:2].min():
        return None
    patches = yield from build_patches(shapes, rows[order[:fitting]], build, for_points=False)
    return _Clearing(middle, np.maximum(halves + margin, 0), patches)
