"""Bends a blow so that it lands on its target, whatever the two bodies' sizes and poses."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ..maths import quaternions
from ..maths.arrays import UP, Array, flat, length, unit
from ..maths.smoothing import ease
from ..model.clips import Clip, Leg, Skeleton
from ..model.verbs import CONTACT
from ..motion.intake.roles import ARM, LEG
from ..motion.kinematics import in_world, pose
from ..motion.legs import reach_for
from ..motion.library import turned
from .company import Player

ON_S, OFF_S = 0.25, 0.35
MOST_LEAN_M, MOST_RISE_M = 0.25, 0.05
MOST_MISS_M = 0.6  # a blow that is further off is thrown as it is


@dataclass(frozen=True, eq=False)
class Blow:
    frame: int
    limb: str
    middle: Array  # [3]: of what it hits, on that frame
    radius: float


def miss(player: Player, clip: Clip, blow: Blow) -> Array:
    """From the limb's tip to the near side of its target, in the root's space."""
    rows = slice(blow.frame, blow.frame + 1)
    positions, turns = pose(player.skeleton, clip.hips[rows], clip.rotations[rows])
    middle = turned(blow.middle - clip.root[blow.frame], -clip.yaw[blow.frame])
    towards = unit(middle - positions[0, _chain(player, blow.limb)[0]])
    result: Array = middle - towards * blow.radius - player.tip(blow.limb, positions, turns)[0]
    return result


def leaning(player: Player, clip: Clip, blow: Blow) -> Clip:
    """The hips make up most of the distance, so that the arm neither locks nor crumples."""
    offset = miss(player, clip, blow)
    if length(flat(offset)) > MOST_MISS_M * player.scale:
        return clip
    frames, share = _window(clip, blow, 1.4)
    positions, turns = pose(player.skeleton, clip.hips[[blow.frame]], clip.rotations[[blow.frame]])
    span = player.tip(blow.limb, positions, turns)[0] - positions[0, _chain(player, blow.limb)[0]]
    rise = min(MOST_RISE_M * player.scale, 0.4 * float(offset[2]))
    nearer = _lost(span, float(span[2] + offset[2]) - rise) * unit(flat(span))
    most = MOST_LEAN_M * player.scale
    lean = np.clip(offset * (0.4, 1.0, 0.0) + nearer, -most, most) + UP * rise
    hips = clip.hips.copy()
    hips[frames] += np.outer(share, lean)
    return replace(clip, hips=hips)


def reaching(player: Player, clip: Clip, blow: Blow) -> Clip:
    skeleton, chain = player.skeleton, _chain(player, blow.limb)
    offset = miss(player, clip, blow)
    if length(flat(offset)) > MOST_MISS_M * player.scale:
        return clip
    frames, share = _window(clip, blow, 1.0)
    positions, turns = pose(skeleton, clip.hips[frames], clip.rotations[frames])
    target = positions[:, chain[2]] + np.outer(share, offset)
    rotations = clip.rotations.copy()
    turn = turns[:, chain[2]]
    rotations[frames] = bent(skeleton, clip.hips[frames], rotations[frames], chain, target, turn)
    return replace(clip, rotations=quaternions.continuous(rotations))


def bent(
    skeleton: Skeleton, hips: Array, rotations: Array, chain: list[int], target: Array, turn: Array
) -> Array:
    """The rotations, with the end of a limb at `target` and turned by `turn`, in root space."""
    positions, turns = pose(skeleton, hips, rotations)
    limb = Leg(chain[0], chain[1], chain[2], -1, np.zeros(3), np.zeros(3))
    wholes = reach_for(skeleton, limb, positions, turns, target, turn)
    rotations, change = rotations.copy(), quaternions.IDENTITY
    for bone, whole in zip(chain, wholes, strict=True):
        # A twist bone between two joints has turned with the upper one.
        parent = quaternions.multiply(change, turns[:, skeleton.parents[bone]])
        rotations[:, bone] = quaternions.multiply(quaternions.inverse(parent), whole)
        change = quaternions.multiply(whole, quaternions.inverse(turns[:, bone]))
    return rotations


def shortfall(player: Player, label: str, limb: str, height: float) -> float:
    """How much less far forward the limb gets, for being aimed at that height."""
    if not player.skeleton.roles:
        return 0.0
    positions, turns = in_world(player.skeleton, player.clips[label])
    row = player.moment(label, CONTACT)
    top = positions[row, _chain(player, limb)[0]]
    span = player.tip(limb, positions, turns)[row] - top
    return _lost(span, height - float(top[2]))


def _lost(span: Array, rise: float) -> float:
    """The reach along the ground that a limb gives up, to end that far above its top joint."""
    squared = float(span @ span)
    return max(0.0, float(length(flat(span))) - max(squared - rise**2, 0.2 * squared) ** 0.5)


def _chain(player: Player, limb: str) -> list[int]:
    parts = ARM if limb.startswith("hand") else LEG
    return [player.skeleton.roles[f"{part}.{limb[-1]}"] for part in parts]


def _window(clip: Clip, blow: Blow, stretch: float) -> tuple[Array, Array]:
    on, off = (stretch * seconds * clip.fps for seconds in (ON_S, OFF_S))
    frames = np.arange(max(0, int(blow.frame - on)), min(len(clip), int(blow.frame + off) + 1))
    return frames, ease(1 - (blow.frame - frames) / on) * ease(1 - (frames - blow.frame) / off)
