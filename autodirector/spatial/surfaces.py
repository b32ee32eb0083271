"""The colour, glow and normal of whatever rays hit, and a sample of the surfaces that glow."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..maths.arrays import Array, cross, length, transform
from ..maths.triangles import area_vectors, spread_weights
from ..model.geometry import PLAIN_GREY, PlacedMesh, RayHits

EMITTER_SAMPLES = 64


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
        self._meshes = meshes = list(dict.fromkeys(mesh for _, mesh, _ in placed))
        numbers = {mesh: number for number, mesh in enumerate(meshes)}
        self._mesh_of = np.array([numbers[mesh] for _, mesh, _ in placed], int)
        self._matrices = np.array([matrix[:3] for _, _, matrix in placed], float).reshape(-1, 3, 4)
        # The cofactor matrix carries area vectors. A mirrored object keeps its outside out.
        rows = self._matrices[..., :3]
        cofactors = cross(rows[:, (1, 2, 0)], rows[:, (2, 0, 1)])
        mirrored = (cofactors[:, 0] * rows[:, 0]).sum(axis=1) < 0
        self._cofactors = np.where(mirrored[:, None, None], -cofactors, cofactors)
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
        areas: Array = np.einsum("nij,nj->ni", self._cofactors.take(placed, axis=0), own)
        return areas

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
        squares = np.einsum("nij,nij->n", self._cofactors @ moments[self._mesh_of], self._cofactors)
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


def _directions(areas: Array) -> Array:
    """Unit vectors, however small the triangles. `areas` are in double precision."""
    result: Array = areas / np.maximum(length(areas), 1e-150)[:, None]
    return result


def _evenly_by_weight(weights: Array, count: int) -> Array:
    """[count]: indices, each as often as its share of the weights."""
    totals = np.cumsum(weights)
    rows: Array = np.searchsorted(totals, (np.arange(count) + 0.5) / count * totals[-1])
    return rows
