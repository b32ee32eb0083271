"""Limbs by shape alone: chains of bones that mirror each other."""

from __future__ import annotations

from itertools import combinations, product

import numpy as np

from ...maths.arrays import degrees_between, length, unit
from .bone_tree import BoneTree
from .raw import RawRig

Pair = tuple[list[int], list[int]]
MISMATCH = 0.15  # measured people are not quite symmetrical


def mirrored_pairs(rig: RawRig, tree: BoneTree) -> list[Pair]:
    """Longest first. Which of each pair is the left is not known."""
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
            if mismatch < MISMATCH and taken.isdisjoint((a[0], b[0])):
                taken |= {a[0], b[0]}
                found.append((a, b))
    if skinned := set(rig.owners.tolist()):
        found = [pair for pair in found if not skinned.isdisjoint(pair[0])]
    found.sort(key=lambda pair: -_span(rig, pair[0]))
    return [pair for pair in found if _span(rig, pair[0]) > 0.3 * _span(rig, found[0][0])]


def longest_chain(rig: RawRig, tree: BoneTree, bone: int) -> list[int]:
    chains = [[bone, *longest_chain(rig, tree, child)] for child in tree.children(bone)]
    return max(chains, key=lambda chain: _span(rig, chain), default=[bone])


def with_loose_foot(rig: RawRig, tree: BoneTree, chain: list[int]) -> list[int]:
    """A leg that stops at the shin, continued by the IK target that carries its foot."""
    fork = tree.parents[chain[0]]
    if len(chain) > 2 or fork < 0:
        return chain
    hip, knee = rig.joints[chain]
    attached = {*tree.below(fork), *tree.line(fork)}
    skinned = set(rig.owners.tolist())
    near = [
        (bone not in skinned, gap, bone)
        for bone in tree.parents
        if bone not in attached
        and (gap := float(length(rig.joints[bone] - (2 * knee - hip)))) < length(knee - hip)
    ]
    return chain + longest_chain(rig, tree, min(near)[2]) if near else chain


def three_joints(rig: RawRig, chain: list[int], twin: list[int]) -> list[int]:
    """The ends of a limb's two long bones, either of which may be split in half for twist."""
    points = rig.joints[chain]
    across = unit(points[-1] - rig.joints[twin[-1]])
    out = (points - (points[0] + rig.joints[twin[0]]) / 2) @ across

    def whole(start: int, end: int) -> bool:
        a, b = points[start + 1] - points[start], points[end] - points[start + 1]
        return end == start + 1 or bool(
            degrees_between(a, b) < 5 and 0.5 * length(a) < length(b) < 2 * length(a)
        )

    best: tuple[float, list[int]] = (0.0, [])
    for top, first, second in product(range(len(chain)), (1, 2), (1, 2)):
        middle, end = top + first, top + first + second
        if end < len(chain) and whole(top, middle) and whole(middle, end):
            upper, lower = length(np.diff(points[[top, middle, end]], axis=0))
            # A collarbone can be as long as an arm bone, but it starts at the spine.
            score = min(upper, lower) * (1.0 if out[top] > 0.12 * upper else 0.3)
            best = max(best, (float(score), [chain[top], chain[middle], chain[end]]))
    return best[1]


def _span(rig: RawRig, chain: list[int]) -> float:
    points = np.vstack([rig.joints[chain], rig.tips[chain[-1]]])
    return float(length(np.diff(points, axis=0)).sum())


def _mismatch(rig: RawRig, fork: int, a: list[int], b: list[int]) -> float:
    centre = rig.joints[fork] if fork >= 0 else (rig.joints[a[0]] + rig.joints[b[0]]) / 2
    spans = _span(rig, a), _span(rig, b)
    ends = rig.joints[[a[-1], b[-1]]]
    if length(ends[0] - ends[1]) <= 0.05 * max(spans):
        return np.inf
    return float(max(np.ptp(spans), np.ptp(length(ends - centre))) / max(spans))
