"""Triangle meshes, and the interface of the ray queries on them that `spatial/` implements."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from ..core.progress import Work
from ..maths.arrays import Array

PLAIN_GREY = 0.5  # what a surface reflects if nothing is known of it


@dataclass(frozen=True, eq=False)
class TriangleMesh:
    vertices: Array  # [vertex, 3]
    triangles: Array  # [triangle, 3]
    materials: tuple[str, ...] = ()  # the name of the material in each slot
    material_slots: Array | None = None  # [triangle]; None if all use the first
    # Each [triangle, 3] or [1, 3], in linear light: what it reflects, and the radiance it emits.
    colours: Array | None = None  # None: plain grey
    glow: Array | None = None
    opaque_part: TriangleMesh | None = None  # if some of it is glass or is cut out: the rest
    sources: Array | None = None  # of such a part, [triangle]: the one of the whole that it lies in

    @property
    def opaque(self) -> TriangleMesh:
        """As much of it as blocks the view."""
        return self.opaque_part or self

    @property
    def is_clear(self) -> bool:
        """Whether cameras see through all of it."""
        return self.opaque_part is not None and not len(self.opaque_part.triangles)

    def has_material(self, names: Collection[str]) -> Array:
        """[triangle or 1]: whether it has one of these."""
        named = np.array([name in names for name in self.materials or ("",)])
        slots = [0] if self.material_slots is None else self.material_slots
        return named.take(slots, mode="clip")


PlacedMesh = tuple[str, TriangleMesh, Array]  # an object's name, its mesh, and a [4, 4] matrix


def has_clear_parts(placed: Sequence[PlacedMesh]) -> bool:
    return any(mesh.opaque_part for _, mesh, _ in placed)


def opaque_parts(placed: Sequence[PlacedMesh]) -> list[PlacedMesh]:
    """Without their glass, and without what is cut out of them."""
    return [(name, mesh.opaque, matrix) for name, mesh, matrix in placed if not mesh.is_clear]


@dataclass(frozen=True, eq=False)
class RayHits:
    """The first thing that each of some segments meets."""

    distances: Array  # [ray]: from its start, or infinity
    meshes: Array  # [ray]: an index into `placed`, or -1
    triangles: Array  # [ray]: an index into that mesh's triangles, or -1
    placed: Sequence[PlacedMesh]

    @property
    def blocked(self) -> Array:
        """[ray]: whether it hit anything."""
        result: Array = np.isfinite(self.distances)
        return result

    def object_name(self, ray: int) -> str | None:
        return self.placed[self.meshes[ray]][0] if self.meshes[ray] >= 0 else None

    def material_name(self, ray: int) -> str | None:
        """None for a miss, and "" for a face that has no material."""
        if self.meshes[ray] < 0:
            return None
        mesh = self.placed[self.meshes[ray]][1]
        slot = 0 if mesh.material_slots is None else int(mesh.material_slots[self.triangles[ray]])
        return mesh.materials[min(slot, len(mesh.materials) - 1)] if mesh.materials else ""


class RayCaster(Protocol):
    """Ray and nearest-point queries on placed meshes that do not move."""

    placed: Sequence[PlacedMesh]

    def prepare(self) -> Work[None]:
        """Build the search trees in steps. Otherwise the first query builds them all at once."""

    def cast(self, starts: Array, ends: Array) -> RayHits:
        """The first hit on each segment from `starts` to `ends` [ray, 3]."""

    def gaps(self, points: Array, reach: float) -> Array:
        """[point]: the distance to the nearest triangle, or `reach` if none is nearer."""

    def owner(self, start: Array, end: Array) -> str | None:
        """The name of the first object on a segment, or else of the one nearest its start."""


MakeRayCaster = Callable[[Sequence[PlacedMesh]], RayCaster]
