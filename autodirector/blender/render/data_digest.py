"""A digest of a scene's data in memory, by which changes that are not saved are noticed.

`bpy.data.is_dirty` misses what scripts change, and two saves of the same data differ.
"""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Hashable, Iterable
from contextlib import suppress
from functools import cache
from typing import Any

import bpy
import numpy as np

from ..silence_output import silence_output

# Selection and other state of the editors, and values that Blender works out from the rest.
IGNORED = {
    *("rna_type", "original", "depsgraph", "preview", "tag", "use_fake_user", "use_extra_user"),
    *("is_runtime_data", "asset_data", "library_weak_reference", "tool_settings", "cursor"),
    *("select", "selected", "selected_nodes", "show_expanded", "is_valid", "is_active"),
    *("matrix_world", "matrix_local", "matrix_basis", "dimensions", "threads", "motion_path"),
    *("texspace_location", "texspace_size", "transform_orientation_slots"),
}
IGNORED_STARTS = ("select_", "bl_", "autodirector")
IGNORED_IN = {
    "Scene": {"frame_current", "frame_subframe", "frame_float", "use_preview_range"},
    "RenderSettings": {"filepath"},
    "ViewLayer": {"objects", "active_layer_collection"},
    "Collection": {"all_objects"},
    "Object": {"active_material", "active_material_index", "active_shape_key_index"},
    "PoseBone": {"matrix"},
    "Armature": {"edit_bones"},
    "SequenceEditor": {"active_strip", "sequences_all", "strips_all"},
    "ImageUser": {"frame_current"},
    # These change when an image is loaded, or load it.
    "Image": {"pixels", "resolution", "file_format", "render_slots", "use_half_precision"},
    # A mesh's attributes hold these.
    "Mesh": {
        *("edges", "loops", "loop_triangles", "loop_triangle_polygons", "color_attributes"),
        *("vertex_normals", "polygon_normals", "corner_normals", "vertex_colors", "vertices"),
    },
    "MeshPolygon": {"vertices"},
    "MeshUVLoopLayer": {"data", "uv", "vertex_selection", "edge_selection", "pin"},
    "ShapeKey": {"points"},
}
IGNORED_ATTRIBUTES = (".select_", ".uv_select_", ".vs.", ".es.", ".pn.")
ARRAY_TYPES = {"BOOLEAN": np.bool_, "INT": np.int32, "ENUM": np.int32, "FLOAT": np.float32}
MIN_IN_BULK = 16


def data_digest(scenes: Iterable[Any]) -> str:
    """SHA-256 of every editable value that can be reached from the scenes.

    Animated values are read as they stand, so go to a fixed frame first. The result can only be
    compared within one version of Blender.
    """
    with silence_output(
        errors=True
    ):  # Blender logs each enum of an old file that has no valid value
        return _Walk(scenes).run()


class _Walk:
    def __init__(self, roots: Iterable[Any]) -> None:
        self.sha = hashlib.sha256()
        self.blocks: list[Any] = []
        self.parts: list[Any] = []  # of the block that is being read
        self.seen: set[tuple[type, int]] = set()
        for root in roots:
            self.follow(root)

    def run(self) -> str:
        while self.parts or self.blocks:
            struct = (self.parts or self.blocks).pop()
            if isinstance(struct, bpy.types.Object):
                self.read_weights(struct)
            if isinstance(struct, bpy.types.Attribute) and struct.name.startswith(
                IGNORED_ATTRIBUTES
            ):
                continue
            for prop in _properties(_type_of(struct)):
                self.read(struct, prop)
            self.read_custom(struct)
            if isinstance(struct, bpy.types.PackedFile):
                self.sha.update(struct.data)
            elif isinstance(struct, bpy.types.Image) and struct.is_dirty:
                painted: Any = struct.pixels
                painted.foreach_get(pixels := np.empty(len(painted), np.float32))
                self.sha.update(pixels.data)
        return self.sha.hexdigest()

    def add(self, value: Any) -> None:
        self.sha.update(ascii(value).encode())

    def follow(self, struct: Any) -> None:
        if isinstance(struct, bpy.types.ID):
            self.add(struct.name_full)
        if struct is not None and (key := (type(struct), struct.as_pointer())) not in self.seen:
            self.seen.add(key)
            (self.blocks if isinstance(struct, bpy.types.ID) else self.parts).append(struct)

    def read(self, struct: Any, prop: _Property) -> None:
        name, kind, _, is_readonly = prop
        value = getattr(struct, name, None)
        if kind == "COLLECTION":
            self.read_collection(value or ())
        elif kind != "POINTER":
            self.add(self.plain(value))
        elif is_readonly or isinstance(value, bpy.types.ID):
            self.follow(value)
        elif not name.startswith("active"):  # a reference to a part that its owner lists
            self.add(getattr(value, "name", None))

    def read_collection(self, collection: Any) -> None:
        if len(collection) < MIN_IN_BULK or not _is_element(_type_of(collection[0])):
            for item in collection:
                self.follow(item)
            return
        for prop in _properties(_type_of(collection[0])):
            name, kind, length, _ = prop
            if kind in ARRAY_TYPES:
                values = np.empty(len(collection) * max(length, 1), ARRAY_TYPES[kind])
                with suppress(RuntimeError):  # the items' arrays differ in length
                    collection.foreach_get(name, values)
                    self.sha.update(values.data)
                    continue
            for item in collection:
                self.read(item, prop)

    def read_weights(self, obj: Any) -> None:
        """Never while parts of the mesh are waiting: this can move its attributes in memory."""
        if obj.type == "MESH" and obj.vertex_groups:
            for vertex in obj.data.vertices:
                self.add([(each.group, each.weight) for each in vertex.groups])

    def read_custom(self, struct: Any) -> None:
        """Custom properties, among which are the inputs of Geometry Nodes before Blender 5.2."""
        try:
            names = struct.keys()
        except TypeError:
            return
        for name in sorted(names):
            if name not in struct.bl_rna.properties and not name.startswith(IGNORED_STARTS):
                self.add((name, self.plain(struct[name])))

    def plain(self, value: Any) -> Any:
        if value is None or isinstance(value, int | float | str | bytes):
            return value
        if isinstance(value, bpy.types.ID):
            return self.follow(value)
        if isinstance(value, set):
            return sorted(value)
        if hasattr(value, "keys"):
            return [(key, self.plain(each)) for key, each in sorted(value.items())]
        return [self.plain(each) for each in value]


_Property = tuple[str, str, int, bool]  # name, type, length of its array, whether it is read-only


_type_of: Callable[[Any], Hashable] = type


@cache
def _properties(kind: Any) -> list[_Property]:
    ignored = IGNORED | IGNORED_IN.get(kind.bl_rna.identifier, set())
    return sorted(
        (prop.identifier, prop.type, getattr(prop, "array_length", 0), prop.is_readonly)
        for prop in kind.bl_rna.properties
        if prop.type in ("POINTER", "COLLECTION") or not prop.is_readonly
        if not getattr(prop, "is_deprecated", False)  # 5.0 and later: old names for other values
        if prop.identifier not in ignored and not prop.identifier.startswith(IGNORED_STARTS)
    )


@cache
def _is_element(kind: Any) -> bool:
    """Whether it is like a vertex or a keyframe: nameless, and of one type with its neighbours."""
    rna = getattr(kind, "bl_rna", None)  # an empty slot has none
    return rna is not None and rna.base is None and "name" not in rna.properties
