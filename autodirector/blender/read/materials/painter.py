"""Gives meshes the colours, the glow and the opaque part that their materials make."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any

import numpy as np

from ....maths.arrays import Array
from ....maths.triangles import spread_weights
from ....model.geometry import TriangleMesh
from ....model.scene_sample import KeyedLook
from ..animated import animated_curves
from ..meshes import read_mesh
from ..render_visibility import curves_on, is_transparent
from .cut_outs import CLEAR, OpaquePieces, opaque_pieces
from .images import thumbnail
from .shaders import Shade, shade_material
from .shading_points import MeshAttributes, ShadingPoints

MAX_SAMPLES, MESH_SAMPLES = 256, 50_000  # on a triangle, and on all that share a material
KEYED_SAMPLES = 32  # of a keyed material, on each frame
FINEST_PIECE_M = 0.04
# Pieces of cut-outs that are shaded. One mesh may have a share of what the scene has left.
SCENE_PIECES, MESH_SHARE = 1_000_000, 0.03
# Objects that differ only in their colour share a mesh beyond this many, of this many triangles.
MIN_TINTS, TINTED_TRIANGLES = 8, 100_000
FADING_SOCKETS = {"Alpha", "Fac", "Factor", "Value", "Transmission Weight"}
WHITE = (1.0, 1.0, 1.0, 1.0)
Tint = tuple[float, ...]  # an object's colour and alpha


@dataclass(frozen=True, eq=False)
class MaterialLook:
    """A material on no mesh in particular."""

    shade: Shade
    colours: Array
    glow: Array
    is_clear: bool
    reads_mesh: bool
    reads_object: bool


class Painter:
    """Remembers materials and images for one reading of a scene, as they are when first met."""

    def __init__(self) -> None:
        self._thumbnails, self._fades = cache(thumbnail), cache(_fades)
        self.look = cache(self._look)
        self._pieces_left = SCENE_PIECES

    def _look(self, material: Any, tint: Tint = WHITE) -> MaterialLook:
        points = ShadingPoints(MAX_SAMPLES, tint)
        shade = shade_material(material, points, self._thumbnails)
        is_clear = bool(shade.clear.mean() > CLEAR)
        reads = points.reads_mesh, points.reads_object
        return MaterialLook(shade, shade.colours(), shade.radiance(), is_clear, *reads)

    def keyed_look(self, material: Any, tints: Array, keyed: Mapping[Any, Array]) -> KeyedLook:
        """On an object of the colours `tints` [frame or 1, 4]. See `ShadingPoints.keyed`."""
        points = ShadingPoints(KEYED_SAMPLES, tints, keyed=keyed)
        shade = shade_material(material, points, self._thumbnails)
        tables = shade.colours(), shade.radiance()
        return KeyedLook(*(each if (each != each[0]).any() else None for each in tables))

    def paint(
        self,
        mesh: TriangleMesh,
        data: Any,
        materials: tuple[Any, ...],
        tint: Tint,
        is_opaque: bool,
        finest: float,
    ) -> TriangleMesh:
        """`mesh` is that of `data`. Cut-outs are traced down to sides of `finest`."""
        count, attributes = len(mesh.triangles), MeshAttributes(data, mesh)
        slots = None
        if len(materials) > 1 and mesh.material_slots is not None:
            slots = mesh.material_slots.clip(0, len(materials) - 1)
        names = tuple(each.name if each else "" for each in materials)
        mesh = replace(mesh, materials=names, material_slots=slots)
        colours, glows, blocking = [], [], []
        for slot in [0] if slots is None else np.flatnonzero(np.bincount(slots)).tolist():
            material = materials[slot] if materials else None
            rows = np.arange(count) if slots is None else np.flatnonzero(slots == slot)
            look = self.look(material)
            look = self.look(material, tint) if look.reads_object else look
            shade, colour, glow = look.shade, look.colours, look.glow
            shade_at = partial(self._shade_at, material, tint, attributes)
            if look.reads_mesh:
                samples = min(max(MESH_SAMPLES // len(rows), 1), MAX_SAMPLES)
                shade = shade_at(rows, spread_weights(samples)[None])
                colour, glow = shade.colours(), shade.radiance()
            colours.append((rows, colour))
            glows.append((rows, glow))
            if is_opaque or self._fades(material) or not (shade.clear > CLEAR).any():
                blocking.append(_whole(rows))
            elif len(shade.clear) == 1 and (len(rows) > 1 or not look.reads_mesh):
                blocking.append(_whole(rows[:0] if shade.clear.mean() > CLEAR else rows))
            else:
                corners, budget = (
                    mesh.vertices[mesh.triangles[rows]],
                    self._pieces_left * MESH_SHARE,
                )
                blocking.append(opaque_pieces(corners, rows, shade, shade_at, finest, int(budget)))
                self._pieces_left -= blocking[-1].tried
        glowing = any(glow.any() for _, glow in glows)
        mesh = replace(
            mesh, colours=_joined(colours, count), glow=_joined(glows, count) if glowing else None
        )
        if sum(len(each.whole) for each in blocking) == count:
            return mesh
        return replace(mesh, opaque_part=_opaque_part(mesh, blocking))

    def _shade_at(
        self, material: Any, tint: Tint, attributes: MeshAttributes, rows: Array, weights: Array
    ) -> Shade:
        points = ShadingPoints(weights.shape[1], tint, attributes, rows, weights)
        return shade_material(material, points, self._thumbnails)


class PaintedMeshes:
    """The meshes of one frame. Objects that look alike share one, so that instances stay cheap."""

    def __init__(self, painter: Painter, depsgraph: Any) -> None:
        self._painter = painter
        self._finest = FINEST_PIECE_M / depsgraph.scene.unit_settings.scale_length
        self._bare: dict[int, TriangleMesh] = {}
        self._painted: dict[tuple[Any, ...], dict[Tint, TriangleMesh]] = {}

    def read(self, obj: Any, data: Any, key: int | None = None) -> TriangleMesh:
        """`data` on the evaluated `obj`. A `key` says which others have the same data."""
        bare = self._bare[key] if key in self._bare else read_mesh(data)
        if not len(bare.triangles):
            return bare
        materials = tuple(slot.material and slot.material.original for slot in obj.material_slots)
        looks = [self._painter.look(material) for material in materials]
        is_tinted = any(look.reads_object for look in looks)
        tint = tuple(obj.color) if is_tinted else WHITE
        # What is wholly invisible comes here only if it is a character that lost its alpha.
        is_opaque = bool(is_tinted and curves_on(obj.original, "color")) or (
            all(look.is_clear for look in looks) and is_transparent(obj.original)
        )
        tints: dict[Tint, TriangleMesh] = {}
        if key is not None:
            self._bare[key] = bare
            tints = self._painted.setdefault((key, materials, is_opaque, tint[3] < CLEAR), tints)
        if tint not in tints:
            if len(tints) >= max(MIN_TINTS, TINTED_TRIANGLES / len(bare.triangles)):
                return tints[min(tints, key=partial(math.dist, tint))]
            finest = self._finest / max(*map(abs, obj.matrix_world.to_scale()), 1e-9)
            tints[tint] = self._painter.paint(bare, data, materials, tint, is_opaque, finest)
        return tints[tint]


def _fades(material: Any) -> bool:
    """Whether keys may change how clear it is. It then blocks, since it may do so on any frame."""
    tree = material and material.node_tree
    for curve in animated_curves(tree):
        try:
            socket = tree.path_resolve(curve.data_path.removesuffix(".default_value"))
        except ValueError:  # keys outlive the nodes that they were set on
            continue
        if getattr(socket, "type", "") != "VALUE" or not hasattr(socket, "node"):
            continue
        if socket.name in FADING_SOCKETS or socket.node.type == "GROUP":
            return True
    return False


def _whole(triangles: Array) -> OpaquePieces:
    return OpaquePieces(triangles, np.empty((0, 3, 3), np.float32), triangles[:0], 0)


def _joined(tables: list[tuple[Array, Array]], count: int) -> Array:
    """[triangle or 1, 3], from the triangles and the values of each slot."""
    if len(tables) == 1:
        return tables[0][1]
    joined = np.empty((count, 3), np.float32)
    for rows, values in tables:
        joined[rows] = values
    return joined


def _opaque_part(mesh: TriangleMesh, blocking: list[OpaquePieces]) -> TriangleMesh:
    whole = np.concatenate([each.whole for each in blocking])
    sources = np.concatenate([whole, *(each.sources for each in blocking)])
    corners = np.concatenate([each.corners.reshape(-1, 3) for each in blocking])
    used, renumbered = np.unique(mesh.triangles[whole], return_inverse=True)
    numbers = np.r_[renumbered.ravel(), len(used) + np.arange(len(corners))]

    def kept(table: Array | None) -> Array | None:
        return table if table is None or len(table) == 1 else table[sources]

    return TriangleMesh(
        np.concatenate([mesh.vertices[used], corners], dtype=np.float32),
        numbers.reshape(-1, 3).astype(np.int32),
        mesh.materials,
        None if mesh.material_slots is None else mesh.material_slots[sources],
        kept(mesh.colours),
        kept(mesh.glow),
        sources=sources,
    )
