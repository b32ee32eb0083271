"""A rig and its motion as a file has them, in its own units and axes."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from ...maths.arrays import Array


@dataclass(frozen=True, eq=False)
class RawRig:
    names: tuple[str, ...]
    parents: tuple[int, ...]  # -1 for a root
    joints: Array  # [bone, 3], at rest
    tips: Array  # [bone, 3]
    deforms: Array  # [bone]: allowed to move a surface
    ups: Array  # [choice, 3]: where up may be, likeliest first
    skin: Array = field(default_factory=lambda: np.empty((0, 3)))  # [point, 3], at rest
    owners: Array = field(default_factory=lambda: np.empty(0, int))  # [point]: its bone, or -1


@dataclass(frozen=True, eq=False)
class RawMotion:
    name: str
    fps: float
    positions: Array  # [frame, bone, 3]
    turns: Array  # [frame, bone, 4]: each bone's global rotation from rest
