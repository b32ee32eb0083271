"""Makes visible what Blender's FBX importer leaves at Alpha 0 by misreading its transparency."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from typing import Any


def restore_opacity(objects: Collection[Any]) -> None:
    """Repair the materials of one import, judged as a whole and for each rigged character."""
    characters = [obj.children_recursive for obj in objects if obj.type == "ARMATURE"]
    models = [
        {slot.material for obj in model for slot in obj.material_slots}
        for model in (objects, *characters)
    ]
    for material in {each for model in models if has_lost_opacity(model) for each in model}:
        make_opaque(material)


def has_lost_opacity(materials: Iterable[Any]) -> bool:
    """Whether most have Alpha 0 and none has 1. Beside an opaque material, Alpha 0 is meant."""
    sockets = [socket for material in materials for socket in _alpha_sockets(material)]
    alphas = [socket.default_value for socket in sockets if not socket.is_linked]
    return 1 not in alphas and alphas.count(0) > len(sockets) / 2


def make_opaque(material: Any) -> None:
    """Raise an Alpha of 0 to 1. Glass, and an alpha from a texture, stay as they are."""
    for socket in _alpha_sockets(material):
        if not socket.is_linked and socket.default_value == 0:
            socket.default_value = material.diffuse_color[3] = 1


def _alpha_sockets(material: Any) -> list[Any]:
    nodes = material.node_tree.nodes if material and material.node_tree else ()
    return [node.inputs["Alpha"] for node in nodes if node.type == "BSDF_PRINCIPLED"]
