"""Simulations, which move only when they are baked or are stepped from their own first frame."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any


def _caches(scene: Any, objects: Iterable[Any]) -> Iterator[tuple[Any, str]]:
    """Each with its name in a warning, if its motion is followed and not only its first shape."""
    world = scene.rigidbody_world
    if world and world.enabled and world.collection and world.collection.all_objects:
        yield world.point_cache, "rigid body"
    for obj in objects:
        for modifier in obj.modifiers:
            if modifier.type == "SOFT_BODY" and modifier.show_render:
                yield modifier.point_cache, f"soft body '{obj.name}'"
            elif modifier.type == "CLOTH" and modifier.show_render:
                yield modifier.point_cache, ""


def simulation_start(scene: Any, objects: Iterable[Any], first: int) -> int:
    unbaked = (cache for cache, _ in _caches(scene, objects) if not cache.is_baked)
    return min([first, *(cache.frame_start for cache in unbaked)])


def physics_warnings(scene: Any, objects: Iterable[Any]) -> tuple[str, ...]:
    warnings = []
    for cache, name in _caches(scene, objects):
        if name and not cache.is_baked:
            warnings.append(f"The {name} simulation is unbaked. Bake it before rendering.")
        if name and cache.frame_end < scene.frame_end:
            warnings.append(
                f"The {name} cache ends at frame {cache.frame_end}, so the motion freezes there."
            )
    return tuple(warnings)
