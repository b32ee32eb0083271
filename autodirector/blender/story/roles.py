"""Loads or builds each of a story's actors, clips and props, and finds its places in the scene."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import bpy
import numpy as np
from mathutils import Matrix

from ...core.errors import UserError, suggestion
from ...core.limits import coordinate_error, within_coordinate_limit
from ...core.names import NameMatcher
from ...core.progress import Progress, Work, scale_progress
from ...maths.arrays import UP, Array, bearing, transform
from ...model.clips import Clip
from ...model.story import Story, StoryActor, StoryProp
from ...model.story_verbs import is_file
from ...procedural.figure import source_clips
from ...procedural.figure.appearance import Look
from ...procedural.scenery.shapes import resolve_size, shape_mesh
from ...story.cast import Performer, PropShape
from ...story.clip_choice import choose_named_clip, choose_similar_clip, trim_clip
from ...story.expand.steps import StoryStep
from ...story.staging import needed_labels
from ..assets.armatures import meshes_of, rest_matrix
from ..assets.asset_scene import AssetScene
from ..assets.character import Character
from ..assets.character_loader import CharacterLoader
from ..assets.figure import add_figure
from ..rna import read_column
from .scenery import SceneryObjects
from .static_geometry import world_triangles

YAW_BY_FRONT = {"-Y": 0.0, "+Y": math.pi, "-X": math.pi / 2, "+X": -math.pi / 2}
SOLID_TYPES = {"MESH", "CURVE", "SURFACE", "FONT", "META"}


class RoleLoader:
    """`run` fills the attributes, and collects faults so that one run reports them all."""

    def __init__(
        self,
        story: Story,
        objects: Mapping[str, Any],
        loader: CharacterLoader,
        assets: AssetScene,
        units: float,
        faults: list[str],
    ) -> None:
        """`objects` are those that the story may name."""
        self.story, self.objects, self.units, self.faults = story, objects, units, faults
        self.loader, self.assets = loader, assets
        self.characters: dict[str, Character] = {}
        self.performers: dict[str, Performer] = {}
        self.props: dict[str, PropShape] = {}
        self.prop_objects: dict[str, list[Any]] = {}  # the topmost first, at the centre, facing -Y
        self.placements: dict[str, tuple[Array, float]] = {}
        self.replaced: set[Any] = set()  # the user's objects that a role stands in for

    def run(self, actions: list[StoryStep], fps: float) -> Work[None]:
        story = self.story
        for name, place in story.places.items():
            with self._collect_faults(place.where("object")):
                if place.object:
                    self._place(name, rest_matrix(self._object(place.object)))
        for name, prop in story.props.items():
            yield Progress(f"Making {name}", 0)
            with self._collect_faults(prop.where("model")):
                build = self._prop_from_shape if prop.model is None else self._prop_from_model
                self.prop_objects[name], self.props[name] = build(name, prop)
        for number, (name, role) in enumerate(story.actors.items()):
            share = number / len(story.actors), (number + 1) / len(story.actors)
            yield Progress(f"Casting {name}", share[0])
            with self._collect_faults(role.where("character")):
                self.characters[name] = self._character(name, role)
            if name in self.characters:
                fitting = self._performer(name, needed_labels(story, actions, name), fps)
                self.performers[name] = yield from scale_progress(fitting, *share)

    @contextmanager
    def _collect_faults(self, where: str) -> Iterator[None]:
        try:
            yield
        except UserError as fault:
            self.faults += [f"{where}: {line}" for line in str(fault).splitlines()]

    def _object(self, name: str) -> Any:
        if (name := NameMatcher(self.objects).find(name)) not in self.objects:
            hint = suggestion(name, self.objects) or "Name an object, or a file with its ending."
            raise UserError(f"there is no object called '{name}'. {hint}")
        return self.objects[name]

    def _place(self, name: str, matrix: Array) -> None:
        """Note the position in metres and the yaw of a world matrix."""
        position = transform(matrix, np.zeros(3)) / self.units
        self.placements[name] = position, float(bearing(matrix[:3, 0]))

    def _character(self, name: str, role: StoryActor) -> Character:
        if role.character is None:
            with self.assets.making():
                rig = add_figure(self.assets.scene, name, look_of(self.story, name))
            if role.height:
                return self.loader.character(rig, None, role.height)
            return Character(name, source_clips.FIGURE_SKELETON, rig, meshes_of(rig), np.eye(4))
        if is_file(role.character):
            return self.loader.character(Path(role.character), role.bone_map, role.height)
        source = self._object(role.character)
        character = self.loader.character(source, role.bone_map, role.height)
        self.replaced |= {source, character.rig, *character.meshes}
        body = rest_matrix(character.rig) @ np.linalg.inv(character.to_body)
        if source.instance_collection:
            body = rest_matrix(source) @ body
        self._place(name, body)
        return character

    def _performer(self, name: str, needed: list[str], fps: float) -> Work[Performer]:
        """The actor with its `needed` clips. One that cannot be loaded is left out, as a fault."""
        role, labels = self.story.actors[name], self.story.clips_of(name)
        character = self.characters[name]
        skeleton, clips, own = character.skeleton, dict[str, Clip](), set()
        for label in needed:
            yield Progress(f"Fitting {label} to {name}", len(clips) / len(needed))
            written = labels[label]
            if (source := written.source) is None:
                continue
            generated = written.generated
            where = role.where("character") if generated and not skeleton.roles else None
            with self._collect_faults(where or written.where("source")):
                if generated and skeleton.roles:
                    clip = source_clips.retargeted_clip(generated, skeleton, fps)
                else:
                    asked = [] if generated else [Path(source) if is_file(source) else source]
                    found, _ = yield from self.loader.clips(asked, character, fps, role.bone_map)
                    if generated:
                        clip = choose_similar_clip(name, label, found)
                    else:
                        clip = choose_named_clip(written, found)
                    own.add(label)
                clips[label] = trim_clip(clip, written, check=not generated)
        stepper = partial(source_clips.retargeted_walk, skeleton, fps) if skeleton.roles else None
        return Performer(skeleton, labels, clips, frozenset(own), stepper)

    def _prop_from_shape(self, name: str, prop: StoryProp) -> tuple[list[Any], PropShape]:
        mesh, size = shape_mesh(prop)
        with self.assets.making():
            obj = SceneryObjects(self.units).new(name, mesh, -size[2] / 2)
        if prop.shape == "ball":
            obj.data.shade_smooth()
        return [obj], PropShape(size, prop.shape == "car")

    def _prop_from_model(self, name: str, prop: StoryProp) -> tuple[list[Any], PropShape]:
        """Static copies, under an empty, of a file's objects or of an object and its children."""
        model, units = str(prop.model), self.units
        top = None if is_file(model) else self._object(model)
        parts = [top, *top.children_recursive] if top else self.assets.load(Path(model)).objects
        yaw = float(bearing(rest_matrix(top)[:3, 0])) if top else 0.0
        turn = YAW_BY_FRONT[prop.front or "-Y"] - yaw
        upright = Matrix.Rotation(turn, 4, "Z") @ Matrix.Scale(1 if top else units, 4)
        solid = [part for part in parts if part.type in SOLID_TYPES or part.is_instancer]
        for part in solid:
            vertices = part.data.vertices if part.type == "MESH" else None
            if vertices and not within_coordinate_limit(read_column(vertices, "co", 3)):
                raise coordinate_error(part.name, "mesh")
        with self.assets.making():
            root = bpy.data.objects.new(name, None)
            shown = [part for part in solid if not part.hide_render] or solid
            copies = [_static_copy(part, upright) for part in shown]
        for copy in copies:
            self.assets.scene.collection.objects.link(copy)
        points = world_triangles(self.assets.scene, set(copies)).reshape(-1, 3)
        if not len(points):
            raise UserError(f"'{prop.model}' has no faces to show. Name a model with a mesh.")
        own = np.maximum(np.ptp(points, axis=0), 1e-6)
        centre, size = points.min(axis=0) + own / 2, resolve_size(own / units, prop.size)
        fit = Matrix.Diagonal((*(size * units / own), 1)) @ Matrix.Translation((-centre).tolist())
        for copy in copies:
            copy.parent, copy.matrix_parent_inverse = root, fit
        if top:
            self.replaced.update(parts)
            base = transform(np.array(upright.inverted()), centre - UP * own[2] / 2) / units
            self.placements[name] = base, -turn
        return [root, *copies], PropShape(size)


def look_of(story: Story, name: str) -> Look:
    """A figure's look: the stock look for its place in the cast, with the story's changes."""
    own: Any = story.actors[name].look
    stock = source_clips.LOOKS[list(story.actors).index(name) % len(source_clips.LOOKS)]
    return replace(stock, **own)


def _static_copy(part: Any, placing: Matrix) -> Any:
    copy = part.copy()
    copy.animation_data_clear()
    copy.constraints.clear()
    for modifier in [each for each in copy.modifiers if each.type == "ARMATURE"]:
        copy.modifiers.remove(modifier)
    copy.parent, copy.parent_type = None, "OBJECT"
    copy.matrix_basis = placing @ Matrix(rest_matrix(part).tolist())
    copy.hide_render = copy.hide_viewport = copy.use_fake_user = False
    return copy
