"""Reads a character's meshes, at rest and as they render, into one mesh in body space."""

from __future__ import annotations

from typing import Any

import bpy
import numpy as np
from mathutils import Matrix

from ...core.errors import UserError
from ...crowd.skin_mesh import DEFAULT_LAYER, CharacterMesh, join_meshes
from ...maths.arrays import Array, dot, length, transform, unit
from ..assets.character import Character
from ..temp_scene import temp_scene
from .datablocks import read_array

NOT_AT_REST = {"ARMATURE", "CLOTH", "SOFT_BODY", "COLLISION", "PARTICLE_SYSTEM", "DYNAMIC_PAINT"}


def read_character_mesh(character: Character) -> CharacterMesh:
    copies: list[Any] = []
    with temp_scene() as scene:
        try:
            for source in character.meshes:
                copies.append(source.copy())
                _put_at_rest(copies[-1])
                scene.collection.objects.link(copies[-1])
            layer = scene.view_layers[0]
            layer.update()
            parts = [
                _read_part(character, source, copy.evaluated_get(layer.depsgraph), layer.depsgraph)
                for source, copy in zip(character.meshes, copies, strict=True)
            ]
        finally:
            bpy.data.batch_remove(copies)
    if not any(len(part.sizes) for part in parts):
        raise UserError(f"Character '{character.name}' has no faces to show. Give it a mesh.")
    return join_meshes(parts)


def skeleton_bones(character: Character) -> tuple[Array, Array]:
    """[rig bone]: the skeleton's bone that moves it, and whether that is its ancestor."""
    bones = character.rig.data.bones
    numbers = {name: number for number, name in enumerate(character.skeleton.names)}
    own = np.array([bones.find(name) for name in numbers])
    heads, tails = _bone_ends(character)
    nearest = _nearest_bone((heads + tails) / 2, heads[own], tails[own])
    lines = [(bone, *bone.parent_recursive) for bone in bones]
    found = np.array([next((numbers[b.name] for b in up if b.name in numbers), -1) for up in lines])
    return np.where(found < 0, nearest, found), found >= 0


def _bone_ends(character: Character) -> tuple[Array, Array]:
    bones, to_body = character.rig.data.bones, character.to_body
    heads, tails = read_array(bones, "head_local", 3), read_array(bones, "tail_local", 3)
    return transform(to_body, heads), transform(to_body, tails)


def _nearest_bone(points: Array, heads: Array, tails: Array) -> Array:
    spans, offsets = tails - heads, points[:, None] - heads
    along = np.clip(dot(offsets, spans) / np.maximum(dot(spans, spans), 1e-12), 0, 1)
    result: Array = length(offsets - along[..., None] * spans).argmin(axis=1)
    return result


def _put_at_rest(copy: Any) -> None:
    copy.animation_data_clear()
    copy.hide_viewport = False
    for modifier in copy.modifiers:
        modifier.show_viewport = modifier.show_render and modifier.type not in NOT_AT_REST
        if modifier.type in {"SUBSURF", "MULTIRES"}:
            modifier.levels = modifier.render_levels


def _rest_matrix(obj: Any, rig: Any) -> tuple[Matrix, str | None]:
    """From an object's space to the rig's with the rig at rest, and the bone that it hangs on."""
    matrix = Matrix.Identity(4)
    while obj.parent:
        matrix = obj.matrix_parent_inverse @ obj.matrix_basis @ matrix
        if obj.parent == rig:
            bone = rig.data.bones.get(obj.parent_bone) if obj.parent_type == "BONE" else None
            if bone and not bone.use_relative_parent:
                matrix = bone.matrix_local @ Matrix.Translation((0, bone.length, 0)) @ matrix
            return matrix, bone and bone.name
        obj = obj.parent
    # Not `matrix_world`, which is stale on an object that is hidden or in no scene.
    matrix, above = obj.matrix_basis @ matrix, rig
    world = Matrix.Identity(4)
    while above.parent:
        world, above = above.matrix_parent_inverse @ above.matrix_basis @ world, above.parent
    return (above.matrix_basis @ world).inverted_safe() @ matrix, None


def _read_part(character: Character, source: Any, evaluated: Any, depsgraph: Any) -> CharacterMesh:
    mesh = evaluated.to_mesh(preserve_all_data_layers=True, depsgraph=depsgraph)
    to_rig, hung_on = _rest_matrix(source, character.rig)
    matrix = character.to_body @ np.array(to_rig)
    vertices = transform(matrix, read_array(mesh.vertices, "co", 3))
    sizes = read_array(mesh.polygons, "loop_total", dtype=np.int32)
    order = np.arange(len(mesh.loops))
    if np.linalg.det(matrix) < 0:  # a mirrored part would be inside out
        order = np.repeat(2 * np.cumsum(sizes) - sizes - 1, sizes) - order
    corners = read_array(mesh.loops, "vertex_index", dtype=np.int32)[order]
    normals = read_array(mesh.corner_normals, "vector", 3)[order] @ np.linalg.pinv(matrix[:3, :3])
    uvs = {layer.name: read_array(layer.uv, "vector", 2)[order] for layer in mesh.uv_layers}
    if uvs:
        uvs[DEFAULT_LAYER] = uvs[max(mesh.uv_layers, key=lambda layer: layer.active_render).name]
    colours = {
        layer.name: read_array(layer.data, "color", 4)[
            corners if layer.domain == "POINT" else order
        ]
        for layer in mesh.color_attributes
    }
    if colours:
        name = mesh.attributes.default_color_name
        colours[DEFAULT_LAYER] = colours.get(name, next(iter(colours.values())))
    materials = [slot.material and slot.material.original for slot in evaluated.material_slots]
    slots = read_array(mesh.polygons, "material_index", dtype=np.int32)
    part = CharacterMesh(
        vertices,
        _weights(character, source, mesh, vertices, hung_on),
        corners,
        sizes,
        ~read_array(mesh.polygons, "use_smooth", dtype=bool),
        np.clip(slots, 0, max(len(materials) - 1, 0)),
        unit(normals),
        uvs,
        colours,
        materials or [None],
    )
    evaluated.to_mesh_clear()
    return part


def _weights(
    character: Character, source: Any, mesh: Any, vertices: Array, hung_on: str | None
) -> Array:
    bones = character.rig.data.bones
    weights = np.zeros((len(vertices), len(bones)), np.float32)
    if any(modifier.type == "ARMATURE" for modifier in source.modifiers):
        deforming = {bone.name: number for number, bone in enumerate(bones) if bone.use_deform}
        of_group = {g.index: deforming[g.name] for g in source.vertex_groups if g.name in deforming}
        for row, vertex in zip(weights, mesh.vertices, strict=True):
            for member in vertex.groups:
                if member.group in of_group:
                    row[of_group[member.group]] = member.weight
    loose = np.flatnonzero(weights.sum(axis=1) <= 0)
    if hung_on:
        weights[loose, bones.find(hung_on)] = 1
    elif len(loose):  # left as they are, they would float beside the body
        own = np.array([bones.find(name) for name in character.skeleton.names])
        heads, tails = _bone_ends(character)
        integer = len(loose) == len(vertices)  # a prop stays in one piece
        points = vertices.mean(axis=0, keepdims=True) if integer else vertices[loose]
        weights[loose, own[_nearest_bone(points, heads[own], tails[own])]] = 1
    result: Array = weights / weights.sum(axis=1, keepdims=True)
    return result
