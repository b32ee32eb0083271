"""Forward kinematics and root motion, on arrays with any leading shape.

In this package, `rotations` are local to a bone's parent, and `turns` are global rotations.
"""

from __future__ import annotations

import numpy as np

from ..maths import quaternions
from ..maths.arrays import Array, rotate_z, unit
from ..model.clips import Clip, Skeleton


def forward_kinematics(skeleton: Skeleton, hips: Array, rotations: Array) -> tuple[Array, Array]:
    """Joint positions [..., bone, 3] and global rotations [..., bone, 4], in the root's space."""
    rest = skeleton.rest.astype(rotations.dtype)
    positions, turns = [rest[0] + hips], [rotations[..., 0, :]]
    for bone, parent in enumerate(skeleton.parents[1:], 1):
        offset = quaternions.rotate(turns[parent], rest[bone] - rest[parent])
        positions.append(positions[parent] + offset)
        turns.append(quaternions.multiply(turns[parent], rotations[..., bone, :]))
    return np.stack(positions, axis=-2), np.stack(turns, axis=-2)


def world_pose(skeleton: Skeleton, clip: Clip) -> tuple[Array, Array]:
    """`forward_kinematics` for a clip, in world space."""
    positions, turns = forward_kinematics(skeleton, clip.hips, clip.rotations)
    facing = quaternions.about_z(clip.yaw)[:, None]
    positions = clip.root[:, None] + quaternions.rotate(facing, positions)
    return positions, quaternions.multiply(facing, turns)


def to_local_rotations(skeleton: Skeleton, turns: Array) -> Array:
    """Global rotations [frame, bone, 4], each made relative to its parent."""
    rotations = quaternions.relative(turns[:, skeleton.parents, :], turns)
    rotations[:, 0] = turns[:, 0]
    return rotations


def skinning_matrices(skeleton: Skeleton, clip: Clip) -> Array:
    """[frame, bone, 4, 4]: from each bone's rest pose to its pose, in the root's space."""
    rotations = unit(clip.rotations.astype(float))
    positions, turns = forward_kinematics(skeleton, clip.hips.astype(float), rotations)
    matrices = np.tile(np.eye(4), (*positions.shape[:2], 1, 1))
    matrices[..., :3, :3] = quaternions.to_matrix(turns)
    matrices[..., :3, 3] = positions - quaternions.rotate(turns, skeleton.rest)
    return matrices


def sole_points(skeleton: Skeleton, positions: Array, turns: Array) -> Array:
    """[..., leg, 2, 3]: the heel and ball of each foot, in a pose."""
    ankles = [leg.ankle for leg in skeleton.legs]
    rest = np.array([(leg.heel, leg.ball) for leg in skeleton.legs]).reshape(-1, 2, 3)
    offsets = quaternions.rotate(turns[..., ankles, None, :], rest - skeleton.rest[ankles, None])
    result: Array = positions[..., ankles, None, :] + offsets
    return result


def root_steps(clip: Clip) -> Array:
    """[frame, 4]: the root's move to the next frame, in its own space, and its change of yaw."""
    moves = rotate_z(np.diff(clip.root, axis=0), -clip.yaw[:-1])
    steps = np.column_stack([moves, np.diff(clip.yaw)])
    if not len(steps):
        return np.zeros((1, 4))
    return np.concatenate([steps, steps[:1] if clip.loops else steps[-1:]])


def integrate_steps(steps: Array) -> tuple[Array, Array]:
    """The root and yaw that `root_steps` [frame, ..., 4] add up to, from the origin."""
    yaw = np.cumsum(steps[..., 3], axis=0) - steps[..., 3]
    moves = rotate_z(steps[..., :3], yaw)
    return np.cumsum(moves, axis=0) - moves, yaw
