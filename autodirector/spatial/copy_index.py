"""Exact ray and nearest-point queries on many copies of some meshes, which are each held once.

A tree of the copies' boxes finds those that a query comes near. A ray is then carried into the
mesh's own space. There the meshes stand side by side in slots, so that one cast serves them all.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..core.progress import Progress, Work
from ..maths.arrays import Array, cofactors, dot, length, min_max, transform
from ..maths.triangles import distances_to_triangles
from ..model.geometry import ShapeTable, TriangleMesh
from .box_tree import (
    PROGRESS_LABEL,
    BoxTree,
    box_crossings,
    box_gaps,
    build_box_tree,
    inverse_steps,
)
from .patches import BuildTree, Nearest, PatchSet, build_patches

# A mesh's longest side in its slot. It is large, since Blender's tree overlooks tiny triangles.
SLOT_SIZE, SLOT_SPACING, SLOT_MARGIN = 1000.0, 1500.0, 0.1
COPIES_PER_STEP = 50_000


@dataclass(frozen=True, eq=False)
class CopyIndex:
    shapes: ShapeTable
    rows: Array  # [copy]: which of the shapes it is
    copies: BoxTree
    slots: PatchSet
    slot_middles: Array  # [mesh, 3]
    slot_halves: Array  # [mesh, 3]
    middles: Array  # [copy, 3], in the world
    into_slot: Array  # [copy, 3, 3], about those middles
    triangles: dict[int, BoxTree]  # of each mesh

    def cast(
        self, best: Nearest, starts: Array, directions: Array, skipped: Array, lengths: Array
    ) -> None:
        """Improve on `best`. Nothing need be found on the first `skipped` of each ray."""
        rays = np.flatnonzero(skipped <= np.minimum(lengths, best.distances))
        skipped = skipped[rays]
        origins = (starts[rays] + skipped[:, None] * directions[rays]).T.astype(np.float32, "C")
        inverses = inverse_steps(directions[rays]).T.astype(np.float32, "C")
        limits = np.minimum(lengths, best.distances)[rays] - skipped

        def entries(some: Array, middles: Array, halves: Array) -> Array:
            offsets = middles - origins.take(some, axis=1)[:, None]
            near, far = box_crossings(offsets, halves, inverses.take(some, axis=1)[:, None])
            return np.where(near <= far, near, np.inf)

        for some, copies in self.copies.search(np.arange(len(rays)), entries, limits.take):
            own = rays[some]
            ends = np.minimum(lengths[own], best.distances[own])
            distances, triangles = self._cast_at(copies, starts[own], directions[own], ends)
            best.keep_nearest(own, distances, self.rows[copies], triangles)
            limits[some] = np.minimum(ends, best.distances[own]) - skipped[some]

    def _cast_at(
        self, copies: Array, starts: Array, directions: Array, lengths: Array
    ) -> tuple[Array, Array]:
        """The distance and the triangle of each ray's first hit on its own copy."""
        turns, kinds = self.into_slot.take(copies, axis=0), self.shapes.kinds[self.rows[copies]]
        starts = dot(turns, (starts - self.middles.take(copies, axis=0))[:, None])
        steps = dot(turns, directions[:, None])
        rates = length(steps)
        steps /= rates[:, None]
        halves = self.slot_halves.take(kinds, axis=0)
        near, far = box_crossings(-starts.T.copy(), halves.T.copy(), inverse_steps(steps.T.copy()))
        starts += near[:, None] * steps + self.slot_middles.take(kinds, axis=0)
        found = self.slots.cast(starts, steps, np.minimum(far, lengths * rates) - near)
        return (near + found.distances) / rates, found.triangles

    def nearest(self, best: Nearest, points: Array) -> None:
        """Improve on `best`."""
        axes = points.T.astype(np.float32, "C")

        def gaps(some: Array, middles: Array, halves: Array) -> Array:
            return box_gaps(middles - axes.take(some, axis=1)[:, None], halves)

        for some, copies in self.copies.search(np.arange(len(points)), gaps, best.distances.take):
            rows = self.rows[copies]
            kinds = self.shapes.kinds[rows]
            for kind in np.unique(kinds).tolist():
                self._nearest_on(best, points, some[kinds == kind], rows[kinds == kind], kind)

    def _nearest_on(
        self, best: Nearest, points: Array, some: Array, rows: Array, kind: int
    ) -> None:
        """For pairs of a point and a copy of one mesh. A stretched copy has other nearest points
        than its mesh, so they are measured in the world.
        """
        mesh, matrices = self.shapes.meshes[kind], self.shapes.matrices[rows, :3]
        matrices[..., 3] -= points[some]
        columns = matrices.T.astype(np.float32, "C")

        def gaps(pairs: Array, middles: Array, halves: Array) -> Array:
            own = columns.take(pairs, axis=2)
            offsets = np.einsum("jip,jbp->ibp", own[:3], middles) + own[3, :, None]
            return box_gaps(offsets, np.einsum("jip,jbp->ibp", np.abs(own[:3]), halves))

        found = self.triangles[kind].search(
            np.arange(len(rows)), gaps, lambda pairs: best.distances[some[pairs]]
        )
        for pairs, triangles in found:
            corners = transform(matrices[pairs, None], mesh.vertices[mesh.triangles[triangles]])
            best.keep_nearest(some[pairs], distances_to_triangles(corners), rows[pairs], triangles)


def build_copy_index(shapes: ShapeTable, rows: Array, build: BuildTree) -> Work[CopyIndex]:
    """An index of those rows, whose matrices must have inverses."""
    used = np.flatnonzero(np.bincount(shapes.kinds[rows])).tolist()
    ends = shapes.mesh_ends.astype(float)
    sizes = np.maximum(np.ptp(ends, axis=1).max(axis=1), 1e-12) / SLOT_SIZE
    side, slot_middles = int(len(used) ** (1 / 3)) + 1, np.zeros((len(ends), 3))
    slot_middles[used] = SLOT_SPACING * np.c_[np.unravel_index(range(len(used)), (side,) * 3)]
    slot_halves = np.ptp(ends, axis=1) / (2 * sizes[:, None]) + SLOT_MARGIN
    onto_slots = np.tile(np.eye(4), (len(ends), 1, 1))
    onto_slots[:, :3, :3] /= sizes[:, None, None]
    onto_slots[:, :3, 3] = slot_middles - ends.mean(axis=1) / sizes[:, None]
    in_slots = ShapeTable(shapes.meshes, np.arange(len(ends)), onto_slots)
    slots = yield from build_patches(in_slots, np.array(used), build, for_points=False)
    triangles = {}
    for kind in used:
        triangles[kind] = yield from _tree_of_triangles(shapes.meshes[kind])
    into_slot = np.empty((len(rows), 3, 3), np.float32)
    for first in range(0, len(rows), COPIES_PER_STEP):
        yield Progress(PROGRESS_LABEL, 0)
        some = rows[first : first + COPIES_PER_STEP]
        linear = shapes.matrices[some, :3, :3]
        crossed = cofactors(linear)
        scales = dot(crossed[:, 0], linear[:, 0]) * sizes[shapes.kinds[some]]
        into_slot[first : first + len(some)] = crossed.swapaxes(1, 2) / scales[:, None, None]
    middles, halves = (table[rows] for table in shapes.bounds)
    copies = yield from build_box_tree(middles.T, halves.T)
    return CopyIndex(
        shapes, rows, copies, slots, slot_middles, slot_halves, middles, into_slot, triangles
    )


def _tree_of_triangles(mesh: TriangleMesh) -> Work[BoxTree]:
    low, high = min_max(mesh.vertices.take(mesh.triangles, axis=0), 1)
    return (yield from build_box_tree((low + high).T / 2, (high - low).T / 2))
