"""Moves the playhead for renders, in an order that lets unbaked simulations run."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import Any

import bpy

from ...core.progress import Progress, Work
from ..overrides import Overrides
from ..physics import reset_rigid_cache
from ..timing import time_stretch_of, unstretched

SIMULATION_MODIFIERS = {"CLOTH", "SOFT_BODY", "PARTICLE_SYSTEM", "DYNAMIC_PAINT", "FLUID"}


def times_to_step(scene: bpy.types.Scene, wanted: Collection[float]) -> list[tuple[float, bool]]:
    """Each time to visit, in order, and whether it is wanted or only a step of a simulation."""
    starts = [*_cache_starts(scene), *[scene.frame_start] * _has_simulation_zone(scene)]
    if not starts:
        return [(time, True) for time in sorted(wanted)]
    starts = [time_stretch_of(scene).frame(start) for start in starts]
    whole = range(math.floor(min(*starts, *wanted)), math.ceil(max(wanted)) + 1)
    # A time between frames is read from the cache, so it waits until that is filled.
    between = [(time, True) for time in sorted(wanted) if time % 1]
    return [*((frame, frame in wanted) for frame in whole), *between]


def fill_caches(scene: bpy.types.Scene, last: float) -> Work[None]:
    """Under Time Stretching, run unbaked simulations up to `last`, since its frames skip steps."""
    stretch, starts = time_stretch_of(scene), list(_cache_starts(scene))
    if starts and stretch.speed != 1:
        reset_rigid_cache(scene)
        with unstretched(scene):
            for frame in range(min(starts), math.ceil(stretch.time(last)) + 1):
                yield Progress("Simulating", 0)
                scene.frame_set(frame)


def set_time(scene: bpy.types.Scene, time: float) -> None:
    scene.frame_set(math.floor(time), subframe=time % 1)


@contextmanager
def looking_through(scene: bpy.types.Scene, camera: Any) -> Iterator[None]:
    """Render through this camera within the block, with the markers unbound if they overrule it."""
    with Overrides() as overrides:
        if scene.camera != camera:
            for marker in scene.timeline_markers:
                overrides.update(marker, camera=None)
            overrides.update(scene, camera=camera)
        yield


def _cache_starts(scene: bpy.types.Scene) -> Iterator[int]:
    world = scene.rigidbody_world
    if world and world.enabled and not world.point_cache.is_baked:
        yield world.point_cache.frame_start
    for obj in scene.objects:
        for modifier in obj.modifiers:
            if modifier.type in SIMULATION_MODIFIERS:
                owner = getattr(modifier, "particle_system", modifier)
                cache = getattr(owner, "point_cache", None)
                if cache is None or not cache.is_baked:
                    yield cache.frame_start if cache else scene.frame_start


def _has_simulation_zone(scene: bpy.types.Scene) -> bool:
    return any(
        bake.node and bake.node.type == "SIMULATION_OUTPUT"
        for obj in scene.objects
        for modifier in obj.modifiers
        if isinstance(modifier, bpy.types.NodesModifier)
        for bake in modifier.bakes
    )
