"""Builds the built-in bird or fish as a rigged character."""

from __future__ import annotations

from typing import Any

import bpy
import numpy as np

from ...procedural.creatures import Creature
from .character import Character
from .figure import plain_material

SIDE_BONE_M, SPINE_BONE_M = 0.14, 0.08  # only for show: the joints decide the motion


def add_creature(scene: Any, creature: Creature) -> Character:
    name, skeleton = creature.name, creature.skeleton
    rig: Any = bpy.data.objects.new(name, bpy.data.armatures.new(name))
    scene.collection.objects.link(rig)
    layer, context = scene.view_layers[0], bpy.context
    layer.objects.active = rig
    override: Any = context.temp_override
    with override(scene=scene, view_layer=layer, active_object=rig, object=rig):
        bpy.ops.object.mode_set(mode="EDIT")
        bones: list[Any] = []
        for bone, parent, head in zip(skeleton.names, skeleton.parents, skeleton.rest, strict=True):
            bones.append(rig.data.edit_bones.new(bone))
            reach = (SIDE_BONE_M * np.sign(head[0]), 0, 0) if head[0] else (0, SPINE_BONE_M, 0)
            bones[-1].head, bones[-1].tail = head, head + reach
            bones[-1].parent = bones[parent] if parent >= 0 else None
        bpy.ops.object.mode_set(mode="OBJECT")
    rig.select_set(False, view_layer=layer)
    vertices, faces, colours = creature.skin()
    mesh = bpy.data.meshes.new(f"{name} body")
    mesh.from_pydata([vertex[:3] for vertex in vertices], [], faces)
    for part, colour in creature.colours.items():
        mesh.materials.append(plain_material(f"{name} {part}", colour))
    mesh.polygons.foreach_set("material_index", colours)
    body: Any = bpy.data.objects.new(mesh.name, mesh)
    for number, bone in enumerate(skeleton.names):
        own = [index for index, vertex in enumerate(vertices) if vertex[3] == number]
        body.vertex_groups.new(name=bone).add(own, 1, "REPLACE")
    body.parent = body.modifiers.new("Armature", "ARMATURE").object = rig
    scene.collection.objects.link(body)
    return Character(name, skeleton, rig, (body,), np.eye(4))
