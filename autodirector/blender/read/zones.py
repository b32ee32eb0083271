"""Reads objects as oriented boxes: zones, which it is an event to enter, and keep-out areas."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any

import numpy as np

from ...model.marks import split_words
from ...model.scene_model import Zone
from .animated import may_move

ZONE_WORDS = frozenset({"zone", "goal", "finish"})
MIN_HALF_THICKNESS_M = 0.01


def read_zones(
    scene: Any, named: Collection[str], passed_over: Collection[str], units_per_metre: float
) -> tuple[Zone, ...]:
    """The `named` objects, and still ones with a zone word in their names, unless `passed_over`."""
    found = {
        obj.name
        for obj in scene.objects
        if ZONE_WORDS.intersection(split_words(obj.name)) and obj.name not in passed_over
        # Riggers call their targets goals too.
        if obj.type in ("MESH", "EMPTY") and not may_move(obj)
    }
    return read_boxes(scene, found.union(named), units_per_metre)


def read_boxes(scene: Any, names: Collection[str], units_per_metre: float) -> tuple[Zone, ...]:
    """The oriented bounding box of each named object on the current frame, in metres."""
    boxes = []
    for obj in (scene.objects[name] for name in sorted(names) if name in scene.objects):
        corners = np.array(obj.bound_box)
        if obj.type == "EMPTY":
            corners = np.array([(-1, -1, -1), (1, 1, 1)]) * obj.empty_display_size
        world = np.array(obj.matrix_world)[:3] / units_per_metre
        scales = np.linalg.norm(world[:, :3], axis=0)
        if np.isfinite(world).all() and scales.min() > 0:
            middle = world @ (*(corners.min(axis=0) + corners.max(axis=0)) / 2, 1)
            halves = np.maximum(np.ptp(corners, axis=0) / 2, MIN_HALF_THICKNESS_M / scales)
            boxes.append(Zone(obj.name, np.c_[world[:, :3], middle], halves))
    return tuple(boxes)
