"""Finds the head, hips, shoulders, hands and feet of an actor that is to be filmed.

Unlike `humanoid`, it needs no full limbs, and takes rigid parts as well as bones.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ...maths.arrays import UP, Array, degrees_between, flat, length, unit
from ...maths.boxes import fit_box, stable_argmax
from .bone_names import CENTRAL_PARTS, match_part, side_of
from .bone_tree import BoneTree

_SIDES = {"L": "left", "R": "right"}
_LIMB_PARTS = {"upper_arm": "shoulder", "hand": "hand", "foot": "foot"}
LIMB_ROLES = [f"{side} {role}" for role in _LIMB_PARTS.values() for side in _SIDES.values()]

UPRIGHT_DEG = 45  # the most between the spine and the legs
OWN_UP_DEG = 20  # the most between a body and the axis of its object that is taken for its up
CHIN_DROP = 0.2  # the most below the neck, over the height from the neck to the crown
# The rest are shares of the body's height.
MIN_HEAD, HEAD_REACH, TINY_HEAD = 0.09, 0.12, 0.05
MIN_HIPS, USUAL_HIPS, MAX_HIPS = 0.12, 0.52, 0.8
# For bodies whose names do not help:
MIN_PARTS = 5
MAX_DEPTH = 0.5  # from front to back
SOLE_LEVEL, LEG_LEVEL, HEAD_LEVEL, CROWN_DEPTH = 0.05, 0.35, 0.7, 0.08
MIDLINE_OUT, LEG_OUT, ARM_OUT = 0.04, 0.02, 0.085  # sideways from the midline
MIN_TOES_AHEAD = 0.01
# A lamp or a robot arm: this many parts lead to its head, one this slender, and no two feet
# stand this far apart.
MIN_ARM_LINKS, LINK_SLIMNESS, STANCE_LEVEL, MIN_STANCE = 2, 3, 0.15, 0.08


@dataclass(frozen=True, eq=False)
class RestBody:
    """A body at rest: bones or rigid parts, and the surface that each carries."""

    names: list[str]
    parents: list[int]
    joints: Array  # [part, 3]
    skin: Array  # [point, 3]
    owners: Array  # [point]: the part that carries it
    forward: Array  # the best guess, when the body gives none
    mirrored: bool = False  # by a negative scale, so that what is named left is on its right
    own_ups: tuple[Array, ...] = ()  # the Z axes of its topmost objects, which may be laid down


@dataclass(frozen=True, eq=False)
class Anatomy:
    parts: dict[str, int]  # by role
    points: dict[str, Array]  # by role, at rest; "face", the head's centre, has no part of its own
    upright: bool
    forward: Array
    forward_is_sure: bool
    height: float
    hip_height: float
    head_radius: float


def read_anatomy(body: RestBody) -> Anatomy | None:
    """The body's landmarks and proportions, by name and else by shape. None if it has no head."""
    named = _parts_by_name(body)
    complete = len(named) == len(CENTRAL_PARTS) + len(LIMB_ROLES)
    shaped = (_parts_by_shape(_stood_up(body, up)) for up in (UP, *_tilted_ups(body)))
    parts = named if complete else next(filter(None, shaped), {}) | named
    if "head" not in parts or (len(parts) == 1 and _is_jointed_arm(body, parts["head"])):
        return None
    points = {role: body.joints[part] for role, part in parts.items()}
    middle = (body.skin.min(axis=0) + body.skin.max(axis=0)) / 2
    head_skin = _head_skin(body, parts["head"])
    spine = head_skin.mean(axis=0) - points.get("hips", middle)
    feet = [points[role] for role in ("left foot", "right foot") if role in points]
    legs = points.get("hips", middle) - np.mean(feet, axis=0) if feet else UP
    own_ups = (up for up in _tilted_ups(body) if degrees_between(spine, up) < OWN_UP_DEG)
    own_up = min((UP, *own_ups), key=lambda up: float(degrees_between(spine, up)))
    legs = legs if feet and length(legs) > 1e-6 else own_up
    upright = bool(degrees_between(spine, legs) < UPRIGHT_DEG)
    # A rig may lie on its back at rest, and be stood up by its animation.
    up = own_up if upright else UP
    if upright and degrees_between(spine, up) > UPRIGHT_DEG:
        up = unit(spine + legs)
    floor = float((body.skin @ up).min())
    crown = float((head_skin @ up).max())
    if crown - floor < 1e-9:  # scaled flat
        return None
    neck = min(float(points["head"] @ up), crown - MIN_HEAD * (crown - floor))
    chin = max(float((head_skin @ up).min()), neck - CHIN_DROP * (crown - neck))
    radius = (crown - min(chin, neck)) / 2
    centre = np.percentile(head_skin, (5, 95), axis=0).mean(axis=0)
    points["face"] = centre + up * (crown - radius - centre @ up)
    if length(points["head"] - points["face"]) > 2 * radius:  # a part's origin can be anywhere
        points["head"] = points["face"] - up * radius
    hip_height = float(points["hips"] @ up) - floor if "hips" in points else 0.0
    if not MIN_HIPS < hip_height / (crown - floor) < MAX_HIPS:
        hip_height = USUAL_HIPS * (crown - floor)
        points["hips"] = middle + up * (floor + hip_height - middle @ up)
        parts.setdefault("hips", int(body.owners[length(body.skin - points["hips"]).argmin()]))
    for side in ("left", "right"):
        if (hand := f"{side} hand") in parts and (own := body.owners == parts[hand]).any():
            shoulder = points.get(f"{side} shoulder", points["face"])
            points[hand] = body.skin[own][stable_argmax(length(body.skin[own] - shoulder))]
    sided = "left shoulder" in named and "right shoulder" in named
    if not upright:
        forward = unit(flat(spine))
    elif "left shoulder" in parts and "right shoulder" in parts:
        forward = unit(np.cross(points["left shoulder"] - points["right shoulder"], up))
    else:
        forward = body.forward
    sure = sided or not upright
    return Anatomy(parts, points, upright, forward, sure, crown - floor, hip_height, radius)


def _parts_by_name(body: RestBody) -> dict[str, int]:
    best: dict[str, tuple[int, int, bool, int]] = {}
    sides = {"L": "right", "R": "left"} if body.mirrored else _SIDES
    skinned = set(body.owners.tolist())
    for part, name in enumerate(body.names):
        match = match_part(name)
        if match and (match.side is None or match.part in _LIMB_PARTS):
            role = f"{sides[match.side]} {_LIMB_PARTS[match.part]}" if match.side else match.part
            claim = (match.tier, match.order, part not in skinned, part)
            best[role] = min(best.get(role, claim), claim)
    return {role: claim[-1] for role, claim in best.items()}


def _tilted_ups(body: RestBody) -> list[Array]:
    return [up for up in body.own_ups if degrees_between(up, UP) > OWN_UP_DEG / 2]


def _stood_up(body: RestBody, up: Array) -> RestBody:
    """The body turned so that this direction is Z."""
    if up is UP:
        return body
    across = unit(np.cross(np.eye(3)[np.abs(up).argmin()], up))
    turn = np.stack([across, np.cross(up, across), up], axis=1)
    joints, skin, forward = (each @ turn for each in (body.joints, body.skin, body.forward))
    return replace(body, joints=joints, skin=skin, forward=forward)


def _is_jointed_arm(body: RestBody, head: int) -> bool:
    """Whether the "head" ends a chain on one foot, as a desk lamp's or a robot arm's does."""
    skinned, links, part = set(body.owners.tolist()), [], head
    while (part := body.parents[part]) >= 0:
        links += [part] * (part in skinned)
    if len(links) < MIN_ARM_LINKS or any(side_of(body.names[part]) for part in skinned):
        return False
    sides = (np.sort(fit_box(body.skin[body.owners == link])[1]) for link in links)
    if not any(long > LINK_SLIMNESS * wide for _, wide, long in sides):
        return False
    height = float(np.ptp(body.skin[:, 2]))
    low = body.skin[:, 2] < body.skin[:, 2].min() + STANCE_LEVEL * height
    legs = [part for part in np.unique(body.owners[low]).tolist() if part not in (head, *links)]
    feet = np.array([body.skin[low & (body.owners == leg)].mean(axis=0) for leg in legs])
    return len(feet) < 2 or bool(length(np.ptp(feet, axis=0)) < MIN_STANCE * height)


def _parts_by_shape(body: RestBody) -> dict[str, int]:
    """Each role's part, for a body with Z up, mirrored left and right, and a central head."""
    parts = np.unique(body.owners)
    if len(parts) < MIN_PARTS:
        return {}
    centres = np.array([body.skin[body.owners == part].mean(axis=0) for part in parts])
    floor, height = body.skin[:, 2].min(), np.ptp(body.skin[:, 2])
    middle = np.median(centres, axis=0)
    across = np.r_[np.linalg.eigh(np.cov(centres[:, :2].T))[1][:, 1], 0]
    forward = np.cross(across, UP)
    if height <= 0 or np.ptp(centres @ forward) > MAX_DEPTH * height:
        return {}
    low = body.skin[body.skin[:, 2] < floor + SOLE_LEVEL * height] @ forward
    toes = ((low.min() + low.max()) / 2 - middle @ forward) / height
    if (toes if abs(toes) > MIN_TOES_AHEAD else body.forward @ forward) < 0:
        across = -across
    out, level = (centres - middle) @ across / height, (centres[:, 2] - floor) / height
    out -= (out.min() + out.max()) / 2
    joint_level = (body.joints[parts, 2] - floor) / height
    bulk = np.array([np.ptp(body.skin[body.owners == part], axis=0).prod() for part in parts])
    central = np.abs(out) < MIDLINE_OUT
    if not (tops := central & (level > HEAD_LEVEL)).any():
        return {}
    highest = np.array([body.skin[body.owners == part, 2].max() for part in parts])
    tops &= highest > highest[tops].max() - CROWN_DEPTH * height
    found = {
        "head": np.where(tops, bulk, -1).argmax(),
        "hips": np.where(central, np.abs(level - 0.5), np.inf).argmin(),
    }
    for side, sign in (("left", 1), ("right", -1)):
        legs = (sign * out > LEG_OUT) & (level < LEG_LEVEL)
        arms = (sign * out > ARM_OUT) & (level > LEG_LEVEL)
        if not (legs.any() and arms.any()):
            return {}
        found[f"{side} foot"] = np.where(legs, level, np.inf).argmin()
        shoulder = np.where(arms, joint_level - 0.5 * sign * out, -np.inf).argmax()
        found[f"{side} shoulder"] = shoulder
        found[f"{side} hand"] = np.where(arms, length(centres - centres[shoulder]), -1).argmax()
    return {role: int(parts[row]) for role, row in found.items()}


def _head_skin(body: RestBody, head: int) -> Array:
    """[point, 3]: the surface that the head and its descendants carry."""
    own = np.isin(body.owners, BoneTree.of(body.parents).subtree(head))
    size = float(np.ptp(body.skin, axis=0).max())
    offsets = body.skin - body.joints[head]
    if own.sum() < 4 or np.ptp(body.skin[own], axis=0).max() < TINY_HEAD * size:
        # A control bone carries nothing itself: the head is what lies above it.
        own |= (offsets[:, 2] > 0) & (length(flat(offsets)) < HEAD_REACH * size)
    return body.skin[own] if own.any() else body.joints[head][None]
