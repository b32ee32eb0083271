"""A light stand-in for the viewport: a box round whatever each bone carries, in one pose."""

from __future__ import annotations

from itertools import product
from typing import Any

import bpy
import numpy as np

from ...maths import quaternions
from ...maths.arrays import Array
from ..character import Character
from .made import Made
from .parts import Surface, skeleton_bones
from .store import PROXY_SWITCH

CORNERS = np.array(list(product((0, 1), repeat=3)))
FACES = np.array(
    ((0, 1, 3, 2), (4, 6, 7, 5), (0, 4, 5, 1), (2, 3, 7, 6), (0, 2, 6, 4), (1, 5, 7, 3))
)


def add_proxy(
    made: Made, name: str, character: Character, surface: Surface, positions: Array, turns: Array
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
