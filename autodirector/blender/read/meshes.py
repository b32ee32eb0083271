"""Evaluated meshes and skin weights as arrays."""

from __future__ import annotations

from typing import Any

import numpy as np

from ...core.limits import MAX_COORDINATE, within_coordinate_limit
from ...maths.arrays import Array
from ...model.geometry import TriangleMesh
from ...model.scene_sample import SampledSkin
from ..rna import read_column

MAX_SKIN_SAMPLES = 2500  # weights can only be read one vertex at a time


def read_positions(data: Any) -> Array:
    """[point, 3], of a mesh, a point cloud or hair curves."""
    if "position" not in data.attributes:
        return np.empty((0, 3), np.float32)
    points: Array = read_column(data.attributes["position"].data, "vector", 3).reshape(-1, 3)
    return points


def read_mesh(data: Any) -> TriangleMesh:
    """The mesh as triangles, without any whose vertex is not finite or lies too far away."""
    vertices, triangles = read_positions(data), np.empty((0, 3), np.int32)
    if len(data.loop_triangles):  # by way of the corners, which Blender hands over as whole arrays
        corners = read_column(data.attributes[".corner_vert"].data, "value", 1, np.int32)
        triangles = corners[read_column(data.loop_triangles, "loops", 3, np.int32).reshape(-1, 3)]
    materials, slots = tuple(each.name if each else "" for each in data.materials), None
    if len(materials) > 1 or "material_index" in data.attributes:
        slots = read_column(data.loop_triangles, "material_index", 1, np.int32)
    if not within_coordinate_limit(vertices):  # vertices keep their numbers, for the skin weights
        valid = (np.abs(vertices) < MAX_COORDINATE).all(axis=1)
        vertices[~valid] = vertices[valid.argmax()] if valid.any() else 0
        kept = valid[triangles].all(axis=1)
        triangles, slots = triangles[kept], None if slots is None else slots[kept]
    return TriangleMesh(vertices, triangles, materials, slots)


def read_skin(obj: Any, mesh: TriangleMesh, bone_names: tuple[str, ...]) -> SampledSkin:
    """A sample of the vertices of an evaluated object, each with its most weighted bone or -1."""
    numbers = {name: number for number, name in enumerate(bone_names)}
    bone_of_group = {g.index: numbers[g.name] for g in obj.vertex_groups if g.name in numbers}
    count = len(mesh.vertices)
    sample = np.linspace(0, count - 1, min(count, MAX_SKIN_SAMPLES)).astype(int)
    sample = np.union1d(sample, np.r_[mesh.vertices.argmin(axis=0), mesh.vertices.argmax(axis=0)])
    vertices = obj.data.vertices
    bones = []
    for index in sample.tolist():
        weights = [(g.weight, bone_of_group.get(g.group, -1)) for g in vertices[index].groups]
        bones.append(max((pair for pair in weights if pair[1] >= 0), default=(0, -1))[1])
    return SampledSkin(mesh.vertices[sample], np.array(bones), mesh, sample)
