"""A scratch scene in which one agent at a time stands as a rig, for Blender's exporters to write.

Given a whole crowd they take time that grows with its square, and cannot be cancelled.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from dataclasses import dataclass
from functools import cache
from io import StringIO
from pathlib import Path
from typing import Any

import bpy
import numpy as np
from mathutils import Matrix

from ...crowd.animation import bone_keys
from ...crowd.animation.bone_keys import AgentMotion
from ...maths.arrays import Array
from ...model.skinned_agents import RestBones, SkinnedAgent, SkinnedMesh
from ..assets.figure import editing_bones
from ..crowd.datablocks import NewBlocks, read_array, set_attribute
from ..exporters import exporter, exporting
from ..fcurves import new_curve, set_linear_keys
from ..names import shorten_name
from ..silence_output import operator_errors, silence_output
from ..timing import frame_range
from .materials import PAINT, PlainMaterials

NAME_BYTES = 48  # which leaves room for a number and a word
SHORTEST_BONE_M = 1e-3  # Blender removes one of no length
CHANNELS = ("location", "rotation_quaternion", "scale")


@dataclass(frozen=True, eq=False)
class Outfitted:
    """A mesh with one set of materials, which any number of agents share."""

    mesh: Any
    materials: tuple[Any, ...]
    is_painted: bool  # it has colours of its own on its corners


class ExportStage:
    def __init__(
        self, source: Any, scene: Any, blocks: NewBlocks, folder: Path, warnings: list[str]
    ) -> None:
        self.scene, self.blocks, self.folder = scene, blocks, folder
        self.frames = frame_range(source)
        self.units_per_metre = 1.0  # which a writer may change before it stages anybody
        scene.render.fps, scene.render.fps_base = source.render.fps, source.render.fps_base
        self._materials = PlainMaterials(blocks, folder, warnings)
        self._outfitted: dict[tuple[Any, ...], Outfitted] = {}
        self._names: set[str] = set()
        self._armature, self._weighted = cache(self._new_armature), cache(self._weighted_mesh)
        self._material_name = cache(lambda each: self.unique_name(each.name if each else "plain"))

    def unique_name(self, text: str) -> str:
        """A name of letters, digits and underscores, as engines like them, that is still free."""
        name = stem = shorten_name(re.sub(r"\W+", "_", text), NAME_BYTES)
        number = 1
        while name.lower() in self._names or name in bpy.data.objects:
            name = f"{stem}_{(number := number + 1)}"
        self._names.add(name.lower())
        return name

    def outfitted(self, agent: SkinnedAgent) -> Outfitted:
        skin = agent.skin
        plain = [
            self._materials.get(each, agent.outfit, skin.mesh, self._material_name(each))
            for each in agent.materials
        ]
        if (key := (skin, *plain)) not in self._outfitted:
            mesh = self.blocks.copy(self._weighted(skin), skin.name)
            mesh.name = self.unique_name(skin.name)
            for layer in list(mesh.color_attributes.keys()):
                mesh.attributes.remove(mesh.attributes[layer])
            for slot, each in enumerate(plain):
                mesh.materials[slot] = each.material
            if is_painted := any(each.corner_colours is not None for each in plain):
                _paint(mesh, [each.corner_colours for each in plain])
            self._outfitted[key] = Outfitted(mesh, tuple(mesh.materials), is_painted)
        return self._outfitted[key]

    @contextmanager
    def standing(self, agent: SkinnedAgent, whole: bool) -> Iterator[Any]:
        """The agent's keyed rig, alone on the stage, whose frame range is the agent's own.

        With `whole` it is the scene's.
        """
        (armature, bones), own = self._armature(agent.skin), NewBlocks()
        try:
            rig = own.new(bpy.data.objects, self.unique_name(agent.name), armature)
            body = own.new(bpy.data.objects, f"{rig.name}_body", self.outfitted(agent).mesh)
            body.parent = body.modifiers.new("Armature", "ARMATURE").object = rig
            body.modifiers[0].show_viewport = False  # or it would be skinned on every frame
            for obj in (rig, body):
                self.scene.collection.objects.link(obj)
            rig.animation_data_create().action = own.new(bpy.data.actions, rig.name)
            motion = bone_keys.motion_of(agent, bones, self.frames, whole)
            _key_bones(rig, bones, motion, self.units_per_metre)
            self.scene.frame_start = 0  # which keeps it from pushing the end
            self.scene.frame_end, self.scene.frame_start = motion.frames[-1], motion.frames[0]
            self.scene.frame_current = motion.frames[0]
            yield rig
        finally:
            own.discard()

    def export(self, operator: str, add_on: str, file: Path, **options: Any) -> None:
        """Run one of Blender's exporters on the stage."""
        run = exporter(operator, add_on)
        with (
            silence_output(errors=True),
            redirect_stdout(StringIO()),
            operator_errors(f"Cannot write '{file}'", "Check that the disk has room."),
            exporting(self.scene),
        ):
            run(filepath=str(file), **options)

    def _new_armature(self, skin: SkinnedMesh) -> tuple[Any, RestBones]:
        """With its bones in metres, as Blender has rounded them."""
        bones, armature = (
            bone_keys.with_root(skin.bones),
            self.blocks.new(bpy.data.armatures, "rig"),
        )
        rig = self.blocks.new(bpy.data.objects, skin.name, armature)
        with editing_bones(self.scene, rig):
            made = [armature.edit_bones.new(name) for name in bones.names]
            for number, bone in enumerate(made):
                bone.tail.y = max(bones.lengths[number], SHORTEST_BONE_M) * self.units_per_metre
                matrix = Matrix(bones.matrices[number].tolist())
                matrix.translation *= self.units_per_metre
                bone.matrix = matrix
                bone.parent = made[bones.parents[number]] if number else None
            names = tuple(bone.name for bone in made)
        self.scene.collection.objects.unlink(rig)
        matrices = np.array([armature.bones[name].matrix_local for name in names])
        matrices[:, :3, 3] /= self.units_per_metre
        return armature, RestBones(names, bones.parents, matrices, bones.lengths)

    def _weighted_mesh(self, skin: SkinnedMesh) -> Any:
        mesh = self.blocks.copy(skin.mesh, skin.name)
        mesh.transform(Matrix.Scale(self.units_per_metre, 4))
        body = self.blocks.new(bpy.data.objects, skin.name, mesh)
        groups = [body.vertex_groups.new(name=name) for name in skin.bones.names]
        vertices, columns = np.nonzero(skin.weights)
        bones, weights = skin.influences[vertices, columns], skin.weights[vertices, columns]
        for vertex, bone, weight in zip(vertices.tolist(), bones, weights.tolist(), strict=True):
            groups[bone].add((vertex,), weight, "ADD")
        return mesh


def bone_path(name: str, channel: str) -> str:
    return f'pose.bones["{bpy.utils.escape_identifier(name)}"].{channel}'


def _key_bones(rig: Any, bones: RestBones, motion: AgentMotion, units: float) -> None:
    """A key on each frame where a channel moves, two where it does not, and none at rest."""
    rest = bone_keys.in_parent_space(bones, bones.matrices)
    channels = bone_keys.channels_of(np.linalg.inv(rest) @ motion.poses)
    at_rest, frames = bone_keys.channels_of(np.eye(4)[None]), np.array(motion.frames)
    ends = frames[0], max(frames[-1], frames[0] + 1)
    for channel, table, plain in zip(CHANNELS, channels, at_rest, strict=True):
        for bone, name in enumerate(bones.names):
            times, values = frames, table[:, bone]
            if bone_keys.is_still(values):
                if bone and bone_keys.is_still(np.array([values[0], plain[0]])):
                    continue
                times, values = np.array(ends), values[[0, 0]]
            for index, column in enumerate(values.T * (units if channel == "location" else 1)):
                set_linear_keys(new_curve(rig, bone_path(name, channel), index), times, column)


def _paint(mesh: Any, by_slot: list[Array | None]) -> None:
    faces = read_array(mesh.polygons, "material_index", dtype=np.int32)
    slots = faces.repeat(read_array(mesh.polygons, "loop_total", dtype=np.int32))
    colours = np.ones((len(slots), 4), np.float32)
    for slot, own in enumerate(by_slot):
        if own is not None:
            colours[slots == slot, :3] = own[slots == slot]
    set_attribute(mesh, PAINT, colours, "CORNER")
    mesh.attributes.default_color_name = mesh.attributes.active_color_name = PAINT
