"""How opaque a material is, as far as its nodes tell without being rendered."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from ...maths.arrays import Array
from ..compat import shader_tree

INVISIBLE = 0.01  # no more opaque than this
# Gives a property's value, [frame] or one number, from its struct, its name and an index.
ReadValue = Callable[[Any, str, int], Array | float]


def stored_value(struct: Any, name: str, index: int) -> float:
    value = getattr(struct, name)
    return float(value[index] if hasattr(value, "__len__") else value)


def output_node(material: Any) -> Any:
    tree = material and material.node_tree
    outputs = (tree.get_output_node(target) for target in ("ALL", "CYCLES", "EEVEE") if tree)
    return next(filter(None, outputs), None)


def opacity_of(material: Any, obj: Any, read: ReadValue = stored_value) -> Array | float:
    """From 0 to 1, on `obj`. Whatever a texture or a node group decides counts as opaque."""

    def number(socket: Any) -> Array | float | None:
        if not socket.is_linked:
            return read(socket, "default_value", 0)
        source = socket.links[0].from_socket
        if source.node.type == "VALUE":
            return read(source, "default_value", 0)
        by_object = source.node.type == "OBJECT_INFO" and source.identifier == "Alpha"
        return read(obj, "color", 3) if by_object else None

    def shader(socket: Any) -> Array | float:
        node = socket.links[0].from_node if socket.is_linked and socket.links[0].is_valid else None
        if node is None or node.mute:
            return 1.0
        if node.type == "BSDF_PRINCIPLED":
            return 1.0 if (alpha := number(node.inputs["Alpha"])) is None else alpha
        if node.type == "MIX_SHADER":
            share, first, second = number(node.inputs[0]), *map(shader, node.inputs[1:])
            if share is not None:
                return first + np.clip(share, 0, 1) * (second - first)  # type: ignore[no-any-return]
        if node.type != "BSDF_TRANSPARENT" or node.inputs[0].is_linked:
            return 1.0
        return 1.0 - float(min(node.inputs[0].default_value[:3]))  # a tint can be seen

    output = material and shader_tree(material) and output_node(material)
    return shader(output.inputs["Surface"]) if output else 1.0
