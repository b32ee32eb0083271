"""The meshes that a camera sees, as batches that are kept until their geometry changes."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from operator import add, sub
from typing import Any

import gpu
import numpy as np
from mathutils import Vector
from numpy.typing import NDArray

from ...compat import shader_tree
from ...rna import read_column

NOT_MESHES = {"CURVES", "POINTCLOUD", "VOLUME", "GPENCIL", "GREASEPENCIL"}
EFFECTS = {"PARTICLE_SYSTEM", "FLUID"}  # modifiers that may add hair or smoke
MAX_INSTANCES = 1500  # each costs a few calls from Python, and Workbench draws them in bulk
MAX_CORNERS = 2_000_000  # in view; past this the time is in the vertices, and nothing is gained
NO_MATERIAL = (0.8, 0.8, 0.8, 0.632, 0.0)  # Workbench's colour, roughness and metalness


class NeedsWorkbenchError(Exception):
    """The frame holds something that only Workbench draws."""


@dataclass(frozen=True)
class Placed:
    batch: Any
    to_view: Any  # a matrix into the camera's space
    number: int  # from 1, and different for each object
    distance: float  # of its far side


@dataclass
class _Shape:
    box: list[Vector]  # its corners
    batch: Any = None  # made when it is first seen


class Meshes:
    """Reads a depsgraph on one frame after another. It needs a graphics context throughout."""

    def __init__(self) -> None:
        self._shapes: dict[int, dict[int, _Shape]] = {}  # by the object that makes them, then mesh
        self._paints: dict[int, tuple[float, ...]] = {}

    def forget_changed(self, depsgraph: Any) -> None:
        """Call after each change of frame."""
        if depsgraph.id_type_updated("MATERIAL"):
            self._shapes.clear()
            self._paints.clear()
        for update in depsgraph.updates:
            if update.is_updated_geometry:
                self._shapes.pop(update.id.original.session_uid, None)

    def seen(self, depsgraph: Any, view: Any, projection: Any) -> list[Placed]:
        """What is in view, nearest first, so that few hidden pixels are shaded."""
        placed, corners = [], 0
        for number, instance in enumerate(depsgraph.object_instances, 1):
            obj = instance.object
            if number > MAX_INSTANCES or obj.type in NOT_MESHES:
                raise NeedsWorkbenchError
            if obj.type != "MESH":
                continue  # text and curves come again as meshes
            if obj.show_in_front or any(each.type in EFFECTS for each in obj.modifiers):
                raise NeedsWorkbenchError
            if not (instance.show_self and len((mesh := obj.data).polygons)):
                continue
            shapes = self._shapes.setdefault(obj.original.session_uid, {})
            if not (shape := shapes.get(mesh.as_pointer())):
                shape = shapes[mesh.as_pointer()] = _Shape(_box(mesh))
            to_view = view @ instance.matrix_world
            to_screen = projection @ to_view
            *places, limits = zip(*[(to_screen @ corner)[:] for corner in shape.box], strict=True)
            if not any(_is_outside(axis, limits) for axis in places):
                if (corners := corners + len(mesh.loops)) > MAX_CORNERS:
                    raise NeedsWorkbenchError
                shape.batch = shape.batch or self._batch(obj)
                placed.append(Placed(shape.batch, to_view, number, max(places[2])))
        return sorted(placed, key=lambda each: each.distance)

    def _batch(self, obj: Any) -> Any:
        mesh = obj.data
        paints = [self._paint(slot.material) for slot in obj.material_slots] or [NO_MATERIAL]
        indices = mesh.attributes.get("material_index")
        sizes = np.diff(
            read_column(mesh.polygons, "loop_start", 1, np.int32), append=len(mesh.loops)
        )
        slots = read_column(indices.data, "value", 1, np.int32) if indices else np.zeros_like(sizes)
        painted = np.array(paints, np.float32).take(slots.repeat(sizes), axis=0, mode="clip")
        vertices = read_column(mesh.attributes[".corner_vert"].data, "value", 1, np.int32)
        corners = _vertex_buffer(
            position=_positions(mesh).take(vertices, axis=0),
            normal=read_column(mesh.corner_normals, "vector", 3).reshape(-1, 3),
            colour=painted[:, :3],
            finish=painted[:, 3:],
        )
        triangles = read_column(mesh.loop_triangles, "loops", 3, np.int32).reshape(-1, 3)
        types: Any = gpu.types
        order = types.GPUIndexBuf(type="TRIS", seq=triangles)
        return types.GPUBatch(type="TRIS", buf=corners, elem=order)

    def _paint(self, material: Any) -> tuple[float, ...]:
        if material is None:
            return NO_MATERIAL
        if (key := material.as_pointer()) not in self._paints:
            *colour, alpha = material.diffuse_color
            if alpha < 1 or _has_image(shader_tree(material)):
                raise NeedsWorkbenchError
            self._paints[key] = (*colour, material.roughness**0.5, material.metallic)
        return self._paints[key]


def _positions(mesh: Any) -> NDArray[np.float32]:
    column: NDArray[np.float32] = read_column(mesh.attributes["position"].data, "vector", 3)
    return column.reshape(-1, 3)


def _box(mesh: Any) -> list[Vector]:
    axes = _positions(mesh).T.copy()
    ends = zip(axes.min(axis=1).tolist(), axes.max(axis=1).tolist(), strict=True)
    return [Vector((*corner, 1)) for corner in product(*ends)]


def _is_outside(places: Sequence[float], limits: Sequence[float]) -> bool:
    """Whether points, on one axis of clip space, all lie beyond the same side of the view."""
    return bool(min(map(sub, places, limits)) > 0 or max(map(add, places, limits)) < 0)


def _vertex_buffer(**columns: NDArray[Any]) -> Any:
    types: Any = gpu.types
    layout = types.GPUVertFormat()
    for name, column in columns.items():
        layout.attr_add(id=name, comp_type="F32", len=column.shape[1], fetch_mode="FLOAT")
    buffer = types.GPUVertBuf(layout, len(column))
    for name, column in columns.items():
        buffer.attr_fill(name, np.ascontiguousarray(column))
    return buffer


def _has_image(tree: Any) -> bool:
    return any(
        getattr(node, "image", None) or _has_image(getattr(node, "node_tree", None))
        for node in (tree.nodes if tree else ())
    )
