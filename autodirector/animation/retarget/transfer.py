"""Retargeting: copies a clip's rotations to another skeleton, by bone name or by humanoid role."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ...core.errors import MAX_LISTED, UserError
from ...maths import quaternions
from ...maths.arrays import UP, Array, length, unit
from ...model.clips import Clip, Skeleton
from ..clip_editing import resample_clip
from ..ingest.source_clip import SourceClip
from ..kinematics import forward_kinematics
from ..rig.body_space import HIP_HEIGHT_M, body_scale, leg_length
from ..rig.bone_names import without_prefix
from ..rig.bone_tree import BoneTree
from ..rig.humanoid import ARM, LEG, SIDES
from .fingers import finger_pairs, relaxed_hands
from .leg_fitting import fit_legs, fit_stride

SAME_JOINT_M = 0.003
MIN_SHARED_BONES = 0.8  # of the larger skeleton's, to copy by name
FEET_APART_RAD, MAX_SPREAD_RAD = 0.015, 0.08  # a mesh has thicker shoes and calves than markers do
SHOULDER_FOLLOWS = 0.17  # radians of the collarbone, as the arm rises by its own length
STILL_W = 0.9999  # a quaternion with a larger w is no rotation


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
        clip = fit_stride(target, clip)
    return fit_legs(target, clip)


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
        raise wrong_skeleton_error(
            clip.name, unmatched or [name for name in ours if name not in theirs]
        )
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
    theirs, ours = (
        abs(each.rest[each.roles[f"thigh.{side}"], 0]) / leg_length(each)
        for each in (source, target)
    )
    angle = np.clip(theirs - ours + FEET_APART_RAD, 0, MAX_SPREAD_RAD) * (1 if side == "L" else -1)
    out = quaternions.from_axis_angle(quaternions.rotate(wanted[0], -np.eye(3)[1]), angle)
    for bone in (target.roles[f"thigh.{side}"], target.roles[f"shin.{side}"]):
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
