"""Loads or builds each of a story's actors and props, and finds its places in the scene."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ...core.errors import UserError, suggestion
from ...core.names import NameMatcher
from ...core.progress import Progress, Work, scale_progress
from ...maths.arrays import Array, bearing, transform
from ...model.story import Story, StoryActor, StoryProp
from ...model.story_verbs import is_file
from ...procedural.figure import source_clips
from ...procedural.figure.look import Look
from ...story.cast import Performer
from ...story.expand.steps import StoryStep
from ...story.staging import needed_labels
from ..assets.armatures import meshes_of, rest_matrix
from ..assets.asset_scene import AssetScene
from ..assets.character import Character
from ..assets.characters import CharacterLoader
from ..assets.figure import add_figure
from .props import BuiltProp, prop_from_model, prop_from_shape
from .role_clips import load_performer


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
        self.props: dict[str, BuiltProp] = {}
        self.placements: dict[str, tuple[Array, float]] = {}
        self.replaced: set[Any] = set()  # the user's objects that a role stands in for

    def run(self, actions: list[StoryStep], fps: float) -> Work[None]:
        story = self.story
        for name, place in story.places.items():
            with self._collect_faults(place.where("object")):
                if place.object:
                    self.placements[name] = _placement(
                        rest_matrix(self._object(place.object)), self.units
                    )
        for name, prop in story.props.items():
            yield Progress(f"Making {name}", 0)
            with self._collect_faults(prop.where("model")):
                self.props[name] = self._prop(name, prop)
        for number, (name, role) in enumerate(story.actors.items()):
            share = number / len(story.actors), (number + 1) / len(story.actors)
            yield Progress(f"Casting {name}", share[0])
            with self._collect_faults(role.where("character")):
                self.characters[name] = self._character(name, role)
            if character := self.characters.get(name):
                labels, needed = story.clips_of(name), needed_labels(story, actions, name)
                fitting = load_performer(
                    name, role, labels, needed, character, self.loader, fps, self.faults
                )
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
        self.placements[name] = _placement(body, self.units)
        return character

    def _prop(self, name: str, prop: StoryProp) -> BuiltProp:
        if prop.model is None:
            return prop_from_shape(name, prop, self.assets, self.units)
        if is_file(prop.model):
            parts = self.assets.load(Path(prop.model)).objects
            return prop_from_model(name, prop, parts, None, self.assets, self.units)
        top = self._object(prop.model)
        parts = [top, *top.children_recursive]
        built = prop_from_model(name, prop, parts, top, self.assets, self.units)
        self.replaced.update(parts)
        assert built.placement
        self.placements[name] = built.placement
        return built


def look_of(story: Story, name: str) -> Look:
    """A figure's look: the stock look for its place in the cast, with the story's changes."""
    own: Any = story.actors[name].look
    return replace(
        source_clips.LOOKS[list(story.actors).index(name) % len(source_clips.LOOKS)], **own
    )


def _placement(matrix: Array, units: float) -> tuple[Array, float]:
    """The position in metres and the yaw of a world matrix."""
    return transform(matrix, np.zeros(3)) / units, float(bearing(matrix[:3, 0]))
