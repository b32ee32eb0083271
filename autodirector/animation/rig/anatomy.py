"""Finds head, hips, shoulders, hands and feet: by name where names help, and else by shape."""

from __future__ import annotations

import re
from dataclasses import dataclass

import numpy as np

from ...maths.arrays import UP, Array, degrees_between, flat, length, unit
from ...maths.boxes import stable_argmax

SIDES = {"l": "left", "left": "left", "lf": "left", "r": "right", "right": "right", "rt": "right"}
NOISE = {"def", "org", "jnt", "joint", "bone", "bind", "bn", "j", "c", "m", "mesh", "geo"}
# For each role, the word endings that name it, best first.
CENTRAL = {"head": ("head", "skull"), "hips": ("hips", "pelvis", "hip")}
PAIRED = {
    "shoulder": ("upper arm", "upperarm", "arm upper", "up arm", "shldr", "arm", "shoulder"),
    "hand": ("hand", "wrist", "palm"),
    "foot": ("foot", "ankle"),
}
LIMB_ROLES = [f"{side} {role}" for role in PAIRED for side in ("left", "right")]


@dataclass(frozen=True, eq=False)
class RestBody:
    """A body at rest: bones or rigid parts, and the surface that each carries."""

    names: list[str]
    parents: list[int]
    joints: Array  # [part, 3]
    skin: Array  # [point, 3]
    owners: Array  # [point]
    forward: Array  # the best guess, when the body gives none

    def line(self, part: int) -> list[int]:
        """A part and its ancestors."""
        line = [part]
        while (parent := self.parents[line[-1]]) >= 0:
            line.append(parent)
        return line


@dataclass(frozen=True, eq=False)
class Anatomy:
    parts: dict[str, int]  # by role
    points: dict[str, Array]  # by role, at rest; "crown" roles are not parts of their own
    upright: bool
    forward: Array
    forward_is_sure: bool
    height: float
    hip_height: float
    head_radius: float


def read_anatomy(frame: RestBody) -> Anatomy | None:
    """None for a thing with no head."""
    named = _by_name(frame)
    parts = named if len(named) == len(CENTRAL) + len(LIMB_ROLES) else _by_shape(frame) | named
    if "head" not in parts:
        return None
    points = {role: frame.joints[part] for role, part in parts.items()}
    middle = (frame.skin.min(axis=0) + frame.skin.max(axis=0)) / 2
    head_skin = _head_skin(frame, parts["head"])
    spine = head_skin.mean(axis=0) - points.get("hips", middle)
    feet = [points[role] for role in ("left foot", "right foot") if role in points]
    legs = points.get("hips", middle) - np.mean(feet, axis=0) if feet else UP
    upright = bool(degrees_between(spine, legs if length(legs) > 1e-6 else UP) < 45)
    # A rig may lie on its back at rest, and be stood up by its animation.
    up = unit(spine + legs) if upright and degrees_between(spine, UP) > 45 else UP
    floor = float((frame.skin @ up).min())
    crown = float((head_skin @ up).max())
    if crown - floor < 1e-9:  # scaled flat
        return None
    neck = min(float(points["head"] @ up), crown - 0.09 * (crown - floor))
    chin = max(float((head_skin @ up).min()), neck - 0.2 * (crown - neck))
    radius = (crown - min(chin, neck)) / 2
    centre = np.percentile(head_skin, (5, 95), axis=0).mean(axis=0)
    points["face"] = centre + up * (crown - radius - centre @ up)
    if length(points["head"] - points["face"]) > 2 * radius:  # a part's origin can be anywhere
        points["head"] = points["face"] - up * radius
    hip_height = float(points["hips"] @ up) - floor if "hips" in points else 0.0
    if not 0.12 < hip_height / (crown - floor) < 0.8:
        hip_height = 0.52 * (crown - floor)
        points["hips"] = middle + up * (floor + hip_height - middle @ up)
        parts.setdefault("hips", int(frame.owners[length(frame.skin - points["hips"]).argmin()]))
    for side in ("left", "right"):
        if (hand := f"{side} hand") in parts and (own := frame.owners == parts[hand]).any():
            shoulder = points.get(f"{side} shoulder", points["face"])
            points[hand] = frame.skin[own][stable_argmax(length(frame.skin[own] - shoulder))]
    sided = "left shoulder" in named and "right shoulder" in named
    if not upright:
        forward = unit(flat(spine))
    elif "left shoulder" in parts and "right shoulder" in parts:
        forward = unit(np.cross(points["left shoulder"] - points["right shoulder"], up))
    else:
        forward = frame.forward
    sure = sided or not upright
    return Anatomy(parts, points, upright, forward, sure, crown - floor, hip_height, radius)


def _by_name(frame: RestBody) -> dict[str, int]:
    best: dict[str, tuple[int, bool, int]] = {}
    skinned = set(frame.owners.tolist())
    for part, name in enumerate(frame.names):
        words = [
            w.lower() for w in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name.split(":")[-1])
        ]
        side = next((SIDES[word] for word in words if word in SIDES), None)
        stem = " " + " ".join(word for word in words if word not in SIDES and word not in NOISE)
        for role, endings in (PAIRED if side else CENTRAL).items():
            for rank, ending in enumerate(endings):
                if stem.endswith(" " + ending) and not stem.endswith(("fore arm", "lower arm")):
                    key, claim = (
                        f"{side} {role}" if side else role,
                        (rank, part not in skinned, part),
                    )
                    best[key] = min(best.get(key, claim), claim)
    return {role: claim[2] for role, claim in best.items()}


def _by_shape(frame: RestBody) -> dict[str, int]:
    """A body that stands with Z up, mirrored left and right, with its head on the midline."""
    parts = np.unique(frame.owners)
    if len(parts) < 5:
        return {}
    centres = np.array([frame.skin[frame.owners == part].mean(axis=0) for part in parts])
    floor, height = frame.skin[:, 2].min(), np.ptp(frame.skin[:, 2])
    middle = np.median(centres, axis=0)
    across = np.r_[np.linalg.eigh(np.cov(centres[:, :2].T))[1][:, 1], 0]
    forward = np.cross(across, UP)
    if height <= 0 or np.ptp(centres @ forward) > 0.5 * height:
        return {}
    low = frame.skin[frame.skin[:, 2] < floor + 0.05 * height] @ forward
    toes = ((low.min() + low.max()) / 2 - middle @ forward) / height
    if (toes if abs(toes) > 0.01 else frame.forward @ forward) < 0:
        across = -across
    out, level = (centres - middle) @ across / height, (centres[:, 2] - floor) / height
    out -= (out.min() + out.max()) / 2
    joint_level = (frame.joints[parts, 2] - floor) / height
    bulk = np.array([np.ptp(frame.skin[frame.owners == part], axis=0).prod() for part in parts])
    central = np.abs(out) < 0.04
    if not (tops := central & (level > 0.7)).any():
        return {}
    highest = np.array([frame.skin[frame.owners == part, 2].max() for part in parts])
    tops &= highest > highest[tops].max() - 0.08 * height
    found = {
        "head": np.where(tops, bulk, -1).argmax(),
        "hips": np.where(central, np.abs(level - 0.5), np.inf).argmin(),
    }
    for side, sign in (("left", 1), ("right", -1)):
        legs, arms = (sign * out > 0.02) & (level < 0.35), (sign * out > 0.085) & (level > 0.35)
        if not (legs.any() and arms.any()):
            return {}
        found[f"{side} foot"] = np.where(legs, level, np.inf).argmin()
        shoulder = np.where(arms, joint_level - 0.5 * sign * out, -np.inf).argmax()
        found[f"{side} shoulder"] = shoulder
        found[f"{side} hand"] = np.where(arms, length(centres - centres[shoulder]), -1).argmax()
    return {role: int(parts[row]) for role, row in found.items()}


def _head_skin(frame: RestBody, head: int) -> Array:
    on_head = [part for part in range(len(frame.names)) if head in frame.line(part)]
    own = np.isin(frame.owners, on_head)
    size = float(np.ptp(frame.skin, axis=0).max())
    offsets = frame.skin - frame.joints[head]
    if own.sum() < 4 or np.ptp(frame.skin[own], axis=0).max() < 0.05 * size:
        # A control bone carries nothing itself: the head is what lies above it.
        own |= (offsets[:, 2] > 0) & (length(flat(offsets)) < 0.12 * size)
    result: Array = frame.skin[own] if own.any() else frame.joints[head][None]
    return result
