"""A Grease Pencil drawing as triangles: a ribbon for each stroke, and a fan for a fill."""

from __future__ import annotations

from typing import Any

import numpy as np

from ...core.limits import within_coordinate_limit
from ...maths.arrays import Array, cross, transform, unit
from ...model.geometry import TriangleMesh
from ..rna import read_column

DEFAULT_RADIUS = 0.01  # of a stroke that stores none


def read_drawing(obj: Any, depsgraph: Any) -> TriangleMesh:
    """What its visible layers show on the current frame, in the object's space."""
    vertices, triangles, count = [np.empty((0, 3))], [np.empty((0, 3), int)], 0
    now = int(depsgraph.scene_eval.frame_current_final)  # `current_frame` asks the scene on screen
    traced = any(m.type == "LINEART" for m in obj.original.modifiers)  # only outlines other things
    for layer in () if traced else obj.data.layers:
        frame = layer.get_frame_at(now)
        drawing = frame and frame.drawing
        if layer.hide or not layer.opacity or not drawing or "position" not in drawing.attributes:
            continue
        points = read_column(drawing.attributes["position"].data, "vector", 3).reshape(-1, 3)
        if len(points) and within_coordinate_limit(points):
            corners, faces = _ribbons(drawing, points, obj.data.materials)
            vertices.append(transform(_layer_matrix(obj, layer), corners))
            triangles.append(faces + count)
            count += len(corners)
    return TriangleMesh(
        np.concatenate(vertices).astype(np.float32), np.concatenate(triangles).astype(np.int32)
    )


def _layer_matrix(obj: Any, layer: Any) -> Array:
    matrix = layer.matrix_local
    if parent := layer.parent:
        bone = parent.pose.bones.get(layer.parent_bone) if parent.pose else None
        above = parent.matrix_world @ bone.matrix if bone else parent.matrix_world
        matrix = obj.matrix_world.inverted_safe() @ above @ layer.matrix_parent_inverse @ matrix
    return np.array(matrix)


def _ribbons(drawing: Any, points: Array, materials: Any) -> tuple[Array, Array]:
    """Two vertices for each point, a radius to either side in the drawing's plane, and faces."""
    starts = read_column(drawing.curve_offsets, "value", 1, np.int32)
    strokes = np.repeat(np.arange(len(starts) - 1), np.diff(starts))
    rows, first, last = np.arange(len(points)), starts[strokes], starts[strokes + 1] - 1
    along = points[np.minimum(rows + 1, last)] - points[np.maximum(rows - 1, first)]
    offsets = points - points.mean(axis=0)
    normal = np.linalg.eigh(offsets.T @ offsets)[1][:, 0]
    radii = _values(drawing, "radius", len(points), np.float32, DEFAULT_RADIUS)
    aside = unit(cross(along, normal)) * radii[:, None]
    corners = np.stack([points - aside, points + aside], axis=1).reshape(-1, 3)
    left = 2 * rows[rows < last, None]
    fanned = rows[_filled(drawing, len(starts) - 1, materials)[strokes] & (rows < last)]
    fans = 2 * np.c_[first[fanned], fanned, fanned + 1]
    return corners, np.concatenate([np.add(left, (0, 1, 2)), np.add(left, (1, 3, 2)), fans])


def _filled(drawing: Any, strokes: int, materials: Any) -> Array:
    """[stroke]: whether it is filled, which later versions store on it and not on its material."""
    if "fill_id" in drawing.attributes:
        return _values(drawing, "fill_id", strokes, np.int32, 0).astype(bool)
    styles = [material and material.grease_pencil for material in materials]
    fills = np.array([*(bool(getattr(style, "show_fill", False)) for style in styles), False])
    return fills.take(_values(drawing, "material_index", strokes, np.int32, 0), mode="clip")


def _values(drawing: Any, name: str, count: int, dtype: Any, default: float) -> Array:
    if name not in drawing.attributes:
        return np.full(count, default, dtype)
    values: Array = read_column(drawing.attributes[name].data, "value", 1, dtype)
    return values
