"""Finds an armature and its meshes, and reads them at rest whatever pose they are in."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import bpy
import numpy as np

from ...animation.rig.raw import RawRig
from ...core.limits import coordinate_error, within_coordinate_limit
from ...maths.arrays import Array, transform, unit
from ..rna import read_column
from .asset_scene import AssetScene

MAX_POINTS = 20_000  # of each mesh: weights can only be read one vertex at a time


def armature_of(obj: Any) -> Any | None:
    """The rig that this object is, is moved by, or holds."""
    if obj.type == "ARMATURE":
        return obj
    if rigs := _deformers(obj) or [each for each in _ancestors(obj) if each.type == "ARMATURE"]:
        return rigs[0]
    held = list(obj.children_recursive)
    for each in (obj, *held):
        held += each.instance_collection.all_objects if each.instance_collection else ()
    return main_armature(held)


def main_armature(objects: Iterable[Any]) -> Any | None:
    """The armature that moves the most vertices, and so not a metarig or a prop's."""
    return max(
        (obj for obj in objects if obj.type == "ARMATURE" and obj.data.bones),
        key=lambda rig: (sum(len(m.data.vertices) for m in meshes_of(rig)), len(rig.data.bones)),
        default=None,
    )


def meshes_of(rig: Any) -> tuple[Any, ...]:
    """The meshes that a rig deforms or carries: those that render, if any do."""
    shapes = {bone.custom_shape for bone in rig.pose.bones} if rig.pose else set()
    meshes = [
        obj
        for obj in bpy.data.objects
        if obj.type == "MESH"
        and obj.users
        and obj not in shapes
        and (rig in _deformers(obj) or (rig in _ancestors(obj) and not _deformers(obj)))
    ]
    return tuple([mesh for mesh in meshes if not mesh.hide_render] or meshes)


def rest_matrix(obj: Any) -> Array:
    """Its world matrix with every bone at rest. A hidden object's own can be stale."""
    matrix = np.array(obj.matrix_basis)
    if not within_coordinate_limit(matrix, obj.matrix_parent_inverse):
        raise coordinate_error(obj.name)
    if obj.parent is None:
        return matrix
    matrix = np.array(obj.matrix_parent_inverse) @ matrix
    if (bone := _parent_bone(obj)) is not None:
        tail = np.array(bone.matrix_local)
        tail[:3, 3] = bone.tail_local
        matrix = (np.eye(4) if bone.use_relative_parent else tail) @ matrix
    result: Array = rest_matrix(obj.parent) @ matrix
    return result


def relative_to(rig: Any, obj: Any) -> Array:
    """[4, 4]: from the object's space to the rig's, at rest."""
    return np.linalg.pinv(rest_matrix(rig)) @ rest_matrix(obj)


def read_rig(rig: Any, assets: AssetScene) -> RawRig:
    """The bones and skin in the armature's own space, with the bones in the order of its data."""
    bones = rig.data.bones
    names = tuple(bone.name for bone in bones)
    index = {name: number for number, name in enumerate(names)}
    if not within_coordinate_limit([(bone.head_local, bone.tail_local) for bone in bones]):
        raise coordinate_error(rig.name, "bones")
    skins = [_read_skin(rig, mesh, index, assets) for mesh in meshes_of(rig)]
    return RawRig(
        names,
        tuple(index[bone.parent.name] if bone.parent else -1 for bone in bones),
        np.array([bone.head_local for bone in bones]),
        np.array([bone.tail_local for bone in bones]),
        np.array([bone.use_deform for bone in bones]),
        unit(np.linalg.pinv(rest_matrix(rig))[:3, 2])[None],
        np.vstack([np.empty((0, 3)), *(points for points, _ in skins)]),
        np.concatenate([np.empty(0, int), *(owners for _, owners in skins)]),
    )


def _read_skin(
    rig: Any, obj: Any, index: dict[str, int], assets: AssetScene
) -> tuple[Array, Array]:
    """A sample of a mesh's points [point, 3] at rest, and the bone that moves each most."""
    holders = [each for each in (obj, *_ancestors(obj)) if each.parent == rig]
    bone = _parent_bone(holders[0]) if holders else None
    carrier = index[bone.name] if bone else -1
    groups = {
        group.index: index[group.name]
        for group in (obj.vertex_groups if rig in _deformers(obj) else ())
        if group.name in index and rig.data.bones[group.name].use_deform
    }
    with assets.copy_of(obj) as (copy, scene):
        copy.parent = None
        for modifier in copy.modifiers:
            modifier.show_viewport = modifier.show_render and modifier.type != "ARMATURE"
        layer = scene.view_layers[0]
        layer.update()
        vertices = copy.evaluated_get(layer.depsgraph).data.vertices
        points = read_column(vertices, "co", 3).reshape(-1, 3)
        if not within_coordinate_limit(points):
            raise coordinate_error(obj.name, "mesh")
        placed = transform(relative_to(rig, obj), points)
        sample = np.arange(0, len(points), len(points) // MAX_POINTS + 1)
        if len(points):
            sample = np.union1d(sample, np.r_[placed.argmin(axis=0), placed.argmax(axis=0)])
        owners = []
        for vertex in (vertices[number] for number in sample.tolist()):
            weights = [(g.weight, groups[g.group]) for g in vertex.groups if g.group in groups]
            owners.append(max(weights)[1] if weights else carrier)
    return placed[sample], np.array(owners, int)


def _parent_bone(obj: Any) -> Any | None:
    on_bone = obj.parent_type == "BONE" and obj.parent.type == "ARMATURE"
    return obj.parent.data.bones.get(obj.parent_bone) if on_bone else None


def _deformers(obj: Any) -> list[Any]:
    rigs = [m.object for m in obj.modifiers if m.type == "ARMATURE" and m.object]
    return rigs + ([obj.parent] if obj.parent and obj.parent_type == "ARMATURE" else [])


def _ancestors(obj: Any) -> list[Any]:
    return [obj.parent, *_ancestors(obj.parent)] if obj.parent else []
