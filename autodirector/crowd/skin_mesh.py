"""A character's skinned mesh as arrays, and its preparation for skinning in Geometry Nodes."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..maths.arrays import Array

DEFAULT_LAYER = ""  # the key of the UV map, or the colours, that a shader gets when it names none
MAX_WEIGHTS = 8  # four can leave a skirt 8 mm out, and only vertices with more pay for more
WELD_M = 1e-5


@dataclass(frozen=True, eq=False)
class CharacterMesh:
    vertices: Array  # [vertex, 3]
    weights: Array  # [vertex, bone of the rig]: each row sums to 1
    corners: Array  # [corner]: vertices, face after face
    sizes: Array  # [face]: its number of corners
    flat: Array  # [face]
    slots: Array  # [face]: indices into `materials`
    normals: Array  # [corner, 3]
    uvs: dict[str, Array]  # [corner, 2]
    colours: dict[str, Array]  # [corner, 4]
    materials: list[Any]  # the source's own, or None


def join_meshes(parts: list[CharacterMesh]) -> CharacterMesh:
    materials = list(dict.fromkeys(p.materials[slot] for p in parts for slot in np.unique(p.slots)))
    numbers = {material: number for number, material in enumerate(materials)}
    starts = np.cumsum([0, *(len(part.vertices) for part in parts[:-1])])

    def join(arrays: Iterable[Array]) -> Array:
        return np.concatenate(list(arrays))

    def layers(each: list[dict[str, Array]], blank: tuple[float, ...]) -> dict[str, Array]:
        return {
            name: join(
                own.get(name, own.get(DEFAULT_LAYER, np.tile(blank, (len(part.corners), 1))))
                for own, part in zip(each, parts, strict=True)
            )
            for name in dict.fromkeys(name for own in each for name in own)
        }

    return CharacterMesh(
        join(part.vertices for part in parts),
        join(part.weights for part in parts),
        join(part.corners + start for part, start in zip(parts, starts, strict=True)),
        join(part.sizes for part in parts),
        join(part.flat for part in parts),
        join(np.array([numbers.get(m, 0) for m in part.materials])[part.slots] for part in parts),
        join(part.normals for part in parts),
        layers([part.uvs for part in parts], (0.0, 0.0)),
        layers([part.colours for part in parts], (1.0, 1.0, 1.0, 1.0)),
        materials,
    )


def welded(skin: CharacterMesh) -> CharacterMesh:
    """Join vertices that always coincide. glTF splits them at every seam, often four times over."""
    keys = np.c_[skin.vertices / WELD_M, skin.weights * 1e3].round().astype(np.int32)
    rows = np.ascontiguousarray(keys).view(f"V{keys[0].nbytes}").ravel()
    _, first, kinds = np.unique(rows, return_index=True, return_inverse=True)
    target = first[kinds]
    # A face may not use a vertex twice, so the corners of a collapsed one stay apart.
    faces = np.repeat(np.arange(len(skin.sizes)), skin.sizes)
    pairs = faces.astype(np.int64) * len(target) + target[skin.corners]
    _, pair, uses = np.unique(pairs, return_inverse=True, return_counts=True)
    apart = skin.corners[uses[pair] > 1]
    target[apart] = apart
    corners = target[skin.corners]
    return _select_vertices(replace(skin, corners=corners), np.unique(corners))


def for_skinning(
    skin: CharacterMesh, joint_of_bone: Array
) -> tuple[CharacterMesh, dict[str, Array]]:
    """The mesh with vertices sorted by weight count, and their joint and weight attributes."""
    weights = np.zeros((len(skin.vertices), joint_of_bone.max() + 1), np.float32)
    for bone, joint in enumerate(joint_of_bone):
        weights[:, joint] += skin.weights[:, bone]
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
    return _select_vertices(skin, order), attributes


def _select_vertices(skin: CharacterMesh, kept: Array) -> CharacterMesh:
    numbers = np.zeros(len(skin.vertices), int)
    numbers[kept] = np.arange(len(kept))
    vertices, weights = skin.vertices[kept], skin.weights[kept]
    return replace(skin, vertices=vertices, weights=weights, corners=numbers[skin.corners])
