"""Writes a character's rest mesh with its source's shading, and a box proxy for the viewport."""

from __future__ import annotations

from itertools import product
from typing import Any

import bpy
import numpy as np

from ...crowd.skin_mesh import DEFAULT_LAYER, CharacterMesh
from ...maths import quaternions
from ...maths.arrays import Array, dot
from ..assets.character import Character
from .character_mesh import skeleton_bones
from .datablocks import NewBlocks, read_array, set_attribute
from .store import PROXY_SWITCH

SAME_NORMAL_COSINE = np.cos(np.radians(2))
CLOSE_NORMAL_COSINE = np.cos(np.radians(10))
BOX_CORNERS = np.array(list(product((0, 1), repeat=3)))
BOX_FACES = np.array(
    ((0, 1, 3, 2), (4, 6, 7, 5), (0, 4, 5, 1), (2, 3, 7, 6), (0, 2, 6, 4), (1, 5, 7, 3))
)
MATCHING_SHARE = 0.99  # of the corners, for the shading to count as the source's


def fill_mesh(mesh: Any, skin: CharacterMesh, materials: list[Any]) -> None:
    mesh.vertices.add(len(skin.vertices))
    mesh.loops.add(len(skin.corners))
    mesh.polygons.add(len(skin.sizes))
    set_attribute(mesh, "position", skin.vertices)
    mesh.loops.foreach_set("vertex_index", skin.corners.astype(np.int32))
    starts = np.cumsum(skin.sizes) - skin.sizes
    mesh.polygons.foreach_set("loop_start", starts.astype(np.int32))
    mesh.update(calc_edges=True)
    for material in materials:
        mesh.materials.append(material)
    set_attribute(mesh, "material_index", skin.slots, "FACE")
    if name := _add_layers(mesh, skin.uvs, "Default UVs"):
        mesh.uv_layers.active = mesh.uv_layers[name]
        mesh.uv_layers[name].active_render = True
    if name := _add_layers(mesh, skin.colours, "Default colours"):
        mesh.attributes.default_color_name = mesh.attributes.active_color_name = name
    _shade(mesh, skin, starts)


def _add_layers(mesh: Any, layers: dict[str, Array], spare_name: str) -> str | None:
    """Returns the default layer's name. It needs one of its own if the parts disagree."""
    if not layers:
        return None
    default = layers.get(DEFAULT_LAYER, next(iter(layers.values())))
    named = {name: values for name, values in layers.items() if name != DEFAULT_LAYER}
    chosen = next((n for n, values in named.items() if np.array_equal(values, default)), spare_name)
    for name, values in ({chosen: default} | named).items():
        set_attribute(mesh, name, values, "CORNER")
    return chosen


def _shade(mesh: Any, skin: CharacterMesh, starts: Array) -> None:
    """Mark sharp edges where the source's normals split. Slow custom normals are a last resort."""
    normals, corners = skin.normals, skin.corners
    facing = np.repeat(read_array(mesh.polygon_normals, "vector", 3), skin.sizes, axis=0)
    if np.mean(dot(normals, facing) > SAME_NORMAL_COSINE) > MATCHING_SHARE:
        mesh.shade_flat()
        return
    following = np.arange(len(corners)) + 1
    following[starts + skin.sizes - 1] = starts
    ends = np.stack([normals, normals[following]], axis=1)
    ends = np.where((corners > corners[following])[:, None, None], ends[:, ::-1], ends)
    edges = read_array(mesh.loops, "edge_index", dtype=np.int32)
    one_side = np.zeros((len(mesh.edges), 2, 3))
    one_side[edges] = ends
    sharp = np.zeros(len(mesh.edges), bool)
    sharp[edges[dot(ends, one_side[edges]).min(axis=1) < SAME_NORMAL_COSINE]] = True
    set_attribute(mesh, "sharp_edge", sharp, "EDGE")
    set_attribute(mesh, "sharp_face", skin.flat, "FACE")
    mesh.update()
    if (
        np.mean(dot(read_array(mesh.corner_normals, "vector", 3), normals) > CLOSE_NORMAL_COSINE)
        < MATCHING_SHARE
    ):
        mesh.normals_split_custom_set(normals.tolist())  # kept relative to the faces, so they turn


def add_proxy(
    blocks: NewBlocks,
    name: str,
    character: Character,
    skin: CharacterMesh,
    positions: Array,
    turns: Array,
) -> Any:
    """An object with a box round each bone's skin, in the pose `positions` and `turns`."""
    carriers = skeleton_bones(character)[0][skin.weights.argmax(axis=1)]
    boxes = []
    for bone in np.unique(carriers).tolist():
        points = skin.vertices[carriers == bone] - character.skeleton.rest[bone]
        corners = np.where(BOX_CORNERS, points.max(axis=0), points.min(axis=0))
        boxes.append(positions[bone] + quaternions.rotate(turns[bone], corners))
    mesh = blocks.new(bpy.data.meshes, name)
    faces = BOX_FACES + 8 * np.arange(len(boxes))[:, None, None]
    mesh.from_pydata(np.concatenate(boxes).tolist(), [], faces.reshape(-1, 4).tolist())
    return blocks.new(bpy.data.objects, name, mesh)


def show_proxies(owned: set[Any], shown: bool) -> None:
    for tree in owned:
        node: Any = isinstance(tree, bpy.types.NodeTree) and tree.nodes.get(PROXY_SWITCH)
        if node and node.boolean != shown:
            node.boolean = shown
