"""Lists the pointers by which a data-block may depend on a camera, and what each wants of it."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import bpy

from ..compat import modifier_object_inputs
from ..records.stand_ins import CHANNELS, LENS, MOUNT, PLACE

# Any other modifier, such as Displace with object coordinates, projects something on the set.
MODIFIER_POINTERS = {
    "VERTEX_WEIGHT_PROXIMITY": ("target", PLACE),
    "NORMAL_EDIT": ("target", PLACE),
    "GREASE_PENCIL_VERTEX_WEIGHT_PROXIMITY": ("object", PLACE),
    "GREASE_PENCIL_OUTLINE": ("object", PLACE),
    "LINEART": ("source_camera", LENS),
}
DRIVER_PATHS = {
    PLACE: re.compile(r"matrix_world"),
    CHANNELS: re.compile(r"location|rotation_euler|matrix_local|matrix_basis"),
    LENS: re.compile(r"(data\.)?(lens|angle|angle_x|angle_y)$"),
}
CAMERA_INFO_NODE = "GeometryNodeCameraInfo"


@dataclass(frozen=True, eq=False)
class CameraLink:
    """One pointer, whatever it points at now."""

    block: Any
    place: str  # tells it from the block's other links
    holder: Any  # the struct that has the pointer
    name: str  # of the property
    role: str  # or "" if it reads something that only the artist's camera has
    projects: bool = False  # it lays a picture on a surface, which must not slide at each cut
    bone: Any = None  # the pose bone whose constraint it is
    mutable: Any = None  # its constraint or driver

    @property
    def target(self) -> Any:
        return getattr(self.holder, self.name)

    @property
    def is_editable(self) -> bool:
        """Whether a change would be saved. A library override keeps only some."""
        if override := self.block.override_library:
            return not (override.is_system_override or self.place.startswith(("driver", "node")))
        return not self.block.library

    def point_at(self, camera: Any) -> None:
        """Point at the object, or at its camera data if that is what this link takes."""
        takes_data = getattr(self.holder, "id_type", "") == "CAMERA"
        self.set_target(camera.data if takes_data else camera)

    def set_target(self, target: Any) -> None:
        if target == self.target:
            return
        inverse = self.holder.matrix_parent_inverse.copy() if self.name == "parent" else None
        setattr(self.holder, self.name, target)
        if inverse is not None:  # a new parent resets it
            self.holder.matrix_parent_inverse = inverse
        self.block.update_tag()


def links_of(block: Any) -> Iterator[CameraLink]:
    if isinstance(block, bpy.types.Object):
        yield CameraLink(block, "parent", block, "parent", MOUNT)
        yield from _constraint_links(block)
        yield from _modifier_links(block)
    tree = getattr(block, "node_tree", None)
    for owner in (block, tree) if tree and tree.is_embedded_data else (block,):
        yield from _driver_links(block, owner)
        if isinstance(owner, bpy.types.NodeTree):
            yield from _node_links(block, owner)


def _constraint_links(obj: Any) -> Iterator[CameraLink]:
    for bone in (None, *(obj.pose.bones if obj.pose else ())):
        for constraint in (bone or obj).constraints:
            local = getattr(constraint, "target_space", "") == "LOCAL"
            for name in ("target", "pole_target", "space_object"):
                if hasattr(constraint, name):
                    place = f"{constraint.path_from_id()}.{name}"
                    role = CHANNELS if local and name == "target" else PLACE
                    yield CameraLink(
                        obj, place, constraint, name, role, bone=bone, mutable=constraint
                    )


def _modifier_links(obj: Any) -> Iterator[CameraLink]:
    for modifier in obj.modifiers:
        place = modifier.path_from_id()
        if modifier.type in MODIFIER_POINTERS:
            yield CameraLink(obj, place, modifier, *MODIFIER_POINTERS[modifier.type])
        elif modifier.type == "UV_PROJECT":
            for number, projector in enumerate(modifier.projectors):
                yield CameraLink(obj, f"{place} {number}", projector, "object", LENS, projects=True)
        elif modifier.type == "NODES" and modifier.node_group:
            role = LENS if _reads_lens(modifier.node_group) else PLACE
            for identifier, holder, name in modifier_object_inputs(modifier):
                yield CameraLink(obj, f"{place} {identifier}", holder, name, role)


def _driver_links(block: Any, owner: Any) -> Iterator[CameraLink]:
    animation = getattr(owner, "animation_data", None)
    for curve in animation.drivers if animation else ():
        for variable in (each for each in curve.driver.variables if each.type != "CONTEXT_PROP"):
            for number, target in enumerate(variable.targets):
                if variable.type == "SINGLE_PROP":
                    path = target.data_path
                    role = next((r for r, paths in DRIVER_PATHS.items() if paths.match(path)), "")
                else:
                    role = PLACE if target.transform_space == "WORLD_SPACE" else CHANNELS
                place = f"driver {curve.data_path} {curve.array_index} {variable.name} {number}"
                yield CameraLink(block, place, target, "id", role, mutable=curve)


def _node_links(block: Any, tree: Any) -> Iterator[CameraLink]:
    for node in tree.nodes:
        if node.type == "TEX_COORD":
            projects = _places_texture(node.outputs["Object"])
            yield CameraLink(block, f"node {node.name}", node, "object", PLACE, projects)
        elif node.bl_idname == "GeometryNodeInputObject":
            role = LENS if _reads_lens(tree) else PLACE
            yield CameraLink(block, f"node {node.name}", node, "object", role)
        for socket in (each for each in node.inputs if each.type == "OBJECT"):
            role = LENS if node.type != "OBJECT_INFO" and _reads_lens(tree) else PLACE
            place = f"node {node.name} {socket.identifier}"
            yield CameraLink(block, place, socket, "default_value", role)


def _nodes_within(tree: Any) -> Iterator[Any]:
    """The tree's nodes, and those of its groups at any depth."""
    trees = [tree]
    for each in trees:
        for node in each.nodes:
            yield node
            if (group := getattr(node, "node_tree", None)) and group not in trees:
                trees.append(group)


def _reads_lens(tree: Any) -> bool:
    return any(node.bl_idname == CAMERA_INFO_NODE for node in _nodes_within(tree))


def _places_texture(coordinates: Any) -> bool:
    """Whether a socket leads to a picture or a pattern, and not just to a fade with distance."""

    def is_pattern(node: Any) -> bool:
        return node.type.startswith("TEX_") and node.type not in ("TEX_GRADIENT", "TEX_COORD")

    waiting, seen = list(coordinates.links), set()
    for link in waiting:
        node = link.to_node
        group = getattr(node, "node_tree", None)
        if is_pattern(node) or (group and any(map(is_pattern, _nodes_within(group)))):
            return True
        if node.type == "GROUP_OUTPUT" and link.to_socket.type == "VECTOR":
            return True
        if node not in seen:
            seen.add(node)
            waiting += [
                link for each in node.outputs if each.type != "SHADER" for link in each.links
            ]
    return False
