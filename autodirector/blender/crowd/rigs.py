"""Agents as real rigs, which share one armature and one mesh and each have a baked action."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import bpy
import numpy as np
from mathutils import Matrix

from ...model.clips import Clip
from ..assets.bake import bake_clip
from ..assets.character import Character
from .character_mesh import CharacterMesh, skeleton_bones
from .datablocks import NewBlocks, workshop
from .meshes import fill_mesh


@dataclass(frozen=True, eq=False)
class RiggedAgent:
    name: str
    clip: Clip
    scale: float
    materials: list[Any]


def add_rigs(
    made: NewBlocks,
    name: str,
    character: Character,
    surface: CharacterMesh,
    heroes: Sequence[RiggedAgent],
    first_frame: int,
    units_per_metre: float,
) -> list[Any]:
    """Returns each hero's rig and body."""
    armature = made.copy(character.rig.data, name)
    armature.pose_position = "POSE"
    for bone in armature.bones:  # without the constraints on its handles a bendy bone would kink
        bone.bbone_segments = 1
    mesh = made.new(bpy.data.meshes, name)
    fill_mesh(mesh, surface, heroes[0].materials)
    mesh.transform(Matrix(np.linalg.inv(character.to_body).tolist()))
    # New objects, not copies: a source's constraints and drivers would fight the keys.
    rigs = [made.new(bpy.data.objects, hero.name, armature) for hero in heroes]
    bodies = [made.new(bpy.data.objects, f"{hero.name} body", mesh) for hero in heroes]
    _add_weights(bodies[0], character, surface)
    for group in bodies[0].vertex_groups:  # a hat may have hung on a bone that moved no skin
        armature.bones[group.name].use_deform = True
    with workshop() as scene:  # a rig has no pose bones until it has been evaluated
        for rig in rigs:
            scene.collection.objects.link(rig)
        scene.view_layers[0].update()
    for hero, rig, body in zip(heroes, rigs, bodies, strict=True):
        body.parent = rig
        body.modifiers.new("Armature", "ARMATURE").object = rig
        for slot, material in zip(body.material_slots, hero.materials, strict=True):
            if slot.material != material:
                slot.link = "OBJECT"
                slot.material = material
        try:
            bake_clip(character, rig, hero.clip, first_frame, hero.scale, units_per_metre)
        finally:
            if rig.animation_data and rig.animation_data.action:
                made.add(rig.animation_data.action, hero.name)
    return rigs + bodies


def _add_weights(body: Any, character: Character, surface: CharacterMesh) -> None:
    """Bones below the skeleton's keep their skin, so that a hero's fingers can still be posed."""
    movers, carried = skeleton_bones(character)
    weights: dict[str, Any] = {}
    for number, bone in enumerate(character.rig.data.bones):
        name = bone.name if carried[number] else character.skeleton.names[movers[number]]
        weights[name] = weights.get(name, 0) + surface.weights[:, number]
    for name, column in weights.items():
        if column.any():
            group = body.vertex_groups.new(name=name)
            for vertex in np.flatnonzero(column).tolist():
                group.add((vertex,), float(column[vertex]), "REPLACE")
