"""Ray queries on Blender's BVH trees, for geometry that holds still in its own space."""

from __future__ import annotations

import hashlib
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from operator import itemgetter
from typing import Any

import numpy as np
from mathutils.bvhtree import BVHTree

from ...core.progress import Progress, Work, finish
from ...maths.arrays import Array, length, unit
from ...model.geometry import PlacedMesh, TriangleMesh

TRIANGLE_BUDGET = 3_000_000
PATCH_TRIANGLES = 100_000  # Blender cannot pause while it builds a tree
COARSENESS = (64, 32, 16, 8, 4, 2)  # cells along a mesh's longest side
DOING = "Reading the set"


@dataclass(frozen=True, eq=False)
class TrianglePatch:
    """Some triangles that lie near each other."""

    tree: Any
    owners: Array  # [triangle]: an index into what was placed
    low: Array
    high: Array


# The last large surface is kept, since each retake of a shot reads the same set again.
_last: dict[bytes, list[TrianglePatch]] = {}


class BVHRayCaster:
    """A `Surface` over placed meshes."""

    def __init__(self, placed: Sequence[PlacedMesh]) -> None:
        self._placed = placed
        self._patches: list[TrianglePatch] | None = None

    def prepare(self) -> Work[None]:
        if self._patches is None:
            self._patches = yield from _patches_of(self._placed)

    def _ready(self) -> list[TrianglePatch]:
        if self._patches is None:
            finish(self.prepare())
        return self._patches or []

    def hits(self, starts: Array, ends: Array) -> Array:
        ways, reaches = unit(ends - starts), length(ends - starts)
        found = np.full(len(starts), np.inf)
        for patch, enters in self._crossed(starts, ends, ways):
            if len(rows := np.flatnonzero(enters <= reaches)):
                rays = _rows(starts[rows]), _rows(ways[rows]), reaches[rows].tolist()
                found[rows] = np.fmin(found[rows], _distances(map(patch.tree.ray_cast, *rays)))
                reaches = np.minimum(reaches, found)
        return found

    def _crossed(
        self, starts: Array, ends: Array, ways: Array
    ) -> list[tuple[TrianglePatch, Array]]:
        """Patches, nearest first, each with how far along each ray its box begins."""
        patches = self._ready()
        if len(patches) < 2 or not len(starts):
            return [(patch, np.zeros(len(starts))) for patch in patches]
        origins, both = starts.T.copy(), np.concatenate([starts, ends]).T.copy()
        low, high = np.fmin.reduce(both, axis=1), np.fmax.reduce(both, axis=1)
        paces = 1 / np.where(np.abs(ways) < 1e-12, 1e-12, ways).T.copy()
        crossed = []
        for patch in patches:
            if ((patch.low <= high) & (patch.high >= low)).all():
                one, other = ((side[:, None] - origins) * paces for side in (patch.low, patch.high))
                enters = np.maximum(np.minimum(one, other).max(axis=0), 0)
                inside = enters <= np.maximum(one, other).min(axis=0)
                crossed.append((patch, np.where(inside, enters, np.inf)))
        return sorted(crossed, key=lambda each: np.minimum(each[1], 1e4).sum())

    def gaps(self, points: Array, reach: float) -> Array:
        found = np.full(len(points), float(reach))
        for patch in self._ready():
            near = (points > patch.low - reach) & (points < patch.high + reach)
            if len(rows := np.flatnonzero(near.all(axis=1))):
                nearest = (patch.tree.find_nearest(point, reach) for point in _rows(points[rows]))
                found[rows] = np.fmin(found[rows], _distances(nearest))
        return found

    def nearest(self, points: Array, reach: float) -> tuple[Array, Array]:
        """`gaps`, and the index of the nearest placed mesh, or -1 if none is within reach."""
        gaps, owners = np.full(len(points), float(reach)), np.full(len(points), -1)
        for patch in self._ready():
            near = (points > patch.low - reach) & (points < patch.high + reach)
            for row in np.flatnonzero(near.all(axis=1)).tolist():
                *_, triangle, gap = patch.tree.find_nearest(points[row].tolist(), gaps[row])
                if gap is not None:
                    gaps[row], owners[row] = gap, patch.owners[triangle]
        return gaps, owners

    def owner(self, start: Array, end: Array) -> str | None:
        origin, step, patches = start.tolist(), end - start, self._ready()
        ray = origin, unit(step).tolist(), float(length(step))
        answers = [patch.tree.ray_cast(*ray) for patch in patches]
        if np.isnan(_distances(answers)).all():
            answers = [patch.tree.find_nearest(origin) for patch in patches]
        if np.isnan(distances := _distances(answers)).all():
            return None
        best = int(np.nanargmin(distances))
        return self._placed[int(patches[best].owners[answers[best][2]])][0]


def _rows(table: Array) -> Iterator[Any]:
    """Without a list for each row, which would keep the garbage collector busy."""
    return zip(*table.T.tolist(), strict=True)


def _distances(answers: Iterable[Any]) -> Array:
    """NaN where a tree found nothing."""
    return np.array(list(map(itemgetter(3), answers)), float)


def _patches_of(placed: Sequence[PlacedMesh]) -> Work[list[TrianglePatch]]:
    if (key := (yield from _fingerprint(placed))) in _last:
        return _last[key]
    vertices, triangles, owners = yield from _joined(placed)
    patches, done = [], 0
    waiting = [np.arange(len(triangles))] if len(triangles) else []
    while waiting:
        yield Progress(DOING, done / len(triangles))
        if len(rows := waiting.pop()) > PATCH_TRIANGLES:
            axis = np.ptp(vertices[triangles[rows[:: len(rows) // 5000], 0]], axis=0).argmax()
            count = -(-len(rows) // PATCH_TRIANGLES)
            share = len(rows) * (count // 2) // count
            order = np.argpartition(vertices[triangles[rows, 0], axis], share)
            waiting += rows[order[:share]], rows[order[share:]]
            continue
        used, corners = np.unique(triangles[rows], return_inverse=True)
        points = vertices[used]
        faces = list(_rows(corners.reshape(-1, 3)))
        tree = BVHTree.FromPolygons(list(_rows(points)), faces, all_triangles=True)
        slack = 1e-4 + 1e-6 * np.abs(points).max()  # the tree works in single precision
        patches.append(
            TrianglePatch(tree, owners[rows], points.min(0) - slack, points.max(0) + slack)
        )
        done += len(rows)
    if len(patches) > 1:
        _last.clear()
        _last[key] = patches
    return patches


def _fingerprint(placed: Sequence[PlacedMesh]) -> Work[bytes]:
    whole, meshes = hashlib.sha1(usedforsecurity=False), dict[TriangleMesh, bytes]()
    for _, mesh, matrix in placed:
        if mesh not in meshes:
            yield Progress(DOING, 0)
            shape = mesh.vertices.tobytes() + mesh.triangles.tobytes()
            meshes[mesh] = hashlib.sha1(shape, usedforsecurity=False).digest()
        whole.update(meshes[mesh] + matrix.tobytes())
    return whole.digest()


def _joined(placed: Sequence[PlacedMesh]) -> Work[tuple[Array, Array, Array]]:
    """Vertices in the world, triangles, and which of the placed meshes each triangle is from."""
    meshes = yield from _within_budget(Counter(mesh for _, mesh, _ in placed))
    vertices, triangles = [np.zeros((0, 3), np.float32)], [np.zeros((0, 3), np.int32)]
    counts, first = np.zeros(len(placed), int), 0
    for number, (_, original, matrix) in enumerate(placed):
        yield Progress(DOING, 0)
        mesh = meshes[original]
        points = mesh.vertices @ matrix[:3, :3].T + matrix[:3, 3]
        if np.abs(points).max(initial=0) < 1e30:  # and so not NaN, which would hide the others
            vertices.append(points.astype(np.float32))
            triangles.append(mesh.triangles + first)
            counts[number], first = len(mesh.triangles), first + len(points)
    owners = np.repeat(np.arange(len(placed), dtype=np.int32), counts)
    return np.concatenate(vertices), np.concatenate(triangles), owners


def _within_budget(uses: Counter[TriangleMesh]) -> Work[dict[TriangleMesh, TriangleMesh]]:
    """A forest of instances would not fit in memory, so its repeated meshes are made coarser."""
    meshes = {mesh: mesh for mesh in uses}
    for cells in COARSENESS:
        loads = {mesh: len(meshes[mesh].triangles) * count for mesh, count in uses.items()}
        if sum(loads.values()) <= TRIANGLE_BUDGET:
            break
        for mesh, load in loads.items():
            if uses[mesh] > 8 and load > TRIANGLE_BUDGET / 100:
                yield Progress(DOING, 0)
                meshes[mesh] = _coarsen(mesh, cells)
    return meshes


def _coarsen(mesh: TriangleMesh, cells: int) -> TriangleMesh:
    """Weld the vertices that share a cell of a grid."""
    cell = max(float(np.ptp(mesh.vertices, axis=0).max()), 1e-9) / cells
    _, kept, welded = np.unique(
        np.round(mesh.vertices / cell), axis=0, return_index=True, return_inverse=True
    )
    triangles = np.unique(np.sort(welded.ravel()[mesh.triangles], axis=1), axis=0)
    return TriangleMesh(
        mesh.vertices[kept], triangles[(np.diff(triangles, axis=1) > 0).all(axis=1)]
    )
