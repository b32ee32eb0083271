"""Sprays, swarms and clouds of shards: what counts as one, and where the bulk of it is."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ...maths.arrays import Array, length, min_max, runs
from ...maths.boxes import axis_scales
from ...maths.point_clouds import OUTWARD, best_rotations, connected_labels, extreme_rows
from ...model.geometry import Shape, ShapeTable, TriangleMesh
from ...model.scene_sample import SampledShape

MIN_PIECES, MAX_GRAIN_SIZES = 12, 0.2
LOOSE_GRAINS = 2  # its pieces stray this far from their places in it, or go this far in a second
MOVING_PERCENTILE, MIN_LOOSE_S = 75, 0.25  # a quarter of its points do so, for this long
STRAGGLER_RADII = 2.5  # a piece is a straggler this many median distances from the middle
MAX_FALL_M = 6  # with no floor, pieces are lost this far below their source, or the cloud's width


def count_pieces(shapes: Sequence[Shape]) -> tuple[int, float]:
    """How many unconnected pieces there are, and their median size by area.

    An instance is one piece. Going by area keeps a pool with a few splashes from being a spray.
    """
    table, sizes = ShapeTable.of(shapes), []
    for mesh, rows in table.by_mesh():
        scales = axis_scales(table.matrices[rows, :3]).max(axis=1)
        own = _island_sizes(mesh) if len(rows) == 1 else np.ptp(mesh.vertices, axis=0).max()
        sizes.append(own * scales)
    every = np.sort(np.concatenate(sizes))
    areas = np.cumsum(every**2)
    return len(every), float(every[np.searchsorted(areas, areas[-1] / 2)])


def _island_sizes(mesh: TriangleMesh) -> Array:
    edges = np.r_[mesh.triangles[:, :2], mesh.triangles[:, 1:]]
    labels = connected_labels(len(mesh.vertices), edges)
    order = np.argsort(labels, kind="stable")
    points, starts = mesh.vertices[order], np.flatnonzero(np.diff(labels[order], prepend=-1))
    return min_max(np.maximum.reduceat(points, starts) - np.minimum.reduceat(points, starts), 1)[1]


def is_scattered(shape: SampledShape, pieces: int, grain: float, fps: float) -> bool:
    """Whether it is many small pieces that go their own ways, as a swaying forest's do not."""
    points = shape.points[shape.exists, len(OUTWARD) :]
    size = np.diff(shape.bounds[shape.exists], axis=1).max()
    if pieces < MIN_PIECES or grain > MAX_GRAIN_SIZES * size:
        return False
    if not shape.has_faces:
        return True
    if shape.speeds is None:
        offsets = points - points.mean(axis=1, keepdims=True)
        strays = length(offsets @ best_rotations(offsets[0], offsets) - offsets[0])
    else:
        middles = shape.bounds[shape.exists].mean(axis=1)
        travel = length(np.diff(middles, axis=0, prepend=middles[:1]))
        strays = (shape.speeds[shape.exists] - travel[:, None]) * fps
    loose = np.percentile(strays, MOVING_PERCENTILE, axis=1) > LOOSE_GRAINS * grain
    return bool(runs(loose, shortest=math.ceil(MIN_LOOSE_S * fps)))


def bulk_of(shape: SampledShape, sources: Array, floor: float | None, metre: float) -> SampledShape:
    """The cloud without its stragglers, and without what has fallen out of the scene.

    `sources` [frame] is the height that its pieces come from, and `metre` is in the same units.
    """
    speeds = shape.speeds
    if speeds is None:
        speeds = length(np.diff(shape.points, axis=0, prepend=shape.points[:1]))
    points, speeds, exists = shape.points.copy(), speeds.copy(), shape.exists.copy()
    lowest, last = np.minimum.accumulate(sources), None
    for frame in range(len(points)):
        cloud = points[frame]
        fall = max(MAX_FALL_M * metre, float(np.ptp(cloud[:, :2], axis=0).max()))
        kept = cloud[:, 2] >= (lowest[frame] - fall if floor is None else floor - shape.grain)
        exists[frame] &= kept.any()
        if not exists[frame]:
            points[frame], speeds[frame] = cloud if last is None else points[last], 0
            continue
        sample = kept & (np.arange(len(cloud)) >= len(OUTWARD))
        usual = cloud[sample if sample.any() else kept]
        middle = np.median(usual, axis=0)
        reach = STRAGGLER_RADII * np.median(length(usual - middle)) + shape.grain
        near = kept & (length(cloud - middle) <= reach)
        rows = np.flatnonzero(near if near.any() else kept)
        inner = rows[rows >= len(OUTWARD)] if rows[-1] >= len(OUTWARD) else rows
        rows = np.r_[rows[extreme_rows(cloud[rows])], np.resize(inner, len(cloud) - len(OUTWARD))]
        points[frame], speeds[frame], last = cloud[rows], speeds[frame, rows], frame
    low, high = min_max(points, 1)
    bounds = np.stack([low - shape.grain / 2, high + shape.grain / 2], axis=1)
    return replace(shape, points=points, bounds=bounds, exists=exists, speeds=speeds)
