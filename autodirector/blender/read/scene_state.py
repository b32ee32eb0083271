"""Tells whether a scene would be read as it was before, by one digest of all that Blender holds."""

from __future__ import annotations

import hashlib
from collections.abc import Set
from typing import Any

import bpy

from ...core.progress import Progress, Work
from ..overrides import Overrides
from ..rna import checksum, read_column
from ..timing import frame_range
from .bare_scenes import has_frame_handlers
from .camera_recording import is_free_camera
from .fingerprints import CannotTell, fingerprint_blocks
from .hidden_state import (
    has_unsettled_simulations,
    modifiers_with_hidden_data,
    simulating_modifiers,
)
from .render_visibility import preserve_scene_state, render_layer

BlockDigests = dict[tuple[str, str], bytes]  # by type and name
WITNESS_FRAMES = 4  # besides the first, on which the results of bakes and bindings are compared


def can_fingerprint() -> bool:
    """False if the playhead is best left alone, since `scene_state` could tell nothing."""
    return not (has_frame_handlers() or has_unsettled_simulations())


def scene_state(
    overrides: Overrides, scene: Any, ignore: Set[Any], cameras: Set[Any], last: BlockDigests
) -> Work[bytes | None]:
    """The digest, or None if it cannot tell. The scene stays on its first frame for `overrides`.

    Objects in `ignore` do not count, nor free cameras but those in `cameras`. `last` is brought up
    to date, and Blender evaluates again what differs from it: a script's edit may not have told it.
    """
    preserve_scene_state(overrides, scene)
    yield Progress("Looking for changes", 0)
    scene.frame_set(scene.frame_start)
    layer = render_layer(scene)
    left_out = {*ignore, *filter(is_free_camera, bpy.data.objects)}
    try:
        digests = yield from fingerprint_blocks(scene, left_out, cameras)
        named = {(block.id_type, block.name_full): each for block, each in digests.items()}
        for block, digest in digests.items():
            if last.get((block.id_type, block.name_full)) != digest:
                block.update_tag()
        last.clear()
        last |= named
        results = yield from _hidden_results(scene, layer, digests.keys())
    except CannotTell:
        return None
    ignored = sorted(obj.name_full for obj in ignore)
    found = sorted(named.items()), ignored, results, layer.name
    text = ascii((scene.name_full, found, bpy.app.autoexec_fail))
    return hashlib.sha1(text.encode(), usedforsecurity=False).digest()


def _hidden_results(scene: Any, layer: Any, used: Set[Any]) -> Work[list[Any]]:
    """Checksums of what bakes, bindings and sculpts give on a few frames.

    A simulation's last state follows from all of its steps, so no two bakes share it.
    """
    found = (*(modifier for modifier, _ in simulating_modifiers()), *modifiers_with_hidden_data())
    modifiers = [each for each in found if each.id_data in used and each.show_render]
    world = scene.rigidbody_world
    is_baked = world and world.collection and world.point_cache.is_baked
    bodies = list(world.collection.all_objects) if is_baked else []
    if not (modifiers or bodies):
        return []
    if not all(map(_shows_all, modifiers)):
        raise CannotTell
    frames, results = frame_range(scene), list[Any]()
    for step in range(WITNESS_FRAMES, -1, -1):
        yield Progress("Looking for changes", 0)
        scene.frame_set(frames[(len(frames) - 1) * step // WITNESS_FRAMES])
        depsgraph = layer.depsgraph
        for obj in bodies:
            results.append([row[:] for row in _evaluated(obj, depsgraph).matrix_world])
        for obj in dict.fromkeys(each.id_data for each in modifiers):
            yield Progress("Looking for changes", 0)
            played = _evaluated(obj, depsgraph)
            if obj.type != "MESH":
                raise CannotTell
            columns = [read_column(s.particles, "location", 3) for s in played.particle_systems]
            results.append(checksum([read_column(played.data.vertices, "co", 3), *columns]))
    return results


def _shows_all(modifier: Any) -> bool:
    """Whether the viewport has all that a reading takes from it."""
    if modifier.type == "MULTIRES" and modifier.levels < modifier.render_levels:
        return False
    is_hair = modifier.type == "PARTICLE_SYSTEM" and modifier.particle_system.use_hair_dynamics
    return modifier.show_viewport and not is_hair


def _evaluated(obj: Any, depsgraph: Any) -> Any:
    played = obj.evaluated_get(depsgraph)
    if not played.is_evaluated or obj.hide_viewport:
        raise CannotTell
    return played
