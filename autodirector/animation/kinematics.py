"""Forward kinematics on tables with any leading shape."""

from __future__ import annotations

import numpy as np

from ..maths import quaternions
from ..maths.arrays import UP, Array, rotate_z
from ..model.clips import Clip, Skeleton


def forward_kinematics(skeleton: Skeleton, hips: Array, rotations: Array) -> tuple[Array, Array]:
    """Each joint's position [..., bone, 3] and whole turn [..., bone, 4], in the root's space."""
    rest = skeleton.rest.astype(rotations.dtype)
    positions, turns = [rest[0] + hips], [rotations[..., 0, :]]
    for bone, parent in enumerate(skeleton.parents[1:], 1):
        positions.append(
            positions[parent] + quaternions.rotate(turns[parent], rest[bone] - rest[parent])
        )
        turns.append(quaternions.multiply(turns[parent], rotations[..., bone, :]))
    return np.stack(positions, axis=-2), np.stack(turns, axis=-2)


def world_pose(skeleton: Skeleton, clip: Clip) -> tuple[Array, Array]:
    """The same for a clip, carried along by its root."""
    positions, turns = forward_kinematics(skeleton, clip.hips, clip.rotations)
    facing = quaternions.from_axis_angle(UP, clip.yaw)[:, None]
    return clip.root[:, None] + quaternions.rotate(facing, positions), quaternions.multiply(
        facing, turns
    )


def sole_points(skeleton: Skeleton, positions: Array, turns: Array) -> Array:
    """[..., leg, 2, 3]: each heel and ball."""
    ankles = [leg.ankle for leg in skeleton.legs]
    rest = np.array([(leg.heel, leg.ball) for leg in skeleton.legs]).reshape(-1, 2, 3)
    offsets = rest - skeleton.rest[ankles, None]
    result: Array = positions[..., ankles, None, :] + quaternions.rotate(
        turns[..., ankles, None, :], offsets
    )
    return result


def root_steps(clip: Clip) -> Array:
    """[frame, 4]: the root's move to the next frame, in its own space, and its turn."""
    steps = np.column_stack(
        [rotate_z(np.diff(clip.root, axis=0), -clip.yaw[:-1]), np.diff(clip.yaw)]
    )
    if not len(steps):
        return np.zeros((1, 4))
    return np.concatenate([steps, steps[:1] if clip.loops else steps[-1:]])


def integrate_steps(steps: Array) -> tuple[Array, Array]:
    """The root and yaw that such strides [frame, ..., 4] add up to, from the origin."""
    yaw = np.cumsum(steps[..., 3], axis=0) - steps[..., 3]
    moves = rotate_z(steps[..., :3], yaw)
    return np.cumsum(moves, axis=0) - moves, yaw
