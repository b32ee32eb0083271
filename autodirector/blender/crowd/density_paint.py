"""Reads a density map from a mesh: a vertex group, an attribute or an image."""

from __future__ import annotations

from typing import Any

import bpy
import numpy as np

from ...core.names import NameMatcher
from ...maths.arrays import Array, transform
from ...model.site import DensityPaint
from ..read.meshes import read_mesh
from .datablocks import read_array

FIELDS = {"FLOAT": ("value", 1), "FLOAT_COLOR": ("color", 4), "BYTE_COLOR": ("color", 4)}
MAX_PIXELS = 1024  # across


def paint_names(obj: Any) -> list[str]:
    """The vertex groups, attributes and images that could be this object's density map."""
    if obj.type != "MESH":
        return []
    own = [a.name for a in obj.data.attributes if a.data_type in FIELDS and a.name[0] != "."]
    images = list(bpy.data.images.keys()) if obj.data.uv_layers else []
    return [*obj.vertex_groups.keys(), *own, *images]


def read_paint(obj: Any, name: str, depsgraph: Any) -> DensityPaint | None:
    """A vertex group, an attribute or an image on its UV map, in scene units."""
    if obj.type != "MESH":
        return None
    name = NameMatcher(paint_names(obj)).find(name)
    evaluated = obj.evaluated_get(depsgraph)
    data = evaluated.to_mesh(preserve_all_data_layers=True, depsgraph=depsgraph)
    try:
        mesh = read_mesh(data)
        triangles = transform(np.array(evaluated.matrix_world), mesh.vertices)[mesh.triangles]
        corners = read_array(data.loop_triangles, "loops", 3, np.int32)
        if group := obj.vertex_groups.get(name):
            weights = [
                sum(each.weight for each in vertex.groups if each.group == group.index)
                for vertex in data.vertices
            ]
            return DensityPaint(triangles, np.array(weights, float)[mesh.triangles, None])
        if (layer := data.attributes.get(name)) and layer.data_type in FIELDS:
            faces = read_array(data.loop_triangles, "polygon_index", 1, np.int32)
            faces = faces[:, None].repeat(3, axis=1)
            rows = {"POINT": mesh.triangles, "CORNER": corners, "FACE": faces}.get(layer.domain)
            channels = read_array(layer.data, *FIELDS[layer.data_type]).reshape(len(layer.data), -1)
            values = channels[:, :3].mean(axis=1)
            return None if rows is None else DensityPaint(triangles, values[rows, None])
        if (image := bpy.data.images.get(name)) and data.uv_layers and image.size[0]:
            uvs = read_array(data.uv_layers.active.uv, "vector", 2)
            return DensityPaint(triangles, uvs[corners], _greys(image))
        return None
    finally:
        evaluated.to_mesh_clear()


def _greys(image: Any) -> Array:
    pixels = np.empty((image.size[1], image.size[0], image.channels), np.float32)
    image.pixels.foreach_get(pixels.ravel())
    step = -(-max(image.size) // MAX_PIXELS)
    result: Array = pixels[::step, ::step, :3].mean(axis=2)
    return result
