"""Forward kinematics on tables with any leading shape."""

from __future__ import annotations

import numpy as np

from ..maths import quaternions
from ..maths.arrays import UP, Array
from ..model.clips import Clip, Skeleton


def pose(skeleton: Skeleton, hips: Array, rotations: Array) -> tuple[Array, Array]:
    """Each joint's position [..., bone, 3] and whole turn [..., bone, 4], in the root's space."""
    rest = skeleton.rest.astype(rotations.dtype)
    positions, turns = [rest[0] + hips], [rotations[..., 0, :]]
    for bone, parent in enumerate(skeleton.parents[1:], 1):
        positions.append(
            positions[parent] + quaternions.rotate(turns[parent], rest[bone] - rest[parent])
        )
        turns.append(quaternions.multiply(turns[parent], rotations[..., bone, :]))
    return np.stack(positions, axis=-2), np.stack(turns, axis=-2)


def in_world(skeleton: Skeleton, clip: Clip) -> tuple[Array, Array]:
    """The same for a clip, carried along by its root."""
    positions, turns = pose(skeleton, clip.hips, clip.rotations)
    facing = quaternions.from_axis_angle(UP, clip.yaw)[:, None]
    return clip.root[:, None] + quaternions.rotate(facing, positions), quaternions.multiply(
        facing, turns
    )


def soles(skeleton: Skeleton, positions: Array, turns: Array) -> Array:
    """[..., leg, 2, 3]: each heel and ball."""
    ankles = [leg.ankle for leg in skeleton.legs]
    rest = np.array([(leg.heel, leg.ball) for leg in skeleton.legs]).reshape(-1, 2, 3)
    offsets = rest - skeleton.rest[ankles, None]
    result: Array = positions[..., ankles, None, :] + quaternions.rotate(
        turns[..., ankles, None, :], offsets
    )
    return result
