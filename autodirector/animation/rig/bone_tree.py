"""Which bones make up the body, and which hangs from which."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np

from ...maths.arrays import length
from .bone_names import name_words
from .raw import RawRig

NOT_BODY = {"ik", "pole", "pt", "target", "ctrl", "control", "mch", "end", "nub"}


class BoneTree:
    def __init__(self, parents: dict[int, int]) -> None:
        self.parents = parents

    def children(self, bone: int) -> list[int]:
        return [child for child, parent in self.parents.items() if parent == bone]

    def line(self, bone: int) -> list[int]:
        """A bone and its ancestors."""
        line = [bone]
        while (parent := self.parents[line[-1]]) >= 0:
            line.append(parent)
        return line

    def below(self, bone: int) -> list[int]:
        """A bone and its descendants, parents first."""
        return [bone, *(each for child in self.children(bone) for each in self.below(child))]

    def common(self, bones: Iterable[int]) -> int:
        """The nearest bone that all descend from, or -1."""
        first, *others = map(self.line, bones)
        return next((bone for bone in first if all(bone in line for line in others)), -1)

    def path(self, top: int, bottom: int) -> list[int]:
        """From just under `top` down to `bottom`; empty if it does not hang from it."""
        line = self.line(bottom)
        return line[: line.index(top)][::-1] if top in line else []


def body_tree(rig: RawRig, wanted: Iterable[int] = ()) -> BoneTree:
    """The bones that can move the surface, the `wanted` ones, and their ancestors."""
    body = rig.deforms & np.array([NOT_BODY.isdisjoint(name_words(name)) for name in rig.names])
    body[rig.owners[rig.owners >= 0]] = True
    body[list(wanted)] = True
    whole = BoneTree(dict(enumerate(rig.parents)))
    near = 1e-4 * float(np.ptp(rig.joints, axis=0).max())
    for bone in np.flatnonzero(body).tolist():
        # A control rig hangs a deforming bone from a copy of its true parent.
        for ancestor in whole.line(bone)[1:]:
            if body[ancestor]:
                break
            apart = length(rig.joints - rig.joints[ancestor]) + length(
                rig.tips - rig.tips[ancestor]
            )
            twins = np.flatnonzero(body & (apart <= near)).tolist()
            if twins := [twin for twin in twins if bone not in whole.line(twin)]:
                whole.parents[bone] = twins[0]
                break
    kept = {each for bone in np.flatnonzero(body).tolist() for each in whole.line(bone)}
    return BoneTree({bone: whole.parents[bone] for bone in sorted(kept)})
