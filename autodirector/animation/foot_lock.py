"""Locks the feet of many bodies at once: plants them, lowers the hips, and bends the legs."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ..maths import quaternions
from ..maths.arrays import UP, Array, flat, length, ramp, rotate_z
from ..maths.filters import shift, smooth
from ..model.clips import Clip, Leg, Skeleton
from .footprints import Foot, Ground, plant
from .ik import FORWARD, longest_reach, solve_limb
from .kinematics import forward_kinematics, integrate_steps, root_steps, sole_points

MAX_CROUCH = 0.09  # body heights; a target that needs more is not reached
SWING_CLEARANCE = (
    0.016  # body heights; mixed with a stand or retimed, a stride would scuff the ground
)


@dataclass(frozen=True, eq=False)
class PoseBatch:
    """A `Clip`'s tables with a second axis: [frame, body, ...]."""

    root: Array
    yaw: Array
    hips: Array
    rotations: Array
    contacts: Array


def lock_feet(
    skeleton: Skeleton,
    bodies: PoseBatch,
    fps: float,
    ground: Ground | None = None,
    clearance: float = 0.0,
) -> PoseBatch:
    """With no `ground`, the floor is level with each root."""
    if not skeleton.legs:
        return bodies
    lower, bones = _lower_body(skeleton)
    positions, turns = forward_kinematics(lower, bodies.hips, bodies.rotations[:, :, bones])
    feet, level = sole_points(lower, positions, turns), bodies.root[..., 2]
    facing = quaternions.from_axis_angle(UP, bodies.yaw)
    goals, crouch, planted = [], np.zeros(level.shape), bodies.contacts.copy()
    for side, leg in enumerate(lower.legs):
        ankle = positions[:, :, leg.ankle]
        foot = Foot(
            bodies.root + rotate_z(ankle, bodies.yaw),
            quaternions.multiply(facing, turns[:, :, leg.ankle]),
            rotate_z(feet[:, :, side] - ankle[:, :, None], bodies.yaw[..., None]),
            bodies.contacts[..., side],
        )
        supported = np.delete(planted, side, axis=2).any(axis=2)
        foot = plant(foot, level, ground, skeleton.height, fps, supported, clearance)
        planted[..., side] = foot.planted
        target = rotate_z(foot.ankle - bodies.root, -bodies.yaw)
        goals.append((target, quaternions.multiply(quaternions.inverse(facing), foot.turn), foot))
        arm, reach = positions[:, :, leg.hip] - target, longest_reach(lower, leg, positions)
        highest = np.sqrt(np.maximum(reach**2 - length(flat(arm)) ** 2, 0))
        crouch = np.maximum(crouch, (arm[..., 2] - highest) * foot.planted)
    spread = max(1, round(0.08 * fps))
    crouch = np.max([shift(crouch, lag) for lag in range(-spread, spread + 1)], axis=0)
    drop = -UP * smooth(np.minimum(crouch, MAX_CROUCH * skeleton.height), 0.7 * spread)[..., None]
    positions = positions + drop[:, :, None]

    rotations = bodies.rotations.copy()
    for leg, (target, turn, foot) in zip(lower.legs, goals, strict=True):
        whole = [
            turns[:, :, lower.parents[leg.hip]],
            *solve_limb(lower, leg, positions, turns, target, turn),
        ]
        chain = [leg.hip, leg.knee, leg.ankle]
        if leg.toe >= 0:
            toe = quaternions.multiply(whole[-1], rotations[:, :, bones[leg.toe]])
            clearance = foot.ankle[..., 2] + foot.sole[:, :, 1, 2] - level
            whole.append(
                _toe_on_ground(toe, whole[-1], clearance * ~foot.planted / skeleton.height)
            )
            chain.append(leg.toe)
        for bone, parent, own in zip(chain, whole, whole[1:], strict=False):
            rotations[:, :, bones[bone]] = quaternions.multiply(quaternions.inverse(parent), own)
    hips = (bodies.hips + drop).astype(bodies.hips.dtype)
    return replace(bodies, hips=hips, rotations=rotations, contacts=planted)


def _toe_on_ground(toe: Array, foot: Array, clearance: Array) -> Array:
    """When the heel lifts, the toes bend and do not dig in."""
    ahead = quaternions.rotate(toe, FORWARD)
    dip = np.maximum(np.arcsin(np.clip(-ahead[..., 2], -1, 1)), 0) * ramp(clearance, 0.05, 0.005)
    hinge = quaternions.rotate(foot, np.array((-1.0, 0.0, 0.0)))
    return quaternions.multiply(quaternions.from_axis_angle(hinge, np.minimum(dip, 1.2)), toe)


def _lower_body(skeleton: Skeleton) -> tuple[Skeleton, list[int]]:
    """Only the legs and what they hang from, and which of the skeleton's bones those are."""
    wanted = {bone for leg in skeleton.legs for bone in (leg.ankle, leg.toe) if bone >= 0}
    for bone in reversed(range(1, len(skeleton.names))):
        if bone in wanted:
            wanted.add(skeleton.parents[bone])
    bones = sorted(wanted)
    new = {old: number for number, old in enumerate(bones)} | {-1: -1}
    legs = [
        Leg(new[g.hip], new[g.knee], new[g.ankle], new[g.toe], g.heel, g.ball)
        for g in skeleton.legs
    ]
    names, parents = [skeleton.names[b] for b in bones], [new[skeleton.parents[b]] for b in bones]
    return Skeleton(
        tuple(names), tuple(parents), skeleton.rest[bones], tuple(legs), skeleton.height
    ), bones


def lock_clip(
    skeleton: Skeleton, clip: Clip, ground: Ground | None = None, clearance: float = 0.0
) -> Clip:
    """The same for one clip. A loop is locked as the middle of three laps, so it still closes."""
    span = len(clip) - 1
    rows = np.arange(3 * span + 1) % span if clip.loops and span else np.arange(len(clip))
    root, yaw = integrate_steps(root_steps(clip)[rows]) if clip.loops else (clip.root, clip.yaw)
    tables = (root, yaw, clip.hips[rows], clip.rotations[rows], clip.contacts[rows])
    bodies = PoseBatch(*(table[:, None] for table in tables))
    locked = lock_feet(skeleton, bodies, clip.fps, ground, clearance)
    kept = span + np.arange(len(clip)) % span if clip.loops and span else rows
    return replace(
        clip,
        hips=locked.hips[kept, 0],
        rotations=locked.rotations[kept, 0],
        contacts=locked.contacts[kept, 0],
    )
