"""Reads the triangles of objects that do not move, as they render."""

from __future__ import annotations

from typing import Any

import numpy as np

from ...core.progress import finish
from ...maths.arrays import Array, transform
from ..overrides import Overrides
from ..read import render_visibility
from ..read.animated import may_move, rig_of
from ..read.objects import list_item_sources, read_geometry


def is_static(obj: Any) -> bool:
    """Whether an object never moves. A passive rigid body, as a floor often is, counts."""
    body = obj.rigid_body
    passive = body and body.type == "PASSIVE" and not (obj.animation_data or obj.parent)
    return bool(passive) or not (may_move(obj) or rig_of(obj))


def world_triangles(scene: Any, objects: set[Any], bounds: Array | None = None) -> Array:
    """[triangle, corner, 3] on the first frame, in scene units. `bounds` is [low or high, 2]."""
    layer, found = render_visibility.render_layer(scene), [np.empty((0, 3, 3))]
    layer.update()  # until then, a new scene's layer has no collections in Blender 5
    sources = list_item_sources(objects, 1)
    with Overrides() as overrides:
        render_visibility.preserve_scene_state(overrides, scene)
        render_visibility.show_as_rendered(
            overrides, layer, render_visibility.with_instanced(objects)
        )
        scene.frame_set(scene.frame_start)
        layer.update()
        finish(read_geometry(sources, objects, layer))
    for item in (source.item for source in sources):
        for mesh, local in item.shapes:
            matrix = item.poses[0] @ local
            vertices = transform(matrix, mesh.vertices)
            if np.isfinite(vertices).all() and _overlaps(vertices[None], bounds)[0]:
                mirrored = np.linalg.det(matrix[:3, :3]) < 0
                triangles = vertices[mesh.triangles[:, :: -1 if mirrored else 1]]
                found.append(triangles[_overlaps(triangles, bounds)])
    return np.concatenate(found)


def _overlaps(shapes: Array, bounds: Array | None) -> Array:
    """[shape]: whether the bounding box of its points overlaps `bounds` in plan."""
    if bounds is None:
        return np.ones(len(shapes), bool)
    low, high = shapes[..., :2].min(axis=1), shapes[..., :2].max(axis=1)
    result: Array = ((low <= bounds[1]) & (high >= bounds[0])).all(axis=1)
    return result
