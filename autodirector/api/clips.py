"""Lists and previews transitions between clips, and joins clips on one rig."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import bpy
import numpy as np

from ..animation.clip_editing import place_clip
from ..animation.motion_graph.build import build_clip_library
from ..animation.motion_graph.join import join_along_path, join_clips, preview_clip
from ..animation.motion_graph.library import ClipLibrary
from ..animation.motion_graph.transition_edits import (
    Transition,
    list_transitions,
    read_transition_edits,
)
from ..animation.motion_graph.transitions import Transitions
from ..blender.assets.bake import bake_clip
from ..blender.assets.character import Character
from ..blender.assets.character_loader import CharacterLoader
from ..blender.crowd.build import write_group
from ..blender.crowd.site import read_site
from ..blender.paths import cache_folder
from ..blender.timing import animation_range, frame_rate, time_stretch_of
from ..core.errors import UserError
from ..core.progress import Work, finish, scale_progress
from ..maths.arrays import Array, bearing, transform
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
class _LoadedClips:
    character: Character
    library: ClipLibrary
    found: Transitions
    edits: list[Transition]
    warnings: list[str]


def _load_clips(scene: Any, loader: CharacterLoader, chosen: ClipSet) -> Work[_LoadedClips]:
    edits = read_transition_edits(chosen.transitions, "Clips")
    source = None if chosen.character is None else character_source(scene, chosen.character)
    character = loader.character(source, chosen.bone_map)
    sources = [each if isinstance(each, str) else Path(each) for each in chosen.clips]
    fps = frame_rate(scene)
    reading = loader.clips(sources, character, fps, chosen.bone_map, chosen.labels)
    clips, warnings = yield from scale_progress(reading, 0, 0.6)
    gathering = build_clip_library(character.skeleton, clips, edits, cache_folder(), blends=False)
    library, found, _ = yield from scale_progress(gathering, 0.6, 1)
    return _LoadedClips(character, library, found, edits, [*loader.warnings, *warnings])


def _units_per_metre(scene: Any) -> float:
    return 1 / float(scene.unit_settings.scale_length)


def transitions(scene: bpy.types.Scene | None, clips: ClipSet) -> list[Transition]:
    """The best transition from each clip to each other, and those that are banned."""
    return finish(listing_transitions(scene, clips))


def listing_transitions(scene: bpy.types.Scene | None, clips: ClipSet) -> Work[list[Transition]]:
    """`transitions` in steps."""
    scene = scene or bpy.context.scene
    assert scene
    with CharacterLoader(scene, _units_per_metre(scene)) as loader:
        loaded = yield from _load_clips(scene, loader, clips)
    return list_transitions(loaded.library, loaded.found, loaded.edits)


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
    units = _units_per_metre(scene)
    with CharacterLoader(scene, units) as loader:
        loaded = yield from _load_clips(scene, loader, clips)
        clip = preview_clip(loaded.library, loaded.found, source, target)
        clip = place_clip(clip, np.array(scene.cursor.location) / units, 0)
        headings = (clip.yaw[:, None] - np.pi / 2).astype(np.float32)
        one, actions = np.zeros(1, int), np.zeros(headings.shape, np.uint8)
        places, looks = clip.root[:, None].astype(np.float32), (one + 1.0, one + 0.0, one + 0.0)
        tracks = Tracks(PREVIEW, places, headings, actions, one, *looks)
        write_group(scene, tracks, [(loaded.character, RigPoses(one, (clip,)))], units, {}, 0)
    return _scene_frames(scene, clip)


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
    units = _units_per_metre(scene)
    if clips.character is None or isinstance(character_source(scene, clips.character), Path):
        raise UserError("Joining bakes onto a rig in the scene. Name one as the character.")
    if not play or (path and len(play) > 1):
        raise UserError("List what to play, as in walk:3,jump,idle. Along a path, name one gait.")
    line = None
    if path:
        recipe = Recipe((AgentGroup(name="Join", path=path, where={"": "Join"}),), source="Join")
        site = yield from scale_progress(read_site(scene, recipe, set()), 0, 0)
        line = site.checked().places[path].line
    with CharacterLoader(scene, units) as loader:
        loaded = yield from scale_progress(_load_clips(scene, loader, clips), 0, 0.7)
        character, rig = loaded.character, loaded.character.rig
        if line is None:
            work = join_clips(loaded.library, loaded.found, loaded.edits, play)
        else:
            work = join_along_path(loaded.library, loaded.found, play[0], line)
        clip = yield from scale_progress(work, 0.7, 1)
        if line is None:
            clip = place_clip(clip, *_standing_place(scene, character, units))
        if before := rig.animation_data and rig.animation_data.action:
            before.use_fake_user = before.use_fake_user or before.users == 1
        start = animation_range(scene).start
        action = bake_clip(character, rig, clip, start, 1, units, loaded.warnings)
    return Joined(action.name, _scene_frames(scene, clip), tuple(loaded.warnings))


def _scene_frames(scene: Any, clip: Clip) -> range:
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
