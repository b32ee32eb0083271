"""Switches off whatever else moves a rig, so that baked keys alone decide its pose."""

from __future__ import annotations

from collections.abc import Set
from typing import Any

from mathutils import Matrix

from .actions import reset
from .rigs import meshes_of, relative_to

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
