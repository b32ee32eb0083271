"""Foot locking: removes foot sliding from many bodies at once (after Kovar's footskate cleanup).

It holds each foot still on the ground through each stance (an unbroken run of contact), lowers the
hips until the legs reach, and solves the legs. Arrays are [frame, body].
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ..maths import quaternions
from ..maths.arrays import UP, Array, ramp, rotate_z
from ..maths.filters import dilate, smooth
from ..model.clips import Clip, Skeleton
from .clip_editing import sub_skeleton
from .foot_planting import STUB_LENGTH, TOE_LENGTH, FootTrack, plant_foot
from .ik import FORWARD, hip_drop, longest_reach, solve_limb
from .kinematics import forward_kinematics, integrate_steps, root_steps, sole_points
from .stairs import GroundQuery

MAX_CROUCH = 0.09  # body heights; a target that needs more is not reached
SWING_CLEARANCE = 0.016  # body heights; or a blended or retimed stride scuffs the ground
CROUCH_LEAD_S = 0.08  # the hips sink this early, and rise this late
CROUCH_BLUR = 0.7  # of that time
TOE_FREE, TOE_DOWN = 0.05, 0.005  # body heights: the toes bend as the ball sinks between these
MAX_TOE_RAD = 1.2
# On stairs the hips may sink further, in body heights, and they move more slowly.
STAIR_CROUCH, STAIR_LEAD_S = 0.17, 0.125


@dataclass(frozen=True, eq=False)
class PoseBatch:
    """A `Clip`'s arrays for many bodies: [frame, body, ...]."""

    root: Array
    yaw: Array
    hips: Array
    rotations: Array
    contacts: Array


def lock_feet(
    skeleton: Skeleton,
    bodies: PoseBatch,
    fps: float,
    ground: GroundQuery | None = None,
    clearance: float = 0.0,
) -> PoseBatch:
    """The poses with each planted foot held still on the `ground`, or else level with its root.

    In mid-swing, a sole is at least `clearance` body heights up.
    """
    if not skeleton.legs:
        return bodies
    lower, bones = sub_skeleton(skeleton, [leg.toe for leg in skeleton.legs if leg.toe >= 0])
    positions, turns = forward_kinematics(lower, bodies.hips, bodies.rotations[:, :, bones])
    feet, level = sole_points(lower, positions, turns), bodies.root[..., 2]
    facing = quaternions.about_z(bodies.yaw)
    goals, planted = [], bodies.contacts.copy()
    for side, leg in enumerate(lower.legs):
        ankle = positions[:, :, leg.ankle]
        foot = FootTrack(
            bodies.root + rotate_z(ankle, bodies.yaw),
            quaternions.multiply(facing, turns[:, :, leg.ankle]),
            rotate_z(feet[:, :, side] - ankle[:, :, None], bodies.yaw[..., None]),
            bodies.contacts[..., side],
            TOE_LENGTH if leg.toe >= 0 else STUB_LENGTH,
            level,
            np.zeros(level.shape, bool),
        )
        supported = np.delete(planted, side, axis=2).any(axis=2)
        foot = plant_foot(foot, level, ground, skeleton.height, fps, supported, clearance)
        planted[..., side] = foot.planted
        target = rotate_z(foot.ankle - bodies.root, -bodies.yaw)
        goals.append((target, quaternions.relative(facing, foot.turn), foot))
    needs = [
        hip_drop(positions[:, :, leg.hip], target, longest_reach(lower, leg.chain, positions))
        for leg, (target, *_) in zip(lower.legs, goals, strict=True)
    ]
    crouch = _crouch(
        needs, [foot for *_, foot in goals], level + bodies.hips[..., 2], skeleton.height, fps
    )
    drop = -UP * crouch[..., None]
    positions = positions + drop[:, :, None]

    rotations = bodies.rotations.copy()
    for leg, (target, turn, foot) in zip(lower.legs, goals, strict=True):
        chain, above = leg.chain, turns[:, :, lower.parents[leg.hip]]
        solved = [above, *solve_limb(lower, chain, positions, turns, target, turn)]
        if leg.toe >= 0:
            toe = quaternions.multiply(solved[-1], rotations[:, :, bones[leg.toe]])
            ball = foot.ankle[..., 2] + foot.sole[:, :, 1, 2] - foot.floor
            solved.append(_bend_toe(toe, solved[-1], ball * ~foot.planted / skeleton.height))
            chain.append(leg.toe)
        for bone, parent, own in zip(chain, solved, solved[1:], strict=False):
            rotations[:, :, bones[bone]] = quaternions.relative(parent, own)
    hips = (bodies.hips + drop).astype(bodies.hips.dtype)
    return replace(bodies, hips=hips, rotations=rotations, contacts=planted)


def _crouch(
    needs: list[Array], feet: list[FootTrack], z: Array, height: float, fps: float
) -> Array:
    """How far the hips sink, given how far each leg `needs` them to to reach its foot.

    `z` is their height. On stairs it is smoothed, since a root may take each step at once.
    """
    need = np.where([foot.planted for foot in feet], needs, -np.inf).max(axis=0)
    lead = max(1, round(CROUCH_LEAD_S * fps))
    crouch = smooth(np.minimum(dilate(need, lead), MAX_CROUCH * height).clip(0), CROUCH_BLUR * lead)
    stepping = np.any([foot.stepping for foot in feet], axis=0)
    if len(climbers := np.flatnonzero(stepping.any(axis=0))):
        lead = max(1, round(STAIR_LEAD_S * fps))
        blur, z = CROUCH_BLUR * lead, z[:, climbers]
        share = smooth(dilate(stepping[:, climbers], 2 * lead), blur)
        jolts = z - smooth(z, blur, keep_slope=True)
        need = np.clip(need[:, climbers] - jolts, 0, STAIR_CROUCH * height)
        crouch[:, climbers] += share * (
            smooth(dilate(need, lead), blur) + jolts - crouch[:, climbers]
        )
    return crouch


def _bend_toe(toe: Array, foot: Array, ball_height: Array) -> Array:
    """The toe's global rotation, bent up so that it does not dig in when the heel lifts."""
    ahead = quaternions.rotate(toe, FORWARD)
    dip = np.maximum(np.arcsin(np.clip(-ahead[..., 2], -1, 1)), 0)
    dip = np.minimum(dip * ramp(ball_height, TOE_FREE, TOE_DOWN), MAX_TOE_RAD)
    hinge = quaternions.rotate(foot, np.array((-1.0, 0.0, 0.0)))
    return quaternions.multiply(quaternions.from_axis_angle(hinge, dip), toe)


def lock_clip(
    skeleton: Skeleton, clip: Clip, ground: GroundQuery | None = None, clearance: float = 0.0
) -> Clip:
    """`lock_feet` for one clip. A loop is locked as the middle of three laps, so it closes."""
    span = len(clip) - 1
    rows = np.arange(3 * span + 1) % span if clip.loops and span else np.arange(len(clip))
    root, yaw = integrate_steps(root_steps(clip)[rows]) if clip.loops else (clip.root, clip.yaw)
    tables = (root, yaw, clip.hips[rows], clip.rotations[rows], clip.contacts[rows])
    bodies = PoseBatch(*(table[:, None] for table in tables))
    locked = lock_feet(skeleton, bodies, clip.fps, ground, clearance)
    kept = span + np.arange(len(clip)) % span if clip.loops and span else rows
    hips, rotations, down = (t[kept, 0] for t in (locked.hips, locked.rotations, locked.contacts))
    return replace(clip, hips=hips, rotations=rotations, contacts=down)
