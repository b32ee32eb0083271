"""Finds Blender's export operators, and shows them a scratch scene."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any

import bpy

from .overrides import Overrides


def exporter(path: str, add_on: str) -> Any:
    """An operator such as "export_scene.fbx", whose add-on may have been switched off."""
    group, name = path.split(".")
    operators = getattr(bpy.ops, group)
    if add_on and name not in dir(operators):
        import_module("addon_utils").enable(add_on, default_set=False)
    return getattr(operators, name)


@contextmanager
def exporting(scene: Any) -> Iterator[None]:
    """Within the block, exporters see this scene."""
    context: Any = bpy.context
    layer = scene.view_layers[0]
    with Overrides() as overrides:
        if context.window:  # the glTF exporter leaves it on the scene that it wrote
            overrides.preserve(context.window, "view_layer")
            overrides.preserve(context.window, "scene")
        layer.update()
        with context.temp_override(scene=scene, view_layer=layer, active_object=None):
            yield
