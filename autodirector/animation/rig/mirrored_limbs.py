"""Finds limbs by shape alone, as chains of bones that mirror each other."""

from __future__ import annotations

from itertools import combinations, product

import numpy as np

from ...maths.arrays import degrees_between, length, unit
from .bone_tree import BoneTree
from .raw import RawRig

ChainPair = tuple[list[int], list[int]]
MAX_MISMATCH = 0.15  # of a chain's length: measured people are not quite symmetrical
MIN_APART = 0.05  # of a chain's length, between the two ends
MIN_LIMB = 0.3  # of the longest pair's length; shorter ones are fingers or ears
MAX_SPLIT_BEND_DEG = 5  # between the halves of a bone that is split for twist
# A collarbone can be as long as an arm bone, but it starts this near the spine, and scores less.
COLLAR_OFFSET, COLLAR_SCORE = 0.12, 0.3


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
