"""Records shapes as they change, at a bounded cost: a few points a frame, and a few snapshots."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ...director.actors.scatter import count_pieces, is_scattered
from ...maths.arrays import Array, length, min_max
from ...maths.point_clouds import OUTWARD, nearest_distances, spanning_rows
from ...model.scene_sample import MAX_SNAPSHOTS, SHAPE_POINTS, SampledShape, ShapeSnapshot
from .frame_geometry import FrameGeometry, read_frame
from .objects import ItemSource

SNAPSHOT_TRIANGLES = 400_000  # for all shapes together
MIN_SNAPSHOTS, VAST_TRIANGLES = 3, 2_000_000  # a shape has these anyway, unless it is vast
# Costs are counted in vertices and never timed, so that a scene always reads alike.
# Those of any reading, of an instance that is read, and of one that is passed over:
READING_COST, COPY_COST, WALK_COST = 1500, 50, 10
SCENE_BUDGET, MIN_FRAME_BUDGET = 30_000_000, 20_000
MIN_READINGS = 4
CHANGE_SIZES, FLOAT_ERROR = 1e-4, 1e-5  # less is no change: of its size, and of its coordinates


@dataclass(frozen=True, eq=False)
class _Reading:
    """A shape on a frame on which it exists."""

    index: int
    count: int
    points: Array  # [point, 3]: its extremes, and then an even sample
    anchors: Array  # [extreme, 3]: where its first extremes have gone
    speeds: Array  # [point], in units a frame


class ShapeRecorder:
    """Follows one of `among` shapes. A heavy one is read on every nth frame and interpolated."""

    def __init__(self, source: ItemSource, frames: int, fps: float, among: int) -> None:
        self.source, self.stride = source, 1
        self._frames, self._fps = frames, fps
        self._frame_budget = max(SCENE_BUDGET / frames, MIN_FRAME_BUDGET) / among
        self._triangle_budget = SNAPSHOT_TRIANGLES / among
        self._exists: dict[int, bool] = {}
        self._readings: list[_Reading] = []
        self._snapshots: list[ShapeSnapshot] = []
        self._triangles: list[int] = []  # in each snapshot
        self._snapshot_points: list[int] = []
        self._cloud = self._first = np.empty((0, 3), np.float32)
        self._anchors = np.zeros(len(OUTWARD), int)
        self._changed = self._has_first = self._has_speeds = False
        self._loose = (0, 0.0)  # the most particles or points that it has had, and their size

    def is_due(self, index: int) -> bool:
        return index not in self._exists and (not index % self.stride or index == self._frames - 1)

    def wants_snapshot(self, index: int) -> bool:
        """Snapshots are spread evenly, as far as the budget goes. Doubling in size earns one."""
        if self.source.item.is_spray:
            return False
        if not self._snapshots:
            return True
        last, done = self._snapshots[-1], index / max(self._frames - 1, 1)
        if (index - last.frame) * (MAX_SNAPSHOTS - 1) < self._frames - 1 and done < 1:
            return False
        grown = len(self._cloud) > 2 * self._snapshot_points[-1]
        fewest = min((MIN_SNAPSHOTS - 1) * self._triangles[-1], VAST_TRIANGLES)
        return grown or sum(self._triangles) <= max(self._triangle_budget, fewest) * done

    def record(self, index: int, geometry: FrameGeometry, world: Array | None) -> None:
        """`world` is its object's matrix, or None while that hides it."""
        cloud, before, snapshot = geometry.cloud(), self._cloud, self.wants_snapshot(index)
        copies = sum(map(len, geometry.copies.values()))
        cost = READING_COST + len(cloud) + COPY_COST * copies + WALK_COST * geometry.walked
        stride = min(cost / self._frame_budget, self._frames / MIN_READINGS)
        self.stride = 2 ** max(math.ceil(math.log2(max(stride, 1))), 0)  # so that walks coincide
        if world is not None and not self._changed:
            self._changed = self._differs(cloud, world)
        self._exists[index], self._cloud = bool(len(cloud)), cloud
        if not len(cloud):
            return
        rows = spanning_rows(cloud, SHAPE_POINTS)
        if not self._readings:
            self._anchors = rows[: len(OUTWARD)]
        elapsed = index - self._readings[-1].index if self._readings else 1
        if geometry.speeds is not None:
            speeds, self._has_speeds = geometry.speeds[rows] / self._fps, True
        elif len(before) == len(cloud):
            speeds = length(cloud[rows] - before[rows]) / elapsed
        else:
            speeds = nearest_distances(cloud[rows], before) / elapsed
        anchors = cloud[np.minimum(self._anchors, len(cloud) - 1)]
        self._readings.append(_Reading(index, len(cloud), cloud[rows], anchors, speeds))
        self._loose = max(self._loose, (geometry.loose_count, abs(geometry.loose_size)))
        if snapshot and (shapes := geometry.shapes()):
            self._snapshots.append(ShapeSnapshot(index, shapes))
            self._triangles.append(int(shapes.triangle_counts[shapes.kinds].sum()))
            self._snapshot_points.append(len(cloud))

    def _differs(self, cloud: Array, world: Array) -> bool:
        """Whether it is other than its first shape, moved with its object."""
        if not self._has_first:
            self._has_first = True
            self._first = (cloud - world[:3, 3]) @ np.linalg.inv(world[:3, :3]).T
            # Points and strands have no triangles to stand for them as a rigid object.
            return bool(len(cloud) and self.source.moves and not self.source.item.shapes)
        if len(cloud) != len(self._first) or not len(cloud):
            return len(cloud) != len(self._first)
        low, high = min_max(cloud, 0)
        slack = CHANGE_SIZES * (high - low).max() + FLOAT_ERROR * np.abs([low, high]).max()
        return bool(np.abs(self._first @ world[:3, :3].T + world[:3, 3] - cloud).max() > slack)

    def finish(self) -> SampledShape | None:
        """The shape on every frame, or None if it never changed."""
        readings = self._readings
        if not (self._changed and readings):
            return None
        frames, read = np.arange(self._frames), np.array(sorted(self._exists))
        exists = np.array([self._exists[index] for index in read])
        exists = exists[np.searchsorted(read, frames, side="right") - 1]
        times = np.array([each.index for each in readings])
        place = np.interp(frames, times, np.arange(len(times)))
        earlier, later = np.floor(place).astype(int), np.ceil(place).astype(int)
        share = ((place - earlier) * exists).astype(np.float32)[:, None, None]

        def blend(table: Array) -> Array:
            result: Array = table[earlier] + share * (table[later] - table[earlier])
            return result

        points = np.array([each.points for each in readings])
        bounds = np.stack(min_max(points, 1), axis=1)
        speeds = None
        if self._has_speeds or len({each.count for each in readings}) > 1:
            speeds = np.array([each.speeds for each in readings], np.float32)[later]
            speeds *= exists[:, None]
            middles = bounds.mean(axis=1, keepdims=True)
            points = (points - middles)[earlier] + blend(middles)
        else:
            points[:, : len(OUTWARD)] = [each.anchors for each in readings]
            points = blend(points)
        snapshots = tuple(self._snapshots)
        shape = SampledShape(points, blend(bounds), exists, speeds, snapshots, 0, bool(snapshots))
        if self.source.item.flat_kind:  # strokes and letters are no debris
            return shape
        pieces, grain = self._loose
        if self._snapshots:
            fullest = self._snapshots[int(np.argmax(self._snapshot_points))]
            pieces, grain = max((pieces, grain), count_pieces(fullest.shapes))
        scattered = self.source.item.is_spray or is_scattered(shape, pieces, grain, self._fps)
        return replace(shape, grain=max(grain, 1e-6)) if scattered else shape


def record_shapes(recorders: Sequence[ShapeRecorder], index: int, depsgraph: Any) -> None:
    """Read, from the current frame, those that are due."""
    if not (due := [recorder for recorder in recorders if recorder.is_due(index)]):
        return
    found = read_frame({each.source: each.wants_snapshot(index) for each in due}, depsgraph)
    for recorder in due:
        world = recorder.source.world(depsgraph)
        invertible = np.isfinite(world).all() and abs(np.linalg.det(world)) > 1e-18
        recorder.record(index, found[recorder.source], world if invertible else None)
