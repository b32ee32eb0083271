"""Triangle meshes, and the interface of the ray queries on them that `spatial/` implements."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Protocol

import numpy as np

from ..core.progress import Work
from ..maths.arrays import Array, dot, min_max, rows_by_value, transform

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


Shape = tuple[TriangleMesh, Array]  # a mesh and a [4, 4] matrix
PlacedMesh = tuple[str, TriangleMesh, Array]  # the same, after its object's name


@dataclass(frozen=True, eq=False)
class ShapeTable(Sequence[Shape]):
    """Shapes in arrays, so that a forest needs no Python object for each tree."""

    meshes: tuple[TriangleMesh, ...]  # each once, and only those that are used
    kinds: Array  # [shape]: an index into those
    matrices: Array  # [shape, 4, 4]

    @staticmethod
    def of(shapes: Sequence[Shape]) -> ShapeTable:
        if isinstance(shapes, ShapeTable):
            return shapes
        meshes, kinds = _numbered(mesh for mesh, _ in shapes)
        return ShapeTable(meshes, kinds, np.array([m for _, m in shapes], float).reshape(-1, 4, 4))

    @staticmethod
    def copies(mesh: TriangleMesh, matrices: Array) -> ShapeTable:
        meshes = (mesh,) if len(matrices) else ()
        return ShapeTable(meshes, np.zeros(len(matrices), np.int32), matrices)

    @staticmethod
    def joined(tables: Sequence[ShapeTable]) -> ShapeTable:
        if len(tables) < 2:
            return tables[0] if tables else ShapeTable.of([])
        meshes, numbers = _numbered(mesh for table in tables for mesh in table.meshes)
        firsts = np.cumsum([0, *(len(table.meshes) for table in tables[:-1])])
        kinds = np.concatenate([t.kinds + first for t, first in zip(tables, firsts, strict=True)])
        return ShapeTable(meshes, numbers[kinds], np.concatenate([t.matrices for t in tables]))

    def __len__(self) -> int:
        return len(self.kinds)

    def __getitem__(self, rows: Any) -> Any:
        """A shape for a number, and a table for a slice or an array."""
        if not isinstance(rows, slice | np.ndarray):
            return self.meshes[self.kinds[rows]], self.matrices[rows]
        used, kinds = np.unique(self.kinds[rows], return_inverse=True)
        return ShapeTable(tuple(self.meshes[kind] for kind in used), kinds, self.matrices[rows])

    def __iter__(self) -> Iterator[Shape]:
        return zip(map(self.meshes.__getitem__, self.kinds.tolist()), self.matrices, strict=True)

    def by_mesh(self, rows: Array | None = None) -> Iterator[tuple[TriangleMesh, Array]]:
        """Each mesh with the rows that have it, of all or of these."""
        rows = np.arange(len(self)) if rows is None else rows
        for kind, among in rows_by_value(self.kinds[rows]):
            yield self.meshes[kind], rows[among]

    def moved(self, matrix: Array) -> ShapeTable:
        return replace(self, matrices=matrix @ self.matrices)

    def with_meshes(self, change: Callable[[TriangleMesh], TriangleMesh]) -> ShapeTable:
        meshes, numbers = _numbered(map(change, self.meshes))
        return ShapeTable(meshes, numbers[self.kinds], self.matrices)

    @cached_property
    def triangle_counts(self) -> Array:
        """[mesh]"""
        return np.array([len(mesh.triangles) for mesh in self.meshes], int)

    @cached_property
    def mesh_ends(self) -> Array:
        """[mesh, low or high, 3], in its own space."""
        ends = [
            min_max(m.vertices, 0) if len(m.vertices) else np.zeros((2, 3)) for m in self.meshes
        ]
        return np.array(ends).reshape(-1, 2, 3)

    @property
    def bounds(self) -> tuple[Array, Array]:
        """The middle and the half sides [shape, 3] of a box along the axes round each."""
        middles = self.mesh_ends.mean(axis=1).take(self.kinds, axis=0)
        halves = (np.ptp(self.mesh_ends, axis=1) / 2).take(self.kinds, axis=0)
        reach = [dot(np.abs(self.matrices[:, axis, :3]), halves) for axis in range(3)]
        return transform(self.matrices, middles), np.stack(reach, axis=1)


def _numbered(meshes: Iterable[TriangleMesh]) -> tuple[tuple[TriangleMesh, ...], Array]:
    """The different ones, and the number of each among those."""
    numbers: dict[TriangleMesh, int] = {}
    kinds = np.array([numbers.setdefault(mesh, len(numbers)) for mesh in meshes], np.int32)
    return tuple(numbers), kinds


@dataclass(frozen=True, eq=False)
class ActionRange:
    """Where the actors go, which is where most rays start, and for how long."""

    box: Array  # [low or high, 3]
    frames: int


@dataclass(frozen=True, eq=False)
class PlacedTable(Sequence[PlacedMesh]):
    """Shapes with their objects' names."""

    shapes: ShapeTable
    names: tuple[str, ...]
    owners: Array  # [shape]: an index into those
    action: ActionRange | None = None  # it makes queries quicker, and changes no answer

    @staticmethod
    def of(placed: Sequence[PlacedMesh]) -> PlacedTable:
        if isinstance(placed, PlacedTable):
            return placed
        shapes = ShapeTable.of([(mesh, matrix) for _, mesh, matrix in placed])
        return PlacedTable(shapes, tuple(each[0] for each in placed), np.arange(len(placed)))

    @staticmethod
    def named(objects: Sequence[tuple[str, ShapeTable]]) -> PlacedTable:
        tables = [table for _, table in objects]
        owners = np.arange(len(tables), dtype=np.int32).repeat([len(each) for each in tables])
        return PlacedTable(ShapeTable.joined(tables), tuple(name for name, _ in objects), owners)

    def __len__(self) -> int:
        return len(self.owners)

    def __getitem__(self, row: Any) -> Any:
        return self.names[self.owners[row]], *self.shapes[row]

    def only(self, kept: Array) -> PlacedTable:
        """`kept` is a flag for each shape."""
        if kept.all():
            return self
        return replace(self, shapes=self.shapes[kept], owners=self.owners[kept])

    def has_name(self, names: Collection[str]) -> Array:
        """[shape]: whether its object is one of these."""
        return np.array([name in names for name in self.names], bool)[self.owners]


def has_clear_parts(placed: PlacedTable) -> bool:
    return any(mesh.opaque_part for mesh in placed.shapes.meshes)


def opaque_parts(placed: PlacedTable) -> PlacedTable:
    """Without their glass, and without what is cut out of them."""
    clear = np.array([mesh.is_clear for mesh in placed.shapes.meshes], bool)
    placed = placed.only(~clear[placed.shapes.kinds])
    return replace(placed, shapes=placed.shapes.with_meshes(lambda mesh: mesh.opaque))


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

    placed: PlacedTable

    def prepare(self) -> Work[None]:
        """Build the search trees in steps. Otherwise the first query builds them all at once."""

    def cast(self, starts: Array, ends: Array) -> RayHits:
        """The first hit on each segment from `starts` to `ends` [ray, 3]."""

    def gaps(self, points: Array, reach: float) -> Array:
        """[point]: the distance to the nearest triangle, or `reach` if none is nearer."""

    def owner(self, start: Array, end: Array) -> str | None:
        """The name of the first object on a segment, or else of the one nearest its start."""


MakeRayCaster = Callable[[Sequence[PlacedMesh]], RayCaster]
