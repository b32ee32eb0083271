"""Keeps relative paths valid in a copy of the open file that is saved in another folder.

Blender remaps a path by the folders' names as they are spelled, without following symbolic links.
It does not remap the paths in our own custom properties at all.
"""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import bpy

from ..compat import system_properties
from ..overrides import Overrides
from ..paths import PathProperty, absolute_path, cache_paths, media_paths
from ..records import sidebar_choices

CROWD_PANEL = "autodirector_crowd_setup"
# By the scene's property, the keys anywhere inside it that may hold a path.
PATH_KEYS = {
    sidebar_choices.KEY: ("preset", "story", "plan", "subtitles"),
    CROWD_PANEL: ("path", "behaviour_file"),
}


def stored_paths(record: str) -> Iterator[tuple[Any, str]]:
    """The group and key of each text in that property of any local scene that may be a path."""
    scene: Any
    for scene in bpy.data.scenes:
        if not scene.library:
            yield from _path_entries(scene.get(record), PATH_KEYS[record])
            yield from _path_entries(system_properties(scene).get(record), PATH_KEYS[record])


def remap_stored_paths(remap: Callable[[str], str], undo: ExitStack) -> None:
    """Pass each path that starts with // through `remap`, until `undo` is closed."""
    for group, key in [each for record in PATH_KEYS for each in stored_paths(record)]:
        if (path := group[key]).startswith("//"):
            group[key] = remap(path)
            undo.callback(group.__setitem__, key, path)


def _path_entries(holder: Any, keys: tuple[str, ...]) -> Iterator[tuple[Any, str]]:
    if isinstance(holder, list):
        for row in holder:
            yield from _path_entries(row, keys)
    elif hasattr(holder, "to_dict"):
        for key, value in holder.items():
            if key in keys and isinstance(value, str):
                yield holder, key
            else:
                yield from _path_entries(value, keys)


class Relocation:
    """A move from the open file's folder to that of `blend`, which a link may give two names."""

    def __init__(self, blend: Path) -> None:
        self.source = absolute_path(bpy.data.filepath).parent
        self.real = _real(blend).parent
        named = _normal(blend.absolute())
        self.named = named.parent if _real(named) == _real(blend) else self.real
        # The name of the new folder that shares the most with the old one's.
        self.folder = self.real
        for above in (self.source, *self.source.parents):
            if self.real.is_relative_to(_real(above)):
                self.folder = above / self.real.relative_to(_real(above))
                break

    def remap(self, path: str) -> str:
        """The path from the new folder, or absolute if that would not hold by both its names."""
        target, written = absolute_path(path), path.removeprefix("//").replace("\\", "/")
        slash = os.sep * written.endswith("/")
        with suppress(ValueError):  # it is on another drive
            relative = os.path.relpath(target, self.folder)
            starts = [self.named]
            if _leads_to(_real(self.source), written, target):  # else it needed the link before too
                starts.append(self.real)
            if all(_leads_to(start, relative, target) for start in starts):
                return path if self.folder == self.source else f"//{relative}{slash}"
        return f"{target}{slash}"


@contextmanager
def relocated(blend: Path) -> Iterator[Path]:
    """Set the paths that Blender would get wrong in a copy at `blend`, and put them back after.

    Gives the name of the folder that Blender has to be told for the rest to be remapped right.
    """
    if not bpy.data.filepath:
        yield _real(blend).parent
        return
    move = Relocation(blend)
    media, caches = _relative(media_paths()), _relative(cache_paths())
    listed = Counter(bpy.utils.blend_paths(local=True)) - Counter(path for _, path in media)
    uses = Counter(path for _, path in caches)
    with Overrides() as overrides:
        for (owner, name), path in (*media, *(c for c in caches if listed[c[1]] >= uses[c[1]])):
            if not (wanted := move.remap(path)).startswith("//"):
                overrides.set(owner, name, wanted)
        for (owner, name), path in (c for c in caches if listed[c[1]] < uses[c[1]]):
            # Blender may remap some of the uses of one path, but leaves an absolute one alone.
            wanted = str(absolute_path(path)) if listed[path] else move.remap(path)
            overrides.set(owner, name, wanted)
        remap_stored_paths(move.remap, overrides)
        yield move.folder


def _relative(properties: Iterator[PathProperty]) -> list[tuple[PathProperty, str]]:
    """The relative paths of local data. Those of linked data start at their own library."""
    return [
        ((owner, name), path)
        for owner, name in properties
        if (path := getattr(owner, name)).startswith("//")
        and not (owner.id_data.library or owner.is_property_readonly(name))
    ]


def _leads_to(start: Path, relative: str, target: Path) -> bool:
    return _real(_normal(start / relative)) == _real(target)


def _normal(path: Path) -> Path:
    return Path(os.path.normpath(path))


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))
