"""A rig's hierarchy, and which of its bones are the body rather than controls."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

import numpy as np

from ...maths.arrays import length
from .bone_names import name_words
from .raw import RawRig

CONTROL_WORDS = {"ik", "pole", "pt", "target", "ctrl", "control", "mch", "end", "nub"}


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
        """From just under `top` down to `bottom`; empty if it does not hang from it."""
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
