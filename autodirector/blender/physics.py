"""Simulations, which move only when they are baked or are stepped from their own first frame."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterable, Iterator
from typing import Any

import bpy

from ..core.progress import Progress, Work
from ..model.time_stretch import TimeStretch
from .silence_output import silence_output
from .timing import animation_range, time_stretch_of, unstretched

UNBAKED_WARNING = "The {} simulation is unbaked. Bake it before rendering."
PARTICLES, SOLVED = "particle", {"NEWTON", "BOIDS", "FLUID"}  # the physics that need stepping
SIMULATION_MODIFIERS = {"CLOTH", "SOFT_BODY", "PARTICLE_SYSTEM", "DYNAMIC_PAINT", "FLUID"}


def _caches(scene: Any, objects: Iterable[Any]) -> Iterator[tuple[Any, str]]:
    """Each point cache, with its name for warnings."""
    world = scene.rigidbody_world
    if world and world.enabled and world.collection and world.collection.all_objects:
        yield world.point_cache, "rigid body"
    for obj in objects:
        for modifier in obj.modifiers:
            if modifier.type == "SOFT_BODY" and modifier.show_render:
                yield modifier.point_cache, f"soft body '{obj.name}'"
            elif modifier.type == "CLOTH" and modifier.show_render:
                yield modifier.point_cache, f"cloth '{obj.name}'"
            elif modifier.type == "PARTICLE_SYSTEM" and modifier.show_render:
                system = modifier.particle_system
                if system.settings.type == "EMITTER" and system.settings.physics_type in SOLVED:
                    yield system.point_cache, f"{PARTICLES} '{obj.name}'"
            elif modifier.type == "DYNAMIC_PAINT" and modifier.canvas_settings:
                for surface in modifier.canvas_settings.canvas_surfaces:
                    if modifier.show_render and surface.surface_type in {"DISPLACE", "WAVE"}:
                        yield surface.point_cache, f"dynamic paint '{obj.name}'"


def frames_to_simulate(
    scene: Any, objects: Collection[Any], frames: range, stretch: TimeStretch
) -> range:
    """The animation frames to step through before these scene frames can be read."""
    starts = [cache.frame_start for cache, _ in _caches(scene, objects) if not cache.is_baked]
    starts += _zone_starts(scene, objects)
    times = stretch.animation_frames(frames)
    # Stretched frames skip a solver's steps or fall between them, so they are read from its cache.
    stop = times.stop if starts and stretch.speed != 1 else times.start
    return range(min([times.start, *starts]), stop)


def reset_rigid_cache(scene: Any) -> None:
    """Clear an unbaked rigid body cache in memory: a file opened one step into it corrupts it."""
    cache = scene.rigidbody_world and scene.rigidbody_world.point_cache
    if cache and not (cache.is_baked or cache.use_disk_cache or scene.library):
        cache.frame_step = cache.frame_step  # marks it outdated


def bake_stretched_simulations(scene: Any, warnings: Iterable[str]) -> tuple[str, ...]:
    """Bake simulations whose steps Time Stretching skips. Returns `warnings`, updated."""
    stretch, messages = time_stretch_of(scene), list(warnings)
    if stretch.new % stretch.old == 0:  # every whole animation frame is played
        return tuple(messages)
    reset_rigid_cache(scene)
    for cache, name in _caches(scene, scene.objects):
        if not (cache.is_baked or cache.use_disk_cache or cache.id_data.library):
            context: Any = bpy.context
            with context.temp_override(scene=scene, point_cache=cache), silence_output():
                bpy.ops.ptcache.bake(bake=True)
            messages = [each for each in messages if each != UNBAKED_WARNING.format(name)]
            messages.append(
                f"The {name} simulation has been baked, since unbaked it freezes under this Time "
                "Stretching. Delete the bake before you change the simulation."
            )
    return tuple(messages)


def physics_warnings(scene: Any, objects: Iterable[Any]) -> tuple[str, ...]:
    warnings = []
    for cache, name in _caches(scene, objects):
        if not cache.is_baked:
            warnings.append(UNBAKED_WARNING.format(name))
        # A particle cache ends when its last particle dies.
        if not name.startswith(PARTICLES) and cache.frame_end < animation_range(scene)[-1]:
            warnings.append(
                f"The {name} cache ends at frame {cache.frame_end}, so the motion freezes there."
            )
    return tuple(warnings)


def times_to_step(scene: Any, wanted: Collection[float]) -> list[tuple[float, bool]]:
    """Each time to visit, in order, and whether it is wanted or only a step of a simulation."""
    starts = [*_cache_starts(scene), *_zone_starts(scene, scene.objects)]
    if not starts:
        return [(time, True) for time in sorted(wanted)]
    starts = [time_stretch_of(scene).frame(start) for start in starts]
    whole = range(math.floor(min(*starts, *wanted)), math.ceil(max(wanted)) + 1)
    # A time between frames is read from the cache, so it waits until that is filled.
    between = [(time, True) for time in sorted(wanted) if time % 1]
    return [*((frame, frame in wanted) for frame in whole), *between]


def fill_caches(scene: Any, last: float) -> Work[None]:
    """Ready unbaked simulations to play. Time Stretching skips steps, so it runs them to `last`."""
    stretch, starts = time_stretch_of(scene), list(_cache_starts(scene))
    reset_rigid_cache(scene)
    if starts and stretch.speed != 1:
        with unstretched(scene):
            for frame in range(min(starts), math.ceil(stretch.time(last)) + 1):
                yield Progress("Simulating", 0)
                scene.frame_set(frame)


def _cache_starts(scene: Any) -> Iterator[int]:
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


def _zone_starts(scene: Any, objects: Iterable[Any]) -> Iterator[int]:
    """The first frame of each simulation zone in the objects' Geometry Nodes."""
    custom = scene.use_custom_simulation_range
    start = scene.simulation_frame_start if custom else scene.frame_start
    for obj in objects:
        for modifier in obj.modifiers:
            for bake in modifier.bakes if modifier.type == "NODES" else ():
                if bake.node and bake.node.type == "SIMULATION_OUTPUT":
                    yield bake.frame_start if bake.use_custom_simulation_frame_range else start
