"""Tracks the datablocks of a group under construction, and reads and writes mesh attributes."""

from __future__ import annotations

from typing import Any

import bpy
import numpy as np

from ...maths.arrays import Array
from ..rna import read_column

# By an array's kind and the shape of one row: the attribute's type, and its field in RNA.
_TYPES = {
    ("f", ()): ("FLOAT", "value"),
    ("i", ()): ("INT", "value"),
    ("b", ()): ("BOOLEAN", "value"),
    ("f", (2,)): ("FLOAT2", "vector"),
    ("f", (3,)): ("FLOAT_VECTOR", "vector"),
    ("f", (4,)): ("FLOAT_COLOR", "color"),
    ("f", (4, 4)): ("FLOAT4X4", "value"),
}
_DTYPES = {"f": np.float32, "i": np.int32, "b": np.bool_}


class NewBlocks:
    """New datablocks, each with the name that it takes once the old group is removed."""

    def __init__(self) -> None:
        self.names: dict[Any, str] = {}

    def new(self, blocks: Any, name: str, *arguments: Any) -> Any:
        return self.add(blocks.new(name, *arguments), name)

    def add(self, block: Any, name: str) -> Any:
        self.names[block] = name
        return block

    def copy(self, source: Any, name: str) -> Any:
        """A local copy that nothing but its users keeps alive."""
        block = self.add(source.copy(), name)
        if block.override_library:
            block.make_local()
        block.use_fake_user = False
        if hasattr(block, "animation_data"):
            block.animation_data_clear()
        return block

    def table(self, name: str, positions: Array, **columns: Array) -> Any:
        """An object with a loose vertex for each row. In no scene, it is never drawn."""
        mesh = self.new(bpy.data.meshes, name)
        mesh.vertices.add(positions.size // 3)
        set_attribute(mesh, "position", positions.reshape(-1, 3))
        for column, values in columns.items():
            set_attribute(mesh, column, values)
        if (selection := mesh.attributes.get(".select_vert")) is not None:
            mesh.attributes.remove(selection)
        return self.new(bpy.data.objects, name, mesh)

    def discard(self) -> None:
        bpy.data.batch_remove(list(self.names))


def set_attribute(mesh: Any, name: str, values: Array, domain: str = "POINT") -> None:
    kind, field = _TYPES[values.dtype.kind, values.shape[1:]]
    attribute = mesh.attributes.get(name)
    if attribute is None:
        attribute = mesh.attributes.new(name, kind, domain)
    if kind == "FLOAT4X4":
        values = values.swapaxes(1, 2)  # Blender's matrices are column-major
    flat = np.ascontiguousarray(values, _DTYPES[values.dtype.kind]).ravel()
    attribute.data.foreach_set(field, flat)


def read_array(items: Any, field: str, width: int = 1, dtype: Any = np.float32) -> Array:
    """One field of every item, as [item] or [item, width]."""
    flat: Array = read_column(items, field, width, dtype)
    return flat.reshape(-1, width) if width > 1 else flat
