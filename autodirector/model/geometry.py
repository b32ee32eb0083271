from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

from ..core.progress import Work
from ..maths.arrays import Array


class RayCaster(Protocol):
    """Triangles that answer ray queries."""

    def prepare(self) -> Work[None]:
        """Do in steps the slow part that the first query would otherwise do at once."""

    def hits(self, starts: Array, ends: Array) -> Array:
        """[ray]: the distance to the first hit on each segment, or infinity."""

    def gaps(self, points: Array, reach: float) -> Array:
        """[point]: the distance to the nearest triangle, or `reach` if none is nearer."""

    def owner(self, start: Array, end: Array) -> str | None:
        """The name of the first object on a segment, or else of the one nearest its start."""


@dataclass(frozen=True, eq=False)
class TriangleMesh:
    vertices: Array  # [vertex, 3]
    triangles: Array  # [triangle, 3]


MakeRayCaster = Callable[[Sequence[tuple[str, TriangleMesh, Array]]], RayCaster]

PlacedMesh = tuple[str, TriangleMesh, Array]  # an owner, a mesh, and a [4, 4] matrix
