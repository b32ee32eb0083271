"""Blender's `BVHTree` for the queries in `spatial/`: nearest points, and rays without Embree."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from operator import itemgetter
from typing import Any

import numpy as np
from mathutils.bvhtree import BVHTree

from ...maths.arrays import Array
from ...model.geometry import PlacedMesh
from ...spatial.ray_query import PatchRayCaster


class BVHRayCaster(PatchRayCaster):
    def __init__(self, placed: Sequence[PlacedMesh]) -> None:
        super().__init__(placed, _BlenderTree)


class _BlenderTree:
    def __init__(self, vertices: Array, triangles: Array) -> None:
        points, faces = list(_rows(vertices)), list(_rows(triangles))
        self._tree: Any = BVHTree.FromPolygons(points, faces, all_triangles=True)

    def cast(self, starts: Array, directions: Array, lengths: Array) -> tuple[Array, Array]:
        return _columns(
            map(self._tree.ray_cast, _rows(starts), _rows(directions), lengths.tolist())
        )

    def nearest(self, points: Array, reach: float) -> tuple[Array, Array]:
        return _columns(self._tree.find_nearest(point, reach) for point in _rows(points))


def _rows(table: Array) -> Iterator[Any]:
    """Rows as tuples. A list for each would keep the garbage collector busy."""
    return zip(*table.T.tolist(), strict=True)


def _columns(answers: Iterable[Any]) -> tuple[Array, Array]:
    """The distances and the triangles. Blender's None for a miss becomes NaN."""
    both = np.array(list(chain.from_iterable(map(itemgetter(3, 2), answers))), float)
    return both[::2], both[1::2]
