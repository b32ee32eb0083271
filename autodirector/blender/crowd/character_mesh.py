"""Reads a character's meshes, at rest and as they render, into one surface in body space."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import bpy
import numpy as np
from mathutils import Matrix

from ...core.errors import UserError
from ...maths.arrays import Array, dot, length, transform, unit
from ..assets.character import Character
from .datablocks import read, workshop

NOT_AT_REST = {"ARMATURE", "CLOTH", "SOFT_BODY", "COLLISION", "PARTICLE_SYSTEM", "DYNAMIC_PAINT"}
DEFAULT = ""  # the key of the UV map, or the colours, that a shader gets when it names none


@dataclass(frozen=True, eq=False)
class CharacterMesh:
    vertices: Array  # [vertex, 3]
    weights: Array  # [vertex, bone of the rig]: each row sums to 1
    corners: Array  # [corner]: vertices, face after face
    sizes: Array  # [face]: its number of corners
    flat: Array  # [face]
    slots: Array  # [face]: indices into `materials`
    normals: Array  # [corner, 3]
    uvs: dict[str, Array]  # [corner, 2]
    colours: dict[str, Array]  # [corner, 4]
    materials: list[Any]  # the source's own, or None


def read_character_mesh(character: Character) -> CharacterMesh:
    copies: list[Any] = []
    with workshop() as scene:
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
    return _joined(parts)


def skeleton_bones(character: Character) -> tuple[Array, Array]:
    """For each bone of the rig: the skeleton's bone that moves it, and whether by descent."""
    bones = character.rig.data.bones
    numbers = {name: number for number, name in enumerate(character.skeleton.names)}
    own = np.array([bones.find(name) for name in numbers])
    heads, tails = _bone_ends(character)
    nearest = _nearest((heads + tails) / 2, heads[own], tails[own])
    lines = [(bone, *bone.parent_recursive) for bone in bones]
    found = np.array([next((numbers[b.name] for b in up if b.name in numbers), -1) for up in lines])
    return np.where(found < 0, nearest, found), found >= 0


def _bone_ends(character: Character) -> tuple[Array, Array]:
    bones, to_body = character.rig.data.bones, character.to_body
    heads, tails = read(bones, "head_local", 3), read(bones, "tail_local", 3)
    return transform(to_body, heads), transform(to_body, tails)


def _nearest(points: Array, heads: Array, tails: Array) -> Array:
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
    vertices = transform(matrix, read(mesh.vertices, "co", 3))
    sizes = read(mesh.polygons, "loop_total", dtype=np.int32)
    order = np.arange(len(mesh.loops))
    if np.linalg.det(matrix) < 0:  # a mirrored part would be inside out
        order = np.repeat(2 * np.cumsum(sizes) - sizes - 1, sizes) - order
    corners = read(mesh.loops, "vertex_index", dtype=np.int32)[order]
    normals = read(mesh.corner_normals, "vector", 3)[order] @ np.linalg.pinv(matrix[:3, :3])
    uvs = {layer.name: read(layer.uv, "vector", 2)[order] for layer in mesh.uv_layers}
    if uvs:
        uvs[DEFAULT] = uvs[max(mesh.uv_layers, key=lambda layer: layer.active_render).name]
    colours = {
        layer.name: read(layer.data, "color", 4)[corners if layer.domain == "POINT" else order]
        for layer in mesh.color_attributes
    }
    if colours:
        name = mesh.attributes.default_color_name
        colours[DEFAULT] = colours.get(name, next(iter(colours.values())))
    materials = [slot.material and slot.material.original for slot in evaluated.material_slots]
    slots = read(mesh.polygons, "material_index", dtype=np.int32)
    part = CharacterMesh(
        vertices,
        _weights(character, source, mesh, vertices, hung_on),
        corners,
        sizes,
        ~read(mesh.polygons, "use_smooth", dtype=bool),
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
        whole = len(loose) == len(vertices)  # a prop stays in one piece
        points = vertices.mean(axis=0, keepdims=True) if whole else vertices[loose]
        weights[loose, own[_nearest(points, heads[own], tails[own])]] = 1
    result: Array = weights / weights.sum(axis=1, keepdims=True)
    return result


def _joined(parts: list[CharacterMesh]) -> CharacterMesh:
    materials = list(dict.fromkeys(p.materials[slot] for p in parts for slot in np.unique(p.slots)))
    numbers = {material: number for number, material in enumerate(materials)}
    starts = np.cumsum([0, *(len(part.vertices) for part in parts[:-1])])

    def join(arrays: Iterable[Array]) -> Array:
        return np.concatenate(list(arrays))

    def layers(each: list[dict[str, Array]], blank: tuple[float, ...]) -> dict[str, Array]:
        return {
            name: join(
                own.get(name, own.get(DEFAULT, np.tile(blank, (len(part.corners), 1))))
                for own, part in zip(each, parts, strict=True)
            )
            for name in dict.fromkeys(name for own in each for name in own)
        }

    return CharacterMesh(
        join(part.vertices for part in parts),
        join(part.weights for part in parts),
        join(part.corners + start for part, start in zip(parts, starts, strict=True)),
        join(part.sizes for part in parts),
        join(part.flat for part in parts),
        join(np.array([numbers.get(m, 0) for m in part.materials])[part.slots] for part in parts),
        join(part.normals for part in parts),
        layers([part.uvs for part in parts], (0.0, 0.0)),
        layers([part.colours for part in parts], (1.0, 1.0, 1.0, 1.0)),
        materials,
    )
