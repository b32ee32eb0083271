"""A digest of a scene's data in memory, which shows changes that have not been saved.

`bpy.data.is_dirty` misses what scripts change, and two saves of the same data differ.
"""

from __future__ import annotations

import hashlib
import re
from collections.abc import Iterable, Iterator
from typing import Any

import bpy
import numpy as np
from bpy.types import ID, PackedFile

from ..rna import RnaWalk, WalkRules, as_text
from ..silence_output import silence_output

# Selection and other state of the editors, and values that Blender derives from the rest.
IGNORED = re.compile(
    r"rna_type|original|depsgraph|preview|tag|use_(fake|extra)_user|is_runtime_data|asset_data"
    r"|library_weak_reference|tool_settings|cursor|select(ed|ed_nodes|_.*)?|show_expanded|is_valid"
    r"|is_active|active(?!_(render|clip)$).*|matrix_(world|local|basis)|dimensions|threads|bl_.*"
    r"|motion_path|texspace_(location|size)|transform_orientation_slots|autodirector.*"
)
IGNORED_BY_TYPE = {
    "Scene": "frame_current frame_subframe frame_float use_preview_range",
    "RenderSettings": "filepath",
    "ViewLayer": "objects",
    "Collection": "all_objects",
    "PoseBone": "matrix",
    "Armature": "edit_bones",
    "SequenceEditor": "sequences_all strips_all",
    "ImageUser": "frame_current",
    # These change when an image is loaded, or load it.
    "Image": "pixels resolution file_format render_slots use_half_precision",
    # A mesh's attributes hold these.
    "Mesh": "edges loops loop_triangles loop_triangle_polygons color_attributes vertices"
    " vertex_normals polygon_normals corner_normals vertex_colors",
    "MeshPolygon": "vertices",
    "MeshUVLoopLayer": "data uv vertex_selection edge_selection pin",
    "ShapeKey": "points",
}
# Our own custom properties, and the attributes that hold selections.
IGNORED_PATHS = re.compile(r'\["autodirector|attributes\["\.((uv_)?select_|(vs|es|pn)\.)')
MIN_BULK_ITEMS = 16


def _is_bulk(items: Any) -> bool:
    """Whether there are many, like vertices or keyframes: nameless, and all of one type."""
    rna = getattr(items[0], "bl_rna", None)  # an empty slot has none
    is_element = rna is not None and rna.base is None and "name" not in rna.properties
    return is_element and len(items) >= MIN_BULK_ITEMS


RULES = WalkRules(IGNORED, IGNORED_BY_TYPE, _is_bulk, exhaustive=True)


def data_digest(scenes: Iterable[Any]) -> str:
    """SHA-256 of every editable value that can be reached from the scenes.

    Animated values are read as they stand, so go to a fixed frame first. The result can only be
    compared within one version of Blender.
    """
    sha, blocks = hashlib.sha256(), list(scenes)
    seen = set(blocks)
    with silence_output(errors=True):  # Blender logs each enum of an old file that is invalid
        for block in blocks:
            walk = RnaWalk(block, RULES)
            packed = [each.data for _, each in walk if isinstance(each, PackedFile)]
            values = {path: v for path, v in walk.values.items() if not IGNORED_PATHS.search(path)}
            for data in (ascii((block.name_full, as_text(values))).encode(), *packed):
                sha.update(data)
            sha.update(_data_outside_rna(block))
            blocks += (new := [b for b in dict.fromkeys(_blocks_in([values])) if b not in seen])
            seen.update(new)
    return sha.hexdigest()


def _data_outside_rna(block: Any) -> bytes:
    """Vertex weights, or painted pixels. Reading weights moves attributes, so not during a walk."""
    if isinstance(block, bpy.types.Object) and block.type == "MESH" and block.vertex_groups:
        mesh: Any = block.data
        return ascii([[(g.group, g.weight) for g in v.groups] for v in mesh.vertices]).encode()
    if isinstance(block, bpy.types.Image) and block.is_dirty:
        painted: Any = block.pixels
        painted.foreach_get(pixels := np.empty(len(painted), np.float32))
        return pixels.tobytes()
    return b""


def _blocks_in(values: Iterable[Any]) -> Iterator[Any]:
    """The data-blocks among the values, and in the groups and lists of custom properties."""
    for value in values:
        if isinstance(value, ID):
            yield value
        elif isinstance(value, (dict, list)):
            yield from _blocks_in(value.values() if isinstance(value, dict) else value)
