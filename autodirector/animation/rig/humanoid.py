"""Assigns humanoid roles ("thigh.L") to a rig's bones: by bone map, then by name, then by shape."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np

from ...core.errors import UserError, suggestion
from ...core.names import NameMatcher
from ...maths.arrays import Array, degrees_between, length, unit
from .bone_names import match_part, side_of, without_prefix
from .bone_tree import BoneTree, limb_joints, longest_chain, mirrored_pairs, with_detached_foot
from .raw import RawRig

LEG = ("thigh", "shin", "foot")
ARM = ("upper_arm", "forearm", "hand")
SIDES = ("L", "R")
ROLES = (
    *("hips", "spine", "chest", "neck", "head"),
    *(f"{part}.{side}" for side in SIDES for part in ("shoulder", *ARM, *LEG, "toe")),
)
LIMB_ROLES = tuple(f"{part}.{side}" for side in SIDES for part in (*ARM, *LEG))

MAX_TRUNK_BEND_DEG = 50  # between the legs and the trunk; a quadruped has more
LEGS_AT_ROOT_SCORE = 0.2  # for the pair of limbs that hangs from where both pairs meet


def check_role_names(bone_map: Mapping[str, str] | None) -> None:
    if faults := [
        f"The bone map has an unknown role, '{role}'. {suggestion(role, ROLES)}"
        for role in bone_map or ()
        if role not in ROLES
    ]:
        raise UserError("\n".join(faults))


def check_bone_map(character: str, rig: RawRig, bone_map: Mapping[str, str] | None) -> None:
    """Refuse a map that names only some bones of a rig. One that names none is for the clips."""
    found = mapped_bones(rig, bone_map)
    faults = [
        f"The bone map's {role} is '{bone}', but '{character}' has no such bone. "
        f"{suggestion(bone, rig.names)}"
        for role, bone in (bone_map or {}).items()
        if role not in found
    ]
    if found and faults:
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
    """Each role's bone. Empty unless the rig has two arms and two legs, and stands upright."""
    named = _roles_by_name(rig, tree)
    roles = named | dict(given)
    for limb in (LEG, ARM):
        keys = [f"{part}.{side}" for part in limb for side in SIDES]
        if not all(key in roles for key in keys):
            shaped = _roles_by_shape(rig, tree, roles)
            roles |= {key: shaped[key] for key in keys if key in shaped and key not in given}
    if len({roles[role] for role in LIMB_ROLES if role in roles}) < len(LIMB_ROLES):
        return {}
    hips, feet, shoulders = (_midpoint(rig, roles, part) for part in ("thigh", "foot", "upper_arm"))
    if degrees_between(shoulders - hips, hips - feet) > MAX_TRUNK_BEND_DEG:
        return {}
    return _with_trunk(rig, tree, roles)


def _midpoint(rig: RawRig, roles: Mapping[str, int], part: str) -> Array:
    result: Array = rig.joints[[roles[f"{part}.{side}"] for side in SIDES]].mean(axis=0)
    return result


def _roles_by_name(rig: RawRig, tree: BoneTree) -> dict[str, int]:
    best: dict[str, tuple[int, bool, int, int]] = {}
    for bone in tree.parents:
        match = match_part(rig.names[bone])
        if match and match.exact and match.part != "hips":  # those are where the limbs meet
            role = f"{match.part}.{match.side}" if match.side else match.part
            # Of a split bone take the first half; of two hip joints, the outer.
            is_hip = match.part == "thigh" and match.tier > 0
            depth = len(tree.ancestry(bone)) * (-1 if is_hip else 1)
            claim = (match.tier, not rig.deforms[bone], depth, bone)
            best[role] = min(best.get(role, claim), claim)
    return {role: claim[-1] for role, claim in best.items()}


def _roles_by_shape(rig: RawRig, tree: BoneTree, known: Mapping[str, int]) -> dict[str, int]:
    """The limbs' roles, from two pairs of mirrored chains. Those with `known` bones come first."""
    pairs = mirrored_pairs(rig, tree)
    hints = set(known.values())
    pairs = sorted(pairs, key=lambda pair: hints.isdisjoint(pair[0]))[:2]
    if len(pairs) < 2:
        return {}
    top = tree.common_ancestor(chain[0] for pair in pairs for chain in pair)
    starts = [rig.joints[[a[0], b[0]]].mean(axis=0) for a, b in pairs]
    # Legs point away from the other pair; arms point sideways, or towards it.
    away = [
        unit(rig.joints[[a[-1], b[-1]]].mean(axis=0) - start) @ unit(start - other)
        + LEGS_AT_ROOT_SCORE * (tree.parents[a[0]] == top)
        for (a, b), start, other in zip(pairs, starts, starts[::-1], strict=True)
    ]
    legs, arms = pairs if away[0] >= away[1] else pairs[::-1]
    legs = (with_detached_foot(rig, tree, legs[0]), with_detached_foot(rig, tree, legs[1]))
    leg_joints = [limb_joints(rig, a, b) for a, b in (legs, legs[::-1])]
    arm_joints = [limb_joints(rig, a, b) for a, b in (arms, arms[::-1])]
    if not all((*leg_joints, *arm_joints)):
        return {}
    left = _left_direction(rig, tree, leg_joints, known)
    roles: dict[str, int] = {}
    for parts, both in ((LEG, leg_joints), (ARM, arm_joints)):
        both.sort(key=lambda bones: -float(rig.joints[bones[0]] @ left))
        for side, bones in zip(SIDES, both, strict=True):
            roles |= {f"{part}.{side}": bone for part, bone in zip(parts, bones, strict=True)}
    return roles


def _left_direction(
    rig: RawRig, tree: BoneTree, legs: list[list[int]], known: Mapping[str, int]
) -> Array:
    """The rig's left: from sides in names, or else from the way the feet and knees point."""
    across = unit(rig.joints[legs[0][0]] - rig.joints[legs[1][0]])
    sides = {bone: side_of(rig.names[bone]) for bone in tree.parents}
    sides |= {bone: role[-1] for role, bone in known.items() if "." in role}
    hip, knee, ankle = rig.joints[np.array(legs)].mean(axis=0)
    vote = sum(
        np.sign((rig.joints[bone] - hip) @ across) * (1 if side == "L" else -1)
        for bone, side in sides.items()
        if side
    )
    if not vote:
        feet = [bone for leg in legs for bone in tree.subtree(leg[2])]
        skin = rig.skin[np.isin(rig.owners, feet)]
        toes = (skin if len(skin) else rig.tips[feet]).mean(axis=0)
        vote = (toes - ankle + knee - (hip + ankle) / 2) @ np.cross(across, hip - ankle)
    return across if vote >= 0 else -across


def _with_trunk(rig: RawRig, tree: BoneTree, roles: dict[str, int]) -> dict[str, int]:
    """The limbs' roles, plus hips, spine, chest, neck, head, shoulders and toes."""
    thighs, arms = ([roles[f"{part}.{side}"] for side in SIDES] for part in ("thigh", "upper_arm"))
    hips = roles.setdefault("hips", tree.common_ancestor(thighs + arms))
    chest = roles.setdefault("chest", tree.common_ancestor(arms))
    if hips < 0 or chest < 0:
        return {}
    if "head" not in roles and (head := _find_head(rig, tree, roles)) is not None:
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


def _find_head(rig: RawRig, tree: BoneTree, roles: Mapping[str, int]) -> int | None:
    """Between the chest and the top: the first bone that forks, or else the last with skin."""
    chest = roles["chest"]
    up = _midpoint(rig, roles, "upper_arm") - _midpoint(rig, roles, "foot")
    limbs = {bone for role in LIMB_ROLES for bone in tree.ancestry(roles[role])}
    free = [b for child in tree.children(chest) if child not in limbs for b in tree.subtree(child)]
    if not free:
        return None
    chain = tree.path(chest, max(free, key=lambda bone: float(rig.tips[bone] @ up)))
    skinned = [bone for bone in chain if bone in rig.owners] or chain
    return next((bone for bone in chain if len(tree.children(bone)) > 1), skinned[-1])
