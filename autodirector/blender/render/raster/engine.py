"""Runs a function inside a render, where it has the scene as it renders and a graphics context."""

from __future__ import annotations

import traceback
from collections.abc import Callable
from typing import Any

import bpy

from ...overrides import Overrides
from ...silence_output import operator_errors, silence_output

ENGINE = "AUTODIRECTOR_RASTER"


def within_render(scene: Any, job: Callable[[Any, Any], None]) -> None:
    """Call `job` with a render engine and its depsgraph. What it raises is raised here."""
    raised: list[BaseException] = []

    class Engine(bpy.types.RenderEngine):
        bl_idname, bl_label, bl_use_gpu_context = ENGINE, "AutoDirector Preview", True

        def render(self, depsgraph: Any) -> None:  # type: ignore[override]
            try:
                job(self, depsgraph)
            except BaseException as error:  # Blender would print it and go on, even Ctrl-C
                traceback.clear_frames(error.__traceback__)  # buffers are freed in their context
                raised.append(error)

    with Overrides() as overrides:
        bpy.utils.register_class(Engine)
        overrides.callback(bpy.utils.unregister_class, Engine)
        overrides.update(scene.render, engine=ENGINE, use_stamp=False)
        context = bpy.context.temp_override(scene=scene)
        with (
            operator_errors("Blender cannot render the preview"),
            context,
            silence_output(errors=True),
        ):
            bpy.ops.render.render()
    if raised:
        raise raised[0]
