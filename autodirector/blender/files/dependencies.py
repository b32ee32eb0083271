"""The files on disk that the open .blend reads: libraries, media, and baked simulations."""

from __future__ import annotations

import glob
import os
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import bpy

from ..paths import absolute_path, cache_paths, modifiers_of_type, point_caches, resolved_path

TILE_TOKENS = {"<UDIM>": "[1-9][0-9][0-9][0-9]", "<UVTILE>": "u[0-9]*_v[0-9]*"}
FRAME_NUMBER = re.compile(r"\d+(?=\D*$)")
POINT_CACHE_FILES = "*.bphys"
FLUID_FOLDERS = ("config", "data", "noise", "mesh", "particles", "guiding")
OCEAN_FILES = ("disp_*.exr", "foam_*.exr", "normal_*.exr", "spray_*.exr")
NODE_BAKE_FOLDERS = ("meta", "blobs")


def scene_files() -> list[Path]:
    """Absolute paths of its libraries, media, caches and bakes, with every tile and frame.

    Some may not exist. Packed files, and those that data was only appended from, are left out.
    """
    caches = {resolved_path(*each) for each in cache_paths() if getattr(*each)}
    files = {tile for path in _listed_by_blender() | caches for tile in _tiles(path)}
    baked = (file for folder, pattern in set(_bake_patterns()) for file in folder.glob(pattern))
    files |= {*_sequence_frames(), *baked}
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


def point_cache_folder(blend: Path) -> Path:
    """The folder of a .blend's point caches. Blender finds it by name, and stores no path to it."""
    return blend.with_name(f"blendcache_{blend.stem}")


def _bake_patterns() -> Iterator[tuple[Path, str]]:
    """Each bake's folder and files, without the caches that playback fills and can fill again."""
    for cache in point_caches():
        library = cache.id_data.library if cache.use_library_path else None
        if cache.use_external:
            yield absolute_path(cache.filepath, library), POINT_CACHE_FILES
        elif cache.use_disk_cache and cache.is_baked and bpy.data.filepath:
            blend = absolute_path(library.filepath if library else bpy.data.filepath)
            yield point_cache_folder(blend), POINT_CACHE_FILES
    for ocean in modifiers_of_type("OCEAN"):
        if ocean.is_cached:
            yield from ((resolved_path(ocean, "filepath"), pattern) for pattern in OCEAN_FILES)
    for fluid in modifiers_of_type("FLUID"):
        if (domain := fluid.domain_settings) and domain.cache_type != "REPLAY":
            yield from ((resolved_path(domain, "cache_directory") / n, "*") for n in FLUID_FOLDERS)
    for modifier in modifiers_of_type("NODES"):
        for bake in modifier.bakes:
            if bake.use_custom_path and bake.directory:
                folder = resolved_path(bake, "directory")
            elif modifier.bake_directory:
                folder = resolved_path(modifier, "bake_directory") / str(bake.bake_id)
            else:
                continue
            yield from ((folder / name, "*") for name in NODE_BAKE_FOLDERS)


def point_cache_copies(blend: Path) -> dict[Path, Path | None]:
    """The files that a copy of the open file at `blend` needs, each with the one to copy.

    None marks a frame left by an older bake of the same simulation, which has to go.
    """
    if not (bpy.data.filepath and any(c.use_disk_cache for c in point_caches())):
        return {}
    old, new = point_cache_folder(Path(bpy.data.filepath)), point_cache_folder(blend)
    if not old.is_dir() or (new.exists() and new.samefile(old)):
        return {}
    copies = {new / file.name: file for file in old.glob(POINT_CACHE_FILES)}
    simulations = set(map(_simulation_of, copies))
    stale = [file for file in new.glob(POINT_CACHE_FILES) if _simulation_of(file) in simulations]
    return {**dict.fromkeys(stale), **copies}


def _simulation_of(file: Path) -> tuple[str, ...]:
    """The name and index of a file called NAME_FRAME_INDEX."""
    return tuple(file.stem.rsplit("_", 2)[::2])
