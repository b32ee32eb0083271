"""Makes cards that turn to face the camera block the view from every side, as they will."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from ...maths.arrays import Array, transform
from ...model.geometry import ShapeTable
from ...model.scene_sample import SampledObject
from .parts import to_4x4

TURNS = np.radians((45, 90, 135))  # from any side, one of the four shows 92% of its width
MAX_THICKNESS_SHARE = 0.25  # of its width: anything thicker blocks about the same from all sides
MAX_VERTICES = 200  # of each mesh, to measure that on


def add_turned_copies(items: Sequence[SampledObject], turning: Mapping[str, int | None]) -> None:
    """Add copies of each flat thing's shapes, turned about the object that turns it.

    `turning` has those objects' names, each with its own axis of turning, or None for the vertical.
    """
    pivots: dict[int, int] = {}
    groups = defaultdict(list)
    for index, item in enumerate(items if turning else ()):  # parents come first
        if (item.plain_name or item.name) in turning:
            pivots[index] = index
        elif item.parent in pivots:
            pivots[index] = pivots[item.parent]
        if index in pivots and item.shapes and item.skin is None:
            groups[items[pivots[index]]].append(item)
    for pivot, members in groups.items():
        pose, locked = pivot.poses[0], turning[pivot.plain_name or pivot.name]
        axis = np.array((0, 0, 1.0)) if locked is None else pose[:, locked]
        if not (axis.any() and _is_flat(members)):
            continue
        turns = [_turn_about(pose[:, 3], axis / np.linalg.norm(axis), angle) for angle in TURNS]
        for item in members:
            world = to_4x4(item.poses[0])
            local = np.linalg.pinv(world) @ turns @ world
            shapes = ShapeTable.of(item.shapes)
            item.shapes = ShapeTable.joined([shapes, *map(shapes.moved, local)])


def _is_flat(members: Sequence[SampledObject]) -> bool:
    points = np.concatenate(
        [
            transform(
                to_4x4(item.poses[0]) @ matrix, vertices[:: len(vertices) // MAX_VERTICES + 1]
            )
            for item in members
            for vertices, matrix in ((mesh.vertices, matrix) for mesh, matrix in item.shapes)
        ]
    )
    centred = points - points.mean(axis=0)
    thickness, width, _ = np.linalg.eigvalsh(centred.T @ centred)  # squared
    return bool(thickness < MAX_THICKNESS_SHARE**2 * width)


def _turn_about(point: Array, axis: Array, angle: float) -> Array:
    """[4, 4], by Rodrigues' formula."""
    cross, matrix = np.cross(np.eye(3), axis), np.eye(4)
    matrix[:3, :3] += np.sin(angle) * cross + (1 - np.cos(angle)) * cross @ cross
    matrix[:3, 3] = point - matrix[:3, :3] @ point
    return matrix
