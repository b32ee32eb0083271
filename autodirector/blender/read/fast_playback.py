"""A bare scene in which a few objects play their animation faster than in their own.

Nothing else is evaluated there, there is one view layer, and Blender does not copy each animated
value back to the original data as it does in the scene that is on screen.
"""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import ExitStack
from typing import Any

import bpy

from ..temp_scene import temp_scene

TIMING = ("fps", "fps_base", "frame_map_old", "frame_map_new")
SIMULATION_MODIFIERS = {
    "CLOTH",
    "SOFT_BODY",
    "FLUID",
    "DYNAMIC_PAINT",
    "EXPLODE",
    "PARTICLE_INSTANCE",
}


def fast_playback_scene(scene: Any, objects: Iterable[Any], cleanup: ExitStack) -> Any | None:
    """A scene that lasts until `cleanup` closes, or None if the objects might move otherwise."""
    handlers = bpy.app.handlers
    if handlers.frame_change_pre or handlers.frame_change_post:
        return None
    with ExitStack() as attempt:
        bare = attempt.enter_context(temp_scene())
        for name in (*TIMING, "use_simplify", "simplify_subdivision"):
            if (value := getattr(scene.render, name)) != getattr(bare.render, name):
                setattr(bare.render, name, value)  # Simplify tags every object in the file
        bare.frame_current = scene.frame_current
        for obj in set(objects):
            bare.collection.objects.link(obj)
        layer = bare.view_layers[0]
        layer.update()
        # The graph also holds all that they depend on.
        used = {block.original for block in layer.depsgraph.ids} - {bare}
        if any(map(_needs_its_scene, used)):
            return None
        cleanup.push(attempt.pop_all())
    return bare


def _needs_its_scene(block: Any) -> bool:
    if isinstance(block, bpy.types.Scene):
        return True
    if isinstance(block, bpy.types.Object) and _is_simulated(block):
        return True
    animation = getattr(block, "animation_data", None)
    return animation is not None and any(
        _may_read_scene(curve.driver) for curve in animation.drivers
    )


def _is_simulated(obj: Any) -> bool:
    return bool(obj.rigid_body) or any(
        modifier.type in SIMULATION_MODIFIERS or (modifier.type == "NODES" and len(modifier.bakes))
        for modifier in obj.modifiers
    )


def _may_read_scene(driver: Any) -> bool:
    """Python can read anything, and a context variable reads whichever scene is playing."""
    scripted = driver.type == "SCRIPTED" and not driver.is_simple_expression
    return scripted or any(
        variable.type == "CONTEXT_PROP" or any(t.id_type == "SCENE" for t in variable.targets)
        for variable in driver.variables
    )
