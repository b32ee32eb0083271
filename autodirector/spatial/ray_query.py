"""Ray and nearest-point queries on meshes, split at the median into patches with a BVH each.

Rays go through Embree where it is installed, which takes several patches in one tree.
"""

from __future__ import annotations

import hashlib
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, Generic, Protocol, TypeVar

import numpy as np

from ..core.progress import Progress, Work, finish
from ..maths.arrays import Array, length
from ..model.geometry import PlacedMesh, RayHits, TriangleMesh
from .embree_tree import EmbreeTree, embree_device

TRIANGLE_BUDGET = 3_000_000  # above this, repeated meshes are simplified
MIN_REPEATS_TO_SIMPLIFY = 9
SIMPLIFY_CELLS = (64, 32, 16, 8, 4, 2)  # along a mesh's longest side, tried in turn
PATCH_TRIANGLES = 100_000  # building a tree cannot be paused, so each must be quick
EMBREE_TRIANGLES = 600_000  # likewise
LAZY_TRIANGLES = 20_000  # with Embree, a smaller patch gets its own tree once a point comes near
ANY_DISTANCE = 1e18  # its square still fits in single precision
PROGRESS_LABEL = "Reading the set"


class TriangleTree(Protocol):
    """A backend. Each query gives each row's distance, not finite for a miss, and its triangle."""

    def cast(self, starts: Array, directions: Array, lengths: Array) -> tuple[Array, Array]: ...

    def nearest(self, points: Array, reach: float) -> tuple[Array, Array]: ...


BuildTree = Callable[[Array, Array], TriangleTree]  # from vertices and triangles
Tree = TypeVar("Tree", covariant=True)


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

    def keep_nearer(
        self, distances: Array, sources: Array, rows: Array, found: tuple[Array, Array]
    ) -> None:
        """Write a tree's answers for `rows` over the best so far, where they are nearer.

        `sources` is [mesh and triangle, row].
        """
        nearer = np.flatnonzero(found[0] < distances[rows])
        rows, triangles = rows[nearer], found[1][nearer].astype(int)
        distances[rows] = found[0][nearer]
        sources[0][rows], sources[1][rows] = self.sources.take(triangles, axis=0).T


@dataclass(frozen=True)
class PatchSet:
    """The same triangles, divided for each kind of query."""

    for_rays: list[TrianglePatch[TriangleTree | EmbreeTree]]
    for_points: list[TrianglePatch[TriangleTree]]


# The last large set is kept, since each retake of a shot reads the same set again.
_last_patches: dict[tuple[bytes, Any], PatchSet] = {}


class PatchRayCaster:
    """A `RayCaster` whose trees come from `build_tree`."""

    def __init__(self, placed: Sequence[PlacedMesh], build_tree: BuildTree) -> None:
        self.placed, self._build_tree = placed, build_tree
        self._patches: PatchSet | None = None

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_patches": None}  # another process builds its own trees

    def prepare(self) -> Work[None]:
        if self._patches is None:
            self._patches = yield from _build_patches(self.placed, self._build_tree)

    def _prepared(self) -> PatchSet:
        if self._patches is None:
            finish(self.prepare())
        return self._patches or PatchSet([], [])

    def cast(self, starts: Array, ends: Array) -> RayHits:
        lengths = length(steps := ends - starts)
        directions = steps / np.maximum(lengths, 1e-12)[:, None]
        lengths = np.where(lengths < ANY_DISTANCE, lengths, -1)  # no tree is asked about a NaN
        distances, sources = np.full(len(starts), np.inf), np.full((2, len(starts)), -1)
        for patch, entries in self._patches_crossed(starts, ends, directions):
            if len(rows := np.flatnonzero(entries <= lengths)):
                some = slice(None) if len(rows) == len(starts) else rows  # spares the copies
                found = patch.tree.cast(starts[some], directions[some], lengths[some])
                patch.keep_nearer(distances, sources, rows, found)
                lengths = np.minimum(lengths, distances)
        return RayHits(distances, sources[0], sources[1], self.placed)

    def _patches_crossed(
        self, starts: Array, ends: Array, directions: Array
    ) -> list[tuple[TrianglePatch[TriangleTree | EmbreeTree], Array]]:
        """Patches, nearest first, each with how far along each ray its box begins (slab test)."""
        patches = self._prepared().for_rays
        if len(patches) < 2 or not len(starts):
            return [(patch, np.zeros(len(starts))) for patch in patches]
        origins, both = starts.T.copy(), np.concatenate([starts, ends]).T.copy()
        low, high = np.fmin.reduce(both, axis=1), np.fmax.reduce(both, axis=1)
        inverse = 1 / np.where(np.abs(directions) < 1e-12, 1e-12, directions).T.copy()
        crossed = []
        for patch in patches:
            if ((patch.low <= high) & (patch.high >= low)).all():
                one, other = ((end[:, None] - origins) * inverse for end in (patch.low, patch.high))
                entries = np.maximum(np.minimum(one, other).max(axis=0), 0)
                inside = entries <= np.maximum(one, other).min(axis=0)
                crossed.append((patch, np.where(inside, entries, np.inf)))
        return sorted(crossed, key=lambda each: np.minimum(each[1], 1e4).sum())

    def nearest(self, points: Array, reach: float) -> tuple[Array, Array]:
        """`gaps`, and the index of the nearest placed mesh, or -1 if none is within reach."""
        gaps, sources = np.full(len(points), float(reach)), np.full((2, len(points)), -1)
        axes = points.T.copy()  # numpy is slow to reduce over a short inner axis
        for patch in self._prepared().for_points:
            near = (axes > patch.low[:, None] - reach) & (axes < patch.high[:, None] + reach)
            if len(rows := np.flatnonzero(near.all(axis=0))):
                patch.keep_nearer(gaps, sources, rows, patch.tree.nearest(points[rows], reach))
        return gaps, sources[0]

    def gaps(self, points: Array, reach: float) -> Array:
        return self.nearest(points, reach)[0]

    def owner(self, start: Array, end: Array) -> str | None:
        mesh = self.cast(start[None], end[None]).meshes[0]
        if mesh < 0:
            mesh = self.nearest(start[None], ANY_DISTANCE)[1][0]
        return self.placed[mesh][0] if mesh >= 0 else None


def _build_patches(placed: Sequence[PlacedMesh], build: BuildTree) -> Work[PatchSet]:
    device = embree_device()
    if (key := ((yield from _fingerprint(placed)), device)) in _last_patches:
        return _last_patches[key]
    vertices, triangles, sources = yield from _join_meshes(placed)
    patches, done = PatchSet([], []), 0
    for region in _split(vertices, triangles, np.arange(len(triangles)), EMBREE_TRIANGLES):
        embree, first = None if device is None else EmbreeTree(device), len(patches.for_points)
        yield Progress(PROGRESS_LABEL, done / len(triangles))
        for rows in _split(vertices, triangles, region, PATCH_TRIANGLES):
            yield Progress(PROGRESS_LABEL, done / len(triangles))
            used, corners = np.unique(triangles[rows], return_inverse=True)
            mesh = vertices[used], corners.reshape(-1, 3).astype(np.int32)
            slack = 1e-4 + 1e-6 * np.abs(mesh[0]).max()  # trees work in single precision
            box = mesh[0].min(0) - slack, mesh[0].max(0) + slack
            patches.for_points.append(TrianglePatch(partial(build, *mesh), sources[rows], *box))
            if embree:
                embree.add(*mesh)
        parts = patches.for_points[first:]
        for part in parts:
            yield Progress(PROGRESS_LABEL, done / len(triangles))
            done += len(part.sources)
            if not embree or len(part.sources) > LAZY_TRIANGLES:
                _ = part.tree
        yield Progress(PROGRESS_LABEL, done / len(triangles))
        patches.for_rays.extend([_as_one_patch(embree, parts)] if embree else parts)
    if len(patches.for_points) > 1:
        _last_patches.clear()
        _last_patches[key] = patches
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


def _fingerprint(placed: Sequence[PlacedMesh]) -> Work[bytes]:
    whole, meshes = hashlib.sha1(usedforsecurity=False), dict[TriangleMesh, bytes]()
    for _, mesh, matrix in placed:
        if mesh not in meshes:
            yield Progress(PROGRESS_LABEL, 0)
            shape = mesh.vertices.tobytes() + mesh.triangles.tobytes()
            meshes[mesh] = hashlib.sha1(shape, usedforsecurity=False).digest()
        whole.update(meshes[mesh] + matrix.tobytes())
    return whole.digest()


def _join_meshes(placed: Sequence[PlacedMesh]) -> Work[tuple[Array, Array, Array]]:
    """Vertices in the world, triangles, and each triangle's source, as in `TrianglePatch`."""
    meshes = yield from _fit_budget(Counter(mesh for _, mesh, _ in placed))
    vertices, triangles = [np.zeros((0, 3), np.float32)], [np.zeros((0, 3), np.int32)]
    counts, originals, first = np.zeros(len(placed), int), [np.zeros(0, np.int32)], 0
    for number, (_, original, matrix) in enumerate(placed):
        yield Progress(PROGRESS_LABEL, 0)
        mesh, kept = meshes[original]
        points = mesh.vertices @ matrix[:3, :3].T + matrix[:3, 3]
        if np.abs(points).max(initial=0) < 1e30:  # and so not NaN, which would hide the others
            vertices.append(points.astype(np.float32))
            triangles.append(mesh.triangles + first)
            originals.append(kept)
            counts[number], first = len(kept), first + len(points)
    owners = np.repeat(np.arange(len(placed), dtype=np.int32), counts)
    sources = np.stack([owners, np.concatenate(originals)], axis=1)
    return np.concatenate(vertices), np.concatenate(triangles), sources


def _fit_budget(
    uses: Counter[TriangleMesh],
) -> Work[dict[TriangleMesh, tuple[TriangleMesh, Array]]]:
    """The mesh to use for each, and which of the original triangles its own stand for.

    A forest of instances would not fit in memory, so its repeated meshes are simplified.
    """
    meshes = {mesh: (mesh, np.arange(len(mesh.triangles), dtype=np.int32)) for mesh in uses}
    for cells in SIMPLIFY_CELLS:
        loads = {mesh: len(meshes[mesh][1]) * count for mesh, count in uses.items()}
        if sum(loads.values()) <= TRIANGLE_BUDGET:
            break
        for mesh, load in loads.items():
            if uses[mesh] >= MIN_REPEATS_TO_SIMPLIFY and load > TRIANGLE_BUDGET / 100:
                yield Progress(PROGRESS_LABEL, 0)
                meshes[mesh] = _simplify(mesh, cells)
    return meshes


def _simplify(mesh: TriangleMesh, cells: int) -> tuple[TriangleMesh, Array]:
    """Vertex clustering: weld the vertices that share a grid cell. Also the triangles kept."""
    cell = max(float(np.ptp(mesh.vertices, axis=0).max()), 1e-9) / cells
    in_cells = np.round(mesh.vertices / cell)
    _, used, welded = np.unique(in_cells, axis=0, return_index=True, return_inverse=True)
    triangles, kept = np.unique(np.sort(welded.ravel()[mesh.triangles]), axis=0, return_index=True)
    whole = (np.diff(triangles, axis=1) > 0).all(axis=1)
    return TriangleMesh(mesh.vertices[used], triangles[whole]), kept[whole].astype(np.int32)
