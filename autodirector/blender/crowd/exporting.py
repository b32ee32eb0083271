"""Writes a crowd to USD or Alembic as deforming meshes.

Blender's exporters lose an instance's change of pose without a word, so all are made real first.
"""

from __future__ import annotations

from pathlib import Path
from typing import Any

import bpy

from ...model.errors import UserError
from ..as_rendered import Overrides, borrow, render_layer, reveal
from ..chatter import quiet
from . import store
from .nodes import Nodes

USD, ALEMBIC = (".usd", ".usda", ".usdc"), (".abc",)
MOST_POINTS = 100_000_000  # vertices times frames: several gigabytes, with their normals


def check_format(path: Path) -> None:
    ending = path.suffix.lower()
    if ending not in USD + ALEMBIC:
        raise UserError(f"'{path}' must end in one of {', '.join(USD + ALEMBIC)}.")
    if not getattr(bpy.app.build_options, "usd" if ending in USD else "alembic"):
        raise UserError(
            f"This Blender was built without {'USD' if ending in USD else 'Alembic'}. Use one from "
            "blender.org, or the command line on the bpy module."
        )


def export_crowd(scene: Any, path: Path) -> None:
    layer = render_layer(scene)
    layer.update()  # what has just been made is not in it yet
    shown = {obj for obj in store.crowd_objects(scene) if obj.name in layer.objects}
    if not (bodies := {obj for obj in shown if obj.type == "MESH" and not obj.hide_render}):
        raise UserError(f"Scene '{scene.name}' has no crowd to export. Populate it first.")
    _check_size(scene, bodies)
    with Overrides() as overrides:
        borrow(overrides, scene)
        reveal(overrides, layer, shown)
        tree = _realiser()
        overrides.callback(bpy.data.node_groups.remove, tree)
        for obj in layer.objects:
            if obj.select_get(view_layer=layer) != (obj in bodies):
                obj.select_set(obj in bodies, view_layer=layer)
                overrides.callback(obj.select_set, obj not in bodies, view_layer=layer)
        for obj in bodies:
            modifier: Any = obj.modifiers.new("Export", "NODES")
            modifier.node_group = tree
            overrides.callback(obj.modifiers.remove, modifier)
        context: Any = bpy.context
        with context.temp_override(scene=scene, view_layer=layer), quiet():
            _write(scene, path)


def _write(scene: Any, path: Path) -> None:
    operators: Any = bpy.ops.wm
    both = {"filepath": str(path), "evaluation_mode": "RENDER"}
    try:
        if path.suffix.lower() in USD:
            operators.usd_export(
                **both, selected_objects_only=True, export_animation=True, export_armatures=False
            )
        else:
            frames = {"start": scene.frame_start, "end": scene.frame_end}
            operators.alembic_export(
                **both,
                **frames,
                selected=True,
                flatten=True,
                face_sets=True,
                as_background_job=False,
            )
    except RuntimeError as error:
        raise UserError(f"Cannot export the crowd: {error}") from None


def _check_size(scene: Any, bodies: set[Any]) -> None:
    points = 0
    for obj in bodies:
        points += len(obj.data.vertices) * obj.get(store.VERTICES, 1)
    frames = scene.frame_end - scene.frame_start + 1
    if points * frames > MOST_POINTS:
        raise UserError(
            f"The crowd has {points:,} vertices on each of {frames} frames, and an export holds "
            f"{MOST_POINTS:,} in all. Export {max(MOST_POINTS // points, 1)} frames at a time by "
            "shortening the frame range, or use fewer agents; or hand on its tracks as CSV."
        )


def _realiser() -> Any:
    tree: Any = bpy.data.node_groups.new("Export", "GeometryNodeTree")
    for side in ("INPUT", "OUTPUT"):
        tree.interface.new_socket("Geometry", in_out=side, socket_type="NodeSocketGeometry")
    nodes = Nodes(tree)
    real = nodes.add("GeometryNodeRealizeInstances", [nodes.add("NodeGroupInput")])
    nodes.node("NodeGroupOutput", [real])
    return tree
