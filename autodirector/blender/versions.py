"""Linked copies of a scene that hold its edit for other shapes of screen."""

from __future__ import annotations

from typing import Any

import bpy

from .edit import clear_edit

VERSIONS, SOURCE = "autodirector_versions", "autodirector_version_of"


def adopt(scene: Any, tag: str, version: Any) -> None:
    scene[VERSIONS], version[SOURCE] = versions_of(scene) | {tag: version}, scene


def clear_versions(scene: Any) -> int:
    """One that has objects of its own loses only its edit. Returns the cameras removed."""
    removed = 0
    for version in versions_of(scene).values():
        removed += clear_edit(version)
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
