"""The steps from a rig's raw motion to a clean clip, done once whichever characters play it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from ...core.errors import UserError
from ...core.limits import MAX_COORDINATE
from ...maths import quaternions
from ...maths.arrays import UP, transform
from ...model.clips import Clip, Skeleton
from ..clip_editing import filter_looped, prune_bones, resample_clip
from ..kinematics import to_local_rotations
from ..rig.body_space import RigBody, body_scale, read_body
from ..rig.humanoid import ROLES
from ..rig.raw import RawMotion, RawRig
from .cleanup import close_if_loop, remove_spikes, smooth_wrists, trim_t_poses
from .foot_contacts import find_contacts, infer_travel, level_floor
from .labels import find_labels
from .rest_pose import with_standing_rest
from .root_motion import root_under_hips, smooth_root

WORKING_FPS = 60.0
MIN_UP_COSINE = 0.7  # between the trunk and another axis, for that to be taken as up


@dataclass(frozen=True, eq=False)
class SourceClip:
    """A clip on its own skeleton, at an adult's size so that one set of thresholds serves all."""

    skeleton: Skeleton
    clip: Clip
    in_place: bool = False  # its travel was inferred from the feet


def with_upright_rest(
    rig: RawRig, motion: RawMotion, bone_map: Mapping[str, str] | None
) -> tuple[RawRig, RigBody, RawMotion]:
    """The rig, its body and its motion. If no humanoid is found at rest, try the tallest frame.

    Some files rest with every bone along one axis.
    """
    body = read_body(rig, bone_map)
    if body.skeleton.roles:
        return rig, body, motion
    frame = np.nan_to_num(np.ptp(motion.positions @ rig.ups.T, axis=1)).max(axis=1).argmax()
    joints, turns = motion.positions[frame], motion.turns[frame]
    tips = joints + quaternions.rotate(turns, rig.tips - rig.joints)
    posed = replace(rig, joints=joints, tips=tips)
    upright = read_body(posed, bone_map)
    if not upright.skeleton.roles:
        return rig, body, motion
    from_there = quaternions.multiply(motion.turns, quaternions.inverse(turns))
    return posed, upright, replace(motion, turns=from_there)


def ingest_motion(rig: RawRig, body: RigBody, motion: RawMotion) -> SourceClip:
    """Clean a rig's motion, and find its root motion, foot contacts and labels."""
    body = body.scaled(1 / body_scale(body.skeleton))
    skeleton, authored = body.skeleton, len(rig.skin) > 0
    clip = _in_body_space(rig, body, motion)
    clip = remove_spikes(trim_t_poses(skeleton, clip, captured=not authored))
    if skeleton.roles and not authored:
        skeleton, clip = with_standing_rest(skeleton, clip)
        clip = smooth_wrists(skeleton, clip)
    clip = resample_clip(close_if_loop(skeleton, root_under_hips(skeleton, clip)), WORKING_FPS)
    moving = None
    if skeleton.legs:
        clip = level_floor(skeleton, clip, floor_is_known=authored)
        moving = infer_travel(skeleton, clip)

    def annotate(long: Clip) -> Clip:
        if skeleton.legs and not moving:
            long = replace(long, contacts=find_contacts(skeleton, long))
        return replace(long, labels=find_labels(*prune_bones(skeleton, long, ROLES)))

    clip = filter_looped(smooth_root(skeleton, moving or clip, authored), annotate)
    return SourceClip(skeleton, clip, in_place=moving is not None)


def _in_body_space(rig: RawRig, body: RigBody, motion: RawMotion) -> Clip:
    """The motion as a clip with its root at the origin, and invalid frames interpolated."""
    pelvis = motion.positions[:, body.bones[0]]
    turns = body.turns(motion.turns)
    valid = (np.abs(pelvis) < MAX_COORDINATE).all(axis=1) & np.isfinite(turns).all(axis=(1, 2))
    if not valid.any():
        raise UserError(f"The clip '{motion.name}' has no frame without invalid numbers.")
    pelvis, turns = transform(body.to_body, pelvis[valid]), turns[valid]
    if not valid.all():
        at = np.interp(np.arange(len(valid)), np.flatnonzero(valid), np.arange(valid.sum()))
        before, after, share = np.floor(at).astype(int), np.ceil(at).astype(int), (at % 1)[:, None]
        pelvis = pelvis[before] + share * (pelvis[after] - pelvis[before])
        turns = quaternions.slerp(turns[before], turns[after], share)
    # The rest pose may lie along one axis and the motion stand along another.
    ups = rig.ups @ body.axes.T
    trunk = quaternions.rotate(turns[:, 0], UP).mean(axis=0)
    if (ups @ trunk).max() > max(MIN_UP_COSINE, trunk[2]):
        righting = quaternions.between(ups[(ups @ trunk).argmax()], UP)
        pelvis, turns = quaternions.rotate(righting, pelvis), quaternions.multiply(righting, turns)
    if len(pelvis) == 1:
        pelvis, turns = np.repeat(pelvis, 2, axis=0), np.repeat(turns, 2, axis=0)
    count, skeleton = len(pelvis), body.skeleton
    return Clip(
        motion.name,
        motion.fps,
        np.zeros((count, 3)),
        np.zeros(count),
        pelvis - skeleton.rest[0],
        quaternions.continuous(to_local_rotations(skeleton, turns)),
        np.zeros((count, len(skeleton.legs)), bool),
        np.zeros(count, np.int8),
    )
