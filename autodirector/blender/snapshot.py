"""Snapshots of all that an artist can edit on a struct: making, comparing and assigning them.

Baselines store their paths and values, so neither may change.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Any

import bpy
import numpy as np
from bpy.types import ID, Action, Node
from mathutils import Matrix

from .compat import action_curves
from .rna import ReadOnlyValue, RnaWalk, WalkRules, as_tuples, checksum, key_step, read_column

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
IGNORED_BY_TYPE = {
    "Mesh": "vertices edges loops polygons loop_triangles loop_triangle_polygons attributes"
    " vertex_normals polygon_normals corner_normals color_attributes vertex_colors uv_layers"
    " uv_layer_clone uv_layer_stencil uv_layer_clone_index uv_layer_stencil_index",
    "Action": "fcurves groups layers slots frame_range frame_start frame_end id_root",
    "FCurve": "group color color_mode",
    "Object": "material_slots",
    "NodesModifier": "node_warnings panels",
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
RULES = WalkRules(IGNORED, IGNORED_BY_TYPE, lambda items: type(items[0]).__name__ in POINT_TYPES)
TOPOLOGY = (".edge_verts", ".corner_vert")  # the other hidden attributes are selections
WEIGHT_PROBES = 64  # vertices that are asked whether a mesh has weights, which are slow to read
ANIMATED = "<animated>"
_SLOT = re.compile(r"material(s|_slots)\[(\d+)\]")
_LAST_STEP = re.compile(r'(.*?)(?:\.?(\w+)|\["((?:[^"\\]|\\.)*)"\])', re.DOTALL)


def snapshot(root: Any, skip: Collection[str] = (), mask: bool = True) -> Snapshot:
    """The root's editable values by data path, except the paths in `skip` and all below them.

    With `mask`, animated values read as `ANIMATED`, so the playhead makes no difference.
    """
    walk, animated = RnaWalk(root, RULES, skip), []
    found = walk.values
    for here, struct in walk:
        prefix = f"{here}." if here else ""
        if isinstance(struct, Node):
            found |= {prefix + name: value for name, value in _socket_values(struct)}
        elif isinstance(struct, ID):
            found |= {prefix + name: value for name, value in _bulk_values(struct)}
            animated += [(prefix, curve) for curve in playing_curves(struct)]
        if isinstance(struct, Action):
            for curve in action_curves(struct):
                path = f"curves{key_step(f'{curve.data_path} {curve.array_index}')}"
                while path in found:  # the same channel in another slot
                    path += "[0]"
                walk.visit(path, curve)
    for prefix, curve in animated if mask else ():
        _mask_animated(found, prefix + curve.data_path, curve.array_index)
    for path in skip:
        found.pop(path, None)
    return found


def assign(root: Any, values: Mapping[str, Any], remove: Iterable[str] = ()) -> list[str]:
    """Set values of a snapshot, and `remove` custom properties. Returns the paths that failed."""
    failed = [path for path in remove if not _succeeds(_remove, root, path)]
    # Twice, since one property may reset another, or decide which values it can take.
    for path, value in values.items():
        _succeeds(_assign, root, path, value)
    return failed + [path for path in values if not _succeeds(_assign, root, path, values[path])]


def changed_paths(
    before: Mapping[str, Any], after: Mapping[str, Any], same_blender: bool = True
) -> set[str]:
    """The paths that differ. Across versions of Blender, one that only one side has does not."""
    changed = {path for path in before.keys() & after.keys() if before[path] != after[path]}
    lone = before.keys() ^ after.keys()
    if same_blender:
        return changed | lone
    items = {path for path in lone if path.endswith("]")}
    inside = tuple(f"{path}." for path in items | changed)
    return changed | items | {path for path in lone if path.startswith(inside)}


def _socket_values(node: Any) -> Iterator[tuple[str, Any]]:
    """A node's socket values by identifier, which holds when a later Blender adds sockets."""
    side = "inputs" if node.inputs else "outputs"  # a Value node keeps it in its output
    for socket in getattr(node, side):
        if socket.enabled and (value := getattr(socket, "default_value", ...)) is not ...:
            is_array = not isinstance(value, int | float | str | ID | None)
            path = f"{side}{key_step(socket.identifier)}.default_value"
            yield path, as_tuples(value) if is_array else value


def _bulk_values(block: Any) -> Iterator[tuple[str, Any]]:
    """The values that the walk leaves out: links, material slots, and checksums of geometry."""
    if isinstance(block, bpy.types.NodeTree):
        link: Any
        for link in block.links:
            ends = (link.from_node.name, link.from_socket.name, link.to_node.name)
            key = key_step(" ".join((*ends, link.to_socket.name)))
            yield f"links{key}", ReadOnlyValue(f"{link.is_muted}")
    elif isinstance(block, bpy.types.Object):  # the other slots only show the mesh's materials
        for slot in (slot for slot in block.material_slots if slot.link == "OBJECT"):
            yield f"material_slots[{slot.slot_index}]", slot.material
    elif isinstance(block, bpy.types.Image):
        packed_size = block.packed_file and block.packed_file.size
        yield "pixels", ReadOnlyValue(f"{block.is_dirty} {packed_size}")
    elif isinstance(block, bpy.types.Armature):
        rest = read_column(block.bones, "matrix_local", 16), read_column(block.bones, "length", 1)
        yield "rest_pose", checksum(rest)
    elif isinstance(block, bpy.types.Mesh):
        yield ("faces", checksum([read_column(block.polygons, "loop_start", 1, np.int32)]))
        attribute: Any
        for attribute in block.attributes:
            if attribute.name in TOPOLOGY or not attribute.name.startswith("."):
                columns = [*RULES.columns(attribute.data).values()] if len(attribute.data) else []
                if any(column.any() for column in columns):  # Blender adds and drops empty ones
                    yield f"attributes{key_step(attribute.name)}", checksum(columns)
        vertices = block.vertices
        probes = range(0, len(vertices), len(vertices) // WEIGHT_PROBES + 1)
        if any(vertices[row].groups for row in probes):
            weights = [(v.index, each.group, each.weight) for v in vertices for each in v.groups]
            yield "weights", checksum([np.array(weights, np.float32)])


def playing_curves(block: Any) -> list[Any]:
    """Its drivers, and the curves of its action and NLA strips."""
    if not (animation := getattr(block, "animation_data", None)):
        return []
    strips = (strip for track in animation.nla_tracks for strip in track.strips)
    actions = filter(None, (animation.action, *(strip.action for strip in strips)))
    return [*animation.drivers, *(curve for each in actions for curve in action_curves(each))]


def _mask_animated(found: Snapshot, path: str, index: int) -> None:
    value = found.get(path := path.replace('.["', '["'))
    if isinstance(value, tuple):
        found[path] = (*value[:index], ANIMATED, *value[index + 1 :])
    elif path in found:
        found[path] = ANIMATED


def _succeeds(change: Callable[..., None], *arguments: Any) -> bool:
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
        now = as_tuples(getattr(owner, name))
        value = tuple(a if b == ANIMATED else b for a, b in zip(now, value, strict=True))
        if value != now:
            is_matrix = owner.bl_rna.properties[name].subtype == "MATRIX"
            setattr(owner, name, Matrix(value) if is_matrix else value)
    elif getattr(owner, name) != value:
        setattr(owner, name, set(value) if isinstance(value, frozenset) else value)
        if name == "action" and (slots := getattr(owner, "action_suitable_slots", None)):
            owner.action_slot = owner.action_slot or slots[0]
