"""Linked copies of a scene that hold its edit for other shapes of screen."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import bpy

from ..model.shots import Film
from .crowd import store as crowd
from .edit import clear_edit, read_record, store
from .staging import record as story

VERSIONS, SOURCE = "autodirector_versions", "autodirector_version_of"


def adopt(scene: Any, tag: str, version: Any) -> None:
    scene[VERSIONS], version[SOURCE] = versions_of(scene) | {tag: version}, scene


def catch_up(version: Any, scene: Any) -> None:
    """Give it the scene's timing, what has been added to the scene, and the film's style."""
    _follow_cast(version, scene)
    version.frame_start, version.frame_end = scene.frame_start, scene.frame_end
    version.render.fps, version.render.fps_base = scene.render.fps, scene.render.fps_base
    theirs, own = read_record(scene), read_record(version)
    for child in set(scene.collection.children) - set(version.collection.children_recursive):
        if child != theirs.collection:
            version.collection.children.link(child)
    for obj in set(scene.collection.objects) - set(version.objects) - theirs.cameras.keys():
        version.collection.objects.link(obj)
    if film := theirs.film:
        own.film = replace(
            own.film or Film((), (), (), ()),
            preset=film.preset,
            preset_record=film.preset_record,
            settings=film.settings,
        )
        store(version, own)


def _follow_cast(version: Any, scene: Any) -> None:
    """A story or a crowd that has been made again replaces the old one, or both would play."""
    staged = story.read_record(scene)
    if story.read_record(version).owned != staged.owned:
        story.strike(version)
        if "world" in staged.changed:
            version.world = scene.world
        if story.KEY in scene:
            version[story.KEY] = scene[story.KEY]
    if crowd.crowd_objects(version) != crowd.crowd_objects(scene):
        crowd.clear_groups(version)
        if crowd.KEY in scene:
            version[crowd.KEY] = scene[crowd.KEY]


def clear_versions(scene: Any) -> int:
    """One that has objects of its own loses only its edit. Returns the cameras removed."""
    removed = 0
    for version in versions_of(scene).values():
        removed += clear_versions(version) + clear_edit(version)
        del version[SOURCE]
        if set(version.objects) <= set(scene.objects):
            bpy.data.scenes.remove(version)
    if VERSIONS in scene:
        del scene[VERSIONS]
    return removed


def versions_of(scene: Any) -> dict[str, Any]:
    """A copy of the scene points at them too, but they do not point back at it."""
    stored = scene.get(VERSIONS, {})
    return {tag: each for tag, each in stored.items() if each and each.get(SOURCE) == scene}


def linked_copy(scene: Any, name: str) -> Any:
    version = scene.copy()
    version.name = name
    clear_edit(version)
    for marker in [marker for marker in version.timeline_markers if marker.camera]:
        version.timeline_markers.remove(marker)
    if VERSIONS in version:
        del version[VERSIONS]
    return version
