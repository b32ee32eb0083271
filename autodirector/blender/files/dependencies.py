"""The files on disk that the open .blend reads."""

from __future__ import annotations

import glob
import os
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import bpy

from ..paths import cache_paths, resolved_path
from .bakes import baked_files

TILE_TOKENS = {"<UDIM>": "[1-9][0-9][0-9][0-9]", "<UVTILE>": "u[0-9]*_v[0-9]*"}
FRAME_NUMBER = re.compile(r"\d+(?=\D*$)")


def scene_files() -> list[Path]:
    """Absolute paths of its libraries, media, caches and bakes, with every tile and frame.

    Some may not exist. Packed files, and those that data was only appended from, are left out.
    """
    named = _listed_by_blender() | {
        resolved_path(*each) for each in cache_paths() if getattr(*each)
    }
    files = {tile for path in named for tile in _tiles(path)}
    files |= {*_sequence_frames(), *baked_files()}
    return sorted(path for path in files if not os.path.isdir(path))  # noqa: PTH112 (Path's raises)


def _listed_by_blender() -> set[Path]:
    """The paths that Blender lists, less those of files that data was only appended from."""
    listed = Counter(map(os.path.normpath, filter(None, bpy.utils.blend_paths(absolute=True))))
    for kind in bpy.data.bl_rna.properties:
        if kind.type == "COLLECTION" and kind.identifier != "all_ids":
            for block in getattr(bpy.data, kind.identifier):
                if origin := block.library_weak_reference:
                    path = bpy.path.abspath(origin.filepath, library=block.library)
                    listed[os.path.normpath(path)] -= 1
    return set(map(Path, +listed))


def _tiles(path: Path) -> list[Path]:
    for token, digits in TILE_TOKENS.items():
        if token in path.name:
            return list(path.parent.glob(glob.escape(path.name).replace(token, digits)))
    return [path]


def _sequence_frames() -> Iterator[Path]:
    """Every frame of the sequences. Blender stores one, and the rest differ in the last number."""
    data: Any = bpy.data
    blocks = [each for each in (*data.images, *data.movieclips) if each.source == "SEQUENCE"]
    blocks += [each for each in (*data.volumes, *data.cache_files) if each.is_sequence]
    for path in {resolved_path(block, "filepath") for block in blocks if block.filepath}:
        if number := FRAME_NUMBER.search(path.stem):
            head, tail = path.name[: number.start()], path.name[number.end() :]
            for file in path.parent.glob(f"{glob.escape(head)}*{glob.escape(tail)}"):
                if file.name.removeprefix(head).removesuffix(tail).isdigit():
                    yield file


def missing_libraries() -> list[str]:
    """The paths of linked files that are gone, or that no longer hold what was linked."""
    broken = {library for library in bpy.data.libraries if library.is_missing}
    if bpy.data.libraries:
        broken |= {block.library for block in bpy.data.user_map() if block.is_missing}
    return sorted(os.path.normpath(bpy.path.abspath(lib.filepath)) for lib in broken if lib)
