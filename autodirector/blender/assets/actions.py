"""Matches Blender actions to rigs, and samples an action's bone motion."""

from __future__ import annotations

import re
from typing import Any

import bpy
import numpy as np

from ...animation.rig.bone_names import without_prefix
from ...animation.rig.raw import RawMotion
from ...maths import quaternions
from ...maths.arrays import Array, unit
from ..compat import action_curves
from ..overrides import Overrides
from .asset_scene import AssetScene

_BONE_PATH = re.compile(r'pose\.bones\["((?:[^"\\]|\\.)*)"\]')
MIN_FPS, MAX_FPS = 24, 120  # for sampling
MIN_FIT = 0.7  # the share of an action's keyed bones that a rig must have


def slot_curves(action: Any) -> list[tuple[Any, Any]]:
    """Each slot with its F-curves. Before Blender 4.4 there is one lot, and no slot."""
    if not hasattr(action, "slots"):
        return [(None, action.fcurves)]
    return [
        (bag.slot, bag.fcurves)
        for layer in action.layers
        for strip in layer.strips
        for bag in strip.channelbags
    ]


def keyed_bones(curves: Any) -> list[str]:
    found = (_BONE_PATH.match(curve.data_path) for curve in curves)
    return list(dict.fromkeys(bpy.utils.unescape_identifier(m[1]) for m in found if m))


def best_slot(action: Any, rig: Any) -> tuple[float, Any, Any]:
    """The share of the keyed bones that the rig has, in the slot that suits it, and its curves."""
    bones = {without_prefix(bone.name) for bone in rig.data.bones}
    users = [user for user in _action_users(rig) if user.action == action]
    in_use = [getattr(user, "action_slot", None) for user in users]
    best: tuple[Any, ...] = ((0.0,), None, ())
    for slot, curves in slot_curves(action):
        keyed = keyed_bones(curves)
        share = sum(without_prefix(name) in bones for name in keyed) / max(len(keyed), 1)
        named = slot is not None and slot.name_display == rig.name
        rank = (share >= MIN_FIT, slot in in_use, named, share * len(keyed), share)
        if rank > best[0]:
            best = (rank, slot, curves)
    return best[0][-1], best[1], best[2]


def fits(action: Any, rig: Any) -> bool:
    return best_slot(action, rig)[0] >= MIN_FIT


def actions_played_by(rig: Any) -> list[Any]:
    return [user.action for user in _action_users(rig) if user.action]


def sample_action(
    rig: Any, action: Any, name: str, fps: float, assets: AssetScene, first_only: bool = False
) -> RawMotion:
    """The action played alone on a copy of the rig, with constraints. `fps` is the action's."""
    _, slot, curves = best_slot(action, rig)
    start, end = action.frame_range
    if not action.use_frame_range and len(curves):  # other slots may run for longer
        start, end = min(c.range()[0] for c in curves), max(c.range()[1] for c in curves)
    seconds = 0.0 if first_only else (end - start) / fps
    # On the keys where they are dense, since a sample between two would round off both.
    steps = max((len(curve.keyframe_points) for curve in curves), default=1) - 1
    if not 0.95 * MIN_FPS * seconds <= steps <= 1.05 * MAX_FPS * seconds:
        steps = round(seconds * float(np.clip(fps, MIN_FPS, MAX_FPS)))
    bones = rig.data.bones
    with assets.copy_of(rig) as (copy, scene), Overrides() as undo:
        playable = _for_bones_of(rig, action, curves, undo)
        if rig.data.pose_position != "POSE" or rig.data.is_editmode:  # it would play nothing
            posable = rig.data.copy()
            undo.callback(bpy.data.armatures.remove, posable)
            undo.set(copy, "data", posable)
            posable.pose_position = "POSE"
        layer = scene.view_layers[0]
        layer.update()
        _play_alone(copy, playable, slot)
        order = [copy.pose.bones.find(bone.name) for bone in bones]
        poses = np.empty((steps + 1, len(bones), 4, 4), np.float32)
        places = np.empty((steps + 1, 4, 4))
        for step, frame in enumerate(np.linspace(start, end, steps + 1).tolist()):
            scene.frame_set(int(frame // 1), subframe=frame % 1)
            posed = copy.evaluated_get(layer.depsgraph)
            posed.pose.bones.foreach_get("matrix", poses[step].ravel())
            places[step] = posed.matrix_world
    moved = np.linalg.pinv(places[0]) @ places
    matrices = moved[:, None] @ poses.transpose(0, 1, 3, 2)[:, order]
    rest = np.array([bone.matrix_local for bone in bones])
    turns = quaternions.multiply(_rotation(matrices), quaternions.inverse(_rotation(rest)))
    return RawMotion(name, steps / seconds if steps else fps, matrices[..., :3, 3], turns)


def reset_bone(bone: Any) -> None:
    bone.location, bone.scale = (0, 0, 0), (1, 1, 1)
    bone.rotation_quaternion, bone.rotation_euler = (1, 0, 0, 0), (0, 0, 0)
    bone.rotation_axis_angle = (0, 0, 1, 0)


def _rotation(matrices: Array) -> Array:
    return quaternions.from_matrix(unit(matrices[..., :3, :3].swapaxes(-1, -2)).swapaxes(-1, -2))


def _action_users(rig: Any) -> list[Any]:
    """The rig's animation data and its NLA strips."""
    animation = rig.animation_data
    if animation is None:
        return []
    return [animation, *(strip for track in animation.nla_tracks for strip in track.strips)]


def _play_alone(rig: Any, action: Any, slot: Any) -> None:
    rig.parent = None
    rig.constraints.clear()
    animation = rig.animation_data_create()
    animation.use_tweak_mode = animation.use_nla = False
    animation.action = action
    animation.action_influence, animation.action_blend_type = 1.0, "REPLACE"
    if slot is not None:
        animation.action_slot = action.slots[slot.identifier]
    paths = {curve.data_path for curve in action_curves(action)}
    for bone in rig.pose.bones:
        reset_bone(bone)
        # Keys on the kind of rotation that a bone is not using would do nothing.
        euler, quaternion = (
            bone.path_from_id(f"rotation_{kind}") in paths for kind in ("euler", "quaternion")
        )
        if quaternion and not euler:
            bone.rotation_mode = "QUATERNION"
        elif euler and not quaternion and len(bone.rotation_mode) != len("XYZ"):
            bone.rotation_mode = "XYZ"


def _for_bones_of(rig: Any, action: Any, curves: Any, undo: Overrides) -> Any:
    """The action, or a temporary copy of it if its bones have another prefix than the rig's."""
    ours = {without_prefix(bone.name): bone.name for bone in rig.data.bones}
    renames = {
        bpy.utils.escape_identifier(name): bpy.utils.escape_identifier(ours[without_prefix(name)])
        for name in keyed_bones(curves)
        if name not in rig.data.bones and without_prefix(name) in ours
    }
    if not renames:
        return action
    copy = action.copy()
    undo.callback(bpy.data.actions.remove, copy)
    for curve in action_curves(copy):
        curve.data_path = _BONE_PATH.sub(
            lambda m: f'pose.bones["{renames.get(m[1], m[1])}"]', curve.data_path
        )
    return copy
