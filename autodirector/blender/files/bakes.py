"""The files of simulations that are baked to disk."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

import bpy

from ..paths import absolute_path, modifiers_of_type, point_caches, resolved_path

POINT_CACHE_FILES = "*.bphys"
FLUID_FOLDERS = ("config", "data", "noise", "mesh", "particles", "guiding")
OCEAN_FILES = ("disp_*.exr", "foam_*.exr", "normal_*.exr", "spray_*.exr")
NODE_BAKE_FOLDERS = ("meta", "blobs")


def point_cache_folder(blend: Path) -> Path:
    """The folder of a .blend's point caches. Blender finds it by name, and stores no path to it."""
    return blend.with_name(f"blendcache_{blend.stem}")


def baked_files() -> Iterator[Path]:
    """The files of bakes, without the caches that playback fills and Blender can compute again."""
    for folder, pattern in set(_bake_patterns()):
        yield from folder.glob(pattern)


def _bake_patterns() -> Iterator[tuple[Path, str]]:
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
