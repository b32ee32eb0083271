"""Makes a surface into a mesh that is cheap to skin and shades as its source did.

A light stand-in for the viewport: a box round whatever each bone carries, in one pose.
"""

from __future__ import annotations

from dataclasses import replace
from itertools import product
from typing import Any

import bpy
import numpy as np

from ...maths import quaternions
from ...maths.arrays import Array, dot
from ..assets.character import Character
from .character_mesh import DEFAULT, CharacterMesh, skeleton_bones
from .datablocks import NewBlocks, read, set_attribute
from .store import PROXY_SWITCH

MAX_WEIGHTS = 8  # four can leave a skirt 8 mm out, and only vertices with more pay for more
WELD_M = 1e-5
SAME_NORMAL = np.cos(np.radians(2))
CLOSE_NORMAL = np.cos(np.radians(10))


def welded(surface: CharacterMesh) -> CharacterMesh:
    """Join vertices that always coincide. glTF splits them at every seam, often four times over."""
    keys = np.c_[surface.vertices / WELD_M, surface.weights * 1e3].round().astype(np.int32)
    rows = np.ascontiguousarray(keys).view(f"V{keys[0].nbytes}").ravel()
    _, first, kinds = np.unique(rows, return_index=True, return_inverse=True)
    target = first[kinds]
    # A face may not use a vertex twice, so the corners of a collapsed one stay apart.
    faces = np.repeat(np.arange(len(surface.sizes)), surface.sizes)
    pairs = faces.astype(np.int64) * len(target) + target[surface.corners]
    _, pair, uses = np.unique(pairs, return_inverse=True, return_counts=True)
    apart = surface.corners[uses[pair] > 1]
    target[apart] = apart
    return _keeping(replace(surface, corners=target[surface.corners]), None)


def for_skinning(
    surface: CharacterMesh, joint_of_bone: Array
) -> tuple[CharacterMesh, dict[str, Array]]:
    """The surface sorted by its number of weights, and the attributes that the nodes read."""
    weights = np.zeros((len(surface.vertices), joint_of_bone.max() + 1), np.float32)
    for bone, joint in enumerate(joint_of_bone):
        weights[:, joint] += surface.weights[:, bone]
    counts = np.minimum((weights > 1e-4).sum(axis=1), MAX_WEIGHTS)
    order = np.argsort(counts, kind="stable")
    weights, counts = weights[order], counts[order]
    joints = np.argsort(-weights, axis=1, kind="stable")[:, : counts.max()]
    shares = np.take_along_axis(weights, joints, axis=1)
    shares[np.arange(counts.max()) >= counts[:, None]] = 0
    shares /= shares.sum(axis=1, keepdims=True)
    attributes = {"weights": counts}
    for column in range(counts.max()):
        attributes[f"joint_{column + 1}"] = joints[:, column]
        attributes[f"weight_{column + 1}"] = shares[:, column]
    return _keeping(surface, order), attributes


def _keeping(surface: CharacterMesh, vertices: Array | None) -> CharacterMesh:
    """Just these vertices in this order, or else those that faces use."""
    kept = np.unique(surface.corners) if vertices is None else vertices
    numbers = np.zeros(len(surface.vertices), int)
    numbers[kept] = np.arange(len(kept))
    return replace(
        surface,
        vertices=surface.vertices[kept],
        weights=surface.weights[kept],
        corners=numbers[surface.corners],
    )


def fill_mesh(mesh: Any, surface: CharacterMesh, materials: list[Any]) -> None:
    mesh.vertices.add(len(surface.vertices))
    mesh.loops.add(len(surface.corners))
    mesh.polygons.add(len(surface.sizes))
    set_attribute(mesh, "position", surface.vertices)
    mesh.loops.foreach_set("vertex_index", surface.corners.astype(np.int32))
    starts = np.cumsum(surface.sizes) - surface.sizes
    mesh.polygons.foreach_set("loop_start", starts.astype(np.int32))
    mesh.update(calc_edges=True)
    for material in materials:
        mesh.materials.append(material)
    set_attribute(mesh, "material_index", surface.slots, "FACE")
    if name := _add_layers(mesh, surface.uvs, "Default UVs"):
        mesh.uv_layers.active = mesh.uv_layers[name]
        mesh.uv_layers[name].active_render = True
    if name := _add_layers(mesh, surface.colours, "Default colours"):
        mesh.attributes.default_color_name = mesh.attributes.active_color_name = name
    _shade(mesh, surface, starts)


def _add_layers(mesh: Any, layers: dict[str, Array], spare_name: str) -> str | None:
    """Returns the default layer's name. It needs one of its own if the parts disagree."""
    if not layers:
        return None
    default = layers.get(DEFAULT, next(iter(layers.values())))
    named = {name: values for name, values in layers.items() if name != DEFAULT}
    chosen = next((n for n, values in named.items() if np.array_equal(values, default)), spare_name)
    for name, values in ({chosen: default} | named).items():
        set_attribute(mesh, name, values, "CORNER")
    return chosen


def _shade(mesh: Any, surface: CharacterMesh, starts: Array) -> None:
    """Sharp edges where the source's normals part. Custom normals, being slow, only if need be."""
    normals, corners = surface.normals, surface.corners
    facing = np.repeat(read(mesh.polygon_normals, "vector", 3), surface.sizes, axis=0)
    if np.mean(dot(normals, facing) > SAME_NORMAL) > 0.99:
        mesh.shade_flat()
        return
    following = np.arange(len(corners)) + 1
    following[starts + surface.sizes - 1] = starts
    ends = np.stack([normals, normals[following]], axis=1)
    ends = np.where((corners > corners[following])[:, None, None], ends[:, ::-1], ends)
    edges = read(mesh.loops, "edge_index", dtype=np.int32)
    one_side = np.zeros((len(mesh.edges), 2, 3))
    one_side[edges] = ends
    sharp = np.zeros(len(mesh.edges), bool)
    sharp[edges[dot(ends, one_side[edges]).min(axis=1) < SAME_NORMAL]] = True
    set_attribute(mesh, "sharp_edge", sharp, "EDGE")
    set_attribute(mesh, "sharp_face", surface.flat, "FACE")
    mesh.update()
    if np.mean(dot(read(mesh.corner_normals, "vector", 3), normals) > CLOSE_NORMAL) < 0.99:
        mesh.normals_split_custom_set(normals.tolist())  # kept relative to the faces, so they turn


CORNERS = np.array(list(product((0, 1), repeat=3)))
FACES = np.array(
    ((0, 1, 3, 2), (4, 6, 7, 5), (0, 4, 5, 1), (2, 3, 7, 6), (0, 2, 6, 4), (1, 5, 7, 3))
)


def add_proxy(
    made: NewBlocks,
    name: str,
    character: Character,
    surface: CharacterMesh,
    positions: Array,
    turns: Array,
) -> Any:
    """`positions` and `turns` are one pose. Hats and clothes count, since they are in `surface`."""
    carriers = skeleton_bones(character)[0][surface.weights.argmax(axis=1)]
    boxes = []
    for bone in np.unique(carriers).tolist():
        points = surface.vertices[carriers == bone] - character.skeleton.rest[bone]
        corners = np.where(CORNERS, points.max(axis=0), points.min(axis=0))
        boxes.append(positions[bone] + quaternions.rotate(turns[bone], corners))
    mesh = made.new(bpy.data.meshes, name)
    faces = FACES + 8 * np.arange(len(boxes))[:, None, None]
    mesh.from_pydata(np.concatenate(boxes).tolist(), [], faces.reshape(-1, 4).tolist())
    return made.new(bpy.data.objects, name, mesh)


def show_proxies(owned: set[Any], shown: bool) -> None:
    for tree in owned:
        node: Any = isinstance(tree, bpy.types.NodeTree) and tree.nodes.get(PROXY_SWITCH)
        if node and node.boolean != shown:
            node.boolean = shown
