"""Linked copies of a scene that hold its edit for other shapes of screen.

A version follows what has changed in its scene since it last looked, and keeps its own changes.
"""

from __future__ import annotations

import json
import re
from dataclasses import dataclass, replace
from typing import Any

import bpy

from ...formats.records import catch_damage
from ...model.marks import OWN_MARKER_PREFIX
from ...model.shots import Film
from ..compat import compositor_trees
from ..crowd import store as crowd
from ..names import short_list
from ..records.baselines import BLENDER_VERSION, Baseline, pack_baselines, unpack_baselines
from ..records.film import read_film_record, store_film_record
from ..records.keep_aside import KEPT_KEY
from ..records.ownership import VERSION_OF_KEY, VERSIONS_KEY, versions_of
from ..records.scene_settings import follow_settings, tag_file_name
from ..rna import as_text
from ..silence_output import silence_output
from ..snapshot import Snapshot, assign, changed_paths, snapshot
from ..story import record as story
from .edit import clear_edit
from .sequencer.scene import sequencer_scene_of

FOLLOWED_KEY = "autodirector_followed"  # on a version: its scene, as it last saw it
UNFOLLOWED_PATHS = (
    *("frame_current", "frame_float", "frame_subframe", "camera", "cursor", "tool_settings"),
    *("timeline_markers", "collection", "transform_orientation_slots", "compositing_node_group"),
)
RECORD_PATHS = re.compile(r'(\[")?autodirector(?!_choices)')
# The cut depends on these, so the version may not differ.
TIMING_PATHS = {"frame_start", "frame_end", "render.fps", "render.fps_base"}
TIMING_PATHS |= {"render.frame_map_old", "render.frame_map_new"}
OUTPUT_PATH = re.compile(r"render\.filepath|.*nodes\[.*\]\.(base_path|directory)")


@dataclass(frozen=True)
class ScreenFormat:
    tag: str  # as in 9x16
    width: int
    height: int


@dataclass(frozen=True)
class _SourceState:
    """The source scene as it was when the version last followed it."""

    settings: Baseline
    members: set[Any]  # the objects and collections at the top of the scene
    notes: set[tuple[str, int]]  # its markers that bind no camera


def new_version(scene: Any, screen: ScreenFormat) -> Any:
    """A linked copy of the scene, with no edit and no camera markers."""
    version = scene.copy()
    version.name = f"{scene.name} {screen.tag}"
    clear_edit(version)
    for marker in [marker for marker in version.timeline_markers if marker.camera]:
        version.timeline_markers.remove(marker)
    for key in (VERSIONS_KEY, FOLLOWED_KEY):
        version.pop(key, None)
    for child in [child for child in version.collection.children if KEPT_KEY in child]:
        version.collection.children.unlink(child)
    _copy_compositor(version, scene)
    _store_source_state(version, scene, _settings(version))
    return version


def register_version(scene: Any, tag: str, version: Any) -> None:
    scene[VERSIONS_KEY], version[VERSION_OF_KEY] = versions_of(scene) | {tag: version}, scene


def update_version(version: Any, scene: Any, screen: ScreenFormat) -> list[str]:
    """Give the version the scene's changes and its film's style. Returns warnings."""
    _follow_story_and_crowds(version, scene)
    wanted, warnings = _settings_for(scene, screen), []
    seen = _last_source_state(version, scene, wanted)
    if FOLLOWED_KEY not in version and (own := _artist_changes(version, scene, seen)):
        warnings.append(
            f"Scene '{version.name}' differs from '{scene.name}' in {short_list(own)}. That is "
            "kept as your own change."
        )
    own_paths = _changes(seen.settings, as_text(_settings(version))) - TIMING_PATHS
    _follow_members(version, scene, seen)
    for layer in scene.view_layers:
        if f'view_layers["{layer.name}"]' not in seen.settings.values:
            version.view_layers.get(layer.name) or version.view_layers.new(layer.name)
    _copy_compositor(version, scene)
    text = as_text(wanted)
    stale = changed_paths(seen.settings.values, text, seen.settings.blender == BLENDER_VERSION)
    now = Baseline("", "", BLENDER_VERSION, as_text(_settings(version)))
    stale = ((stale | TIMING_PATHS) - own_paths) & _changes(now, text)
    after = follow_settings(version, scene, _settings, wanted, stale) if stale else wanted
    if behind := _outermost_paths(stale & changed_paths(as_text(after), text)):
        warnings.append(
            f"Scene '{version.name}' could not follow your changes to {short_list(behind)} in "
            f"'{scene.name}'. Make them there too."
        )
    _store_source_state(version, scene, wanted)
    if film := read_film_record(scene).film:
        style: dict[str, Any] = {"preset": film.preset, "preset_record": film.preset_record}
        record = read_film_record(version)
        record.film = replace(record.film or Film((), (), (), ()), settings=film.settings, **style)
        store_film_record(version, record)
    return warnings


def clear_versions(scene: Any) -> int:
    """Remove each version, or only its edit if it holds the artist's work. Counts cameras gone."""
    removed = 0
    for tag, version in versions_of(scene).items():
        size, edit = version.render, sequencer_scene_of(version)
        edit_name = edit and edit.name
        removed += clear_versions(version) + clear_edit(version)
        wanted = _settings_for(scene, ScreenFormat(tag, size.resolution_x, size.resolution_y))
        in_use = bool(edit_name and edit_name in bpy.data.scenes)
        if in_use or _artist_changes(version, scene, _last_source_state(version, scene, wanted)):
            del version[VERSION_OF_KEY]
            version.pop(FOLLOWED_KEY, None)
        else:
            remove_version(version)
    scene.pop(VERSIONS_KEY, None)
    return removed


def remove_version(version: Any) -> None:
    trees = set(compositor_trees(version).values())
    bpy.data.scenes.remove(version)
    bpy.data.batch_remove([tree for tree in trees if tree and not tree.users])


def _settings(scene: Any) -> Snapshot:
    with silence_output(errors=True):  # settings that are not in use hold invalid choices
        found = snapshot(scene, UNFOLLOWED_PATHS)
        trees = {start: tree for start, tree in compositor_trees(scene).items() if tree}
        for start, tree in trees.items():
            found |= {f"{start}.{path}": each for path, each in snapshot(tree).items()}
    own = [scene, *trees.values()]  # each scene has its own compositor, which points at it
    return {p: each for p, each in found.items() if each not in own and not RECORD_PATHS.match(p)}


def _settings_for(scene: Any, screen: ScreenFormat) -> Snapshot:
    """The scene's settings for that screen, with outputs that go beside its own."""
    wanted = _settings(scene)
    wanted |= {p: tag_file_name(wanted[p], screen.tag) for p in wanted if OUTPUT_PATH.fullmatch(p)}
    wanted |= {"render.resolution_x": screen.width, "render.resolution_y": screen.height}
    return wanted | {"render.pixel_aspect_x": 1.0, "render.pixel_aspect_y": 1.0}


def _members(scene: Any) -> set[Any]:
    record, top = read_film_record(scene), scene.collection
    members = {*top.objects, *(child for child in top.children if KEPT_KEY not in child)}
    return members - {record.collection, *record.cameras}


def _plain_markers(scene: Any) -> set[tuple[str, int]]:
    cuts = {name for name, *_ in read_film_record(scene).set_aside}
    notes = (m for m in scene.timeline_markers if not m.camera and m.name not in cuts)
    return {(m.name, m.frame) for m in notes if not m.name.startswith(OWN_MARKER_PREFIX)}


def _store_source_state(version: Any, scene: Any, settings: Snapshot) -> None:
    version[FOLLOWED_KEY] = {
        "settings": pack_baselines({"": Baseline("", "", BLENDER_VERSION, as_text(settings))}),
        "members": {str(number): each for number, each in enumerate(_members(scene))},
        "notes": json.dumps(sorted(_plain_markers(scene))),
    }


def _last_source_state(version: Any, scene: Any, wanted: Snapshot) -> _SourceState:
    if (stored := version.get(FOLLOWED_KEY)) is None:
        # Release 0.1.0 kept no record, and gave the version the scene's own output paths.
        now, theirs = _settings(version), _settings(scene)
        clashes = {p: now[p] for p in now if OUTPUT_PATH.fullmatch(p) and now[p] == theirs.get(p)}
        settings = Baseline("", "", BLENDER_VERSION, as_text(wanted | clashes))
        members = _members(scene) & _members(version)
        notes = _plain_markers(scene) & _plain_markers(version)
        return _SourceState(settings, members, notes)
    with catch_damage(f"Scene '{version.name}', property '{FOLLOWED_KEY}'"):
        notes = {(name, frame) for name, frame in json.loads(stored["notes"])}
        settings = unpack_baselines(stored["settings"])[""]
        return _SourceState(settings, set(stored["members"].values()), notes)


def _changes(before: Baseline, after: dict[str, str]) -> set[str]:
    """The paths that differ, less the view layer switches of collections that only one side has."""
    paths = changed_paths(before.values, after, before.blender == BLENDER_VERSION)
    both = before.values.keys() & after.keys()
    return {path for path in paths if ".layer_collection." not in path or path in both}


def _artist_changes(version: Any, scene: Any, seen: _SourceState) -> list[str]:
    """The names of what the artist has added to the version, and the paths they changed."""
    members = _members(version) - seen.members - _members(scene)
    paths = _changes(seen.settings, as_text(_settings(version))) - TIMING_PATHS
    notes = _plain_markers(version) - seen.notes - _plain_markers(scene)
    names = {each.name for each in members} | {name for name, _ in notes}
    return sorted(names.union(_outermost_paths(paths)))


def _follow_members(version: Any, scene: Any, seen: _SourceState) -> None:
    """Add and remove the objects, collections and plain markers that the scene has since."""
    now, here, top = _members(scene), _members(version), version.collection
    for member in (seen.members - now) & here:
        (top.objects if member.id_type == "OBJECT" else top.children).unlink(member)
    for member in now - seen.members - {*version.objects, *top.children_recursive}:
        (top.objects if member.id_type == "OBJECT" else top.children).link(member)
    gone, markers = seen.notes - _plain_markers(scene), version.timeline_markers
    for marker in [m for m in markers if not m.camera and (m.name, m.frame) in gone]:
        markers.remove(marker)
    for name, frame in _plain_markers(scene) - seen.notes - _plain_markers(version):
        markers.new(name, frame=frame)


def _copy_compositor(version: Any, scene: Any) -> None:
    """Give the version its own compositor. A shared one would show the other scene's layers."""
    trees = compositor_trees(scene)
    for path, present in compositor_trees(version).items():
        if (tree := trees.get(path)) and present in (None, tree):
            assign(version, {path: (own := tree.copy())})
            own.use_fake_user = False
            for node in (node for node in own.nodes if getattr(node, "scene", None) == scene):
                node.scene = version


def _follow_story_and_crowds(version: Any, scene: Any) -> None:
    """Replace a story or crowds that are not the scene's own, or both would play."""
    staged = story.read_story_record(scene)
    if story.read_story_record(version).owned != staged.owned:
        story.remove_story(version)
        if story.KEY in scene:
            version[story.KEY] = scene[story.KEY]
    if crowd.crowd_objects(version) != crowd.crowd_objects(scene):
        crowd.clear_groups(version)
        if crowd.KEY in scene:
            version[crowd.KEY] = scene[crowd.KEY]


def _outermost_paths(paths: set[str]) -> list[str]:
    """The paths that lie inside no other, such as a new strip without its properties."""
    roots: list[str] = []
    for path in sorted(paths):
        if not roots or not path.startswith(f"{roots[-1]}."):
            roots.append(path)
    return roots
