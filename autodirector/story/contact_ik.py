"""Bends a blow so that it lands on its target, whatever the two bodies' sizes and poses."""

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

ON_S, OFF_S = 0.25, 0.35
MAX_LEAN_M, MAX_RISE_M = 0.25, 0.05
MAX_MISS_M = 0.6  # a blow that is further off is thrown as it is


@dataclass(frozen=True, eq=False)
class BlowTarget:
    frame: int
    limb: str
    middle: Array  # [3]: of what it hits, on that frame
    radius: float


def contact_error(player: Performer, clip: Clip, blow: BlowTarget) -> Array:
    """From the limb's tip to the near side of its target, in the root's space."""
    rows = slice(blow.frame, blow.frame + 1)
    positions, turns = forward_kinematics(player.skeleton, clip.hips[rows], clip.rotations[rows])
    middle = rotate_z(blow.middle - clip.root[blow.frame], -clip.yaw[blow.frame])
    towards = unit(middle - positions[0, _chain(player, blow.limb)[0]])
    result: Array = middle - towards * blow.radius - player.tip(blow.limb, positions, turns)[0]
    return result


def lean_to_contact(player: Performer, clip: Clip, blow: BlowTarget) -> Clip:
    """The hips make up most of the distance, so that the arm neither locks nor crumples."""
    offset = contact_error(player, clip, blow)
    if length(flat(offset)) > MAX_MISS_M * player.scale:
        return clip
    frames, share = _window(clip, blow, 1.4)
    positions, turns = forward_kinematics(
        player.skeleton, clip.hips[[blow.frame]], clip.rotations[[blow.frame]]
    )
    span = player.tip(blow.limb, positions, turns)[0] - positions[0, _chain(player, blow.limb)[0]]
    rise = min(MAX_RISE_M * player.scale, 0.4 * float(offset[2]))
    nearer = _lost(span, float(span[2] + offset[2]) - rise) * unit(flat(span))
    most = MAX_LEAN_M * player.scale
    lean = np.clip(offset * (0.4, 1.0, 0.0) + nearer, -most, most) + UP * rise
    hips = clip.hips.copy()
    hips[frames] += np.outer(share, lean)
    return replace(clip, hips=hips)


def reach_to_contact(player: Performer, clip: Clip, blow: BlowTarget) -> Clip:
    skeleton, chain = player.skeleton, _chain(player, blow.limb)
    offset = contact_error(player, clip, blow)
    if length(flat(offset)) > MAX_MISS_M * player.scale:
        return clip
    frames, share = _window(clip, blow, 1.0)
    positions, turns = forward_kinematics(skeleton, clip.hips[frames], clip.rotations[frames])
    target = positions[:, chain[2]] + np.outer(share, offset)
    rotations = clip.rotations.copy()
    turn = turns[:, chain[2]]
    rotations[frames] = place_limb(
        skeleton, clip.hips[frames], rotations[frames], chain, target, turn
    )
    return replace(clip, rotations=quaternions.continuous(rotations))


def reach_lost_to_height(player: Performer, label: str, limb: str, height: float) -> float:
    """How much less far forward the limb gets, for being aimed at that height."""
    if not player.skeleton.roles:
        return 0.0
    positions, turns = world_pose(player.skeleton, player.clips[label])
    row = player.moment(label, CONTACT)
    top = positions[row, _chain(player, limb)[0]]
    span = player.tip(limb, positions, turns)[row] - top
    return _lost(span, height - float(top[2]))


def _lost(span: Array, rise: float) -> float:
    """The reach along the ground that a limb gives up, to end that far above its top joint."""
    squared = float(span @ span)
    return max(0.0, float(length(flat(span))) - max(squared - rise**2, 0.2 * squared) ** 0.5)


def _chain(player: Performer, limb: str) -> list[int]:
    parts = ARM if limb.startswith("hand") else LEG
    return [player.skeleton.roles[f"{part}.{limb[-1]}"] for part in parts]


def _window(clip: Clip, blow: BlowTarget, stretch: float) -> tuple[Array, Array]:
    on, off = (stretch * seconds * clip.fps for seconds in (ON_S, OFF_S))
    frames = np.arange(max(0, int(blow.frame - on)), min(len(clip), int(blow.frame + off) + 1))
    return frames, smoothstep(1 - (blow.frame - frames) / on) * smoothstep(
        1 - (frames - blow.frame) / off
    )
