"""Ray queries on Blender's BVH tree, for geometry that holds still in its own space."""

from __future__ import annotations

import gc
import hashlib
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from mathutils.bvhtree import BVHTree

from ..maths.arrays import Array, length, unit
from ..model.scene import Mesh

TRIANGLE_BUDGET = 3_000_000
WORTH_KEEPING = 100_000
COARSENESS = (64, 32, 16, 8, 4, 2)  # cells along a mesh's longest side

_last: dict[bytes, Any] = {}


class TreeSurface:
    """A `Surface` over placed meshes, each given as (owner, mesh, [4, 4] matrix)."""

    def __init__(self, placed: Sequence[tuple[str, Mesh, Array]]) -> None:
        meshes = _within_budget(Counter(mesh for _, mesh, _ in placed))
        used = [meshes[mesh] for _, mesh, _ in placed]
        firsts = np.cumsum([0, *(len(mesh.vertices) for mesh in used)])
        vertices = [
            mesh.vertices @ matrix[:3, :3].T + matrix[:3, 3]
            for mesh, (_, _, matrix) in zip(used, placed, strict=True)
        ]
        triangles = [mesh.triangles + first for mesh, first in zip(used, firsts, strict=False)]
        self._ends = np.cumsum([len(each) for each in triangles])
        self._owners = [owner for owner, _, _ in placed]
        self._tree = _tree(
            np.concatenate([np.zeros((0, 3)), *vertices]),
            np.concatenate([np.zeros((0, 3), int), *triangles]),
        )

    def hits(self, starts: Array, ends: Array) -> Array:
        steps = ends - starts
        rays = map(
            self._tree.ray_cast, starts.tolist(), unit(steps).tolist(), length(steps).tolist()
        )
        return np.array([np.inf if hit[3] is None else hit[3] for hit in rays])

    def gaps(self, points: Array, reach: float) -> Array:
        nearest = (self._tree.find_nearest(point, reach)[3] for point in points.tolist())
        return np.array([reach if gap is None else gap for gap in nearest])

    def owner(self, start: Array, end: Array) -> str | None:
        step = end - start
        triangle = self._tree.ray_cast(start.tolist(), unit(step).tolist(), float(length(step)))[2]
        if triangle is None:
            triangle = self._tree.find_nearest(start.tolist())[2]
        if triangle is None:
            return None
        return self._owners[int(np.searchsorted(self._ends, triangle, "right"))]


def _tree(vertices: Array, triangles: Array) -> Any:
    """The last large tree is kept, since each retake of a shot reads the same set again."""
    key = hashlib.sha1(vertices.tobytes() + triangles.tobytes(), usedforsecurity=False).digest()
    if key in _last:
        return _last[key]
    collecting = gc.isenabled()
    gc.disable()  # it would search the millions of new lists over and over
    try:
        tree = BVHTree.FromPolygons(vertices.tolist(), triangles.tolist(), all_triangles=True)
    finally:
        if collecting:
            gc.enable()
    if len(triangles) > WORTH_KEEPING:
        _last.clear()
        _last[key] = tree
    return tree


def _within_budget(uses: Counter[Mesh]) -> dict[Mesh, Mesh]:
    """A forest of instances would not fit in memory, so its repeated meshes are made coarser."""
    meshes = {mesh: mesh for mesh in uses}
    for cells in COARSENESS:
        loads = {mesh: len(meshes[mesh].triangles) * count for mesh, count in uses.items()}
        if sum(loads.values()) <= TRIANGLE_BUDGET:
            break
        for mesh, load in loads.items():
            if uses[mesh] > 8 and load > TRIANGLE_BUDGET / 100:
                meshes[mesh] = _coarsen(mesh, cells)
    return meshes


def _coarsen(mesh: Mesh, cells: int) -> Mesh:
    """Weld the vertices that share a cell of a grid."""
    cell = max(float(np.ptp(mesh.vertices, axis=0).max()), 1e-9) / cells
    _, kept, welded = np.unique(
        np.round(mesh.vertices / cell), axis=0, return_index=True, return_inverse=True
    )
    triangles = np.unique(np.sort(welded.ravel()[mesh.triangles], axis=1), axis=0)
    return Mesh(mesh.vertices[kept], triangles[(np.diff(triangles, axis=1) > 0).all(axis=1)])
