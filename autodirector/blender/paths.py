"""The properties of the open file that hold paths, and the files that they name."""

from __future__ import annotations

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import bpy

from .compat import strips_of

PathProperty = tuple[Any, str]  # the owner, and the property's name


def absolute_path(path: str, library: Any = None) -> Path:
    """The path as Blender resolves it: `..` cancels the folder before it, even a symbolic link."""
    return Path(os.path.normpath(bpy.path.abspath(path, library=library)))


def resolved_path(owner: Any, name: str) -> Path:
    """The absolute path in a property, which starts at its owner's library if that is linked."""
    return absolute_path(getattr(owner, name), owner.id_data.library)


def modifiers_of_type(*types: str) -> Iterator[Any]:
    return (each for obj in bpy.data.objects for each in obj.modifiers if each.type in types)


def point_caches() -> Iterator[Any]:
    """The caches of cloth, soft bodies, particles, dynamic paint and rigid bodies."""
    owners = list(modifiers_of_type("CLOTH", "SOFT_BODY"))
    owners += [system for obj in bpy.data.objects for system in obj.particle_systems]
    owners += [scene.rigidbody_world for scene in bpy.data.scenes if scene.rigidbody_world]
    for paint in modifiers_of_type("DYNAMIC_PAINT"):
        owners += paint.canvas_settings.canvas_surfaces if paint.canvas_settings else ()
    return (owner.point_cache for owner in owners if owner.point_cache)


def media_paths() -> Iterator[PathProperty]:
    """The paths that every version of Blender lists, and remaps on saving to another folder."""
    data: Any = bpy.data
    blocks = (*data.libraries, *data.sounds, *data.fonts, *data.volumes)
    yield from ((each, "filepath") for each in blocks if not each.packed_file)
    yield from ((each, "filepath_raw") for each in data.images if not each.packed_file)
    yield from ((each, "filepath") for each in (*data.movieclips, *data.cache_files, *data.texts))
    yield from ((each, "filepath") for each in modifiers_of_type("MESH_CACHE", "OCEAN", "MULTIRES"))
    for fluid in modifiers_of_type("FLUID"):
        if fluid.domain_settings:
            yield fluid.domain_settings, "cache_directory"
    for strip in (strip for scene in data.scenes for strip in strips_of(scene, nested=True)):
        if strip.type in ("MOVIE", "IMAGE"):
            yield strip, "filepath" if strip.type == "MOVIE" else "directory"
    shaded = (*data.materials, *data.lights, *data.worlds)
    for tree in filter(None, (*data.node_groups, *(each.node_tree for each in shaded))):
        yield from ((node, "filepath") for node in tree.nodes if node.type in ("SCRIPT", "TEX_IES"))


def cache_paths() -> Iterator[PathProperty]:
    """The paths of caches and bakes that some or all versions of Blender fail to list."""
    yield from ((cache, "filepath") for cache in point_caches() if cache.use_external)
    yield from ((layer, "filepath") for cache in bpy.data.cache_files for layer in cache.layers)
    for modifier in modifiers_of_type("NODES"):
        yield modifier, "bake_directory"
        yield from ((bake, "directory") for bake in modifier.bakes)
    for tree in bpy.data.node_groups:
        for socket in (socket for node in tree.nodes for socket in node.inputs):
            if socket.bl_idname == "NodeSocketStringFilePath":
                yield socket, "default_value"


def cache_folder() -> Path:
    """The folder for results that are slow to compute and safe to lose."""
    package = __package__.rpartition(".")[0]
    if package.startswith("bl_ext."):
        return Path(bpy.utils.extension_path_user(package, path="cache"))
    base = os.environ.get("XDG_CACHE_HOME") or os.environ.get("LOCALAPPDATA") or "~/.cache"
    return Path(base).expanduser() / "autodirector"
