"""The colour, glow and normal of whatever rays hit, and a sample of the surfaces that glow."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..maths.arrays import Array, cofactors, dot, length, transform
from ..maths.triangles import area_vectors, spread_weights
from ..model.geometry import PLAIN_GREY, PlacedMesh, PlacedTable, RayHits

EMITTER_SAMPLES = 64
MAX_KEPT_MAPS = 250_000  # of more placed meshes, normals are worked out for each hit


@dataclass(frozen=True, eq=False)
class HitSurfaces:
    """Each is [ray, 3], and zero for a miss."""

    colours: Array
    glow: Array
    normals: Array  # unit vectors in the world, out of the face's front


@dataclass(frozen=True, eq=False)
class Emitters:
    """Patches that together give off the light of all the glowing triangles, on both sides."""

    positions: Array  # [patch, 3]
    areas: Array  # [patch]: of the surface that each stands for
    normals: Array  # [patch, 3]
    radiance: Array  # [patch, 3]


class _TriangleValues:
    """The tables of several meshes end to end. Each has a row a triangle, or one for them all."""

    def __init__(self, tables: Sequence[Array | None], default: float) -> None:
        filled = [np.full((1, 3), default) if each is None else each for each in tables]
        counts = np.array([len(each) for each in filled], int)
        self._firsts, self._steps = np.cumsum(counts) - counts, counts > 1
        self._rows = np.concatenate([np.empty((0, 3)), *filled], dtype=np.float32)

    def at(self, meshes: Array, triangles: Array) -> Array:
        rows: Array = self._rows.take(
            self._firsts[meshes] + triangles * self._steps[meshes], axis=0
        )
        return rows


class SurfaceTable:
    """Holds each mesh once, however many times it is placed."""

    def __init__(self, placed: Sequence[PlacedMesh]) -> None:
        shapes = PlacedTable.of(placed).shapes
        self._meshes = meshes = shapes.meshes
        self._mesh_of, self._matrices = shapes.kinds, shapes.matrices
        self._colours = _TriangleValues([mesh.colours for mesh in meshes], PLAIN_GREY)
        self._glow = _TriangleValues([mesh.glow for mesh in meshes], 0)
        self._areas = _TriangleValues([area_vectors(m.vertices, m.triangles) for m in meshes], 0)

    def at(self, hits: RayHits) -> HitSurfaces:
        """`hits` come from a caster of the same placed meshes."""
        rays = np.flatnonzero(hits.meshes >= 0)
        placed, triangles = hits.meshes[rays], hits.triangles[rays]
        colours, glow, normals = np.zeros((3, len(hits.meshes), 3), np.float32)
        colours[rays] = self._colours.at(self._mesh_of[placed], triangles)
        glow[rays] = self._glow.at(self._mesh_of[placed], triangles)
        normals[rays] = _directions(self._world_areas(placed, triangles))
        return HitSurfaces(colours, glow, normals)

    def _world_areas(self, placed: Array, triangles: Array) -> Array:
        own = self._areas.at(self._mesh_of[placed], triangles)
        areas: Array = np.einsum("nij,nj->ni", self._area_maps(placed), own)
        return areas

    def _area_maps(self, placed: Array) -> Array:
        """[placed, 3, 3]: what carries its area vectors."""
        if len(self._matrices) <= MAX_KEPT_MAPS:
            return self._all_area_maps.take(placed, axis=0)
        return _area_maps(self._matrices.take(placed, axis=0))

    @cached_property
    def _all_area_maps(self) -> Array:
        return _area_maps(self._matrices)

    def emitters(self, count: int = EMITTER_SAMPLES, left_out: Array | bool = False) -> Emitters:
        """`count` patches, or none if nothing glows but what is `left_out` [placed mesh].

        Objects share them by the root of their power, so that a lit sky leaves some for a lamp.
        """
        powers: dict[int, Array] = {}  # [triangle], before the mesh is placed
        moments = np.zeros((len(self._meshes), 3, 3))
        for number, mesh in enumerate(self._meshes):
            if mesh.glow is not None and mesh.glow.any():
                areas = area_vectors(mesh.vertices, mesh.triangles).astype(float)
                powers[number] = power = length(areas) * mesh.glow.mean(axis=1)
                normals = _directions(areas)
                moments[number] = power.sum() * (normals.T * power) @ normals
        lit = np.flatnonzero(moments.any(axis=(1, 2))[self._mesh_of])
        maps, squares = self._area_maps(lit), np.zeros(len(self._mesh_of))
        squares[lit] = np.einsum("nij,nij->n", maps @ moments[self._mesh_of[lit]], maps)
        shares = np.where(left_out, 0, np.nan_to_num(np.maximum(squares, 0) ** 0.25, posinf=0))
        if not shares.any():
            return Emitters(np.empty((0, 3)), np.empty(0), np.empty((0, 3)), np.empty((0, 3)))
        chosen = _evenly_by_weight(shares, count)
        triangles, stands_for = np.zeros(count, int), np.zeros(count)
        positions = np.zeros((count, 3))
        for placed in np.unique(chosen).tolist():
            rows, number = np.flatnonzero(chosen == placed), self._mesh_of[placed]
            mesh, power = self._meshes[number], powers[number]
            triangles[rows] = own = _evenly_by_weight(power, len(rows))
            copies = max(shares.sum() / (shares[placed] * count), 1)
            stands_for[rows] = copies * power.sum() / (power[own] * len(rows))
            corners = mesh.vertices[mesh.triangles[own]]
            points = np.einsum("nc,nci->ni", spread_weights(len(rows)), corners)
            positions[rows] = transform(self._matrices[placed], points)
        areas = self._world_areas(chosen, triangles)
        radiance = self._glow.at(self._mesh_of[chosen], triangles)
        return Emitters(positions, length(areas) * stands_for, _directions(areas), radiance)


def _area_maps(matrices: Array) -> Array:
    """The cofactor matrix carries area vectors. A mirrored object keeps its outside out."""
    maps = cofactors(matrices[:, :3, :3])
    maps[dot(maps[:, 0], matrices[:, 0, :3]) < 0] *= -1
    return maps


def _directions(areas: Array) -> Array:
    """Unit vectors, however small the triangles. `areas` are in double precision."""
    result: Array = areas / np.maximum(length(areas), 1e-150)[:, None]
    return result


def _evenly_by_weight(weights: Array, count: int) -> Array:
    """[count]: indices, each as often as its share of the weights."""
    totals = np.cumsum(weights)
    rows: Array = np.searchsorted(totals, (np.arange(count) + 0.5) / count * totals[-1])
    return rows
