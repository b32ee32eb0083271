"""Finds what each role and place of a story stands for, and makes it ready backstage."""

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
from .props import BuiltProp, modelled_prop, shaped_prop
from .role_clips import load_performer


class RoleLoader:
    """Faults are gathered, so that one run names them all."""

    def __init__(
        self,
        story: Story,
        objects: Mapping[str, Any],
        wardrobe: CharacterLoader,
        backstage: AssetScene,
        units: float,
        faults: list[str],
    ) -> None:
        """`objects` are those that the story may name."""
        self.story, self.objects, self.units, self.faults = story, objects, units, faults
        self.wardrobe, self.backstage = wardrobe, backstage
        self.characters: dict[str, Character] = {}
        self.players: dict[str, Performer] = {}
        self.props: dict[str, BuiltProp] = {}
        self.found: dict[str, tuple[Array, float]] = {}
        self.doubled: set[Any] = set()  # the scene's objects for which a role stands in

    def run(self, actions: list[StoryStep], fps: float) -> Work[None]:
        story = self.story
        for name, place in story.places.items():
            with self._about(place.where("object")):
                if place.object:
                    self.found[name] = _standing(
                        rest_matrix(self._object(place.object)), self.units
                    )
        for name, prop in story.props.items():
            yield Progress(f"Making {name}", 0)
            with self._about(prop.where("model")):
                self.props[name] = self._prop(name, prop)
        for number, (name, role) in enumerate(story.actors.items()):
            share = number / len(story.actors), (number + 1) / len(story.actors)
            yield Progress(f"Casting {name}", share[0])
            with self._about(role.where("character")):
                self.characters[name] = self._character(name, role)
            if character := self.characters.get(name):
                labels, needed = story.clips_of(name), needed_labels(story, actions, name)
                fitting = load_performer(
                    name, role, labels, needed, character, self.wardrobe, fps, self.faults
                )
                self.players[name] = yield from scale_progress(fitting, *share)

    @contextmanager
    def _about(self, where: str) -> Iterator[None]:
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
            with self.backstage.making():
                rig = add_figure(self.backstage.scene, name, look_of(self.story, name))
            if role.height:
                return self.wardrobe.character(rig, None, role.height)
            return Character(name, source_clips.FIGURE_SKELETON, rig, meshes_of(rig), np.eye(4))
        if is_file(role.character):
            return self.wardrobe.character(Path(role.character), role.bone_map, role.height)
        source = self._object(role.character)
        character = self.wardrobe.character(source, role.bone_map, role.height)
        self.doubled |= {source, character.rig, *character.meshes}
        body = rest_matrix(character.rig) @ np.linalg.inv(character.to_body)
        if source.instance_collection:
            body = rest_matrix(source) @ body
        self.found[name] = _standing(body, self.units)
        return character

    def _prop(self, name: str, prop: StoryProp) -> BuiltProp:
        if prop.model is None:
            return shaped_prop(name, prop, self.backstage, self.units)
        if is_file(prop.model):
            parts = self.backstage.load(Path(prop.model)).objects
            return modelled_prop(name, prop, parts, None, self.backstage, self.units)
        top = self._object(prop.model)
        parts = [top, *top.children_recursive]
        made = modelled_prop(name, prop, parts, top, self.backstage, self.units)
        self.doubled.update(parts)
        assert made.stood
        self.found[name] = made.stood
        return made


def look_of(story: Story, name: str) -> Look:
    """Each figure has a look of its own, unless the story says otherwise."""
    own: Any = story.actors[name].look
    return replace(
        source_clips.LOOKS[list(story.actors).index(name) % len(source_clips.LOOKS)], **own
    )


def _standing(matrix: Array, units: float) -> tuple[Array, float]:
    return transform(matrix, np.zeros(3)) / units, float(bearing(matrix[:3, 0]))
