"""Corrects a blow with IK so that it touches its target, whatever the bodies' sizes and poses."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ..animation.ik import place_limb
from ..animation.kinematics import forward_kinematics, world_pose
from ..animation.rig.humanoid import ARM, LEG
from ..maths import quaternions
from ..maths.arrays import UP, Array, flat, length, rotate_z, unit
from ..maths.filters import smoothstep
from ..model.clips import Clip
from ..model.story_verbs import CONTACT
from .cast import Performer

BLEND_IN_S, BLEND_OUT_S = 0.25, 0.35  # of the IK, before and after the contact
LEAN_STRETCH = 1.4  # the hips blend in and out over this much longer
# Lengths are for an adult, and scale with the performer.
MAX_LEAN_M, MAX_RISE_M = 0.25, 0.05
MAX_MISS_M = 0.6  # a blow that is further off is played uncorrected
HIPS_SHARE = 0.4  # of a sideways or vertical error; the hips take all of a forward one
MIN_LEVEL_SHARE = 0.2  # of a limb's squared length, however steeply it is aimed


@dataclass(frozen=True, eq=False)
class BlowTarget:
    frame: int
    limb: str
    centre: Array  # [3]: the centre of the sphere to hit, in the world
    radius: float


def contact_error(performer: Performer, clip: Clip, blow: BlowTarget) -> Array:
    """[3] metres in root space, from the limb's tip to the near side of its target."""
    positions, turns = performer.pose(clip, blow.frame)
    centre = rotate_z(blow.centre - clip.root[blow.frame], -clip.yaw[blow.frame])
    towards = unit(centre - positions[0, _limb_bones(performer, blow.limb)[0]])
    result: Array = centre - towards * blow.radius - performer.tip(blow.limb, positions, turns)[0]
    return result


def lean_to_contact(performer: Performer, clip: Clip, blow: BlowTarget) -> Clip:
    """Shift the hips to close most of the gap, so that the limb neither locks nor folds up."""
    offset = contact_error(performer, clip, blow)
    if length(flat(offset)) > MAX_MISS_M * performer.scale:
        return clip
    frames, share = _blend_window(clip, blow, LEAN_STRETCH)
    positions, turns = performer.pose(clip, blow.frame)
    top = positions[0, _limb_bones(performer, blow.limb)[0]]
    span = performer.tip(blow.limb, positions, turns)[0] - top
    rise = min(MAX_RISE_M * performer.scale, HIPS_SHARE * float(offset[2]))
    nearer = _reach_lost(span, float(span[2] + offset[2]) - rise) * unit(flat(span))
    limit = MAX_LEAN_M * performer.scale
    lean = np.clip(offset * (HIPS_SHARE, 1.0, 0.0) + nearer, -limit, limit) + UP * rise
    hips = clip.hips.copy()
    hips[frames] += np.outer(share, lean)
    return replace(clip, hips=hips)


def reach_to_contact(performer: Performer, clip: Clip, blow: BlowTarget) -> Clip:
    """Close the rest of the gap with two-bone IK, blended in round the contact frame."""
    skeleton, chain = performer.skeleton, _limb_bones(performer, blow.limb)
    offset = contact_error(performer, clip, blow)
    if length(flat(offset)) > MAX_MISS_M * performer.scale:
        return clip
    frames, share = _blend_window(clip, blow, 1.0)
    hips, rotations = clip.hips[frames], clip.rotations.copy()
    positions, turns = forward_kinematics(skeleton, hips, rotations[frames])
    target, turn = positions[:, chain[2]] + np.outer(share, offset), turns[:, chain[2]]
    rotations[frames] = place_limb(skeleton, hips, rotations[frames], chain, target, turn)
    return replace(clip, rotations=quaternions.continuous(rotations))


def reach_lost_to_height(performer: Performer, label: str, limb: str, height: float) -> float:
    """Metres of forward reach that a clip's blow loses by being aimed at `height`."""
    if not performer.skeleton.roles:
        return 0.0
    positions, turns = world_pose(performer.skeleton, performer.clips[label])
    row = performer.moment(label, CONTACT)
    top = positions[row, _limb_bones(performer, limb)[0]]
    span = performer.tip(limb, positions, turns)[row] - top
    return _reach_lost(span, height - float(top[2]))


def _reach_lost(span: Array, rise: float) -> float:
    """Horizontal metres that a limb `span` [3] loses by ending `rise` above its top joint."""
    squared = float(span @ span)
    level = max(squared - rise**2, MIN_LEVEL_SHARE * squared) ** 0.5
    return max(0.0, float(length(flat(span))) - level)


def _limb_bones(performer: Performer, limb: str) -> list[int]:
    parts = ARM if limb.startswith("hand") else LEG
    return [performer.skeleton.roles[f"{part}.{limb[-1]}"] for part in parts]


def _blend_window(clip: Clip, blow: BlowTarget, stretch: float) -> tuple[Array, Array]:
    """The frames round the contact, and the correction's weight on each."""
    on, off = (stretch * seconds * clip.fps for seconds in (BLEND_IN_S, BLEND_OUT_S))
    frames = np.arange(max(0, int(blow.frame - on)), min(len(clip), int(blow.frame + off) + 1))
    late = frames - blow.frame
    return frames, smoothstep(1 + late / on) * smoothstep(1 - late / off)
