"""Visit frames so that simulations which are not baked come out right."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import bpy

SIMULATING = {"CLOTH", "SOFT_BODY", "PARTICLE_SYSTEM", "DYNAMIC_PAINT", "FLUID"}


def frames_to_step(scene: bpy.types.Scene, wanted: Sequence[int]) -> Sequence[int]:
    """The wanted frames in order, and every frame that a simulation needs on the way."""
    starts = list(_simulation_starts(scene))
    if not starts:
        return sorted(set(wanted))
    return range(min(*starts, *wanted), max(wanted) + 1)


def _simulation_starts(scene: bpy.types.Scene) -> Iterator[int]:
    world = scene.rigidbody_world
    if world and world.enabled and not world.point_cache.is_baked:
        yield world.point_cache.frame_start
    for obj in scene.objects:
        for modifier in obj.modifiers:
            if modifier.type in SIMULATING:
                owner = getattr(modifier, "particle_system", modifier)
                cache = getattr(owner, "point_cache", None)
                if cache is None or not cache.is_baked:
                    yield cache.frame_start if cache else scene.frame_start
            elif isinstance(modifier, bpy.types.NodesModifier) and any(
                bake.node and bake.node.type == "SIMULATION_OUTPUT" for bake in modifier.bakes
            ):
                yield scene.frame_start
