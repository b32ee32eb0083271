"""A rig's hierarchy: which bones are the body and not controls, and which chains are limbs."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import combinations, product

import numpy as np

from ...maths.arrays import degrees_between, length, unit
from .bone_names import name_words
from .raw import RawRig

CONTROL_WORDS = {"ik", "pole", "pt", "target", "ctrl", "control", "mch", "end", "nub"}

ChainPair = tuple[list[int], list[int]]
MAX_MISMATCH = 0.15  # of a chain's length: measured people are not quite symmetrical
MIN_APART = 0.05  # of a chain's length, between the two ends
MIN_LIMB = 0.3  # of the longest pair's length; shorter ones are fingers or ears
MAX_SPLIT_BEND_DEG = 5  # between the halves of a bone that is split for twist
# A collarbone can be as long as an arm bone, but it starts this near the spine, and scores less.
COLLAR_OFFSET, COLLAR_SCORE = 0.12, 0.3


class BoneTree:
    def __init__(self, parents: dict[int, int]) -> None:
        self.parents = parents  # -1 for a root

    @classmethod
    def of(cls, parents: Sequence[int]) -> BoneTree:
        return cls(dict(enumerate(parents)))

    def children(self, bone: int) -> list[int]:
        return [child for child, parent in self.parents.items() if parent == bone]

    def ancestry(self, bone: int) -> list[int]:
        """A bone and its ancestors, nearest first."""
        ancestry = [bone]
        while (parent := self.parents[ancestry[-1]]) >= 0:
            ancestry.append(parent)
        return ancestry

    def subtree(self, bone: int) -> list[int]:
        """A bone and its descendants, parents first."""
        return [bone, *(each for child in self.children(bone) for each in self.subtree(child))]

    def common_ancestor(self, bones: Iterable[int]) -> int:
        """The nearest bone that all descend from, or -1."""
        first, *others = map(self.ancestry, bones)
        return next((bone for bone in first if all(bone in ancestry for ancestry in others)), -1)

    def path(self, top: int, bottom: int) -> list[int]:
        """The bones below `top` down to `bottom`, or none if `top` is not its ancestor."""
        ancestry = self.ancestry(bottom)
        return ancestry[: ancestry.index(top)][::-1] if top in ancestry else []


def body_tree(rig: RawRig, wanted: Iterable[int] = ()) -> BoneTree:
    """The bones that can move the surface, the `wanted` ones, and their ancestors."""
    body = rig.deforms & [CONTROL_WORDS.isdisjoint(name_words(name)) for name in rig.names]
    body[rig.owners[rig.owners >= 0]] = True
    body[list(wanted)] = True
    whole = BoneTree.of(rig.parents)
    near = 1e-4 * float(np.ptp(rig.joints, axis=0).max())
    for bone in np.flatnonzero(body).tolist():
        # A control rig hangs a deforming bone from a copy of its true parent.
        for ancestor in whole.ancestry(bone)[1:]:
            if body[ancestor]:
                break
            apart = sum(length(ends - ends[ancestor]) for ends in (rig.joints, rig.tips))
            twins = np.flatnonzero(body & (apart <= near)).tolist()
            if twins := [twin for twin in twins if bone not in whole.ancestry(twin)]:
                whole.parents[bone] = twins[0]
                break
    kept = {each for bone in np.flatnonzero(body).tolist() for each in whole.ancestry(bone)}
    return BoneTree({bone: whole.parents[bone] for bone in sorted(kept)})


def mirrored_pairs(rig: RawRig, tree: BoneTree) -> list[ChainPair]:
    """Pairs of sibling chains of like length and reach, longest first. Either may be the left."""
    found = []
    for fork in [-1, *tree.parents]:
        chains = [longest_chain(rig, tree, child) for child in tree.children(fork)]
        scored = [
            (_mismatch(rig, fork, a, b), a, b)
            for a, b in combinations(chains, 2)
            if min(len(a), len(b)) >= 2 and abs(len(a) - len(b)) <= 1
        ]
        taken: set[int] = set()
        for mismatch, a, b in sorted(scored):
            if mismatch < MAX_MISMATCH and taken.isdisjoint((a[0], b[0])):
                taken |= {a[0], b[0]}
                found.append((a, b))
    if skinned := set(rig.owners.tolist()):
        found = [pair for pair in found if not skinned.isdisjoint(pair[0])]
    found.sort(key=lambda pair: -_chain_length(rig, pair[0]))
    lengths = [_chain_length(rig, pair[0]) for pair in found]
    return [pair for pair, own in zip(found, lengths, strict=True) if own > MIN_LIMB * lengths[0]]


def longest_chain(rig: RawRig, tree: BoneTree, bone: int) -> list[int]:
    chains = [[bone, *longest_chain(rig, tree, child)] for child in tree.children(bone)]
    return max(chains, key=lambda chain: _chain_length(rig, chain), default=[bone])


def with_detached_foot(rig: RawRig, tree: BoneTree, chain: list[int]) -> list[int]:
    """A leg that stops at the shin, continued by the IK target that carries its foot."""
    fork = tree.parents[chain[0]]
    if len(chain) > 2 or fork < 0:
        return chain
    hip, knee = rig.joints[chain]
    attached = {*tree.subtree(fork), *tree.ancestry(fork)}
    skinned = set(rig.owners.tolist())
    near = [
        (bone not in skinned, gap, bone)
        for bone in tree.parents
        if bone not in attached
        and (gap := float(length(rig.joints[bone] - (2 * knee - hip)))) < length(knee - hip)
    ]
    return chain + longest_chain(rig, tree, min(near)[2]) if near else chain


def limb_joints(rig: RawRig, chain: list[int], twin: list[int]) -> list[int]:
    """A limb's top, middle and end joints. Either long bone may be split in half for twist."""
    points = rig.joints[chain]
    across = unit(points[-1] - rig.joints[twin[-1]])
    out = (points - (points[0] + rig.joints[twin[0]]) / 2) @ across

    def is_one_bone(start: int, end: int) -> bool:
        a, b = points[start + 1] - points[start], points[end] - points[start + 1]
        return end == start + 1 or bool(
            degrees_between(a, b) < MAX_SPLIT_BEND_DEG
            and 0.5 * length(a) < length(b) < 2 * length(a)
        )

    best: tuple[float, list[int]] = (0.0, [])
    for top, first, second in product(range(len(chain)), (1, 2), (1, 2)):
        middle, end = top + first, top + first + second
        if end < len(chain) and is_one_bone(top, middle) and is_one_bone(middle, end):
            upper, lower = length(np.diff(points[[top, middle, end]], axis=0))
            score = min(upper, lower) * (1.0 if out[top] > COLLAR_OFFSET * upper else COLLAR_SCORE)
            best = max(best, (float(score), [chain[top], chain[middle], chain[end]]))
    return best[1]


def _chain_length(rig: RawRig, chain: list[int]) -> float:
    points = np.vstack([rig.joints[chain], rig.tips[chain[-1]]])
    return float(length(np.diff(points, axis=0)).sum())


def _mismatch(rig: RawRig, fork: int, a: list[int], b: list[int]) -> float:
    """How much two chains differ in length or in reach from their fork, over their length."""
    centre = rig.joints[fork] if fork >= 0 else (rig.joints[a[0]] + rig.joints[b[0]]) / 2
    spans = _chain_length(rig, a), _chain_length(rig, b)
    ends = rig.joints[[a[-1], b[-1]]]
    if length(ends[0] - ends[1]) <= MIN_APART * max(spans):
        return np.inf
    return float(max(np.ptp(spans), np.ptp(length(ends - centre))) / max(spans))
