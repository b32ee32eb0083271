"""Steady wrists, and fingers that are matched where both skeletons have them, or else at ease."""

from __future__ import annotations

import numpy as np

from ...maths import quaternions
from ...maths.arrays import UP, Array, length, unit
from ...model.clips import Skeleton
from ..rig.bone_names import name_words
from ..rig.bone_tree import BoneTree
from ..rig.humanoid import SIDES

FINGERS = {
    **{name: name for name in ("thumb", "index", "middle", "ring", "pinky")},
    "mid": "middle",
    "little": "pinky",
}
CURL_RADIANS = 0.35


def relaxed_hands(skeleton: Skeleton, idle: Array | None) -> Array:
    """[bone, 4]: the rest pose, but with the fingers of the `idle` pose, or else a little bent."""
    rotations = np.tile(quaternions.IDENTITY, (len(skeleton.names), 1))
    tree = BoneTree(dict(enumerate(skeleton.parents)))
    for side, inwards in zip(SIDES, (-1, 1), strict=True):
        elbow, hand = (skeleton.roles[f"{part}.{side}"] for part in ("forearm", "hand"))
        if idle is not None:
            bones = [bone for bone in tree.below(elbow)[1:] if bone != hand]
            rotations[bones] = idle[bones]
            continue
        # At rest a palm faces the ground, or the thigh.
        along = unit(skeleton.rest[hand] - skeleton.rest[elbow])
        axis = np.cross(along, np.array((inwards, 0, 0)) - UP)
        for finger, bones in _fingers(skeleton, side).items():
            if finger != "thumb":
                rotations[bones] = quaternions.from_axis_angle(axis, CURL_RADIANS)
    return rotations


def finger_pairs(source: Skeleton, target: Skeleton, side: str) -> list[tuple[int, int]]:
    """Body capture has a token finger or two, and only noise on them."""
    theirs, ours = _fingers(source, side), _fingers(target, side)
    if sum(len(bones) == 3 for bones in theirs.values()) < 3:
        return []
    return [
        pair
        for finger in ours
        for pair in zip(theirs.get(finger, ()), ours[finger], strict=False)
        if finger != "thumb"  # no two rigs rest it alike
    ]


def _fingers(skeleton: Skeleton, side: str) -> dict[str, list[int]]:
    """The joints of each, from the knuckle out."""
    found: dict[str, list[int]] = {}
    for bone in BoneTree(dict(enumerate(skeleton.parents))).below(skeleton.roles[f"hand.{side}"])[
        1:
    ]:
        if finger := next(
            (FINGERS[w] for w in name_words(skeleton.names[bone]) if w in FINGERS), None
        ):
            found.setdefault(finger, []).append(bone)
    for bones in found.values():
        lengths = length(np.diff(skeleton.rest[bones], axis=0))
        if len(bones) > 3 and lengths[0] > 1.6 * lengths[1]:  # it starts in the palm
            del bones[0]
        del bones[3:]
    return found
