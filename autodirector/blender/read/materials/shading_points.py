"""Points on a mesh's triangles, and the attributes that a shader reads there."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from ....core.limits import MAX_COORDINATE
from ....maths.arrays import Array, unit
from ....maths.triangles import PLASTIC_STEPS, area_vectors
from ....model.geometry import TriangleMesh
from ...rna import read_column
from ..meshes import read_positions

# By an attribute's type: the property that holds it, its width, and its type in numpy.
ATTRIBUTE_COLUMNS = {
    "FLOAT": ("value", 1, np.float32),
    "INT": ("value", 1, np.int32),
    "BOOLEAN": ("value", 1, bool),
    "FLOAT2": ("vector", 2, np.float32),
    "FLOAT_VECTOR": ("vector", 3, np.float32),
    "FLOAT_COLOR": ("color", 4, np.float32),
    "BYTE_COLOR": ("color", 4, np.float32),
}


class MeshAttributes:
    """Reads each of an evaluated mesh's attributes once, and only if a material asks for it."""

    def __init__(self, data: Any, mesh: TriangleMesh) -> None:
        self.data, self.mesh = data, mesh
        self._read: dict[str, tuple[Array, Array] | None] = {}

    def table(self, name: str) -> tuple[Array, Array] | None:
        """Values [row, 4] as a colour and an alpha, and the row of each [triangle, corner]."""
        if name not in self._read:
            self._read[name] = self._read_table(self.data.attributes.get(name))
        return self._read[name]

    def _read_table(self, attribute: Any) -> tuple[Array, Array] | None:
        if not attribute or attribute.data_type not in ATTRIBUTE_COLUMNS:
            return None
        if attribute.domain == "POINT":
            rows = self.mesh.triangles
        elif attribute.domain == "CORNER":
            rows = self._of_triangles("loops", 3)
        elif attribute.domain == "FACE":
            rows = self._of_triangles("polygon_index", 1).repeat(3, axis=1)
        else:
            return None
        name, width, kind = ATTRIBUTE_COLUMNS[attribute.data_type]
        values = np.zeros((len(attribute.data), 4), np.float32)
        values[:, 3] = 1
        column = read_column(attribute.data, name, width, kind).reshape(-1, width)
        values[:, : 3 if width == 1 else width] = column
        return values, rows

    def _of_triangles(self, name: str, width: int) -> Array:
        table = read_column(self.data.loop_triangles, name, width, np.int32).reshape(-1, width)
        result: Array = table[self._kept]
        return result

    @cached_property
    def _kept(self) -> Array | slice:
        """Those of Blender's triangles that `read_mesh` kept."""
        if len(self.data.loop_triangles) == len(self.mesh.triangles):
            return slice(None)
        valid = (np.abs(read_positions(self.data)) < MAX_COORDINATE).all(axis=1)
        corners = read_column(self.data.loop_triangles, "vertices", 3, np.int32).reshape(-1, 3)
        kept: Array = valid[corners].all(axis=1)
        return kept


@dataclass(eq=False)
class ShadingPoints:
    """A few samples on each of some pieces of triangles. Values are [piece, sample, channel].

    With no `attributes` it is any mesh, and only notes whether a material asked for one.
    With `keyed` values, its pieces are frames.
    """

    samples: int
    object_colour: tuple[float, ...] | Array  # or one for each piece
    attributes: MeshAttributes | None = None
    triangles: Array | None = None  # [piece]
    weights: Array | None = None  # [piece or 1, sample, corner]: barycentric, in its triangle
    reads_mesh: bool = False
    reads_object: bool = False
    # By socket, or by a material that has no nodes: [piece, channel] in place of what is stored.
    keyed: Mapping[Any, Array] = field(default_factory=dict)

    def stored(self, struct: Any, name: str = "default_value") -> Array:
        """A number, a vector, or a colour without its alpha."""
        values = self.keyed.get(struct) if self.keyed else None
        values = np.array(getattr(struct, name)).reshape(1, -1) if values is None else values
        return values[:, None, :3].astype(np.float32)

    def attribute(self, name: str) -> Array | None:
        """With four channels, or None if the mesh lacks it."""
        self.reads_mesh = True
        table = self.attributes.table(name) if self.attributes else None
        return None if table is None else self._blend(*table)

    def uv(self, name: str = "") -> Array | None:
        if self.keyed:  # there is no mesh, so the whole image counts
            places = np.arange(1, self.samples + 1)[:, None] * PLASTIC_STEPS % 1
            return np.pad(places, ((0, 0), (0, 1)))[None]
        layers = self.attributes.data.uv_layers if self.attributes else ()
        name = name or next((layer.name for layer in layers if layer.active_render), "")
        found = self.attribute(name)
        return None if found is None else found[..., :3]

    def colour_attribute(self, name: str) -> Array | None:
        if self.attributes and not name:
            name = self.attributes.data.attributes.default_color_name
        return self.attribute(name)

    def position(self, generated: bool = False) -> Array | None:
        """In the object's space; if `generated`, from 0 to 1 across its bounds."""
        self.reads_mesh = True
        if not self.attributes:
            return None
        vertices = self.attributes.mesh.vertices
        places = self._blend(vertices, self.attributes.mesh.triangles)
        if generated:
            places = (places - vertices.min(axis=0)) / np.maximum(np.ptp(vertices, axis=0), 1e-9)
        return places

    def normal(self) -> Array | None:
        """In the object's space."""
        self.reads_mesh = True
        if not self.attributes:
            return None
        mesh = self.attributes.mesh
        return unit(area_vectors(mesh.vertices, mesh.triangles[self.triangles]))[:, None]

    def _blend(self, values: Array, rows: Array) -> Array:
        result: Array = self.weights @ values.take(rows[self.triangles], axis=0)
        return result
