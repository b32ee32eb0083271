"""Embree, through the `embreex` wheel: a tree that casts an array of rays in one call."""

from __future__ import annotations

from functools import cache
from typing import Any

import numpy as np

from ..maths.arrays import Array


@cache
def embree_device() -> Any:
    """The one device that all trees share, or None if the wheel is missing or does not work."""
    try:
        from embreex import rtcore

        tree = EmbreeTree(device := rtcore.EmbreeDevice())
    except (ImportError, ValueError):  # ValueError: built for another numpy
        return None
    # Inside Blender the wheel may bind to Blender's own build of Embree, so try both faces.
    tree.add(np.eye(3), np.array([(0, 1, 2)]))
    starts, directions = np.array([[(0.3, 0.3, -0.6), (0.3, 0.3, 1.4)], [(0, 0, 1), (0, 0, -1)]])
    return device if np.allclose(tree.cast(starts, directions, np.full(2, 2))[0], 1) else None


class EmbreeTree:
    """Triangles are numbered on from one `add` to the next. `embreex` has no nearest points."""

    def __init__(self, device: Any) -> None:
        from embreex import mesh_construction, rtcore_scene

        # Robust: no ray slips between two triangles that share an edge.
        self._scene = rtcore_scene.EmbreeScene(device, robust=True)
        self._add_mesh = mesh_construction.TriangleMesh
        self._firsts = np.zeros(1, int)  # the number of each mesh's first triangle

    def add(self, vertices: Array, triangles: Array) -> None:
        self._add_mesh(self._scene, vertices.astype(np.float32), triangles.astype(np.int32))
        self._firsts = np.append(self._firsts, self._firsts[-1] + len(triangles))

    def build(self) -> None:
        """Build the tree now, as the first cast would. Nothing can be added afterwards."""
        self.cast(np.zeros((0, 3)), np.zeros((0, 3)), np.zeros(0))

    def cast(self, starts: Array, directions: Array, lengths: Array) -> tuple[Array, Array]:
        """Each ray's distance, which is infinite for a miss, and its triangle."""
        rays = starts.astype(np.float32), directions.astype(np.float32)
        found = self._scene.run(*rays, dists=lengths.astype(np.float32), output=True)
        distances = np.where(found["primID"] < 0, np.inf, found["tfar"])
        return distances, self._firsts[found["geomID"]] + found["primID"]
