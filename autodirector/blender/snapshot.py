"""All that an artist can change on a Blender struct, as {data path: value}, found through RNA.

Comparing two snapshots notices any edit, with no list of properties to keep up.
"""

from __future__ import annotations

import re
import zlib
from collections import deque
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import bpy
import numpy as np
from mathutils import Matrix

Snapshot = dict[str, Any]

# Interface state, and values that Blender derives from others. Neither is anyone's work.
IGNORED = re.compile(
    r"rna_type|select.*|active(_.*)?|is_active|show_expanded|tag|use_extra_user|is_runtime_data"
    r"|original|preview|library_weak_reference|override_library|depsgraph|persistent_uid"
    r"|matrix(_world|_local|_basis)?|dimensions|texspace_.*|texture_paint_.*|paint_.*|auto_texspace"
    r"|action_slot.*|action_suitable_slots|last_slot_identifier|is_valid|warning_propagation"
    r"|bl_.*|location_absolute|internal_links|white_balance_whitepoint|(strips|sequences)_all"
)
# By type: other views of the same data, and data that is read in a quicker or steadier way.
READ_ELSEWHERE = {
    "Mesh": "vertices edges loops polygons loop_triangles loop_triangle_polygons attributes"
    " vertex_normals polygon_normals corner_normals color_attributes vertex_colors uv_layers"
    " uv_layer_clone uv_layer_stencil uv_layer_clone_index uv_layer_stencil_index",
    "Action": "fcurves groups layers slots frame_range frame_start frame_end id_root",
    "FCurve": "group color color_mode",
    "Object": "material_slots",
    "Camera": "angle angle_x angle_y",
    "Key": "reference_key user",
    "Node": "inputs outputs location width height hide panel_states",
    "NodeTree": "links",
    "Image": "pixels resolution file_format render_slots packed_files tiles",
    "Collection": "all_objects collection_objects collection_children",
    "Armature": "edit_bones collections_all",
    "Bone": "children",
    "PropertyGroup": "name",
    "PoseBone": "bone child parent",
    "ShapeKey": "points",
    "Scene": "objects keying_sets_all",
    "ViewLayer": "objects",
    "LayerCollection": "collection",
}
POINT_TYPES = {"Keyframe", "ShapeKeyPoint", "ShapeKeyBezierPoint", "ShapeKeyCurvePoint"}
POINT_TYPES |= {"BezierSplinePoint", "SplinePoint", "LatticePoint", "FCurveSample"}
TOPOLOGY = (".edge_verts", ".corner_vert")  # the other hidden attributes are selections
WEIGHT_PROBES = 64  # vertices that are asked whether a mesh has weights, which are slow to read
NUMBER_TYPES = {"FLOAT": np.float32, "INT": np.int32, "ENUM": np.int32, "BOOLEAN": np.bool_}
ANIMATED = "<animated>"
_PLAIN = {bool, int, float, str, type(None)}
_SLOT = re.compile(r"material(s|_slots)\[(\d+)\]")
_LAST_STEP = re.compile(r'(.*?)(?:\.?(\w+)|\["((?:[^"\\]|\\.)*)"\])', re.DOTALL)


@dataclass(frozen=True)
class ReadOnlyValue:
    """A value that can be compared but not assigned: a struct's type, or a checksum of arrays."""

    text: str


def snapshot(root: Any, skip: Collection[str] = (), mask: bool = True) -> Snapshot:
    """Values are plain, or data-blocks. The paths in `skip` are left out, with all below them.

    With `mask`, animated values read as `ANIMATED`, so the playhead makes no difference.
    """
    found: Snapshot = {}
    seen = {root: ""}
    queue = deque([("", root)])  # breadth first, so that each struct is met at its own path

    def visit(path: str, value: Any) -> None:
        if value in seen:
            found[path] = ReadOnlyValue(seen[value])
        elif value.id_data == value or value.id_data in seen or value.id_data == root.id_data:
            if not isinstance(value, bpy.types.PropertyGroup) or path.endswith("]"):
                found[path] = ReadOnlyValue(value.bl_rna.identifier)
            seen[value] = path
            queue.append((path, value))

    animated = []
    while queue:
        here, struct = queue.popleft()
        prefix = f"{here}." if here else ""
        registered, custom = _custom_properties(struct)
        for name, kind in (*_properties(struct), *registered):
            if (path := prefix + name) in skip:
                continue
            value = getattr(struct, name)
            if kind == "plain" or value is None:
                found[path] = value
            elif kind == "array":
                found[path] = _nested(value)
            elif kind == "set":
                found[path] = frozenset(value)
            elif kind == "POINTER":
                if isinstance(value, bpy.types.ID) and not _is_embedded(value):
                    found[path] = value
                else:
                    visit(path, value)
            elif kind == "blocks":
                found |= {f"{path}[{number}]": block for number, block in enumerate(value)}
            elif len(value) and value[0].bl_rna.identifier in POINT_TYPES:
                found[path] = ReadOnlyValue(_checksum(_columns(value)))
            else:
                for step, item in _items(value):
                    visit(path + step, item)
        found |= {here + _step(key): value for key, value in custom.items()}
        if isinstance(struct, bpy.types.Node):
            found |= {prefix + name: value for name, value in _socket_values(struct)}
        elif isinstance(struct, bpy.types.ID):
            found |= {prefix + name: value for name, value in _bulk_values(struct)}
            animated += [(prefix, curve) for curve in _playing_curves(struct)]
        if isinstance(struct, bpy.types.Action):
            for curve in action_curves(struct):
                path = f"curves{_step(f'{curve.data_path} {curve.array_index}')}"
                while path in found:  # the same channel in another slot
                    path += "[0]"
                visit(path, curve)
    for prefix, curve in animated if mask else ():
        _mask(found, prefix + curve.data_path, curve.array_index)
    for path in skip:
        found.pop(path, None)
    return found


def assign(root: Any, values: Mapping[str, Any], remove: Iterable[str] = ()) -> list[str]:
    """Set values of a snapshot, and `remove` custom properties. Returns the paths that failed."""
    failed = [path for path in remove if not _attempt(_remove, root, path)]
    # Twice, since one property may reset another, or decide which values it can take.
    for path, value in values.items():
        _attempt(_assign, root, path, value)
    return failed + [path for path in values if not _attempt(_assign, root, path, values[path])]


def as_text(values: Snapshot, labels: Mapping[Any, str] | None = None) -> dict[str, str]:
    """For storing and comparing. A data-block is its label if it has one, and else its name."""

    def text(value: Any) -> str:
        if isinstance(value, bpy.types.ID):
            return f"<{(labels or {}).get(value) or f'own {value.id_type} {value.name_full}'}>"
        if isinstance(value, tuple | list):
            return f"({' '.join(map(text, value))})"
        if isinstance(value, dict):
            return f"{{{' '.join(f'{key!r} {text(value[key])}' for key in sorted(value))}}}"
        if isinstance(value, frozenset):
            return repr(sorted(value))
        return value.text if isinstance(value, ReadOnlyValue) else repr(value)

    return {path: repr(v) if type(v) in _PLAIN else text(v) for path, v in values.items()}


def changed_paths(
    before: Mapping[str, Any], after: Mapping[str, Any], same_blender: bool = True
) -> set[str]:
    """Across versions of Blender, a property that only one of them has is no change."""
    changed = {path for path in before.keys() & after.keys() if before[path] != after[path]}
    lone = before.keys() ^ after.keys()
    if same_blender:
        return changed | lone
    items = {path for path in lone if path.endswith("]")}
    inside = tuple(f"{path}." for path in items | changed)
    return changed | items | {path for path in lone if path.startswith(inside)}


def action_curves(action: Any) -> list[Any]:
    """The F-curves of all its slots."""
    if not getattr(action, "layers", None):
        return list(getattr(action, "fcurves", ()))
    bags = (bag for layer in action.layers for strip in layer.strips for bag in strip.channelbags)
    return [curve for bag in bags for curve in bag.fcurves]


_PROPERTIES: dict[type, list[tuple[str, str]]] = {}
_NUMBERS: dict[type, list[tuple[str, int, Any]]] = {}


def _properties(struct: Any) -> list[tuple[str, str]]:
    """The name and kind of each built-in property that is worth reading."""
    if (found := _PROPERTIES.get(type(struct))) is None:
        rna, elsewhere = struct.bl_rna, {"name"} if isinstance(struct, bpy.types.ID) else set()
        while rna:
            elsewhere |= set(READ_ELSEWHERE.get(rna.identifier, "").split())
            rna = rna.base
        found = _PROPERTIES[type(struct)] = [
            (prop.identifier, _kind(prop))
            for prop in struct.bl_rna.properties
            if not (prop.is_runtime or prop.identifier in elsewhere)
            and not (IGNORED.fullmatch(prop.identifier) or getattr(prop, "is_deprecated", False))
            and (prop.type in ("POINTER", "COLLECTION") or not prop.is_readonly)
        ]
    return found


def _kind(prop: Any) -> str:
    if prop.type == "COLLECTION":
        rna = prop.fixed_type
        while rna and rna.base:
            rna = rna.base
        return "blocks" if rna and rna.identifier == "ID" else "COLLECTION"
    if prop.type == "POINTER":
        return "POINTER"
    if getattr(prop, "is_array", False):
        return "array"
    return "set" if prop.is_enum_flag else "plain"


def _custom_properties(struct: Any) -> tuple[list[tuple[str, str]], dict[str, Any]]:
    """Those that an add-on has registered and that are set, and the plain ones' values."""
    try:
        stored = dict(struct.items())
    except TypeError:  # this type takes none
        return [], {}
    if hasattr(struct, "bl_system_properties_get"):  # where Blender 5 keeps add-ons' values
        stored = dict((struct.bl_system_properties_get() or {}).items()) | stored
    registered, custom = [], {}
    for key, value in stored.items():
        if (prop := struct.bl_rna.properties.get(key)) and prop.is_runtime:
            registered += [(key, _kind(prop))] if struct.is_property_set(key) else []
        elif key == "cycles" and isinstance(struct, bpy.types.Camera):
            continue  # saving adds it, for older versions
        elif (plain := _plain(value)) != {}:  # drawing a panel is enough to make an empty group
            custom[key] = plain
    return registered, custom


def _plain(value: Any) -> Any:
    if hasattr(value, "to_dict"):
        return value.to_dict()
    if isinstance(value, list):
        return [_plain(each) for each in value]
    return value.to_list() if hasattr(value, "to_list") else value


def _nested(value: Any) -> Any:
    return value if isinstance(value, int | float) else tuple(map(_nested, value))


def _is_embedded(block: Any) -> bool:
    return bool(block.is_embedded_data) or isinstance(block, bpy.types.Key)


def _step(key: str) -> str:
    return f'["{bpy.utils.escape_identifier(key)}"]'


def _items(collection: Any) -> Iterator[tuple[str, Any]]:
    """By name, as Blender's own paths have them, where names tell the items apart."""
    items, names = list(collection), collection.keys()
    named = len(set(names)) == len(items) and all(names)
    for number, item in enumerate(items):
        if item is not None:
            yield _step(names[number]) if named else f"[{number}]", item


def _socket_values(node: Any) -> Iterator[tuple[str, Any]]:
    """By identifier, which holds when a later Blender adds sockets."""
    for side in ("inputs",) if node.inputs else ("outputs",):  # a Value node keeps it in its output
        for socket in getattr(node, side):
            if socket.enabled and (value := getattr(socket, "default_value", ...)) is not ...:
                is_array = not isinstance(value, int | float | str | bpy.types.ID | None)
                path = f"{side}{_step(socket.identifier)}.default_value"
                yield path, _nested(value) if is_array else value


def _bulk_values(block: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(block, bpy.types.NodeTree):
        link: Any
        for link in block.links:
            ends = (link.from_node.name, link.from_socket.name, link.to_node.name)
            yield (
                f"links{_step(' '.join((*ends, link.to_socket.name)))}",
                ReadOnlyValue(f"{link.is_muted}"),
            )
    elif isinstance(block, bpy.types.Object):  # the other slots only show the mesh's materials
        for slot in (slot for slot in block.material_slots if slot.link == "OBJECT"):
            yield f"material_slots[{slot.slot_index}]", slot.material
    elif isinstance(block, bpy.types.Image):
        yield (
            "pixels",
            ReadOnlyValue(f"{block.is_dirty} {block.packed_file and block.packed_file.size}"),
        )
    elif isinstance(block, bpy.types.Armature):
        rest = _column(block.bones, "matrix_local", 16), _column(block.bones, "length", 1)
        yield "rest_pose", ReadOnlyValue(_checksum(rest))
    elif isinstance(block, bpy.types.Mesh):
        yield (
            "faces",
            ReadOnlyValue(_checksum([_column(block.polygons, "loop_start", 1, np.int32)])),
        )
        attribute: Any
        for attribute in block.attributes:
            if attribute.name in TOPOLOGY or not attribute.name.startswith("."):
                columns = _columns(attribute.data) if len(attribute.data) else []
                if any(column.any() for column in columns):  # Blender adds and drops empty ones
                    yield f"attributes{_step(attribute.name)}", ReadOnlyValue(_checksum(columns))
        vertices = block.vertices
        probes = range(0, len(vertices), len(vertices) // WEIGHT_PROBES + 1)
        if any(vertices[row].groups for row in probes):
            weights = [(v.index, each.group, each.weight) for v in vertices for each in v.groups]
            yield "weights", ReadOnlyValue(_checksum([np.array(weights, np.float32)]))


def _columns(points: Any) -> list[Any]:
    """An array for each number that can be set on the items of a long collection."""
    if (kind := type(points[0])) not in _NUMBERS:
        props = (points[0].bl_rna.properties[name] for name, _ in _properties(points[0]))
        _NUMBERS[kind] = [
            (prop.identifier, getattr(prop, "array_length", 0) or 1, NUMBER_TYPES[prop.type])
            for prop in props
            if prop.type in NUMBER_TYPES and prop.identifier != "color_srgb"
        ]
    return [_column(points, *number) for number in _NUMBERS[kind]]


def _column(points: Any, name: str, width: int, dtype: Any = np.float32) -> Any:
    column = np.empty(len(points) * width, dtype)
    points.foreach_get(name, column)
    return column


def _checksum(arrays: Iterable[Any]) -> str:
    return " ".join(f"{zlib.crc32(array):x}" for array in arrays)


def _playing_curves(block: Any) -> list[Any]:
    if not (animation := getattr(block, "animation_data", None)):
        return []
    strips = (strip for track in animation.nla_tracks for strip in track.strips)
    actions = filter(None, (animation.action, *(strip.action for strip in strips)))
    return [*animation.drivers, *(curve for each in actions for curve in action_curves(each))]


def _mask(found: Snapshot, path: str, index: int) -> None:
    value = found.get(path := path.replace('.["', '["'))
    if isinstance(value, tuple):
        found[path] = (*value[:index], ANIMATED, *value[index + 1 :])
    elif path in found:
        found[path] = ANIMATED


def _attempt(change: Callable[..., None], *arguments: Any) -> bool:
    with suppress(AttributeError, IndexError, KeyError, RuntimeError, TypeError, ValueError):
        change(*arguments)
        return True
    return False


def _resolve(root: Any, path: str) -> tuple[Any, str | None, str | None]:
    """The struct that holds the path's last step, and that step: an attribute, or else a key."""
    if not (steps := _LAST_STEP.fullmatch(path)):
        raise ValueError(path)
    key = steps[3] and bpy.utils.unescape_identifier(steps[3])
    return root.path_resolve(steps[1]) if steps[1] else root, steps[2], key


def _remove(root: Any, path: str) -> None:
    if slot := _SLOT.fullmatch(path):
        root.material_slots[int(slot[2])].link = "DATA"
        return
    owner, name, key = _resolve(root, path)
    if name is None:
        del owner[key]
    elif owner.bl_rna.properties[name].is_runtime:
        owner.property_unset(name)
    else:
        raise TypeError(path)


def _assign_material(root: Any, on_object: bool, number: int, material: Any) -> None:
    if on_object:
        root.material_slots[number].link = "OBJECT"
        root.material_slots[number].material = material
    else:
        while len(root.materials) <= number:
            root.materials.append(None)
        root.materials[number] = material


def _assign(root: Any, path: str, value: Any) -> None:
    if slot := _SLOT.fullmatch(path):
        _assign_material(root, slot[1] != "s", int(slot[2]), value)
        return
    owner, name, key = _resolve(root, path)
    if isinstance(value, ReadOnlyValue):
        raise TypeError(path)
    if value == ANIMATED:
        return
    if name is None:
        owner[key] = value
    elif isinstance(value, tuple):
        now = _nested(getattr(owner, name))
        value = tuple(a if b == ANIMATED else b for a, b in zip(now, value, strict=True))
        if value != now:
            is_matrix = owner.bl_rna.properties[name].subtype == "MATRIX"
            setattr(owner, name, Matrix(value) if is_matrix else value)
    elif getattr(owner, name) != value:
        setattr(owner, name, set(value) if isinstance(value, frozenset) else value)
        if name == "action" and (slots := getattr(owner, "action_suitable_slots", None)):
            owner.action_slot = owner.action_slot or slots[0]
