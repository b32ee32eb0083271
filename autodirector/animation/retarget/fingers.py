"""Retargets fingers where both skeletons have them, and else gives them a relaxed pose."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np

from ...maths import quaternions
from ...maths.arrays import UP, Array, length, unit
from ...model.clips import Skeleton
from ..rig.bone_names import name_words
from ..rig.bone_tree import BoneTree
from ..rig.humanoid import SIDES

FINGERS = {name: name for name in ("thumb", "index", "middle", "ring", "pinky")}
FINGERS |= {"mid": "middle", "little": "pinky"}
CURL_RAD = 0.35
PALM_BONE_RATIO = 1.6  # a first bone that is this much longer than the next starts in the palm
PLAIN_IDLE_WORDS = {"idle", "loop", "neutral", "unarmed"}


def plainest_idle(names: Iterable[str]) -> str | None:
    """The idle clip to take relaxed fingers from. Those with fancier names hold things."""
    idles = {name: words for name in names if "idle" in (words := set(name_words(name)))}
    rank = {name: (len(w - PLAIN_IDLE_WORDS), "neutral" not in w) for name, w in idles.items()}
    return min(rank, key=rank.__getitem__, default=None)


def relaxed_hands(skeleton: Skeleton, idle: Array | None) -> Array:
    """[bone, 4]: the rest pose, but with the fingers of the `idle` pose, or else a little bent."""
    rotations = np.tile(quaternions.IDENTITY, (len(skeleton.names), 1))
    tree = BoneTree.of(skeleton.parents)
    for side, inwards in zip(SIDES, (-1, 1), strict=True):
        elbow, hand = (skeleton.roles[f"{part}.{side}"] for part in ("forearm", "hand"))
        if idle is not None:
            bones = [bone for bone in tree.subtree(elbow)[1:] if bone != hand]
            rotations[bones] = idle[bones]
            continue
        # At rest a palm faces the ground, or the thigh.
        along = unit(skeleton.rest[hand] - skeleton.rest[elbow])
        axis = np.cross(along, np.array((inwards, 0, 0)) - UP)
        for finger, bones in _fingers(skeleton, side).items():
            if finger != "thumb":
                rotations[bones] = quaternions.from_axis_angle(axis, CURL_RAD)
    return rotations


def finger_pairs(source: Skeleton, target: Skeleton, side: str) -> list[tuple[int, int]]:
    """(source bone, target bone) for a hand. Empty for body capture's few, noisy fingers."""
    theirs, ours = _fingers(source, side), _fingers(target, side)
    if sum(len(bones) == 3 for bones in theirs.values()) < 3:
        return []
    ours.pop("thumb", None)  # no two rigs rest it alike
    return [pair for name in ours for pair in zip(theirs.get(name, ()), ours[name], strict=False)]


def _fingers(skeleton: Skeleton, side: str) -> dict[str, list[int]]:
    """Up to three bones for each finger's name, from the knuckle out."""
    found: dict[str, list[int]] = {}
    for bone in BoneTree.of(skeleton.parents).subtree(skeleton.roles[f"hand.{side}"])[1:]:
        if words := [word for word in name_words(skeleton.names[bone]) if word in FINGERS]:
            found.setdefault(FINGERS[words[0]], []).append(bone)
    for bones in found.values():
        lengths = length(np.diff(skeleton.rest[bones], axis=0))
        if len(bones) > 3 and lengths[0] > PALM_BONE_RATIO * lengths[1]:
            del bones[0]
        del bones[3:]
    return found
