"""The places that it is an event to enter: those that the user names, goals and finish lines."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any

import numpy as np

from ..model.marks import words_of
from ..model.take import Zone
from .survey import may_move

ZONE_WORDS = frozenset({"zone", "goal", "finish"})
THINNEST_M = 0.01


def read_zones(
    scene: Any, named: Collection[str], passed_over: Collection[str], units_per_metre: float
) -> tuple[Zone, ...]:
    """`passed_over` are not zones for their names' sake, as a crowd's goal is not."""
    zones = []
    for obj in sorted(scene.objects, key=lambda obj: obj.name):
        by_name = ZONE_WORDS.intersection(words_of(obj.name)) and obj.name not in passed_over
        # Riggers call their targets goals too.
        still = obj.type in ("MESH", "EMPTY") and not may_move(obj)
        if obj.name in named or (by_name and still):
            corners = np.array(obj.bound_box)
            if obj.type == "EMPTY":
                corners = np.array([(-1, -1, -1), (1, 1, 1)]) * obj.empty_display_size
            world = np.array(obj.matrix_world)[:3] / units_per_metre
            scales = np.linalg.norm(world[:, :3], axis=0)
            if np.isfinite(world).all() and scales.min() > 0:
                middle = world @ (*(corners.min(axis=0) + corners.max(axis=0)) / 2, 1)
                halves = np.maximum(np.ptp(corners, axis=0) / 2, THINNEST_M / scales)
                zones.append(Zone(obj.name, np.c_[world[:, :3], middle], halves))
    return tuple(zones)
