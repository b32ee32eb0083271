"""Scratch scenes in which a few objects play alone, and whether they would move alike there."""

from __future__ import annotations

from contextlib import ExitStack
from typing import Any

import bpy

from ..temp_scene import temp_scene
from .animated import spray_systems
from .evaluated_blocks import evaluated_blocks

ONLY_WATCHES = "autodirector_only_watches"  # set on a frame handler of ours that moves nothing
TIMING_SETTINGS = ("fps", "fps_base", "frame_map_old", "frame_map_new")
SIMULATED_TYPES = {"CLOTH", "SOFT_BODY", "FLUID", "DYNAMIC_PAINT", "EXPLODE", "PARTICLE_INSTANCE"}


def fast_playback_scene(scene: Any, objects: set[Any], cleanup: ExitStack) -> Any | None:
    """A bare scene, until `cleanup` closes, or None if the objects might move otherwise in it.

    They play faster there: nothing else is evaluated, there is one view layer, and Blender does not
    copy each animated value back to the original data as it does in the scene that is on screen.
    """
    if any(obj.rigid_body for obj in objects):  # known without linking thousands of them
        return None
    if has_frame_handlers():
        return None
    with ExitStack() as attempt:
        bare = attempt.enter_context(temp_scene(objects))
        for name in (*TIMING_SETTINGS, "use_simplify", "simplify_subdivision"):
            if (value := getattr(scene.render, name)) != getattr(bare.render, name):
                setattr(bare.render, name, value)  # Simplify tags every object in the file
        bare.frame_current = scene.frame_current
        layer = bare.view_layers[0]
        layer.update()
        if any(map(_needs_its_scene, evaluated_blocks(layer) - {bare})):
            return None
        cleanup.push(attempt.pop_all())
    return bare


def has_frame_handlers() -> bool:
    """Whether some script runs on each frame, which may move anything."""
    handlers = bpy.app.handlers
    called = (*handlers.frame_change_pre, *handlers.frame_change_post)
    return any(not getattr(each, ONLY_WATCHES, False) for each in called)


def _needs_its_scene(block: Any) -> bool:
    if isinstance(block, bpy.types.Scene) or getattr(block, "rigid_body", None):
        return True
    modifiers: Any = block.modifiers if isinstance(block, bpy.types.Object) else ()
    if any(m.type in SIMULATED_TYPES or (m.type == "NODES" and len(m.bakes)) for m in modifiers):
        return True
    return bool(modifiers and spray_systems(block)) or may_read_camera(block)


def may_read_camera(block: Any) -> bool:
    if isinstance(block, bpy.types.GeometryNodeTree) and any(
        node.bl_idname == "GeometryNodeInputActiveCamera" for node in block.nodes
    ):
        return True
    animation = getattr(block, "animation_data", None)
    return animation is not None and any(_may_read_scene(c.driver) for c in animation.drivers)


def _may_read_scene(driver: Any) -> bool:
    """Python can read anything, and a context variable reads whichever scene is playing."""
    scripted = driver.type == "SCRIPTED" and not driver.is_simple_expression
    return scripted or any(
        variable.type == "CONTEXT_PROP" or any(t.id_type == "SCENE" for t in variable.targets)
        for variable in driver.variables
    )
