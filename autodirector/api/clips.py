"""Transitions for an artist to see, and clips joined on one rig."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import bpy
import numpy as np

from ..animation.motion_graph import join as performing
from ..animation.motion_graph.build import build_clip_library
from ..animation.motion_graph.library import ClipLibrary
from ..animation.motion_graph.transition_edits import (
    Transition,
    best_rows,
    describe_transition,
    read_transition_edits,
)
from ..animation.motion_graph.transitions import Transitions
from ..blender.assets.bake import bake_clip
from ..blender.assets.character import Character
from ..blender.assets.characters import CharacterLoader
from ..blender.crowd.build import write_group
from ..blender.crowd.site import read_site
from ..blender.paths import cache_folder
from ..blender.timing import animation_range, time_stretch_of
from ..core.errors import UserError, suggestion
from ..core.progress import Work, finish, scale_progress
from ..maths.arrays import Array, bearing, rotate_z, transform
from ..model.clips import Clip
from ..model.crowd_poses import RigPoses
from ..model.recipe import AgentGroup, Recipe
from ..model.tracks import Tracks
from .arguments import PathName, character_source, editable_scene

PREVIEW = "Transition Preview"


@dataclass(frozen=True)
class ClipSet:
    """A character and its clips. The fields mean what they do in a crowd's group."""

    character: PathName | None = None  # an object's name or a file; None for the built-in figure
    clips: Sequence[PathName] = ()
    bone_map: Mapping[str, str] = field(default_factory=dict)
    labels: Mapping[str, str] = field(default_factory=dict)
    transitions: Sequence[Mapping[str, Any]] = ()


@dataclass(frozen=True, eq=False)
class _Rehearsal:
    character: Character
    library: ClipLibrary
    found: Transitions
    edits: list[Transition]
    warnings: list[str]


def _rehearse(scene: Any, wardrobe: CharacterLoader, chosen: ClipSet) -> Work[_Rehearsal]:
    edits = read_transition_edits(chosen.transitions, "Clips")
    source = None if chosen.character is None else character_source(scene, chosen.character)
    character = wardrobe.character(source, chosen.bone_map)
    sources = [each if isinstance(each, str) else Path(each) for each in chosen.clips]
    fps = scene.render.fps / scene.render.fps_base
    reading = wardrobe.clips(sources, character, fps, chosen.bone_map, chosen.labels)
    clips, warnings = yield from scale_progress(reading, 0, 0.6)
    gathering = build_clip_library(character.skeleton, clips, edits, cache_folder(), blends=False)
    library, found, _ = yield from scale_progress(gathering, 0.6, 1)
    return _Rehearsal(character, library, found, edits, [*wardrobe.warnings, *warnings])


def _units(scene: Any) -> float:
    return 1 / float(scene.unit_settings.scale_length)


def transitions(scene: bpy.types.Scene | None, clips: ClipSet) -> list[Transition]:
    """The best transition from each clip to each other, and those that are banned."""
    return finish(listing_transitions(scene, clips))


def listing_transitions(scene: bpy.types.Scene | None, clips: ClipSet) -> Work[list[Transition]]:
    """`transitions` in steps."""
    scene = scene or bpy.context.scene
    assert scene
    with CharacterLoader(scene, _units(scene)) as wardrobe:
        ready = yield from _rehearse(scene, wardrobe, clips)
    rows = best_rows(ready.library, ready.found).values()
    listed = [describe_transition(ready.library, ready.found, row) for row in rows]
    listed += [edit for edit in ready.edits if edit.ban]
    return sorted(listed, key=lambda each: (each.source, each.target))


def preview_transition(
    scene: bpy.types.Scene | None, clips: ClipSet, source: str, target: str
) -> range:
    """Play one transition on a copy of the character, at the 3D cursor. Returns its frames.

    The copy is a crowd group of one, which the next preview replaces and `clear_crowd` removes.
    """
    return finish(previewing_transition(scene, clips, source, target))


def previewing_transition(
    scene: bpy.types.Scene | None, clips: ClipSet, source: str, target: str
) -> Work[range]:
    """`preview_transition` in steps."""
    scene = editable_scene(scene)
    units = _units(scene)
    with CharacterLoader(scene, units) as wardrobe:
        ready = yield from _rehearse(scene, wardrobe, clips)
        for name in (source, target):
            if name not in ready.library.names:
                raise UserError(
                    f"'{name}' is not one of the clips. {suggestion(name, ready.library.names)}"
                )
        if (row := best_rows(ready.library, ready.found).get((source, target))) is None:
            raise UserError(
                f"There is no transition from '{source}' to '{target}': it is banned, or they are "
                "too unlike. To force one, list it under 'transitions'."
            )
        clip = performing.transition_clip(ready.library, ready.found, row, ready.library.count(1.2))
        clip = _placed(clip, np.array(scene.cursor.location) / units, 0)
        places, headings = clip.root[:, None].astype(np.float32), clip.yaw[:, None] - np.pi / 2
        one, actions = np.zeros(1, int), np.zeros(headings.shape, np.uint8)
        tracks = Tracks(
            PREVIEW,
            places,
            headings.astype(np.float32),
            actions,
            one,
            one + 1.0,
            one + 0.0,
            one + 0.0,
        )
        write_group(scene, tracks, [(ready.character, RigPoses(one, (clip,)))], units, {}, 0)
    return _played_on(scene, clip)


@dataclass(frozen=True)
class Joined:
    action: str
    frames: range
    warnings: tuple[str, ...]


def join(
    scene: bpy.types.Scene | None, clips: ClipSet, play: Sequence[str], path: str | None = None
) -> Joined:
    """Bake clips and actions, in order, as one new action on the rig that `clips` names.

    Each entry of `play` is a clip's name or a label, with an optional length: "walk:3". With the
    name of a curve as `path`, the one entry is the gait to follow it in. The rig's last action
    stays in the file.
    """
    return finish(joining(scene, clips, play, path))


def joining(
    scene: bpy.types.Scene | None, clips: ClipSet, play: Sequence[str], path: str | None = None
) -> Work[Joined]:
    """`join` in steps."""
    scene = editable_scene(scene)
    units = _units(scene)
    if clips.character is None or isinstance(character_source(scene, clips.character), Path):
        raise UserError("Joining bakes onto a rig in the scene. Name one as the character.")
    if not play or (path and len(play) > 1):
        raise UserError("List what to play, as in walk:3,jump,idle. Along a path, name one gait.")
    line = None
    if path:
        recipe = Recipe((AgentGroup(name="Join", path=path, where={"": "Join"}),), source="Join")
        line = (
            (yield from scale_progress(read_site(scene, recipe, set()), 0, 0))
            .checked()
            .places[path]
            .line
        )
    with CharacterLoader(scene, units) as wardrobe:
        ready = yield from scale_progress(_rehearse(scene, wardrobe, clips), 0, 0.7)
        character, rig = ready.character, ready.character.rig
        if line is not None:
            clip = yield from scale_progress(
                performing.join_along_path(ready.library, ready.found, play[0], line), 0.7, 1
            )
        else:
            clip = yield from scale_progress(
                performing.join_clips(ready.library, ready.found, ready.edits, play), 0.7, 1
            )
            clip = _placed(clip, *_standing_place(scene, character, units))
        if before := rig.animation_data and rig.animation_data.action:
            before.use_fake_user = before.use_fake_user or before.users == 1
        action = bake_clip(
            character, rig, clip, animation_range(scene).start, 1, units, ready.warnings
        )
    return Joined(action.name, _played_on(scene, clip), tuple(ready.warnings))


def _played_on(scene: Any, clip: Clip) -> range:
    """The scene frames of a clip that starts with the scene."""
    last = time_stretch_of(scene).frame(animation_range(scene).start + len(clip) - 1)
    return range(scene.frame_start, max(last, scene.frame_start) + 1)


def _standing_place(scene: Any, character: Character, units: float) -> tuple[Array, float]:
    """The ground under the rig on the first frame, and its yaw."""
    now = scene.frame_current
    scene.frame_set(scene.frame_start)
    body = np.array(character.rig.matrix_world) @ np.linalg.inv(character.to_body)
    scene.frame_set(now)
    return transform(body, np.zeros(3)) / units, float(bearing(body[:3, 0]))


def _placed(clip: Clip, place: Array, yaw: float) -> Clip:
    return replace(clip, root=place + rotate_z(clip.root, np.array(yaw)), yaw=clip.yaw + yaw)
