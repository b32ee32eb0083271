"""Builds skinned meshes by lofting through rings of points."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ...maths.arrays import Array, unit
from .appearance import SLOTS
from .skeleton import BONES, INDEX, MIRROR

Skin = str | Mapping[str, float]  # one bone, or several with their weights

_MIRRORED_BONE = [
    INDEX[bone.name[:-1] + {"L": "R", "R": "L"}[bone.name[-1]]] if "." in bone.name else index
    for index, bone in enumerate(BONES)
]


@dataclass(frozen=True)
class LoftedMesh:
    vertices: Array  # [vertex, 3]
    weights: Array  # [vertex, bone]; each row sums to 1
    faces: list[tuple[int, ...]]
    slots: list[int]  # [face] index into SLOTS


def loft(rings: ArrayLike, skin: Skin | Sequence[Skin], slot: str | Sequence[str]) -> LoftedMesh:
    """A closed tube through `rings` [ring, point, 3].

    `skin` and `slot` are for all of it or for each ring; a ring's slot colours the band after it.
    """
    points = np.asarray(rings, dtype=float)
    count, around = points.shape[:2]
    skins = [skin] * count if isinstance(skin, str | Mapping) else skin
    slots = [SLOTS.index(name) for name in ([slot] * count if isinstance(slot, str) else slot)]
    weights = np.zeros((count, around, len(BONES)))
    for ring, bones in zip(weights, skins, strict=True):
        for bone, weight in ({bones: 1.0} if isinstance(bones, str) else bones).items():
            ring[:, INDEX[bone]] = weight
    grid = np.arange(count * around).reshape(count, around)
    onward = np.roll(grid, -1, axis=1)
    quads = np.stack([grid[:-1], onward[:-1], onward[1:], grid[1:]], axis=-1).reshape(-1, 4)
    faces = [tuple(face.tolist()) for face in (*quads, grid[0, ::-1], grid[-1])]
    vertices = points.reshape(-1, 3)
    if _volume(vertices, faces) < 0:
        faces = [face[::-1] for face in faces]
    face_slots = [*np.repeat(slots[:-1], around).tolist(), slots[0], slots[-1]]
    return LoftedMesh(vertices, weights.reshape(len(vertices), -1), faces, face_slots)


def oval(centre: ArrayLike, across: ArrayLike, deep: ArrayLike, points: int) -> Array:
    """[point, 3]: an ellipse with the two given half-axes."""
    angles = 2 * np.pi * np.arange(points) / points
    result: Array = np.c_[np.sin(angles), np.cos(angles)] @ np.array([across, deep]) + centre
    return result


def cord(path: ArrayLike, radii: Sequence[float], across: ArrayLike, points: int) -> Array:
    """Circular rings [ring, point, 3] along a path that stays perpendicular to `across`."""
    centres, side = np.asarray(path, dtype=float), np.asarray(across, dtype=float)
    deep = unit(np.cross(np.gradient(centres, axis=0), side))
    return np.array(
        [oval(c, r * side, r * d, points) for c, r, d in zip(centres, radii, deep, strict=True)]
    )


def join(parts: Sequence[LoftedMesh]) -> LoftedMesh:
    faces, start = list[tuple[int, ...]](), 0
    for part in parts:
        faces += [tuple(start + index for index in face) for face in part.faces]
        start += len(part.vertices)
    vertices = np.concatenate([part.vertices for part in parts])
    weights = np.concatenate([part.weights for part in parts])
    return LoftedMesh(vertices, weights, faces, [slot for part in parts for slot in part.slots])


def both_sides(*parts: LoftedMesh) -> LoftedMesh:
    """The parts of the left side, joined with their mirror images."""
    left = join(parts)
    faces = [face[::-1] for face in left.faces]
    right = LoftedMesh(left.vertices * MIRROR, left.weights[:, _MIRRORED_BONE], faces, left.slots)
    return join([left, right])


def _volume(vertices: Array, faces: list[tuple[int, ...]]) -> float:
    """The signed volume, which is negative if the mesh is inside out."""
    fans = [(face[0], face[i], face[i + 1]) for face in faces for i in range(1, len(face) - 1)]
    return float(np.linalg.det(vertices[np.array(fans)]).sum() / 6)
