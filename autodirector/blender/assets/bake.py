"""Switches off whatever else moves a rig, so that baked keys alone decide its pose.

Keys a clip on a rig.
"""

from __future__ import annotations

from collections.abc import Set
from typing import Any

import bpy
import numpy as np
from mathutils import Matrix

from ...animation.kinematics import forward_kinematics
from ...core.errors import UserError
from ...maths import quaternions
from ...maths.arrays import UP, Array, length, unit
from ...maths.quaternions import about_z
from ...model.clips import Clip
from ..fcurves import new_curve, set_linear_keys
from .actions import reset
from .armatures import meshes_of, relative_to
from .character import Character

_TRANSFORMS = ("location", "rotation_quaternion", "rotation_euler", "scale")


def free(rig: Any, bones: Set[str]) -> list[str]:
    """Returns a sentence for each kind of change. Nothing is deleted."""
    if rig.pose is None or len(rig.pose.bones) != len(rig.data.bones):
        for scene in rig.users_scene:
            scene.view_layers[0].update()
    said = _gather_meshes(rig)
    if rig.parent is not None:
        said.append(f"'{rig.name}' no longer has '{rig.parent.name}' as its parent.")
        rig.parent = None
    owners = [rig, *(rig.pose.bones[name] for name in bones)]
    fighting = [each for owner in owners for each in owner.constraints]
    # IK on a bone that is not keyed still bends the keyed ones above it.
    fighting += [
        each
        for bone in rig.pose.bones
        for each in bone.constraints
        if bone.name not in bones and each.type in ("IK", "SPLINE_IK")
        if any(b.name in bones for b in bone.parent_recursive[: each.chain_count or None])
    ]
    animation = rig.animation_data_create()
    paths = {owner.path_from_id(name) for owner in owners for name in _TRANSFORMS}
    kinds = {
        "constraints": fighting,
        "drivers": [driver for driver in animation.drivers if driver.data_path in paths],
        "NLA tracks": list(animation.nla_tracks),
    }
    for kind, found in kinds.items():
        if live := [each for each in found if not each.mute]:
            said.append(f"Muted {kind} on '{rig.name}' ({len(live)}) that would fight the keys.")
            for each in live:
                each.mute = True
    if animation.action is not None and animation.action.users == 1:
        animation.action.use_fake_user = True  # or it would be lost on saving
        said.append(f"The action '{animation.action.name}' is kept, but no longer plays.")
    animation.use_tweak_mode = False
    animation.action_influence, animation.action_blend_type = 1.0, "REPLACE"
    if rig.data.pose_position != "POSE" and rig.data.library is None:
        rig.data.pose_position = "POSE"
    rig.rotation_mode = "XYZ"
    rig.delta_location, rig.delta_rotation_euler, rig.delta_scale = (0, 0, 0), (0, 0, 0), (1, 1, 1)
    for bone in rig.pose.bones:
        if bone.name in bones:
            bone.rotation_mode = "QUATERNION"
        reset(bone)
    return said


def _gather_meshes(rig: Any) -> list[str]:
    """The keys move the object, which takes along only its children."""
    said = []
    children = set(rig.children_recursive)
    for mesh in meshes_of(rig):
        if mesh not in children and mesh.library is None:
            place = Matrix(relative_to(rig, mesh).tolist())
            mesh.parent, mesh.parent_type = rig, "OBJECT"
            mesh.matrix_parent_inverse = place @ mesh.matrix_basis.inverted_safe()
            said.append(f"'{mesh.name}' is now a child of '{rig.name}', to travel with it.")
    return said


STILL = 1e-6


def bake_clip(
    character: Character,
    rig: bpy.types.Object,
    clip: Clip,
    first_frame: int,
    scale: float = 1.0,
    units_per_metre: float = 1.0,
    warnings: list[str] | None = None,
) -> bpy.types.Action:
    """A new action, a key a frame, that plays on `rig`: the character's, or a copy of it.

    `scale` sizes the body about its root, whose path stays as it is. Whatever would fight the keys
    is switched off, and added to `warnings`.
    """
    if rig.library is not None:
        raise UserError(
            f"'{rig.name}' is linked, so it cannot keep keys. Make a library override of it."
        )
    target: Any = rig
    moves = _bone_moves(character, target.data.bones, clip)
    keyed = {b.name for name in moves for b in _with_ancestors(target.data.bones[name])}
    said = free(target, keyed)
    if warnings is not None:
        warnings += said
    action = target.animation_data.action = bpy.data.actions.new(clip.name)
    frames = first_frame + np.arange(len(clip))

    def key(path: str, values: Array, group: str) -> None:
        still = np.ptp(values, axis=0).max() < STILL
        for index, column in enumerate(values.T):
            count = 1 if still else len(column)
            set_linear_keys(new_curve(rig, path, index, group), frames[:count], column[:count])

    to_body = character.to_body
    offsets = quaternions.rotate(about_z(clip.yaw), scale * to_body[:3, 3])
    upright = np.array(Matrix(unit(to_body[:3, :3]).tolist()).to_euler("XYZ"))
    size = length(to_body[0, :3]) * scale * units_per_metre
    key("location", (clip.root + offsets) * units_per_metre, "Object Transforms")
    key("rotation_euler", upright + np.outer(clip.yaw, UP), "Object Transforms")
    key("scale", np.full((1, 3), size), "Object Transforms")
    for bone in target.data.bones:
        if bone.name in keyed:
            location, rotation = _basis(bone, moves)
            path = f'pose.bones["{bpy.utils.escape_identifier(bone.name)}"]'
            key(f"{path}.location", location, bone.name)
            key(f"{path}.rotation_quaternion", quaternions.continuous(rotation), bone.name)
    return action


def _with_ancestors(bone: Any) -> list[Any]:
    return [bone, *bone.parent_recursive]


def _bone_moves(character: Character, bones: Any, clip: Clip) -> dict[str, Array]:
    """[frame, 4, 4] for each bone that must move: from rest to posed, in the rig's space."""
    skeleton = character.skeleton
    positions, turns = forward_kinematics(
        skeleton, clip.hips.astype(float), unit(clip.rotations.astype(float))
    )
    matrices = np.tile(np.eye(4), (*positions.shape[:2], 1, 1))
    matrices[..., :3, :3] = quaternions.to_matrix(turns)
    matrices[..., :3, 3] = positions - quaternions.rotate(turns, skeleton.rest)
    matrices = np.linalg.inv(character.to_body) @ matrices @ character.to_body
    moves = dict(zip(skeleton.names, matrices.swapaxes(0, 1), strict=True))
    for name in skeleton.names:  # a bendy bone curves towards its handles
        bone = bones[name]
        for handle in (bone.bbone_custom_handle_start, bone.bbone_custom_handle_end):
            if handle and bone.bbone_segments > 1 and handle.name not in skeleton.names:
                moves[handle.name] = moves[name]
    for name in list(moves):  # a connected bone can only be moved by its parent
        bone = bones[name]
        while bone.use_connect and bone.parent and bone.parent.name not in moves:
            bone = bone.parent
            moves[bone.name] = moves[name]
    return moves


def _basis(bone: Any, moves: dict[str, Array]) -> tuple[Array, Array]:
    """The location and rotation to key. A bone with no move of its own follows its parent."""
    if bone.name not in moves:
        return np.zeros((1, 3)), quaternions.IDENTITY[None]
    rest = np.array(bone.matrix_local)
    above = next((moves[b.name] for b in bone.parent_recursive if b.name in moves), np.eye(4))
    posed = moves[bone.name] @ rest
    basis = np.linalg.inv(above @ rest) @ posed
    location = basis[:, :3, 3]
    if not bone.use_local_location:
        axes = np.array(bone.parent.matrix_local)[:3, :3] if bone.parent else np.eye(3)
        location = location @ (axes.T @ rest[:3, :3]).T
    if not bone.use_inherit_rotation:
        basis = np.linalg.inv(rest) @ posed
    return location, quaternions.from_matrix(basis)
