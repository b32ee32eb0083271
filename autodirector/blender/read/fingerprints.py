"""A fingerprint of all the data that a reading of a scene can depend on.

It takes in every property that is not listed here, so an oversight costs time and never a film.
Data-blocks are known by name, so it holds across undo. Animated values are read as they stand.
"""

from __future__ import annotations

import hashlib
import marshal
import re
import zlib
from collections import deque
from collections.abc import Callable, Iterator, Set
from dataclasses import dataclass
from functools import cache
from itertools import islice
from operator import attrgetter
from typing import Any

import bpy
import numpy as np
from bpy.types import ID  # looking it up each time is slow

from ...core.progress import Progress, Work
from ...model.marks import OWN_MARKER_PREFIX
from ..compat import action_curves, system_properties
from ..rna import WalkRules, as_tuples, read_column
from ..silence_output import silence_output
from .hidden_state import UNSEEN_INPUTS
from .materials.images import MAX_READ_PIXELS, stored_identity

# The state of the editors, and what Blender derives from other values.
IGNORED = re.compile(
    r"rna_type|original|depsgraph|preview|tag|users|use_(fake|extra)_user|session_uid|name_full"
    r"|asset_data|library_weak_reference|override_library|is_(runtime_data|editmode|editable)"
    r"|select(ed|_.*)?|show_expanded|is_active|active(?!_(render|clip|shape_key_index)$).*|bl_.*"
    r"|matrix_(world|basis|channel)|bound_box|motion_path|animation_visualization"
    r"|action_suitable_slots|execution_time|node_warnings|error_(location|rotation)|annotation"
)
IGNORED_BY_TYPE = {
    # What it holds is read by `_scene`. Time Stretching is in `render`.
    "Scene": "camera timeline_markers objects collection tool_settings cursor display"
    " frame_current frame_subframe frame_float frame_current_final use_preview_range"
    " frame_preview_start frame_preview_end transform_orientation_slots keying_sets"
    " keying_sets_all grease_pencil node_tree compositing_node_group compositor_effects"
    " safe_areas",
    "RenderSettings": "filepath image_settings ffmpeg bake stereo_views views threads",
    "SequenceEditor": "sequences_all strips_all meta_stack cache_raw_size cache_final_size",
    "Object": "data mode dimensions matrix_local display lineart image_user",
    "ViewLayer": "objects layer_collection freestyle_settings",
    "Collection": "all_objects collection_objects collection_children",
    "Camera": "background_images",
    "Action": "fcurves groups",
    "ActionChannelbag": "groups",
    "FCurve": "group color color_mode hide lock keyframe_points",
    "Armature": "edit_bones collections collections_all",
    "Bone": "children collections color",
    "PoseBone": "matrix head tail length bone child parent color",
    "Mesh": "vertices edges loops polygons loop_triangles loop_triangle_polygons vertex_normals"
    " polygon_normals corner_normals normals_domain color_attributes vertex_colors uv_layers"
    " uv_layer_clone uv_layer_stencil total_vert_sel total_edge_sel total_face_sel"
    " texspace_location texspace_size",
    "Curve": "texspace_location texspace_size",
    "MetaBall": "texspace_location texspace_size",
    "Curves": "curves points position_data normals color_attributes",
    "PointCloud": "points color_attributes",
    "GreasePencilDrawing": "color_attributes",
    "ShapeKey": "data",
    "DecimateModifier": "face_count",
    "NodesModifier": "panels",
    "ParticleSystem": "particles child_particles dt_frac",
    "PointCache": "info is_outdated is_frame_skip point_caches",
    "ClothModifier": "solver_result hair_grid_min hair_grid_max hair_grid_resolution",
    "Material": "texture_paint_images texture_paint_slots paint_active_slot paint_clone_slot",
    "Node": "location location_absolute width height dimensions hide internal_links panel_states",
    "NodeSocket": "node",
    "NodeTree": "view_center",
    "ShaderNodeTexImage": "image",
    "ImageUser": "frame_current",
    # These change when an image is loaded, or load it.
    "Image": "pixels size channels depth is_float has_data bindcode resolution file_format tiles"
    " frame_duration render_slots packed_file packed_files use_half_precision",
    "PackedFile": "data",
}
# Selections, and what follows from the other attributes.
IGNORED_ATTRIBUTES = re.compile(r"\.((uv_)?select|hide_|(vs|es|pn)\.|corner_edge$)")
OWN_RECORDS = "autodirector"  # how the names of our properties on a scene start
MIXED_POINTS = {"ShapeKeyBezierPoint", "ShapeKeyCurvePoint"}  # one collection may hold both
BEZIER = 2  # the kinds of interpolation with higher numbers are easings
MAX_PIXELS = 2 * MAX_READ_PIXELS
VERTICES_PER_PIECE, PIECES_PER_STEP = 100, 200
MARSHAL_VERSION = 2  # later ones write equal values differently, by how they are shared


class CannotTell(Exception):
    """The scene depends on something that no fingerprint shows."""


def fingerprint_blocks(scene: Any, left_out: Set[Any], also: Set[Any]) -> Work[dict[Any, bytes]]:
    """A digest of the scene, of the blocks in `also`, and of each data-block that those use.

    The objects in `left_out` count only if something points at them. Raises `CannotTell`.
    """
    walk = _Walk(left_out)
    for block in (scene, *also):
        walk.name_of(block)
    pieces, count = walk.pieces(), PIECES_PER_STEP
    while count == PIECES_PER_STEP:
        yield Progress("Looking for changes", 0)
        try:
            with silence_output(errors=True):  # Blender logs each invalid enum of an old file
                count = sum(1 for _ in islice(pieces, PIECES_PER_STEP))
        except (AttributeError, KeyError, RuntimeError, TypeError, ValueError) as error:
            raise CannotTell from error  # such as a name that is not UTF-8
    return walk.digests


@dataclass(frozen=True)
class _Layout:
    """A type's properties, by how each kind is read."""

    name: str
    plain: Callable[[Any], Any]
    vectors: tuple[str, ...]
    tables: tuple[str, ...]  # matrices, and arrays of any length
    pointers: tuple[str, ...]
    collections: tuple[str, ...]
    takes_custom: bool
    is_numbers: bool  # so that a collection of them can be read a column at a time
    more: tuple[Callable[[_Walk, Any], Iterator[Any]], ...]
    is_unseen: Callable[[Any], Any] | None


class _Walk:
    def __init__(self, left_out: Set[Any]) -> None:
        self.left_out, self.digests = left_out, dict[Any, bytes]()
        self.weighed = set[Any]()
        self._names: dict[Any, tuple[str, str]] = {}
        self._blocks = deque[Any]()
        # Made anew each time, since add-ons and node trees change the properties of types.
        self._rules = WalkRules(IGNORED, IGNORED_BY_TYPE, bool, exhaustive=True, read_only=True)
        self._layouts: dict[type, _Layout] = {}
        self._numbers: dict[Any, int] = {}  # of the structs of the block that is being read
        self._structs = deque[Any]()

    def pieces(self) -> Iterator[None]:
        """Fill `digests`, a little at a time."""
        while self._blocks:
            sha = hashlib.sha1(usedforsecurity=False)
            self._numbers = {}
            self._structs.append(block := self._blocks.popleft())
            while self._structs:
                for piece in self._read(self._structs.popleft()):
                    sha.update(marshal.dumps(piece, MARSHAL_VERSION))
                    yield
            self.digests[block] = sha.digest()

    def name_of(self, struct: Any) -> Any:
        """What stands for a data-block or a struct, which will be read in its turn."""
        if struct is None:
            return None
        if isinstance(struct, ID) and not struct.is_embedded_data:
            if (name := self._names.get(struct)) is None:
                name = self._names[struct] = struct.id_type, struct.name_full
                self._blocks.append(struct)
            return name
        if (number := self._numbers.get(struct)) is None:
            number = self._numbers[struct] = len(self._numbers)
            self._structs.append(struct)
        return number

    def custom(self, value: Any) -> Any:
        """A custom property's value in plain types."""
        if isinstance(value, ID):
            return self.name_of(value)
        if isinstance(value, list):
            return [*map(self.custom, value)]
        if hasattr(value, "items"):  # drawing a panel is enough to make an empty group
            pairs = ((key, self.custom(each)) for key, each in value.items())
            return {key: each for key, each in pairs if each != {}}
        return value.to_list() if hasattr(value, "to_list") else value

    def _layout(self, struct: Any) -> _Layout:
        if (found := self._layouts.get(type(struct))) is None:
            found = self._layouts[type(struct)] = _layout_of(struct, self._rules)
        return found

    def _read(self, struct: Any) -> Iterator[Any]:
        layout = self._layout(struct)
        if layout.is_unseen and layout.is_unseen(struct):
            raise CannotTell
        values = [layout.name, layout.plain(struct)]
        values += [getattr(struct, name)[:] for name in layout.vectors]
        values += [as_tuples(getattr(struct, name)) for name in layout.tables]
        values += [self.name_of(getattr(struct, name)) for name in layout.pointers]
        if layout.takes_custom:
            values += self.custom(dict(struct.items())), self.custom(system_properties(struct))
        yield values
        for name in layout.collections:
            yield from self.collection(getattr(struct, name))
        for read in layout.more:
            yield from read(self, struct)

    def collection(self, items: Any) -> Iterator[Any]:
        first = next(iter(items), None)
        if isinstance(first, bpy.types.Attribute):
            for each in sorted(items, key=attrgetter("name")):
                if not IGNORED_ATTRIBUTES.match(each.name):
                    yield each.name, each.domain, each.data_type
                    yield from self.collection(each.data)
        elif first is not None and self._layout(first).is_numbers:
            properties = self._rules.properties(first)
            yield [_crc(items, each.name, each.width, each.dtype) for each in properties]
        else:
            yield [*map(self.name_of, items)]


def _layout_of(struct: Any, rules: WalkRules) -> _Layout:
    rna, types = struct.bl_rna, []
    while rna:
        types.append(rna.identifier)
        rna = rna.base
    described = struct.bl_rna.properties
    # What add-ons register on a data-block is read with its custom properties.
    is_block = isinstance(struct, ID)
    found = [p for p in rules.properties(struct) if not (is_block and described[p.name].is_runtime)]

    def named(*kinds: str) -> tuple[str, ...]:
        return tuple(each.name for each in found if each.kind in kinds)

    flat = tuple(name for name in named("array") if _is_flat(described[name]))
    tables = tuple(name for name in named("array") if name not in flat)
    is_numbers = len(types) == 1 and types[0] not in MIXED_POINTS and not (tables or named("set"))
    return _Layout(
        types[0],
        attrgetter(*plain) if (plain := named("plain", "set")) else lambda _: None,
        flat,
        tables,
        named("POINTER"),
        named("COLLECTION", "blocks"),
        "Scene" not in types and _takes_custom(struct),
        is_numbers and all(each.dtype for each in found),
        tuple(READERS[name] for name in types if name in READERS),
        next((UNSEEN_INPUTS[name] for name in types if name in UNSEEN_INPUTS), None),
    )


def _is_flat(array: Any) -> bool:
    return bool(array.array_length and not array.array_dimensions[1])


def _takes_custom(struct: Any) -> bool:
    try:
        struct.keys()
    except TypeError:
        return False
    return True


def _crc(items: Any, name: str, width: int = 1, dtype: Any = np.float32) -> tuple[int, int]:
    column = read_column(items, name, width, dtype)
    return len(column), zlib.crc32(column)


def _scene(walk: _Walk, scene: Any) -> Iterator[Any]:
    """Its objects, collections, markers and custom properties, without those of a film."""
    for stored in (scene, system_properties(scene)):
        yield walk.custom({k: v for k, v in stored.items() if not k.startswith(OWN_RECORDS)})
    markers = (each for each in scene.timeline_markers if not each.camera)
    yield [(m.name, m.frame) for m in markers if not m.name.startswith(OWN_MARKER_PREFIX)]

    @cache
    def members(collection: Any) -> list[Any]:
        return [walk.name_of(obj) for obj in collection.objects if obj not in walk.left_out]

    def tree(layer: Any) -> Any:
        held = members(collection := layer.collection), [*filter(None, map(tree, layer.children))]
        flags = layer.exclude, layer.holdout, layer.indirect_only, layer.hide_viewport
        return any(held) and (held, flags, collection.hide_render, collection.hide_viewport)

    for layer in scene.view_layers:
        if layer.layer_collection is None:  # in 5.2, until a new scene is first evaluated
            layer.update()
        yield tree(layer.layer_collection)
        shown = (obj for obj in layer.objects if obj not in walk.left_out)
        yield [obj.name_full for obj in shown if obj.hide_get(view_layer=layer)]
    # Whatever a bone carries has that bone read, even a camera or something in another scene.
    carried = (obj for obj in bpy.data.objects if obj.parent_bone)
    yield [(obj.parent.name_full, obj.parent_bone) for obj in carried if obj.parent]


def _object(walk: _Walk, obj: Any) -> Iterator[Any]:
    if obj.type != "EMPTY":  # whose data is a picture for the viewport
        yield walk.name_of(obj.data)
    if obj.type == "GREASEPENCIL":
        yield min((scene.frame_start for scene in obj.users_scene), default=1)
    elif obj.type == "MESH" and obj.vertex_groups and obj.data not in walk.weighed:
        walk.weighed.add(obj.data)
        vertices = iter(obj.data.vertices)
        while some := list(islice(vertices, VERTICES_PER_PIECE)):
            yield [[(each.group, each.weight) for each in vertex.groups] for vertex in some]


def _mesh(walk: _Walk, mesh: Any) -> Iterator[Any]:
    yield from _texture_space(walk, mesh)
    yield _crc(mesh.polygons, "loop_start", 1, np.int32), mesh.attributes.default_color_name
    yield [(each.name, each.active, each.active_render) for each in mesh.uv_layers]
    if mesh.has_custom_normals and "custom_normal" not in mesh.attributes:  # before 4.5
        yield _crc(mesh.corner_normals, "vector", 3)


def _texture_space(_: _Walk, data: Any) -> Iterator[Any]:
    if not data.use_auto_texspace:
        yield data.texspace_location[:], data.texspace_size[:]


def _shape_key(walk: _Walk, key: Any) -> Iterator[Any]:
    if not key.points:  # the quick view of its data, which a curve lacks
        yield from walk.collection(key.data)


def _action(walk: _Walk, action: Any) -> Iterator[Any]:
    yield [*map(walk.name_of, action_curves(action))]  # before 4.4 it has no layers to hold them


def _keys(_: _Walk, curve: Any) -> Iterator[Any]:
    points = curve.keyframe_points
    kinds = read_column(points, "interpolation", 1, np.int32)
    found = [_crc(points, name, 2) for name in ("co", "handle_left", "handle_right")]
    if kinds.max(initial=0) > BEZIER:
        found += [_crc(points, name) for name in ("back", "amplitude", "period")]
        found.append(_crc(points, "easing", 1, np.int32))
    yield found, zlib.crc32(kinds)


def _image_texture(walk: _Walk, node: Any) -> Iterator[Any]:
    stored = node.image and stored_identity(node.image)
    yield repr(stored) if stored else walk.name_of(node.image)


def _pixels(_: _Walk, image: Any) -> Iterator[Any]:
    """They may be painted, or those of an older file until the image is reloaded."""
    was_loaded, (width, height) = image.has_data, image.size
    try:
        if width * height > MAX_PIXELS:
            raise CannotTell
        if len(pixels := np.empty(len(image.pixels), np.float32)):
            image.pixels.foreach_get(pixels)
    finally:
        if not (was_loaded or image.is_dirty):
            image.buffers_free()
    yield width, height, zlib.crc32(pixels.data)


def _packed_file(_: _Walk, packed: Any) -> Iterator[Any]:
    yield zlib.crc32(packed.data)


# By type: what its properties do not give, or give too slowly.
READERS: dict[str, Callable[[_Walk, Any], Iterator[Any]]] = {
    "Scene": _scene,
    "Object": _object,
    "Mesh": _mesh,
    "Curve": _texture_space,
    "MetaBall": _texture_space,
    "ShapeKey": _shape_key,
    "Action": _action,
    "FCurve": _keys,
    "ShaderNodeTexImage": _image_texture,
    "Image": _pixels,
    "PackedFile": _packed_file,
}
