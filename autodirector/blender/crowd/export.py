"""Writes a crowd to USD or Alembic as deforming meshes.

Blender's exporters lose an instance's change of pose without a word, so all are made real first.
"""

from __future__ import annotations

import shutil
from pathlib import Path
from typing import Any

import bpy

from ...core.atomic_write import truncation_error
from ...core.errors import UserError
from ...core.limits import MAX_EXPORTED_POINTS
from ...core.temp_files import temp_path
from ...formats.truncated_files import is_complete_usd
from ..overrides import Overrides
from ..read.render_visibility import preserve_scene_state, render_layer, show_as_rendered
from ..silence_output import operator_error_cause, silence_output
from . import store
from .node_builder import modifier_nodes

USD, ALEMBIC = (".usd", ".usda", ".usdc"), (".abc",)
ALEMBIC_BYTES_EACH = 200  # at most, for a vertex with its faces, normals and UVs
SPARE_BYTES = 1_000_000


def check_format(path: Path) -> None:
    ending = path.suffix.lower()
    if ending not in USD + ALEMBIC:
        raise UserError(f"'{path}' must end in one of {', '.join(USD + ALEMBIC)}.")
    if not getattr(bpy.app.build_options, "usd" if ending in USD else "alembic"):
        raise UserError(
            f"This Blender was built without {'USD' if ending in USD else 'Alembic'}. Use one from "
            "blender.org, or the command line on the bpy module."
        )


def export_crowd(scene: Any, path: Path, ending: str) -> None:
    """Export to `path`, a temporary name, in the format of the suffix `ending`."""
    layer = render_layer(scene)
    layer.update()  # what has just been made is not in it yet
    shown = {obj for obj in store.crowd_objects(scene) if obj.name in layer.objects}
    if not (bodies := {obj for obj in shown if obj.type == "MESH" and not obj.hide_render}):
        raise UserError(f"Scene '{scene.name}' has no crowd to export. Populate it first.")
    points = _checked_size(scene, bodies)
    if ending.lower() in ALEMBIC:
        _check_disk_space(path, points * ALEMBIC_BYTES_EACH)
    with Overrides() as overrides:
        preserve_scene_state(overrides, scene)
        show_as_rendered(overrides, layer, shown)
        tree = bpy.data.node_groups.new("Export", "GeometryNodeTree")
        overrides.callback(bpy.data.node_groups.remove, tree)
        nodes = modifier_nodes(tree)
        real = nodes.add("GeometryNodeRealizeInstances", [nodes.add("NodeGroupInput")])
        nodes.node("NodeGroupOutput", [real])
        for obj in layer.objects:
            if obj.select_get(view_layer=layer) != (obj in bodies):
                obj.select_set(obj in bodies, view_layer=layer)
                overrides.callback(obj.select_set, obj not in bodies, view_layer=layer)
        for obj in bodies:
            modifier: Any = obj.modifiers.new("Export", "NODES")
            modifier.node_group = tree
            overrides.callback(obj.modifiers.remove, modifier)
        context: Any = bpy.context
        with context.temp_override(scene=scene, view_layer=layer), silence_output():
            try:
                if ending.lower() in USD:
                    _write_usd(path, ending.lower())
                else:
                    _write_alembic(scene, path)
            except RuntimeError as error:
                message = f"Cannot write '{path}': {operator_error_cause(error)}."
                raise UserError(f"{message} Check that the disk has room.") from None


def _write_usd(path: Path, ending: str) -> None:
    """In a folder of its own, since the exporter goes by the ending and writes textures too."""
    operators: Any = bpy.ops.wm
    with temp_path(path.parent) as folder:
        folder.mkdir()
        written = folder / f"unfinished{ending}"
        with silence_output(errors=True):
            operators.usd_export(
                filepath=str(written),
                evaluation_mode="RENDER",
                selected_objects_only=True,
                export_animation=True,
                export_armatures=False,
                convert_world_material=False,
            )
        if not is_complete_usd(written):
            raise truncation_error(path)
        written.replace(path)
        for texture in [each for each in folder.rglob("*") if each.is_file()]:
            if not (place := path.parent / texture.relative_to(folder)).exists():
                place.parent.mkdir(parents=True, exist_ok=True)
                texture.replace(place)


def _write_alembic(scene: Any, path: Path) -> None:
    operators: Any = bpy.ops.wm
    operators.alembic_export(
        filepath=str(path),
        evaluation_mode="RENDER",
        start=scene.frame_start,
        end=scene.frame_end,
        selected=True,
        flatten=True,
        face_sets=True,
        as_background_job=False,
    )


def _check_disk_space(path: Path, size: int) -> None:
    """Alembic takes Blender down with it when the disk fills."""
    if (free := shutil.disk_usage(path.parent).free) < size + SPARE_BYTES:
        raise UserError(
            f"Cannot write '{path}': it may take {(size + SPARE_BYTES) / 1e6:,.0f} MB, and "
            f"{free / 1e6:,.0f} MB are free. Make room on that disk."
        )


def _checked_size(scene: Any, bodies: set[Any]) -> int:
    """Vertices times frames."""
    points = sum(len(obj.data.vertices) * obj.get(store.VERTICES, 1) for obj in bodies)
    frames = scene.frame_end - scene.frame_start + 1
    if points * frames > MAX_EXPORTED_POINTS:
        fitting = max(MAX_EXPORTED_POINTS // points, 1)
        raise UserError(
            f"The crowd has {points:,} vertices on each of {frames} frames, and an export holds "
            f"{MAX_EXPORTED_POINTS:,} in all. Export {fitting} frames at a time by "
            "shortening the frame range, or use fewer agents; or hand on its tracks as CSV."
        )
    return int(points * frames)
