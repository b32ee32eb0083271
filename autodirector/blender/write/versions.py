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
from ..crowd import store as crowd
from ..records.baselines import BLENDER, Baseline, pack, unpack
from ..records.film import read_film_record, store_film_record
from ..records.keep_aside import MAX_NAMED, TAG
from ..records.ownership import SOURCE, VERSIONS, versions_of
from ..records.scene_settings import beside, copy_settings
from ..silence_output import silence_output
from ..snapshot import Snapshot, as_text, assign, changed_paths, snapshot
from ..story import record as story
from .edit import clear_edit
from .sequencer.scene import sequencer_scene_of

FOLLOWED = "autodirector_followed"  # on a version: its scene, as it last saw it
UNFOLLOWED = (
    *("frame_current", "frame_float", "frame_subframe", "camera", "cursor", "tool_settings"),
    *("timeline_markers", "collection", "transform_orientation_slots", "compositing_node_group"),
)
RECORDS = re.compile(r'(\[")?autodirector(?!_choices)')
# The cut depends on these, so the version may not differ.
TIMING = {"frame_start", "frame_end", "render.fps", "render.fps_base"}
TIMING |= {"render.frame_map_old", "render.frame_map_new"}
OUTPUT_PATH = re.compile(r"render\.filepath|.*nodes\[.*\]\.(base_path|directory)")
COMPOSITOR = "compositing_node_group"  # a data-block of its own from Blender 5 on


@dataclass(frozen=True)
class ScreenFormat:
    tag: str  # as in 9x16
    width: int
    height: int


@dataclass(frozen=True)
class _Seen:
    settings: Baseline
    members: set[Any]  # the objects and collections at the top of the scene
    notes: set[tuple[str, int]]  # its markers that bind no camera


def new_version(scene: Any, screen: ScreenFormat) -> Any:
    version = scene.copy()
    version.name = f"{scene.name} {screen.tag}"
    clear_edit(version)
    for marker in [marker for marker in version.timeline_markers if marker.camera]:
        version.timeline_markers.remove(marker)
    for key in (VERSIONS, FOLLOWED):
        version.pop(key, None)
    for child in [child for child in version.collection.children if TAG in child]:
        version.collection.children.unlink(child)
    _own_compositor(version, scene)
    _remember(version, scene, _settings(version))
    return version


def register_version(scene: Any, tag: str, version: Any) -> None:
    scene[VERSIONS], version[SOURCE] = versions_of(scene) | {tag: version}, scene


def update_version(version: Any, scene: Any, screen: ScreenFormat) -> list[str]:
    """Give it the scene's changes and the film's style. Returns warnings."""
    _follow_cast(version, scene)
    wanted, warnings = _wanted(scene, screen), []
    seen = _seen(version, scene, wanted)
    if FOLLOWED not in version and (own := _own_work(version, scene, seen)):
        warnings.append(
            f"Scene '{version.name}' differs from '{scene.name}' in {_listed(own)}. That is kept "
            "as your own change."
        )
    changed = _changes(seen.settings, as_text(_settings(version))) - TIMING
    _follow_members(version, scene, seen)
    for layer in scene.view_layers:
        if f'view_layers["{layer.name}"]' not in seen.settings.values:
            version.view_layers.get(layer.name) or version.view_layers.new(layer.name)
    _own_compositor(version, scene)
    if behind := _follow_settings(version, scene, seen.settings, changed, wanted):
        warnings.append(
            f"Scene '{version.name}' could not follow your changes to {_listed(behind)} in "
            f"'{scene.name}'. Make them there too."
        )
    _remember(version, scene, wanted)
    if film := read_film_record(scene).film:
        style: dict[str, Any] = {"preset": film.preset, "preset_record": film.preset_record}
        record = read_film_record(version)
        record.film = replace(record.film or Film((), (), (), ()), settings=film.settings, **style)
        store_film_record(version, record)
    return warnings


def clear_versions(scene: Any) -> int:
    """One that holds any work of the artist's loses only its edit. Returns the cameras removed."""
    removed = 0
    for tag, version in versions_of(scene).items():
        size, edit = version.render, sequencer_scene_of(version)
        edit_name = edit and edit.name
        removed += clear_versions(version) + clear_edit(version)
        wanted = _wanted(scene, ScreenFormat(tag, size.resolution_x, size.resolution_y))
        in_use = bool(edit_name and edit_name in bpy.data.scenes)
        if in_use or _own_work(version, scene, _seen(version, scene, wanted)):
            del version[SOURCE]
            version.pop(FOLLOWED, None)
        else:
            remove_version(version)
    scene.pop(VERSIONS, None)
    return removed


def remove_version(version: Any) -> None:
    compositor = getattr(version, COMPOSITOR, None)
    bpy.data.scenes.remove(version)
    if compositor and not compositor.users:
        bpy.data.node_groups.remove(compositor)


def _settings(scene: Any) -> Snapshot:
    with silence_output(errors=True):  # settings that are not in use hold invalid choices
        found = snapshot(scene, UNFOLLOWED)
        if tree := getattr(scene, COMPOSITOR, None):
            found |= {f"{COMPOSITOR}.{path}": each for path, each in snapshot(tree).items()}
    # Each scene's Render Layers nodes point at itself.
    return {p: each for p, each in found.items() if each != scene and not RECORDS.match(p)}


def _wanted(scene: Any, screen: ScreenFormat) -> Snapshot:
    """The scene's settings for that screen, with outputs that go beside its own."""
    wanted = _settings(scene)
    wanted |= {p: beside(wanted[p], screen.tag) for p in wanted if OUTPUT_PATH.fullmatch(p)}
    wanted |= {"render.resolution_x": screen.width, "render.resolution_y": screen.height}
    return wanted | {"render.pixel_aspect_x": 1.0, "render.pixel_aspect_y": 1.0}


def _members(scene: Any) -> set[Any]:
    record, top = read_film_record(scene), scene.collection
    members = {*top.objects, *(child for child in top.children if TAG not in child)}
    return members - {record.collection, *record.cameras}


def _notes(scene: Any) -> set[tuple[str, int]]:
    cuts = {name for name, *_ in read_film_record(scene).set_aside}
    notes = (m for m in scene.timeline_markers if not m.camera and m.name not in cuts)
    return {(m.name, m.frame) for m in notes if not m.name.startswith(OWN_MARKER_PREFIX)}


def _remember(version: Any, scene: Any, settings: Snapshot) -> None:
    version[FOLLOWED] = {
        "settings": pack({"": Baseline("", "", BLENDER, as_text(settings))}),
        "members": {str(number): each for number, each in enumerate(_members(scene))},
        "notes": json.dumps(sorted(_notes(scene))),
    }


def _seen(version: Any, scene: Any, wanted: Snapshot) -> _Seen:
    if (stored := version.get(FOLLOWED)) is None:
        # Release 0.1.0 kept no record, and gave the version the scene's own output paths.
        now, theirs = _settings(version), _settings(scene)
        clashes = {p: now[p] for p in now if OUTPUT_PATH.fullmatch(p) and now[p] == theirs.get(p)}
        settings = Baseline("", "", BLENDER, as_text(wanted | clashes))
        return _Seen(settings, _members(scene) & _members(version), _notes(scene) & _notes(version))
    with catch_damage(f"Scene '{version.name}', property '{FOLLOWED}'"):
        notes = {(name, frame) for name, frame in json.loads(stored["notes"])}
        return _Seen(unpack(stored["settings"])[""], set(stored["members"].values()), notes)


def _changes(before: Baseline, after: dict[str, str]) -> set[str]:
    """A collection that only one side has brings its switches with it, which are no change."""
    paths = changed_paths(before.values, after, before.blender == BLENDER)
    both = before.values.keys() & after.keys()
    return {path for path in paths if ".layer_collection." not in path or path in both}


def _own_work(version: Any, scene: Any, seen: _Seen) -> list[str]:
    """What the artist has added to the version, or changed in it."""
    members = _members(version) - seen.members - _members(scene)
    paths = _changes(seen.settings, as_text(_settings(version))) - TIMING
    notes = _notes(version) - seen.notes - _notes(scene)
    return sorted({*(each.name for each in members), *(name for name, _ in notes), *_roots(paths)})


def _follow_members(version: Any, scene: Any, seen: _Seen) -> None:
    now, here, top = _members(scene), _members(version), version.collection
    for member in (seen.members - now) & here:
        (top.objects if member.id_type == "OBJECT" else top.children).unlink(member)
    for member in now - seen.members - {*version.objects, *top.children_recursive}:
        (top.objects if member.id_type == "OBJECT" else top.children).link(member)
    gone, markers = seen.notes - _notes(scene), version.timeline_markers
    for marker in [m for m in markers if not m.camera and (m.name, m.frame) in gone]:
        markers.remove(marker)
    for name, frame in _notes(scene) - seen.notes - _notes(version):
        markers.new(name, frame=frame)


def _follow_settings(
    version: Any, scene: Any, seen: Baseline, own: set[str], wanted: Snapshot
) -> list[str]:
    """Leaves the `own` paths alone. Returns what could not be assigned, such as a new strip."""
    now, text = as_text(_settings(version)), as_text(wanted)
    stale = (changed_paths(seen.values, text, seen.blender == BLENDER) | TIMING) - own
    stale &= _changes(replace(seen, values=now, blender=BLENDER), text)
    if curves := {path for path in stale if path.startswith("view_settings.curve_mapping")}:
        version.view_settings.use_curve_mapping = scene.view_settings.use_curve_mapping
        copy_settings(version.view_settings, scene.view_settings)
    values = {path: value for path, value in wanted.items() if path in stale - curves}
    assign(version, values, remove=stale - curves - values.keys())
    left = stale & changed_paths(as_text(_settings(version)), text)
    return _roots(left)


def _own_compositor(version: Any, scene: Any) -> None:
    """A shared one would show the other scene's layers, and write over its files."""
    tree = getattr(scene, COMPOSITOR, None)
    if tree and getattr(version, COMPOSITOR) in (None, tree):
        setattr(version, COMPOSITOR, own := tree.copy())
        own.use_fake_user = False
        for node in (node for node in own.nodes if getattr(node, "scene", None) == scene):
            node.scene = version


def _follow_cast(version: Any, scene: Any) -> None:
    """A story or a crowd that is not the scene's own is replaced, or both would play."""
    staged = story.read_story_record(scene)
    if story.read_story_record(version).owned != staged.owned:
        story.remove_story(version)
        if story.KEY in scene:
            version[story.KEY] = scene[story.KEY]
    if crowd.crowd_objects(version) != crowd.crowd_objects(scene):
        crowd.clear_groups(version)
        if crowd.KEY in scene:
            version[crowd.KEY] = scene[crowd.KEY]


def _roots(paths: set[str]) -> list[str]:
    """Without those that lie inside another, such as a new strip's properties."""
    roots: list[str] = []
    for path in sorted(paths):
        if not roots or not path.startswith(f"{roots[-1]}."):
            roots.append(path)
    return roots


def _listed(names: list[str]) -> str:
    more = f" and {len(names) - MAX_NAMED} more" * (len(names) > MAX_NAMED)
    return ", ".join(names[:MAX_NAMED]) + more
