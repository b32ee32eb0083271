"""Keeps relative paths true in a copy of the open file that is saved in another place.

Blender remaps a path by the folders' names as they are spelled, without following symbolic links.
"""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import bpy

from .as_rendered import Overrides
from .paths import Property, absolute, cache_paths, media_paths
from .stored_paths import remap_stored_paths


class Relocation:
    """From the open file's folder to that of `blend`, which may be opened by two names."""

    def __init__(self, blend: Path) -> None:
        self.source = absolute(bpy.data.filepath).parent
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
        """Relative to the new folder, or absolute if that would not hold by both its names."""
        target, written = absolute(path), path.removeprefix("//").replace("\\", "/")
        slash = os.sep * written.endswith("/")
        with suppress(ValueError):  # it is on another drive
            relative = os.path.relpath(target, self.folder)
            starts = [self.named]
            if _leads(_real(self.source), written, target):  # else it needed the link before too
                starts.append(self.real)
            if all(_leads(start, relative, target) for start in starts):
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
            overrides.set(owner, name, str(absolute(path)) if listed[path] else move.remap(path))
        remap_stored_paths(move.remap, overrides)
        yield move.folder


def _relative(properties: Iterator[Property]) -> list[tuple[Property, str]]:
    """Not those of linked data, which start at their own library."""
    return [
        ((owner, name), path)
        for owner, name in properties
        if (path := getattr(owner, name)).startswith("//")
        and not (owner.id_data.library or owner.is_property_readonly(name))
    ]


def _leads(start: Path, relative: str, target: Path) -> bool:
    return _real(_normal(start / relative)) == _real(target)


def _normal(path: Path) -> Path:
    return Path(os.path.normpath(path))


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))
