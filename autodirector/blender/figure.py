"""Puts the built-in figure in a scene, as an ordinary rig with a skinned mesh and an action."""

from __future__ import annotations

import zlib
from collections.abc import Sequence
from typing import Any

import bpy
import numpy as np

from ..figure.body import body
from ..figure.cues import Cue, Spot
from ..figure.look import SLOTS, Look
from ..figure.performance import act_out
from ..figure.routes import yaw_of
from ..figure.skeleton import BONES, FORWARD, Motion
from ..maths.arrays import UP, Array
from .keys import curves_of, new_curve, set_linear_keys
from .timing import animation_range


def add_figure(
    scene: bpy.types.Scene,
    name: str,
    look: Look | None = None,
    at: Spot = (0.0, 0.0),
    facing: Spot | None = None,
) -> bpy.types.Object:
    """A new rig that stands `at` one spot and faces another, or else -Y."""
    rig = bpy.data.objects.new(name, bpy.data.armatures.new(name))
    scene.collection.objects.link(rig)
    _add_bones(scene, rig)
    scene.collection.objects.link(_skinned_body(rig, look or Look()))
    rig.location = (*at, 0.0)
    if facing is not None:
        rig.rotation_euler.z = float(yaw_of(np.subtract(facing, at)))
    return rig


def perform(
    rig: bpy.types.Object, cues: Sequence[Cue], scene: bpy.types.Scene | None = None
) -> list[range]:
    """Bake the cues from the scene's first frame, and give the animation frames of each.

    The figure then waits until the scene's last frame, so set the range and the frame rate first.
    A second performance replaces the first, from the same starting place.
    """
    scene = scene or rig.users_scene[0]
    frames = animation_range(scene)
    start = {"location": list(rig.location[:]), "rotation_euler": list(rig.rotation_euler[:])}
    for curve in curves_of(rig):
        if curve.data_path in start:
            start[curve.data_path][curve.array_index] = curve.evaluate(frames.start)
    performance = act_out(
        cues,
        root=np.array(start["location"]),
        yaw=start["rotation_euler"][2],
        fps=scene.render.fps / scene.render.fps_base,
        min_frames=len(frames),
        seed=zlib.crc32(rig.name.encode()),
    )
    first = frames.start
    bake(rig, performance.motion, first)
    return [range(first + span.start, first + span.stop) for span in performance.spans]


def bake(rig: bpy.types.Object, motion: Motion, first_frame: int) -> None:
    """Key every frame of a motion: the root on the object, and the rest on the bones."""
    frames = first_frame + np.arange(len(motion.root))

    def key(data_path: str, values: Array, group: str) -> None:
        for index, column in enumerate(values.T):
            set_linear_keys(new_curve(rig, data_path, index, group), frames, column)

    key("location", motion.root, "Object Transforms")
    key("rotation_euler", np.outer(motion.yaw, UP), "Object Transforms")
    armature: Any = rig.data
    for index, bone in enumerate(BONES):
        # Blender keys a bone about its own axes, not the figure's.
        axes = np.array(armature.bones[bone.name].matrix_local)[:3, :3]
        turns = motion.rotations[:, index]
        path = f'pose.bones["{bone.name}"]'
        key(f"{path}.rotation_quaternion", np.c_[turns[:, 0], turns[:, 1:] @ axes], bone.name)
        if bone.parent is None:
            key(f"{path}.location", motion.hips @ axes, bone.name)


def plain_material(name: str, colour: str, roughness: float = 0.8) -> bpy.types.Material:
    """One sRGB colour, written as #rrggbb, that shows in every render engine."""
    material: Any = bpy.data.materials.new(name)
    material.diffuse_color = linear_colour(colour)
    material.roughness = roughness
    if material.node_tree is None:
        material.use_nodes = True
    shader = next(node for node in material.node_tree.nodes if node.type == "BSDF_PRINCIPLED")
    shader.inputs["Base Color"].default_value = material.diffuse_color
    shader.inputs["Roughness"].default_value = roughness
    result: bpy.types.Material = material
    return result


def linear_colour(colour: str) -> tuple[float, ...]:
    """The linear RGBA of an sRGB #rrggbb."""
    channels = (byte / 255 for byte in bytes.fromhex(colour.removeprefix("#")))
    return (*(c / 12.92 if c < 0.04045 else ((c + 0.055) / 1.055) ** 2.4 for c in channels), 1.0)


def _add_bones(scene: bpy.types.Scene, rig: bpy.types.Object) -> None:
    # Bones can be made only in edit mode, which acts on the active and selected objects.
    layer = scene.view_layers[0]
    active, selected = layer.objects.active, list(layer.objects.selected)
    for other in selected:
        other.select_set(False, view_layer=layer)
    layer.objects.active = rig
    armature: Any = rig.data
    context: Any = bpy.context
    with context.temp_override(scene=scene, view_layer=layer, active_object=rig, object=rig):
        bpy.ops.object.mode_set(mode="EDIT")
        for bone in BONES:
            made = armature.edit_bones.new(bone.name)
            made.head, made.tail = bone.head, bone.tail
            made.align_roll(UP if bone.name.startswith(("Foot", "Toe")) else FORWARD)
            if bone.parent:
                made.parent = armature.edit_bones[bone.parent]
                made.use_connect = (made.parent.tail - made.head).length < 1e-6
        bpy.ops.object.mode_set(mode="OBJECT")
    armature.display_type = "STICK"
    rig.select_set(False, view_layer=layer)
    layer.objects.active = active
    for other in selected:
        other.select_set(True, view_layer=layer)


def _skinned_body(rig: bpy.types.Object, look: Look) -> bpy.types.Object:
    surface = body(look)
    mesh = bpy.data.meshes.new(f"{rig.name} body")
    mesh.from_pydata(surface.vertices.tolist(), [], surface.faces)
    for slot in SLOTS:
        mesh.materials.append(plain_material(f"{rig.name} {slot}", getattr(look, slot)))
    mesh.polygons.foreach_set("material_index", surface.slots)
    mesh.shade_smooth()
    mesh.set_sharp_from_angle(angle=np.radians(85))
    skinned = bpy.data.objects.new(mesh.name, mesh)
    for bone, weights in zip(BONES, surface.weights.T, strict=True):
        group = skinned.vertex_groups.new(name=bone.name)
        for weight in np.unique(weights[weights > 0]):
            group.add(np.flatnonzero(weights == weight).tolist(), float(weight), "REPLACE")
    skinned.parent = rig
    modifier: Any = skinned.modifiers.new("Armature", "ARMATURE")
    modifier.object = rig
    return skinned
