"""Stages a story in a scene: load, block and key in a temporary scene, then write once."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import ExitStack
from typing import Any

import bpy

from ...core.errors import raise_faults
from ...core.progress import Progress, Work, scale_progress
from ...model.story import StagedStory, Story
from ...story.cast import StoryCast
from ...story.expand.steps import StoryStep
from ...story.floor import SetFloor
from ...story.routing import SetRouter
from ...story.staging import stage_actions
from ...story.start_positions import StartPositions, named_points
from ..assets.asset_scene import AssetScene
from ..assets.character_loader import CharacterLoader
from ..crowd.store import crowd_objects
from ..overrides import Overrides
from ..read.render_visibility import render_layer, rendered_objects
from ..records.baselines import without_copy_number
from ..timing import animation_range, frame_rate, time_stretch_of
from .keyframes import key_actor, key_prop
from .record import read_story_record, write_story
from .roles import RoleLoader
from .sets import SetBuilder

VIEW_TRANSFORM = "view_settings.view_transform"


def build_story(
    scene: Any, story: Story, actions: list[StoryStep], faults: list[str]
) -> Work[StagedStory]:
    """Stage the expanded `actions`. The result, like the record, is in animation frames.

    `faults` are those found so far. They are raised together with any from loading.
    """
    record, units = read_story_record(scene), 1 / scene.unit_settings.scale_length
    first, fps = animation_range(scene).start, frame_rate(scene)
    user_objects, assets = record.user_objects(), AssetScene()
    old_uids = {block.session_uid for block in bpy.data.user_map()}
    with ExitStack() as cleanup:
        loader = cleanup.enter_context(CharacterLoader(scene, units))
        cleanup.callback(assets.clear)
        overrides = cleanup.enter_context(Overrides())
        record.show_originals(overrides)
        yield Progress("Building the set", 0)
        scenery = SetBuilder(story, assets, units)
        scenery.load(faults)
        # The last staging's set may still hold a name, which the new one then has with a number.
        in_set = {without_copy_number(obj.name): obj for obj in scenery.objects[::-1]}
        loaded = RoleLoader(story, in_set | user_objects, loader, assets, units, faults)
        yield from scale_progress(loaded.run(actions, fps), 0.05, 0.4)
        raise_faults([*faults, *_name_clashes(story, user_objects, loaded.replaced)])

        yield Progress("Reading the set", 0.4)
        rendered = rendered_objects(render_layer(scene).layer_collection)
        in_view = rendered - record.objects - loaded.replaced - crowd_objects(scene)
        scenery.objects = [obj for obj in scenery.objects if obj not in loaded.replaced]
        points = named_points(story, actions, loaded.placements)
        triangles = scenery.add_ground_and_blocks(scene, in_view, loaded.placements, points)
        if story.set.base != "scene":
            scenery.add_daylight(in_view, record.setting(scene, "world"))
        floor, router, blocks = SetFloor(triangles), SetRouter(triangles), scenery.blocks
        starts = StartPositions(story, loaded.placements, floor.top)
        cast = StoryCast(fps, loaded.performers, loaded.props, blocks, floor, router, starts)
        motion = yield from scale_progress(stage_actions(story, actions, cast, first), 0.45, 0.9)

        roles: dict[str, list[Any]] = {}
        for name, character in loaded.characters.items():
            yield Progress(f"Keying {name}", 0.9 + 0.1 * len(roles) / len(loaded.characters))
            with assets.making():
                roles[name] = key_actor(story, name, character, motion, first, units)
        with assets.making():
            for name, objects in loaded.prop_objects.items():
                key_prop(name, objects, motion, first, units)
        roles |= loaded.prop_objects
        opened = dict.fromkeys((*assets.warnings, *loader.warnings))
        staged = StagedStory(
            story.title,
            range(first, first + motion.count),
            fps,
            tuple(roles),
            motion.actions,
            {n: tuple(starts.point(n).tolist()) for n in (*story.places, *story.set.blocks)},
            (*opened, *motion.warnings, *_linked_original_warnings(scene, loaded.replaced)),
        )
        settings: dict[str, Any] = {"frame_end": time_stretch_of(scene).frame(staged.frames[-1])}
        if scenery.world:
            settings["world"] = scenery.world
        # AgX would grey the palette.
        if scenery.all_lighting and record.setting(scene, VIEW_TRANSFORM) == "AgX":
            settings[VIEW_TRANSFORM] = "Standard"
        overrides.close()
        names = {obj: name for role in roles.items() for obj, name in _object_names(*role)}
        names |= {obj: without_copy_number(obj.name) for obj in scenery.objects}
        ours = {block for block in bpy.data.user_map() if block.session_uid not in old_uids}
        ours -= set(bpy.data.scenes)
        staged = write_story(scene, staged, motion.deeds, names, ours, loaded.replaced, settings)
    for obj in sorted(read_story_record(scene).objects, key=lambda obj: obj.name):
        # Its source held the name until the temporary scene was cleared.
        name = without_copy_number(obj.name)
        if obj.session_uid not in old_uids and name not in bpy.data.objects:
            obj.name = name
    scene.frame_set(scene.frame_current, subframe=scene.frame_subframe)
    return staged


def _name_clashes(story: Story, user_objects: dict[str, Any], replaced: set[Any]) -> Iterator[str]:
    """A fault for each role whose name belongs to an object that it does not replace."""
    for name, role in {**story.actors, **story.props}.items():
        obj = user_objects.get(name)
        if obj is not None and obj not in replaced and obj.library is None:
            key = "character" if name in story.actors else "model"
            yield (
                f"{role.where()}: the file already has an object called '{name}'. Rename one of "
                f'them, or cast it with {key} = "{name}".'
            )


def _linked_original_warnings(scene: Any, replaced: set[Any]) -> list[str]:
    linked = [obj.name for obj in scene.objects if obj in replaced and obj.library]
    return [f"'{name}' is linked, so it stays in view beside its role." for name in linked[:1]]


def _object_names(role: str, objects: list[Any]) -> Iterator[tuple[Any, str]]:
    """The final name of each of a role's objects. Shot plans know it by the topmost."""
    top, *parts = objects
    top.animation_data.action.name = role
    yield top, role
    for obj in parts:
        yield obj, f"{role[:58]} body" if top.pose else without_copy_number(obj.name)
