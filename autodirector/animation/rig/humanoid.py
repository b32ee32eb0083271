"""Finds the humanoid in a rig: by the bone map, then by names, then by shape."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np

from ...core.errors import UserError, suggestion
from ...core.names import NameMatcher
from ...maths.arrays import Array, degrees_between, length, unit
from .bone_names import name_words, without_prefix
from .bone_tree import BoneTree
from .mirrored_limbs import longest_chain, mirrored_pairs, three_joints, with_loose_foot
from .raw import RawRig

LEG = ("thigh", "shin", "foot")
ARM = ("upper_arm", "forearm", "hand")
SIDES = ("L", "R")
ROLES = (
    *("hips", "spine", "chest", "neck", "head"),
    *(f"{part}.{side}" for side in SIDES for part in ("shoulder", *ARM, *LEG, "toe")),
)
NEEDED = tuple(f"{part}.{side}" for side in SIDES for part in (*ARM, *LEG))

_SIDE_WORDS = {"l": "L", "left": "L", "lf": "L", "r": "R", "right": "R", "rt": "R"}
_NOISE = {"def", "jnt", "joint", "bone", "bind", "bn", "b", "j", "bip", "cc", "base", "bend"}
# Best first: a "shoulder" is the upper arm only where nothing else is.
_NAMES = {
    "thigh": (("thigh", "upleg", "upperleg", "legupper", "femur"), ("hip",)),
    "shin": (("shin", "calf", "lowerleg", "leglower", "lowleg", "tibia"), ("leg",), ("knee",)),
    "foot": (("foot", "ankle"),),
    "toe": (("toe", "toes", "ball"),),
    "upper_arm": (("upperarm", "uparm", "armupper", "shldr", "humerus"), ("arm",), ("shoulder",)),
    "forearm": (("forearm", "lowerarm", "armlower", "lowarm"), ("elbow",)),
    "hand": (("hand", "wrist", "palm"),),
    "head": (("head", "skull"),),
}


def check_roles(bone_map: Mapping[str, str] | None) -> None:
    if faults := [
        f"The bone map has an unknown role, '{role}'. {suggestion(role, ROLES)}"
        for role in bone_map or ()
        if role not in ROLES
    ]:
        raise UserError("\n".join(faults))


def mapped_bones(rig: RawRig, bone_map: Mapping[str, str] | None) -> dict[str, int]:
    """The entries of a bone map, from role to bone name, that name bones of this rig."""
    return bones_named(rig.names, bone_map)


def bones_named(names: Sequence[str], bone_map: Mapping[str, str] | None) -> dict[str, int]:
    """Each role's index among these bones, if the map gives it one of them."""
    bones = {without_prefix(name): bone for bone, name in enumerate(names)}
    bones |= {name: bone for bone, name in enumerate(names)}
    find = NameMatcher(bones).find
    return {
        role: bones[name]
        for role, written in (bone_map or {}).items()
        for name in (find("_".join(written.split())), find(written))  # BVH's spaces become _
        if name in bones
    }


def find_roles(rig: RawRig, tree: BoneTree, given: Mapping[str, int]) -> dict[str, int]:
    """Empty unless the rig has two arms and two legs, and stands upright on the legs."""
    named = _by_name(rig, tree)
    roles = named | dict(given)
    for limb in (LEG, ARM):
        keys = [f"{part}.{side}" for part in limb for side in SIDES]
        if not all(key in roles for key in keys):
            shaped = _by_shape(rig, tree, roles)
            roles |= {key: shaped[key] for key in keys if key in shaped and key not in given}
    if len({roles[role] for role in NEEDED if role in roles}) < len(NEEDED):
        return {}
    hips, feet, shoulders = (_middle(rig, roles, part) for part in ("thigh", "foot", "upper_arm"))
    if degrees_between(shoulders - hips, hips - feet) > 50:
        return {}
    return _with_trunk(rig, tree, roles)


def _middle(rig: RawRig, roles: Mapping[str, int], part: str) -> Array:
    result: Array = rig.joints[[roles[f"{part}.{side}"] for side in SIDES]].mean(axis=0)
    return result


def _side(name: str) -> str | None:
    return next((_SIDE_WORDS[word] for word in name_words(name) if word in _SIDE_WORDS), None)


def _by_name(rig: RawRig, tree: BoneTree) -> dict[str, int]:
    best: dict[str, tuple[int, bool, int, int]] = {}
    for bone in tree.parents:
        name = rig.names[bone]
        stem = "".join(w for w in name_words(name) if w not in _SIDE_WORDS and w not in _NOISE)
        side = _side(name)
        for part, ranks in _NAMES.items():
            for rank, stems in enumerate(ranks):
                if stem in stems and (side is None) == (part == "head"):
                    role = f"{part}.{side}" if side else part
                    # Of a split bone take the first half; of two hip joints, the outer.
                    depth = len(tree.line(bone)) * (-1 if stem == "hip" else 1)
                    claim = (rank, not rig.deforms[bone], depth, bone)
                    best[role] = min(best.get(role, claim), claim)
    return {role: claim[-1] for role, claim in best.items()}


def _by_shape(rig: RawRig, tree: BoneTree, known: Mapping[str, int]) -> dict[str, int]:
    pairs = mirrored_pairs(rig, tree)
    hints = set(known.values())
    pairs = sorted(pairs, key=lambda pair: hints.isdisjoint(pair[0]))[:2]
    if len(pairs) < 2:
        return {}
    top = tree.common(chain[0] for pair in pairs for chain in pair)
    starts = [rig.joints[[a[0], b[0]]].mean(axis=0) for a, b in pairs]
    # Legs point away from the other pair; arms point sideways, or towards it.
    away = [
        unit(rig.joints[[a[-1], b[-1]]].mean(axis=0) - start) @ unit(start - other)
        + 0.2 * (tree.parents[a[0]] == top)
        for (a, b), start, other in zip(pairs, starts, starts[::-1], strict=True)
    ]
    legs, arms = pairs if away[0] >= away[1] else pairs[::-1]
    legs = (with_loose_foot(rig, tree, legs[0]), with_loose_foot(rig, tree, legs[1]))
    leg_joints = [three_joints(rig, a, b) for a, b in (legs, legs[::-1])]
    arm_joints = [three_joints(rig, a, b) for a, b in (arms, arms[::-1])]
    if not all((*leg_joints, *arm_joints)):
        return {}
    left = _leftwards(rig, tree, leg_joints, known)
    roles: dict[str, int] = {}
    for parts, both in ((LEG, leg_joints), (ARM, arm_joints)):
        both.sort(key=lambda bones: -float(rig.joints[bones[0]] @ left))
        for side, bones in zip(SIDES, both, strict=True):
            roles |= {f"{part}.{side}": bone for part, bone in zip(parts, bones, strict=True)}
    return roles


def _leftwards(
    rig: RawRig, tree: BoneTree, legs: list[list[int]], known: Mapping[str, int]
) -> Array:
    """By sides that are named; else the feet point forwards, and so do bent knees."""
    across = unit(rig.joints[legs[0][0]] - rig.joints[legs[1][0]])
    sides = {bone: _side(rig.names[bone]) for bone in tree.parents}
    sides |= {bone: role[-1] for role, bone in known.items() if "." in role}
    hip, knee, ankle = rig.joints[np.array(legs)].mean(axis=0)
    vote = sum(
        np.sign((rig.joints[bone] - hip) @ across) * (1 if side == "L" else -1)
        for bone, side in sides.items()
        if side
    )
    if not vote:
        feet = [bone for leg in legs for bone in tree.below(leg[2])]
        skin = rig.skin[np.isin(rig.owners, feet)]
        toes = (skin if len(skin) else rig.tips[feet]).mean(axis=0)
        vote = (toes - ankle + knee - (hip + ankle) / 2) @ np.cross(across, hip - ankle)
    return across if vote >= 0 else -across


def _with_trunk(rig: RawRig, tree: BoneTree, roles: dict[str, int]) -> dict[str, int]:
    thighs, arms = ([roles[f"{part}.{side}"] for side in SIDES] for part in ("thigh", "upper_arm"))
    hips = roles.setdefault("hips", tree.common(thighs + arms))
    chest = roles.setdefault("chest", tree.common(arms))
    if hips < 0 or chest < 0:
        return {}
    if "head" not in roles and (head := _head(rig, tree, roles)) is not None:
        roles["head"] = head
    chains = {"spine": tree.path(hips, chest)[:-1]}
    if "head" in roles:
        chains["neck"] = tree.path(chest, roles["head"])[:-1]
    for side in SIDES:
        chains[f"shoulder.{side}"] = tree.path(chest, roles[f"upper_arm.{side}"])[:-1]
        foot = roles[f"foot.{side}"]
        toes = longest_chain(rig, tree, foot)[1:]
        chains[f"toe.{side}"] = [t for t in toes if length(rig.joints[t] - rig.joints[foot]) > 0]
    return {role: chain[0] for role, chain in chains.items() if chain} | roles


def _head(rig: RawRig, tree: BoneTree, roles: Mapping[str, int]) -> int | None:
    """On the way to the top: the bone that the face hangs from, or else the last with skin."""
    chest = roles["chest"]
    up = _middle(rig, roles, "upper_arm") - _middle(rig, roles, "foot")
    limbs = {bone for role in NEEDED for bone in tree.line(roles[role])}
    free = [
        bone for child in tree.children(chest) if child not in limbs for bone in tree.below(child)
    ]
    if not free:
        return None
    chain = tree.path(chest, max(free, key=lambda bone: float(rig.tips[bone] @ up)))
    skinned = [bone for bone in chain if bone in rig.owners] or chain
    return next((bone for bone in chain if len(tree.children(bone)) > 1), skinned[-1])
