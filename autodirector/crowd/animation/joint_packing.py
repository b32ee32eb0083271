"""Packs poses into the fewest table columns that give them back.

A moving bone costs one vector a pose: its turn, as an axis scaled by the angle. Its joint follows
from its parent's, unless it slides, as the pelvis does. A bone that never moves against its parent
costs nothing.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ...maths import quaternions
from ...maths.arrays import Array, length
from ...model.clips import Skeleton

CONSTANT_TOLERANCE = 4e-5  # metres, and parts of a quaternion
GRAIN_M = 2.5e-4  # over the body's whole height, the most that one step of a stored turn moves


@dataclass(frozen=True, eq=False)
class PackedJoints:
    of_bone: Array  # [bone]: the joint that moves each bone's skin
    parents: Array  # [joint]: or -1 where its place is stored
    offsets: Array  # [joint, 3]: from the parent, before the parent's turn
    turn_columns: Array  # [joint]
    place_columns: Array  # [joint]: where it has no parent
    binds: Array  # [joint, 4, 4]: from body space at rest into the joint's space
    table: Array  # [..., column, 3]
    depth: int  # the longest chain of parents


@dataclass(frozen=True, eq=False)
class _Joint:
    carrier: int  # the bone whose turn and place it takes
    parent: int
    offset: Array
    turn_column: int
    place_column: int
    depth: int


def pack_poses(skeleton: Skeleton, positions: Array, turns: Array, skinned: Array) -> PackedJoints:
    """Pack poses [..., bone, 3 or 4]. `skinned` [bone] says which bones carry any skin."""
    needed = skinned.copy()
    for bone in range(len(needed) - 1, 0, -1):
        needed[skeleton.parents[bone]] |= needed[bone]
    of_bone = np.zeros(len(needed), int)
    joints: list[_Joint] = []
    binds: list[Array] = []
    columns: list[Array] = []

    def column(values: Array) -> int:
        columns.append(values)
        return len(columns) - 1

    for bone in np.flatnonzero(needed).tolist():
        place, turn = positions[..., bone, :], turns[..., bone, :]
        above, offset, bend = int(of_bone[skeleton.parents[bone]]), None, None
        if bone:
            carrier = joints[above].carrier
            back = turns[..., carrier, :] * np.array((1, -1, -1, -1), turns.dtype)
            offset = _if_constant(quaternions.rotate(back, place - positions[..., carrier, :]))
            bends = quaternions.multiply(back, turn)
            opposite = bends @ bends.reshape(-1, 4)[0] < 0  # to the first one's hemisphere
            bend = _if_constant(np.where(opposite[..., None], -bends, bends))
        bind = _matrix(np.eye(3), -skeleton.rest[bone])
        if offset is None:
            joint = _Joint(bone, -1, np.zeros(3), column(_turn_vectors(turn)), column(place), 0)
        elif bend is None:
            depth = joints[above].depth + 1
            joint = _Joint(bone, above, offset, column(_turn_vectors(turn)), 0, depth)
        else:
            joint, bind = joints[above], _matrix(quaternions.to_matrix(bend), offset) @ bind
            if np.abs(bind - binds[above]).max() < CONSTANT_TOLERANCE:
                of_bone[bone] = above
                continue
        of_bone[bone] = len(joints)
        joints.append(joint)
        binds.append(bind)
    # Rounding to a power of two zeroes the low bits, which a compressed file then drops.
    step = np.float32(2.0 ** np.floor(np.log2(GRAIN_M / max(skeleton.height, 1.0))))
    table = np.stack(columns, axis=-2, dtype=np.float32)
    return PackedJoints(
        of_bone,
        np.array([joint.parent for joint in joints]),
        np.array([joint.offset for joint in joints]),
        np.array([joint.turn_column for joint in joints]),
        np.array([joint.place_column for joint in joints]),
        np.array(binds),
        np.rint(table / step) * step,
        max(joint.depth for joint in joints),
    )


def _if_constant(values: Array) -> Array | None:
    rows = values.reshape(-1, values.shape[-1])
    if np.abs(rows[-1] - rows[0]).max() >= CONSTANT_TOLERANCE:  # which settles most, quickly
        return None
    return rows[0].astype(float) if np.abs(rows - rows[0]).max() < CONSTANT_TOLERANCE else None


def _turn_vectors(turns: Array) -> Array:
    sine, cosine = length(turns[..., 1:]), turns[..., 0]
    angle = np.copysign(2 * np.arctan2(sine, np.abs(cosine)), cosine)
    result: Array = turns[..., 1:] * (angle / np.maximum(sine, 1e-12))[..., None]
    return result


def _matrix(turn: Array, shift: Array) -> Array:
    matrix = np.eye(4)
    matrix[:3, :3], matrix[:3, 3] = turn, shift
    return matrix
