"""The paths that the add-on stores on scenes, which Blender neither lists nor remaps.

They are read as custom properties, so the add-on need not be registered. The records of crowds
have absolute paths, which hold wherever the file is saved.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import ExitStack
from typing import Any

import bpy

from . import choices

CROWD_PANEL = "autodirector_crowd_setup"
# By the scene's property, the keys anywhere inside it that may hold a path.
PATH_KEYS = {
    choices.KEY: ("preset", "story", "plan"),
    CROWD_PANEL: ("path", "behaviour_file"),
}


def stored_paths(record: str) -> Iterator[tuple[Any, str]]:
    """The group and key of each text in that property of any local scene that may be a path."""
    scene: Any
    for scene in bpy.data.scenes:
        if not scene.library:
            yield from _texts(scene.get(record), PATH_KEYS[record])
            if hasattr(scene, "bl_system_properties_get"):  # registered properties, from 5.0
                hidden = scene.bl_system_properties_get() or {}
                yield from _texts(hidden.get(record), PATH_KEYS[record])


def remap_stored_paths(remap: Callable[[str], str], undo: ExitStack) -> None:
    """Pass each path that starts with // through `remap`, until `undo` is closed."""
    for group, key in [each for record in PATH_KEYS for each in stored_paths(record)]:
        if (path := group[key]).startswith("//"):
            group[key] = remap(path)
            undo.callback(group.__setitem__, key, path)


def _texts(holder: Any, keys: tuple[str, ...]) -> Iterator[tuple[Any, str]]:
    if isinstance(holder, list):
        for row in holder:
            yield from _texts(row, keys)
    elif hasattr(holder, "to_dict"):
        for key, value in holder.items():
            if key in keys and isinstance(value, str):
                yield holder, key
            else:
                yield from _texts(value, keys)
