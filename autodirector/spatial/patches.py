"""Triangles where they stand in the world, split at the median into patches with a BVH each.

Rays go through Embree where it is installed, which takes several patches in one tree.
"""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, Generic, Protocol, TypeVar

import numpy as np

from ..core.progress import Progress, Work
from ..maths.arrays import Array
from ..model.geometry import ShapeTable
from .box_tree import PROGRESS_LABEL, box_crossings, inverse_steps
from .embree_tree import EmbreeTree, embree_device

PATCH_TRIANGLES = 100_000  # building a tree cannot be paused, so each must be quick
EMBREE_TRIANGLES = 600_000  # likewise
LAZY_TRIANGLES = 20_000  # with Embree, a smaller patch gets its own tree once a point comes near


class TriangleTree(Protocol):
    """A backend. Each query gives each row's distance, not finite for a miss, and its triangle."""

    def cast(self, starts: Array, directions: Array, lengths: Array) -> tuple[Array, Array]: ...

    def nearest(self, points: Array, reach: float) -> tuple[Array, Array]: ...


BuildTree = Callable[[Array, Array], TriangleTree]  # from vertices and triangles
Tree = TypeVar("Tree", covariant=True)


class Nearest:
    """The best answer so far to each of some queries. -1 stands for none."""

    def __init__(self, count: int, reach: float) -> None:
        self.distances = np.full(count, float(reach))
        self.meshes, self.triangles = np.full((2, count), -1)

    def keep_nearest(
        self, queries: Array, distances: Array, meshes: Array, triangles: Array
    ) -> None:
        """Take those answers that are better. A query may have several."""
        rows = np.flatnonzero(distances < self.distances[queries])
        rows = rows[np.lexsort((meshes[rows], distances[rows]))]
        queries, firsts = np.unique(queries[rows], return_index=True)
        rows = rows[firsts]
        self.distances[queries] = distances[rows]
        self.meshes[queries], self.triangles[queries] = meshes[rows], triangles[rows]


@dataclass(frozen=True, eq=False)
class TrianglePatch(Generic[Tree]):
    """Some triangles that lie near each other, with their bounding box."""

    build: Callable[[], Tree]
    sources: Array  # [triangle, 2]: the index of its placed mesh, and its index in that mesh
    low: Array
    high: Array

    @cached_property
    def tree(self) -> Tree:
        return self.build()

    def keep_nearer(self, best: Nearest, rows: Array, found: tuple[Array, Array]) -> None:
        """Write a tree's answers for `rows` over the best so far, where they are nearer."""
        nearer = np.flatnonzero(found[0] < best.distances[rows])
        rows, triangles = rows[nearer], found[1][nearer].astype(int)
        best.distances[rows] = found[0][nearer]
        best.meshes[rows], best.triangles[rows] = self.sources.take(triangles, axis=0).T


@dataclass(frozen=True)
class PatchSet:
    """The same triangles, divided for each kind of query."""

    for_rays: list[TrianglePatch[TriangleTree | EmbreeTree]]
    for_points: list[TrianglePatch[TriangleTree]]

    def cast(
        self, starts: Array, directions: Array, lengths: Array, best: Nearest | None = None
    ) -> Nearest:
        """The first hits, written over `best` if there is one. A negative length skips its ray."""
        best = best or Nearest(len(starts), np.inf)
        for patch, entries in self._patches_crossed(starts, directions, lengths):
            lengths = np.minimum(lengths, best.distances)
            if len(rows := np.flatnonzero(entries <= lengths)):
                some = slice(None) if len(rows) == len(starts) else rows  # spares the copies
                found = patch.tree.cast(starts[some], directions[some], lengths[some])
                patch.keep_nearer(best, rows, found)
        return best

    def _patches_crossed(
        self, starts: Array, directions: Array, lengths: Array
    ) -> list[tuple[TrianglePatch[TriangleTree | EmbreeTree], Array]]:
        """Patches, nearest first, each with how far along each ray its box begins."""
        if len(self.for_rays) < 2 or not len(starts):
            return [(patch, np.zeros(len(starts))) for patch in self.for_rays]
        origins, steps = starts.T.copy(), directions.T.copy()
        both = np.concatenate([origins, origins + steps * lengths], axis=1)
        low, high = np.fmin.reduce(both, axis=1), np.fmax.reduce(both, axis=1)
        inverses, crossed = inverse_steps(steps), []
        for patch in self.for_rays:
            if ((patch.low <= high) & (patch.high >= low)).all():
                middle, halves = (patch.low + patch.high) / 2, (patch.high - patch.low) / 2
                near, far = box_crossings(middle[:, None] - origins, halves[:, None], inverses)
                crossed.append((patch, np.where(near <= far, near, np.inf)))
        return sorted(crossed, key=lambda each: np.minimum(each[1], 1e4).sum())

    def nearest(self, points: Array, reach: float) -> Nearest:
        best = Nearest(len(points), reach)
        axes = points.T.copy()  # numpy is slow to reduce over a short inner axis
        for patch in self.for_points:
            near = (axes > patch.low[:, None] - reach) & (axes < patch.high[:, None] + reach)
            if len(rows := np.flatnonzero(near.all(axis=0))):
                patch.keep_nearer(best, rows, patch.tree.nearest(points[rows], reach))
        return best


# The last large set is kept, since each retake of a shot reads the same set again.
_last_patches: dict[tuple[bytes, Any], PatchSet] = {}


def kept_patches(shapes: ShapeTable, rows: Array, build: BuildTree) -> Work[PatchSet]:
    """`build_patches`, unless they are those of the last large set."""
    if shapes.triangle_counts[shapes.kinds[rows]].sum() <= PATCH_TRIANGLES:
        return (yield from build_patches(shapes, rows, build))
    if (key := ((yield from _fingerprint(shapes, rows)), embree_device())) in _last_patches:
        return _last_patches[key]
    patches = yield from build_patches(shapes, rows, build)
    _last_patches.clear()
    return _last_patches.setdefault(key, patches)


def build_patches(
    shapes: ShapeTable, rows: Array, build: BuildTree, for_points: bool = True
) -> Work[PatchSet]:
    """The patches of those rows of `shapes`, for rays, and for nearest points if asked."""
    device = embree_device()
    vertices, triangles, sources = yield from _join_meshes(shapes, rows)
    patches, done = PatchSet([], []), 0
    for region in _split(vertices, triangles, np.arange(len(triangles)), EMBREE_TRIANGLES):
        embree, parts = None if device is None else EmbreeTree(device), []
        yield Progress(PROGRESS_LABEL, done / len(triangles))
        for some in _split(vertices, triangles, region, PATCH_TRIANGLES):
            yield Progress(PROGRESS_LABEL, done / len(triangles))
            used, corners = np.unique(triangles[some], return_inverse=True)
            mesh = vertices[used], corners.reshape(-1, 3).astype(np.int32)
            slack = 1e-4 + 1e-6 * np.abs(mesh[0]).max()  # trees work in single precision
            box = mesh[0].min(0) - slack, mesh[0].max(0) + slack
            parts.append(TrianglePatch(partial(build, *mesh), sources[some], *box))
            if embree:
                embree.add(*mesh)
        for part in parts:
            yield Progress(PROGRESS_LABEL, done / len(triangles))
            done += len(part.sources)
            if not embree or (for_points and len(part.sources) > LAZY_TRIANGLES):
                _ = part.tree
        yield Progress(PROGRESS_LABEL, done / len(triangles))
        patches.for_rays.extend([_as_one_patch(embree, parts)] if embree else parts)
        patches.for_points.extend(parts if for_points else ())
    return patches


def _split(vertices: Array, triangles: Array, rows: Array, most: int) -> Iterator[Array]:
    """Those rows of `triangles` in parts of about one size, cut across their longest side."""
    waiting = [rows] if len(rows) else []
    while waiting:
        if len(rows := waiting.pop()) <= most:
            yield rows
            continue
        axis = np.ptp(vertices[triangles[rows[:: len(rows) // 5000], 0]], axis=0).argmax()
        count = -(-len(rows) // most)
        share = len(rows) * (count // 2) // count
        order = np.argpartition(vertices[triangles[rows, 0], axis], share)
        waiting += rows[order[:share]], rows[order[share:]]


def _as_one_patch(
    tree: EmbreeTree, parts: Sequence[TrianglePatch[TriangleTree]]
) -> TrianglePatch[EmbreeTree]:
    tree.build()
    low, high = np.min([p.low for p in parts], axis=0), np.max([p.high for p in parts], axis=0)
    return TrianglePatch(lambda: tree, np.concatenate([p.sources for p in parts]), low, high)


def _fingerprint(shapes: ShapeTable, rows: Array) -> Work[bytes]:
    whole = hashlib.sha1(rows.tobytes() + shapes.matrices[rows].tobytes(), usedforsecurity=False)
    for mesh, copies in shapes.by_mesh(rows):
        yield Progress(PROGRESS_LABEL, 0)
        for table in (mesh.vertices, mesh.triangles, copies):
            whole.update(str(table.shape).encode() + table.tobytes())
    return whole.digest()


def _join_meshes(shapes: ShapeTable, rows: Array) -> Work[tuple[Array, Array, Array]]:
    """Vertices in the world, triangles, and each triangle's source, as in `TrianglePatch`."""
    vertices, triangles = [np.zeros((0, 3), np.float32)], [np.zeros((0, 3), np.int32)]
    sources, first = [np.zeros((0, 2), np.int32)], 0
    for mesh, copies in shapes.by_mesh(rows):
        yield Progress(PROGRESS_LABEL, 0)
        matrices = shapes.matrices[copies]
        points = mesh.vertices @ matrices[:, :3, :3].swapaxes(1, 2) + matrices[:, None, :3, 3]
        valid = np.abs(points).max(axis=(1, 2), initial=0) < 1e30  # a NaN would hide the others
        vertices.append(points[valid].reshape(-1, 3).astype(np.float32))
        firsts = first + len(mesh.vertices) * np.arange(valid.sum(), dtype=np.int32)
        triangles.append((mesh.triangles + firsts[:, None, None]).reshape(-1, 3))
        own = np.empty((len(firsts), len(mesh.triangles), 2), np.int32)
        own[..., 0], own[..., 1] = copies[valid, None], np.arange(len(mesh.triangles))
        sources.append(own.reshape(-1, 2))
        first += len(vertices[-1])
    return np.concatenate(vertices), np.concatenate(triangles), np.concatenate(sources)
