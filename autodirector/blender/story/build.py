"""Stages a checked story: all is made backstage, and the scene changes only in the last step."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import ExitStack
from typing import Any

import bpy
import numpy as np

from ...core.errors import raise_faults
from ...core.progress import Progress, Work, scale_progress
from ...maths.arrays import Array
from ...model.story import StagedStory, Story
from ...story.cast import StoryCast
from ...story.expand.steps import StoryStep
from ...story.floor import SetFloor
from ...story.routing import SetRouter
from ...story.staging import stage_actions
from ...story.start_positions import StartPositions
from ..assets.asset_scene import AssetScene
from ..assets.characters import CharacterLoader
from ..crowd.store import crowd_objects
from ..overrides import Overrides
from ..records.baselines import without_copy_number
from ..timing import animation_range, time_stretch_of
from .keyframes import key_actor, key_prop
from .record import read_story_record, write_story
from .roles import RoleLoader
from .sets import Found, dress_set, light_set, load_set
from .static_geometry import shown_objects

VIEW = "view_settings.view_transform"


def build_story(
    scene: Any, story: Story, actions: list[StoryStep], faults: list[str]
) -> Work[StagedStory]:
    """`faults` are those found so far. They are raised together with what casting finds.

    The result, like the record, is in animation frames.
    """
    record, units = read_story_record(scene), 1 / scene.unit_settings.scale_length
    first, fps = animation_range(scene).start, scene.render.fps / scene.render.fps_base
    theirs, backstage = record.nameable(), AssetScene()
    older = {block.session_uid for block in bpy.data.user_map()}
    with ExitStack() as borrowed:
        wardrobe = borrowed.enter_context(CharacterLoader(scene, units))
        borrowed.callback(backstage.clear)
        overrides = borrowed.enter_context(Overrides())
        record.show_originals(overrides)
        yield Progress("Building the set", 0)
        scenery = load_set(story, backstage, units, faults)
        # The last staging's set may still hold a name, which the new one then has with a number.
        objects = {without_copy_number(obj.name): obj for obj in scenery.objects[::-1]} | theirs
        casting = RoleLoader(story, objects, wardrobe, backstage, units, faults)
        yield from scale_progress(casting.run(actions, fps), 0.05, 0.4)
        raise_faults([*faults, *_clashes(story, theirs, casting.doubled)])

        yield Progress("Reading the set", 0.4)
        in_view = shown_objects(scene) - record.objects - casting.doubled - crowd_objects(scene)
        scenery.objects = [obj for obj in scenery.objects if obj not in casting.doubled]
        points = _points(story, actions, casting.found)
        dress_set(story, scenery, scene, in_view, backstage, casting.found, points, units)
        if story.set.base != "scene":
            light_set(scenery, in_view, record.setting(scene, "world"), backstage, units)
        things = {name: made.thing for name, made in casting.props.items()}
        floor, ways = SetFloor(scenery.triangles), SetRouter(scenery.triangles)
        company = StoryCast(
            fps, casting.players, things, floor, ways.find, casting.found, scenery.blocks
        )
        staging = yield from scale_progress(
            stage_actions(story, actions, company, first), 0.45, 0.9
        )

        roles: dict[str, list[Any]] = {}
        for name, character in casting.characters.items():
            yield Progress(f"Keying {name}", 0.9 + 0.1 * len(roles) / len(casting.characters))
            with backstage.making():
                roles[name] = key_actor(story, name, character, staging, first, units)
        with backstage.making():
            for name, made in casting.props.items():
                key_prop(name, made.objects, staging, first, units)
                roles[name] = made.objects
        marks = StartPositions(story, casting.found, floor.top)
        opened = dict.fromkeys((*backstage.warnings, *wardrobe.warnings))
        staged = StagedStory(
            story.title,
            range(first, first + staging.count),
            fps,
            tuple(roles),
            staging.actions,
            {n: tuple(marks.point(n).tolist()) for n in (*story.places, *story.set.blocks)},
            (*opened, *staging.warnings, *_left_in_view(scene, casting.doubled)),
        )
        settings: dict[str, Any] = {"frame_end": time_stretch_of(scene).frame(staged.frames[-1])}
        if scenery.world:
            settings["world"] = scenery.world
        if scenery.graded and record.setting(scene, VIEW) == "AgX":  # it greys the palette
            settings[VIEW] = "Standard"
        overrides.close()
        names = {obj: name for role in roles.items() for obj, name in _names(*role)}
        names |= {obj: without_copy_number(obj.name) for obj in scenery.objects}
        ours = {block for block in bpy.data.user_map() if block.session_uid not in older}
        ours -= set(bpy.data.scenes)
        staged = write_story(scene, staged, names, ours, casting.doubled, settings)
    for obj in sorted(read_story_record(scene).objects, key=lambda obj: obj.name):
        # What it was copied from has held its name until now.
        if obj.session_uid not in older and without_copy_number(obj.name) not in bpy.data.objects:
            obj.name = without_copy_number(obj.name)
    scene.frame_set(scene.frame_current, subframe=scene.frame_subframe)
    return staged


def _clashes(story: Story, theirs: dict[str, Any], doubled: set[Any]) -> Iterator[str]:
    for name, role in {**story.actors, **story.props}.items():
        if name in theirs and theirs[name] not in doubled and theirs[name].library is None:
            key = "character" if name in story.actors else "model"
            yield (
                f"{role.where()}: the file already has an object called '{name}'. Rename one of "
                f'them, or cast it with {key} = "{name}".'
            )


def _left_in_view(scene: Any, doubled: set[Any]) -> list[str]:
    linked = [obj.name for obj in scene.objects if obj in doubled and obj.library]
    return [f"'{name}' is linked, so it stays in view beside its role." for name in linked[:1]]


def _points(story: Story, actions: list[StoryStep], found: Found) -> Array:
    """[point, 2]: every spot that the story names."""
    marks = StartPositions(story, found, lambda x, y: 0.0)
    points = [marks.point(name) for name in marks.parts]
    for step in (step for action in actions for step in action.leaves()):
        given = step.arguments
        if step.do in ("translate", "create"):
            spots = (given.get("to"), given.get("at"), *given.get("via", ()))
            points += [marks.point(spot) for spot in spots if spot is not None]
    return np.array(points)[:, :2]


def _names(role: str, objects: list[Any]) -> Iterator[tuple[Any, str]]:
    """Shot plans know a role by the name of its topmost object."""
    top, *parts = objects
    top.animation_data.action.name = role
    yield top, role
    for obj in parts:
        yield obj, f"{role[:58]} body" if top.pose else without_copy_number(obj.name)
