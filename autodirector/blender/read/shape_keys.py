"""Reads the animated shape keys that may be lip sync: their values, and where they move a mesh."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import ExitStack
from typing import Any

import bpy
import numpy as np

from ...director.actors.speech.lip_sync import swings
from ...maths.arrays import Array, length
from ...model.speech import SampledShapeKey
from ..fcurves import curves_of
from ..rna import read_column
from ..temp_scene import NAME
from .animated import animated_curves, is_keyed
from .objects import ItemSource

PROBED = "values"


class ShapeKeyReader:
    """Call `record` on each frame while the scene plays, and then collect the `shape_keys`."""

    def __init__(self, sources: Sequence[ItemSource], times: Sequence[float]) -> None:
        self._sources = [
            source
            for source in sources
            if source.obj.type in ("MESH", "LATTICE") and not source.item.is_spray
            if is_keyed(source.obj.data.shape_keys)
        ]
        self._values: dict[Any, dict[int, Array]] = {}  # by Key, and by the number of its block
        self._played: list[Any] = []  # the Keys whose values only Blender can work out
        for key in dict.fromkeys(source.obj.data.shape_keys for source in self._sources):
            blocks = enumerate(key.key_blocks)
            rows = {block.path_from_id("value"): row for row, block in blocks if not block.mute}
            if key.animation_data.nla_tracks or key.animation_data.drivers:
                used = {rows[c.data_path] for c in animated_curves(key) if c.data_path in rows}
                self._values[key] = {row: np.zeros(len(times), np.float32) for row in sorted(used)}
                self._played += [key] * bool(used)
            else:
                self._values[key] = {
                    rows[curve.data_path]: np.array([curve.evaluate(time) for time in times])
                    for curve in curves_of(key)
                    if curve.data_path in rows and not curve.mute
                }

    @property
    def watched(self) -> set[Any]:
        """The objects that have to be evaluated, unless the `probes` are."""
        return {s.obj for s in self._sources if s.obj.data.shape_keys in self._played}

    def probes(self, cleanup: ExitStack) -> set[Any]:
        """An empty whose drivers make Blender work out the values without deforming any mesh."""
        wanted = [(key, row) for key in self._played for row in self._values[key]]
        if not wanted:
            return set()
        probe: Any = bpy.data.objects.new(NAME, None)
        cleanup.callback(bpy.data.objects.remove, probe)
        probe[PROBED] = [0.0] * len(wanted)
        for index, (key, row) in enumerate(wanted):
            driver = probe.driver_add(f'["{PROBED}"]', index).driver
            driver.type, target = "SUM", driver.variables.new().targets[0]
            target.id_type, target.id = "KEY", key
            target.data_path = key.key_blocks[row].path_from_id("value")
        return {probe}

    def record(self, index: int, depsgraph: Any) -> None:
        for key in self._played:
            now = read_column(key.evaluated_get(depsgraph).key_blocks, "value", 1)
            for row, values in self._values[key].items():
                values[index] = now[row]

    def shape_keys(self, fps: float) -> tuple[SampledShapeKey, ...]:
        found = []
        for key, by_row in self._values.items():
            items = [s.item.name for s in self._sources if s.obj.data.shape_keys == key]
            for row, raw in by_row.items():
                block = key.key_blocks[row]
                values = np.clip(np.nan_to_num(raw), block.slider_min, block.slider_max)
                if swings(values, fps):
                    moved = _moved_region(block)
                    found += [SampledShapeKey(item, block.name, values, *moved) for item in items]
        return tuple(found)


def _moved_region(block: Any) -> tuple[Array | None, float]:
    """The middle of what a shape key moves, and how far that goes."""
    rest, moved = (read_column(b.data, "co", 3).reshape(-1, 3) for b in (block.relative_key, block))
    weights = np.nan_to_num(length(moved - rest).astype(float)) ** 2
    if not weights.any():
        return None, 0.0
    centre = np.average(np.nan_to_num(rest), axis=0, weights=weights)
    return centre, float(np.average(np.sqrt(weights), weights=weights))
