"""Works a recording into a clip on its own skeleton, once, whichever characters then play it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from ...core.errors import UserError
from ...core.limits import MAX_COORDINATE
from ...maths import quaternions
from ...maths.arrays import UP, transform
from ...model.clips import Clip, Skeleton
from ..clip_editing import pruned, resampled, seamlessly, to_local_rotations
from ..rig.body_space import RigBody, read_body, size_of
from ..rig.humanoid import ROLES
from ..rig.raw import RawMotion, RawRig
from . import foot_contacts
from .cleanup import looped, smooth_wrists, without_lead_in, without_spikes
from .foot_contacts import set_moving
from .labels import find_labels
from .rest_pose import stood_up
from .root_motion import steadied, under_the_hips

WORKING_FPS = 60.0


@dataclass(frozen=True, eq=False)
class SourceClip:
    """At an adult's size, so that one set of thresholds serves every rig."""

    skeleton: Skeleton
    clip: Clip
    in_place: bool = False  # its travel was inferred from the feet


def standing(
    rig: RawRig, recording: RawMotion, bone_map: Mapping[str, str] | None
) -> tuple[RawRig, RigBody, RawMotion]:
    """Some files rest with every bone along one axis. Their tallest frame serves instead."""
    body = read_body(rig, bone_map)
    if body.skeleton.roles:
        return rig, body, recording
    frame = np.nan_to_num(np.ptp(recording.positions @ rig.ups.T, axis=1)).max(axis=1).argmax()
    joints, turns = recording.positions[frame], recording.turns[frame]
    posed = replace(
        rig, joints=joints, tips=joints + quaternions.rotate(turns, rig.tips - rig.joints)
    )
    upright = read_body(posed, bone_map)
    if not upright.skeleton.roles:
        return rig, body, recording
    from_there = quaternions.multiply(recording.turns, quaternions.inverse(turns))
    return posed, upright, replace(recording, turns=from_there)


def ingest_motion(rig: RawRig, body: RigBody, recording: RawMotion) -> SourceClip:
    body = body.scaled(1 / size_of(body.skeleton))
    skeleton, authored = body.skeleton, len(rig.skin) > 0
    clip = _in_body_space(rig, body, recording)
    clip = without_spikes(without_lead_in(skeleton, clip, captured=not authored))
    if skeleton.roles and not authored:
        skeleton, clip = stood_up(skeleton, clip)
        clip = smooth_wrists(skeleton, clip)
    clip = resampled(looped(skeleton, under_the_hips(skeleton, clip)), WORKING_FPS)
    moving = None
    if skeleton.legs:
        clip = foot_contacts.levelled(skeleton, clip, floor_is_known=authored)
        moving = set_moving(skeleton, clip)

    def annotate(long: Clip) -> Clip:
        if skeleton.legs and not moving:
            long = replace(long, contacts=foot_contacts.find_contacts(skeleton, long))
        return replace(long, labels=find_labels(*pruned(skeleton, long, ROLES)))

    clip = seamlessly(steadied(skeleton, moving or clip, authored), annotate)
    return SourceClip(skeleton, clip, in_place=moving is not None)


def _in_body_space(rig: RawRig, body: RigBody, recording: RawMotion) -> Clip:
    pelvis = recording.positions[:, body.bones[0]]
    turns = body.turns(recording.turns)
    sound = (np.abs(pelvis) < MAX_COORDINATE).all(axis=1) & np.isfinite(turns).all(axis=(1, 2))
    if not sound.any():
        raise UserError(f"The clip '{recording.name}' has no frame without invalid numbers.")
    pelvis, turns = transform(body.to_body, pelvis[sound]), turns[sound]
    if not sound.all():
        at = np.interp(np.arange(len(sound)), np.flatnonzero(sound), np.arange(sound.sum()))
        before, after, share = np.floor(at).astype(int), np.ceil(at).astype(int), (at % 1)[:, None]
        pelvis = pelvis[before] + share * (pelvis[after] - pelvis[before])
        turns = quaternions.slerp(turns[before], turns[after], share)
    # The rest pose may lie along one axis and the motion stand along another.
    ups = rig.ups @ body.axes.T
    trunk = quaternions.rotate(turns[:, 0], UP).mean(axis=0)
    if (ups @ trunk).max() > max(0.7, trunk[2]):
        righting = quaternions.between(ups[(ups @ trunk).argmax()], UP)
        pelvis, turns = quaternions.rotate(righting, pelvis), quaternions.multiply(righting, turns)
    if len(pelvis) == 1:
        pelvis, turns = np.repeat(pelvis, 2, axis=0), np.repeat(turns, 2, axis=0)
    count, skeleton = len(pelvis), body.skeleton
    return Clip(
        recording.name,
        recording.fps,
        np.zeros((count, 3)),
        np.zeros(count),
        pelvis - skeleton.rest[0],
        quaternions.continuous(to_local_rotations(skeleton, turns)),
        np.zeros((count, len(skeleton.legs)), bool),
        np.zeros(count, np.int8),
    )
