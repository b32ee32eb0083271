"""Retargeting: copies a clip's rotations to another skeleton, by bone name or by humanoid role."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

import numpy as np

from ...core.errors import MAX_LISTED, UserError
from ...maths import quaternions
from ...maths.arrays import UP, Array, dot, flat, length, ramp, runs, unit
from ...maths.filters import dilate, smooth, smoothstep
from ...model.clips import Clip, Skeleton
from ..clip_editing import filter_looped, resample_clip, sole_tracks
from ..ik import hip_drop, solve_hinge
from ..ingest.source_clip import SourceClip
from ..kinematics import forward_kinematics, sole_points, world_pose
from ..rig.body_space import HIP_HEIGHT_M, body_scale, leg_length
from ..rig.bone_names import without_prefix
from ..rig.bone_tree import BoneTree
from ..rig.humanoid import ARM, LEG, SIDES
from .fingers import finger_pairs, relaxed_hands

SAME_JOINT_M = 0.003
MIN_SHARED_BONES = 0.8  # of the larger skeleton's, to copy by name
FEET_APART_RAD, MAX_SPREAD_RAD = 0.015, 0.08  # a mesh has thicker shoes and calves than markers do
SHOULDER_FOLLOWS = 0.17  # radians of the collarbone, as the arm rises by its own length
STILL_W = 0.9999  # a quaternion with a larger w is no rotation

# For fitting the clip to its new legs. Metres are for an adult, and scale with the body.
MIN_TRAVEL_M, STRIDE_LIMITS = 0.3, (0.7, 1.3)
MAX_SHIFT_M = 0.25  # of a foot, from where the clip has it
ROLL_M = 0.02  # twice the heel's height over the ball, at which the ball is the pivot
MAX_SAG_M, SAG_LEAD_S, SAG_BLUR_S, HEIGHT_BLUR_S = 0.06, 0.06, 0.05, 0.08  # for the hips
TOE_LENGTH, MAX_TOE_RAD, TOE_BLUR_S = 0.8, 1.1, 0.04  # the length is over that from heel to ball
MAX_EXTENSION = 0.997  # nearer to straight than this, a knee snaps


def retarget(
    source: SourceClip, target: Skeleton, fps: float, relaxed: Array | None = None
) -> Clip:
    """The clip on the `target` skeleton at `fps`, with its feet planted.

    `relaxed` [bone, 4] is a pose of the target, for fingers that the source does not move.
    """
    clip = resample_clip(source.clip, fps)
    same = _same_proportions(source.skeleton, target)
    if same or not (source.skeleton.roles and target.roles):
        clip = _transfer_by_name(source.skeleton, target, clip)
    else:
        clip = _transfer_by_role(source.skeleton, target, clip, relaxed)
    if not target.legs:
        return clip
    if source.in_place or not same:
        clip = _fit_stride(target, clip)
    return filter_looped(clip, partial(_fit_legs, target)) if clip.contacts.any() else clip


def _same_proportions(a: Skeleton, b: Skeleton) -> bool:
    """Whether they are alike but for size and the prefix of their names."""
    return (
        a.parents == b.parents
        and list(map(without_prefix, a.names)) == list(map(without_prefix, b.names))
        and bool(length(a.rest / body_scale(a) - b.rest / body_scale(b)).max() < SAME_JOINT_M)
    )


def _transfer_by_name(source: Skeleton, target: Skeleton, clip: Clip) -> Clip:
    """Copy local rotations between bones of the same name, and scale the travel."""
    theirs, ours = ([without_prefix(name) for name in each.names] for each in (source, target))
    unmatched = [name for name in source.names if without_prefix(name) not in ours]
    shared = len(theirs) - len(unmatched)
    too_few = shared < MIN_SHARED_BONES * max(len(theirs), len(ours))
    if too_few or len(source.legs) != len(target.legs):
        unmatched = unmatched or [name for name in ours if name not in theirs]
        raise wrong_skeleton_error(clip.name, unmatched)
    rotations = np.tile(quaternions.IDENTITY, (len(clip), len(ours), 1))
    for bone, name in enumerate(ours):
        if name in theirs:
            rotations[:, bone] = clip.rotations[:, bone if theirs == ours else theirs.index(name)]
    factor = body_scale(target) / body_scale(source)
    return replace(clip, root=clip.root * factor, hips=clip.hips * factor, rotations=rotations)


def wrong_skeleton_error(clip: str, unmatched: list[str]) -> UserError:
    more = f" and {len(unmatched) - MAX_LISTED} more" if len(unmatched) > MAX_LISTED else ""
    return UserError(
        f"The clip '{clip}' is for another skeleton. These bones have no match: "
        f"{', '.join(unmatched[:MAX_LISTED])}{more}. Use a clip made for this character, or, if "
        "both are humanoids, name their limbs in a bone map."
    )


def _transfer_by_role(
    source: Skeleton, target: Skeleton, clip: Clip, relaxed: Array | None
) -> Clip:
    """Point each of a humanoid's limbs as the source's points, whatever the two rest poses."""
    positions, turns = forward_kinematics(source, clip.hips, clip.rotations)
    wanted = {0: turns[:, 0]} | _trunk_turns(source, target, turns)
    rotations = np.tile(relaxed_hands(target, relaxed), (len(clip), 1, 1))
    for side in SIDES:
        for role in (f"shoulder.{side}", f"foot.{side}"):  # both rest poses have these level
            if role in source.roles and role in target.roles:
                wanted[target.roles[role]] = turns[:, source.roles[role]]
        for limb in (LEG, ARM):
            theirs, ours = ([s.roles[f"{part}.{side}"] for part in limb] for s in (source, target))
            align = quaternions.IDENTITY  # from the target's rest pose to the source's
            for part in (0, 1):
                have = quaternions.rotate(align, np.diff(target.rest[ours], axis=0)[part])
                want = np.diff(source.rest[theirs], axis=0)[part]
                align = quaternions.multiply(quaternions.between(have, want), align)
                wanted[ours[part]] = quaternions.multiply(turns[:, theirs[part]], align)
            # Where fingers hang straight from the forearm, no one bone is the hand.
            if limb is ARM and target.parents.count(ours[1]) <= 3:
                wanted[ours[2]] = quaternions.multiply(turns[:, theirs[2]], align)
                for their, our in finger_pairs(source, target, side):
                    wanted[our] = quaternions.multiply(turns[:, their], align)
        _spread_leg(source, target, side, wanted)
        _drop_shoulder(source, target, side, clip, wanted)
    turned = [wanted[0]]
    rotations[:, 0] = wanted[0]
    for bone, parent in enumerate(target.parents[1:], 1):
        if bone in wanted:
            rotations[:, bone] = quaternions.relative(turned[parent], wanted[bone])
        turned.append(quaternions.multiply(turned[parent], rotations[:, bone]))

    # Rigs put the pelvis anywhere, so it is the point between the hip joints that is matched.
    factor = leg_length(target) / leg_length(source)
    middle = positions[:, [leg.hip for leg in source.legs]].mean(axis=1)
    taller = body_scale(target) - factor * body_scale(source)
    middle = factor * middle + UP * HIP_HEIGHT_M * taller
    placed = forward_kinematics(target, np.zeros_like(clip.hips), rotations)[0]
    hips = middle - placed[:, [leg.hip for leg in target.legs]].mean(axis=1)
    rotations = quaternions.continuous(rotations)
    return replace(clip, root=clip.root * factor, hips=hips, rotations=rotations)


def _spread_leg(source: Skeleton, target: Skeleton, side: str, wanted: dict[int, Array]) -> None:
    """Swing a leg out in `wanted`: under narrower hips the same angles would cross the feet."""
    thigh = f"thigh.{side}"
    theirs, ours = (abs(s.rest[s.roles[thigh], 0]) / leg_length(s) for s in (source, target))
    angle = np.clip(theirs - ours + FEET_APART_RAD, 0, MAX_SPREAD_RAD) * (1 if side == "L" else -1)
    out = quaternions.from_axis_angle(quaternions.rotate(wanted[0], -np.eye(3)[1]), angle)
    for bone in (target.roles[thigh], target.roles[f"shin.{side}"]):
        wanted[bone] = quaternions.multiply(out, wanted[bone])


def _drop_shoulder(
    source: Skeleton, target: Skeleton, side: str, clip: Clip, wanted: dict[int, Array]
) -> None:
    """Have a collarbone follow its arm in `wanted`, if the source leaves it in a shrug."""
    role = f"shoulder.{side}"
    chest = wanted.get(target.roles["chest"])
    if role not in target.roles or chest is None:
        return
    if role in source.roles and np.abs(clip.rotations[:, source.roles[role], 0]).min() < STILL_W:
        return
    arm, elbow = target.roles[f"upper_arm.{side}"], target.roles[f"forearm.{side}"]
    at_rest = unit(target.rest[elbow] - target.rest[arm])
    turn = quaternions.relative(chest, wanted[arm])
    lift = SHOULDER_FOLLOWS * (quaternions.rotate(turn, at_rest)[:, 2] - at_rest[2])
    lifted = quaternions.from_axis_angle((0, -1 if side == "L" else 1, 0), lift)
    wanted[target.roles[role]] = quaternions.multiply(chest, lifted)


def _trunk_turns(source: Skeleton, target: Skeleton, turns: Array) -> dict[int, Array]:
    """Global rotations for the spine and neck, interpolated along the source's by length."""
    wanted = {}
    for low, high in (("hips", "chest"), ("chest", "head")):
        if high not in source.roles or high not in target.roles:
            continue
        theirs, their_places = _bones_between(source, low, high)
        ours, our_places = _bones_between(target, low, high)
        at = np.interp(our_places, their_places, np.arange(len(theirs)))
        for bone, place in zip(ours[1:], at[1:], strict=True):
            below, above = theirs[int(place)], theirs[int(np.ceil(place))]
            wanted[bone] = quaternions.slerp(turns[:, below], turns[:, above], place % 1)
    return wanted


def _bones_between(skeleton: Skeleton, low: str, high: str) -> tuple[list[int], Array]:
    """The bones from one role to another, and how far along the middle of each is, 0 to 1."""
    first, last = skeleton.roles[low], skeleton.roles[high]
    bones = [first, *(BoneTree.of(skeleton.parents).path(first, last) or [last])]
    lengths = length(np.diff(skeleton.rest[bones[1:]], axis=0)) + 1e-9
    return bones, np.r_[0, (np.cumsum(lengths) - lengths / 2) / max(lengths.sum(), 1e-9), 1]


def _fit_stride(skeleton: Skeleton, clip: Clip) -> Clip:
    """The clip with its travel scaled, by least squares, so that these legs slide least."""
    down = clip.contacts[1:] & clip.contacts[:-1]
    steps = np.diff(clip.root, axis=0)[:, None] * down[..., None]
    if length(steps).sum() < MIN_TRAVEL_M * body_scale(skeleton):
        return clip
    slips = _slips(sole_tracks(skeleton, clip), body_scale(skeleton))
    factor = np.clip(1 - dot(slips, steps).sum() / dot(steps, steps).sum(), *STRIDE_LIMITS)
    return replace(clip, root=clip.root[0] + (clip.root - clip.root[0]) * factor)


def _fit_legs(skeleton: Skeleton, clip: Clip) -> Clip:
    """The clip with its planted soles held on the ground, by moving the hips, legs and toes."""
    return _bend_toes(skeleton, _pin_feet(skeleton, _fit_height(skeleton, clip)))


def _slips(points: Array, size: float) -> Array:
    """[frame - 1, leg, 3]: how far the part of each sole that bears the weight moves."""
    heights = points[1:, ..., 2] + points[:-1, ..., 2]
    on_ball = ramp(heights[..., 0] - heights[..., 1], -ROLL_M * size, ROLL_M * size)[..., None]
    moves = flat(np.diff(points, axis=0))
    result: Array = moves[:, :, 0] * (1 - on_ball) + moves[:, :, 1] * on_ball
    return result


def _fit_height(skeleton: Skeleton, clip: Clip) -> Clip:
    """Raise or lower the whole body by the planted soles' mean height."""
    heights = sole_tracks(skeleton, clip)[..., 2].min(axis=2)
    known = np.flatnonzero(clip.contacts.any(axis=1))
    errors = (heights * clip.contacts).sum(axis=1)[known] / clip.contacts.sum(axis=1)[known]
    error = smooth(np.interp(np.arange(len(clip)), known, errors), HEIGHT_BLUR_S * clip.fps)
    return replace(clip, hips=clip.hips - np.outer(error, UP))


def _pin_feet(skeleton: Skeleton, clip: Clip) -> Clip:
    """Hold each planted foot by IK, with the hips lowered where a leg would not reach."""
    size = body_scale(skeleton)
    positions, turns = world_pose(skeleton, clip)
    points = sole_points(skeleton, positions, turns)
    heights, slips = points[..., 2].min(axis=2), _slips(points, size)
    goals, reaches, sag = [], [], np.zeros(len(clip))
    for index, leg in enumerate(skeleton.legs):
        move = _ankle_offsets(clip.contacts[:, index], heights[:, index], slips[:, index], size)
        hip, knee, ankle = (positions[:, bone] for bone in leg.chain)
        reach = MAX_EXTENSION * (length(knee - hip) + length(ankle - knee))
        reaches.append(np.maximum(reach, length(ankle - hip)))
        goals.append(ankle + move)
        sag = np.maximum(sag, hip_drop(hip, goals[-1], reaches[-1]) * clip.contacts[:, index])
    sag = np.minimum(dilate(sag, max(1, round(SAG_LEAD_S * clip.fps))), MAX_SAG_M * size)
    sag = np.outer(smooth(sag, SAG_BLUR_S * clip.fps), UP)
    rotations = clip.rotations.copy()
    for leg, goal, reach in zip(skeleton.legs, goals, reaches, strict=True):
        thigh, shin = solve_hinge(leg.chain, positions - sag[:, None], turns, goal, reach)
        above = turns[:, skeleton.parents[leg.hip]]
        chain = np.stack([above, thigh, shin, turns[:, leg.ankle]], axis=1)
        rotations[:, leg.chain] = quaternions.relative(chain[:, :-1], chain[:, 1:])
    return replace(clip, hips=clip.hips - sag, rotations=quaternions.continuous(rotations))


def _ankle_offsets(down: Array, heights: Array, slips: Array, size: float) -> Array:
    """[frame, 3]: cancels slip and height through each stance, and eases between stances."""
    move = np.zeros((len(down), 3))
    if not down.any():
        return move
    for run in runs(down):
        drift = np.vstack([np.zeros(3), np.cumsum(slips[run.start : run.stop - 1], axis=0)])
        drift -= drift.mean(axis=0)
        drift *= min(1.0, MAX_SHIFT_M * size / max(float(length(drift).max()), 1e-9))
        move[run.start : run.stop] = -drift - np.outer(heights[run.start : run.stop], UP)
    for run in runs(~down):
        before = move[run.start - 1] if run.start else move[run.stop]
        after = move[run.stop] if run.stop < len(down) else before
        share = smoothstep(np.arange(1, len(run) + 1) / (len(run) + 1))
        move[run.start : run.stop] = before + np.outer(share, after - before)
    move[:, 2] = np.maximum(move[:, 2], -heights)
    return move


def _bend_toes(skeleton: Skeleton, clip: Clip) -> Clip:
    """Bend the toes so that they lie on the ground, and do not dig in, as the heel lifts."""
    points = sole_tracks(skeleton, clip)
    rotations = clip.rotations.copy()
    for index, leg in enumerate(skeleton.legs):
        if leg.toe >= 0:
            heel, ball = points[:, index, 0], points[:, index, 1]
            pitch = np.arcsin(np.clip(unit(heel - ball)[:, 2], -1, 1))
            toes = TOE_LENGTH * length(leg.heel - leg.ball)
            clear = np.arcsin(np.clip(ball[:, 2] / toes, 0, 1))
            tip = quaternions.rotate(rotations[:, leg.toe], -np.eye(3)[1])
            bend = np.clip(pitch - clear - np.arctan2(tip[:, 2], -tip[:, 1]), 0, MAX_TOE_RAD)
            bend = np.maximum(bend, smooth(bend, TOE_BLUR_S * clip.fps))
            lifted = quaternions.from_axis_angle(np.eye(3)[0], -bend)
            rotations[:, leg.toe] = quaternions.multiply(lifted, rotations[:, leg.toe])
    return replace(clip, rotations=rotations)
