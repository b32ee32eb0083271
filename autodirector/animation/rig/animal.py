"""Finds the axes, trunk and legs of an animal on four or more legs, from its shape alone.

Rigs hang feet from controls, and legs from the root, so the hierarchy is rebuilt from the bones
that carry skin.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ...maths.arrays import Array, dot, length, unit
from .bone_names import name_words
from .bone_tree import BoneTree, limb_joints
from .raw import RawRig

MIN_LEGS = 4
# Shares of the height: where feet are, and below which a bone on the trunk is a loose foot.
FOOT_LEVEL, LOOSE_FOOT_LEVEL = 0.1, 0.2
MIDLINE = 0.3  # of the feet's distance from the middle
MAX_ANKLE_LEVEL = 0.36  # of the leg's height
MIN_BONE = 0.12  # of the leg's height, for either of the two bones that bend
NEARLY_AS_LONG = 0.7  # a lower pair of bones is preferred if it is
CLEARLY_MIRRORED = 0.5  # of the long axis's error, for the short axis to be the one that leads
STIFF_KNEE = 0.9  # how far down a leg of one bone its knee is taken to be
MAX_POINTS = 300  # of a bone's skin, to measure a distance to it


@dataclass(frozen=True, eq=False)
class AnimalRig:
    rig: RawRig  # with a bone added for each joint that a leg lacks
    carriers: Array  # [bone]: itself, or for an added one, the true bone that moves it
    tree: BoneTree
    pelvis: int
    axes: Array  # [3, 3]: the rows are left, back and up
    legs: list[list[int]]  # hip, knee and ankle; from the back to the front, left before right
    tops: list[int]  # where each leg leaves the trunk


def find_animal(rig: RawRig, tree: BoneTree, up: Array, ahead: Array | None) -> AnimalRig | None:
    """None unless it stands on four or more legs. `ahead` is the way it walks, if that is known."""
    skin, owners = _surface(rig, tree)
    if len(np.unique(owners)) <= MIN_LEGS:
        return None
    left = _mirror_axis(rig.joints[np.unique(owners)], skin, up)
    axes = np.array([left, np.cross(up, left), up])
    skin = skin @ axes.T
    origin = np.array([(skin[:, 0].min() + skin[:, 0].max()) / 2, 0, skin[:, 2].min()])
    skin, joints, tips = skin - origin, rig.joints @ axes.T - origin, rig.tips @ axes.T - origin
    height = float(skin[:, 2].max())
    low = skin[:, 2] < FOOT_LEVEL * height
    if not low.any():
        return None
    sides = np.sign(joints[:, 0]) * (np.abs(joints[:, 0]) > MIDLINE * np.abs(skin[low, 0]).mean())
    body = _skinned_tree(rig, tree, owners)
    for bone, parent in body.parents.items():
        if parent >= 0 and sides[bone] and not sides[parent]:
            body.parents[bone] = -1 if joints[bone, 2] < LOOSE_FOOT_LEVEL * height else parent
    pelvis = _join_up(body, replace(rig, joints=joints, tips=tips, skin=skin, owners=owners), sides)

    def top_of(bone: int) -> int:
        parent = body.parents[bone]
        return top_of(parent) if parent >= 0 and sides[parent] == sides[bone] else bone

    feet: dict[int, list[int]] = {}
    for bone in np.unique(owners[low]).tolist():
        if sides[bone]:
            feet.setdefault(top_of(bone), []).append(bone)
    if len(feet) < MIN_LEGS or sides[list(feet)].sum() or pelvis in feet:
        return None
    soles = {top: _sole(skin[np.isin(owners, bones)]) for top, bones in feet.items()}
    if ahead is None:
        ahead = axes[1] * _head_end(rig, body, joints, skin, np.array([*soles.values()]))
    way = -1 if ahead @ axes[1] > 0 else 1
    files = (
        sorted((top for top in feet if sides[top] == side), key=lambda top: -way * soles[top][1])
        for side in (way, -way)
    )
    tops = [top for pair in zip(*files, strict=True) for top in pair]
    carriers, legs = list(range(len(rig.names))), []
    for top in tops:
        lowest = min(feet[top], key=lambda bone: float(skin[owners == bone, 2].min()))
        chain = [top, *body.path(top, lowest)]
        if not (leg := _bending_joints(replace(rig, joints=joints), chain)):
            # It has no foot bone, so a joint on the sole stands for the ankle.
            leg = [bone for bone in chain if joints[bone, 2] > LOOSE_FOOT_LEVEL * joints[top, 2]]
            leg, sole = leg[-2:] or [top], (soles[top] + origin) @ axes
            knee = rig.joints[leg[0]] + STIFF_KNEE * (sole - rig.joints[leg[0]])
            for place in (knee, sole)[len(leg) - 1 :]:
                body.parents[len(carriers)] = leg[-1]
                rig = _with_bone(rig, leg[-1], place)
                carriers.append(carriers[leg[-1]])
                leg.append(len(carriers) - 1)
        legs.append(leg)
    axes[:2] *= way
    return AnimalRig(rig, np.array(carriers), body, pelvis, axes, legs, tops)


def _surface(rig: RawRig, tree: BoneTree) -> tuple[Array, Array]:
    """The points that bones carry, and those bones. With no mesh, the bones' own ends serve."""
    if (carried := rig.owners >= 0).any():
        return rig.skin[carried], rig.owners[carried]
    bones = np.array(list(tree.parents))
    return np.vstack([rig.joints[bones], rig.tips[bones]]), np.tile(bones, 2)


def _mirror_axis(joints: Array, skin: Array, up: Array) -> Array:
    """The level direction across the body: its shorter one, unless it has wings or long legs."""
    first = unit(np.cross(up, np.eye(3)[np.abs(up).argmin()]))
    level = np.array([first, np.cross(up, first)])
    short, long = np.linalg.eigh(np.cov(level @ skin.T))[1].T @ level

    def error(axis: Array) -> float:
        mirrored = joints - 2 * np.outer((joints - joints.mean(axis=0)) @ axis, axis)
        return float(length(joints[:, None] - mirrored).min(axis=1).mean())

    return np.asarray(long if error(long) < CLEARLY_MIRRORED * error(short) else short)


def _skinned_tree(rig: RawRig, tree: BoneTree, owners: Array) -> BoneTree:
    """The bones with skin, and the deforming ones that lie between two of them."""
    kept = skinned = set(owners.tolist())
    for bone in skinned:
        above = tree.ancestry(bone)
        last = max(place for place, each in enumerate(above) if each in skinned)
        kept = kept | {each for each in above[:last] if rig.deforms[each]}
    lines = {bone: tree.ancestry(bone)[1:] for bone in sorted(kept)}
    return BoneTree({b: next((a for a in line if a in kept), -1) for b, line in lines.items()})


def _join_up(body: BoneTree, rig: RawRig, sides: Array) -> int:
    """Hang each loose chain from the bone nearest to it, nearest first. Returns the root."""
    loose = body.children(-1)

    def reach(root: int) -> tuple[bool, float]:
        own = rig.skin[np.isin(rig.owners, body.subtree(root))]
        inside = np.ptp(own, axis=0).prod() if len(own) else 0
        return not sides[root], float(inside)

    root = max(loose, key=reach)
    loose.remove(root)
    gaps = {}
    for bone in body.parents if loose else ():
        span, offsets = rig.tips[bone] - rig.joints[bone], rig.joints[loose] - rig.joints[bone]
        along = np.clip(offsets @ span / max(float(dot(span, span)), 1e-12), 0, 1)
        apart = length(offsets - along[:, None] * span)
        if len(own := rig.skin[rig.owners == bone]):  # a file may only guess at its bones' tips
            own = own[:: len(own) // MAX_POINTS + 1]
            to_skin = length(rig.joints[loose][:, None] - own).min(axis=1)
            apart = np.minimum(apart, to_skin + np.ptp(own, axis=0).min() / 2)
        for each, gap in zip(loose, apart.tolist(), strict=True):
            same_side = not sides[bone] or sides[bone] == sides[each]
            gaps[each, bone] = gap if same_side else np.inf
    while loose:
        pairs = ((each, bone) for bone in body.subtree(root) for each in loose)
        each, body.parents[each] = min(pairs, key=lambda pair: gaps[pair])
        loose.remove(each)
    return root


def _sole(foot: Array) -> Array:
    """The middle of a foot's underside."""
    under = foot[foot[:, 2] <= foot[:, 2].min() + FOOT_LEVEL * np.ptp(foot[:, 2])]
    return np.append((under.min(axis=0) + under.max(axis=0))[:2] / 2, foot[:, 2].min())


def _head_end(rig: RawRig, body: BoneTree, joints: Array, skin: Array, soles: Array) -> float:
    """Above 0 if the head is towards +Y: by a bone's name, or as the higher, wider, busier end."""
    middle = soles[:, 1].mean()
    for word, sign in (("head", 1), ("tail", -1)):
        if named := [bone for bone in body.parents if word in name_words(rig.names[bone])]:
            return float(sign * (joints[named[0], 1] - middle))
    out = skin[:, 1] - middle
    ends = [sign * out > (sign * out).max() / 2 + np.ptp(soles[:, 1]) / 4 for sign in (1, -1)]
    if not all(end.any() for end in ends):
        return float(out.max() + out.min())
    first, second = (
        np.array([skin[end, 2].mean(), np.ptp(skin[end, 0]), np.sqrt(end.sum())]) for end in ends
    )
    return float(((first - second) / np.maximum(first + second, 1e-12)).sum())


def _bending_joints(rig: RawRig, chain: list[int]) -> list[int]:
    """The hip, knee and ankle: the longest two bones that end near the ground. Or none."""
    tall, apart = rig.joints[chain, 2].max(), len(rig.joints)
    mirrored = replace(rig, joints=np.vstack([rig.joints, rig.joints * (-1, 1, 1)]))
    shortest = {}
    for start in range(len(chain) - 2):
        leg = limb_joints(mirrored, chain[start:], [bone + apart for bone in chain[start:]])
        if leg and rig.joints[leg[2], 2] < MAX_ANKLE_LEVEL * tall:
            shortest[tuple(leg)] = length(np.diff(rig.joints[leg], axis=0)).min()
    least = max(MIN_BONE * tall, NEARLY_AS_LONG * max(shortest.values(), default=0))
    fitting = (leg for leg, bone in shortest.items() if bone > least)
    return list(min(fitting, key=lambda leg: rig.joints[leg[2], 2], default=()))


def _with_bone(rig: RawRig, parent: int, place: Array) -> RawRig:
    return replace(
        rig,
        names=(*rig.names, f"{rig.names[parent]} (end)"),
        parents=(*rig.parents, parent),
        joints=np.vstack([rig.joints, place]),
        tips=np.vstack([rig.tips, place]),
        deforms=np.r_[rig.deforms, False],
    )
