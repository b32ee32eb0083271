"""Adds the built-in figure to a scene as an ordinary rig and skinned mesh; plain materials."""

from __future__ import annotations

from typing import Any

import bpy
import numpy as np

from ...maths.arrays import UP
from ...maths.yaw import yaw_of
from ...procedural.figure.body import body_mesh
from ...procedural.figure.look import SLOTS, Look
from ...procedural.figure.skeleton import BONES, FORWARD


def add_figure(
    scene: bpy.types.Scene,
    name: str,
    look: Look | None = None,
    at: tuple[float, float] = (0.0, 0.0),
    facing: tuple[float, float] | None = None,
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


def plain_material(name: str, colour: str, roughness: float = 0.8) -> bpy.types.Material:
    """A material of one sRGB colour, written as #rrggbb, that shows in every render engine."""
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
    surface = body_mesh(look)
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
