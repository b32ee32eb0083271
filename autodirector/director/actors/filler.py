"""The pieces that are not delegates, as one actor that hides things and that cameras avoid."""

from __future__ import annotations

from collections.abc import Collection

import numpy as np

from ...maths.arrays import Array, length, min_max, transform
from ...maths.point_clouds import even_rows
from ...model.actor import Actor, BoxHull
from ...model.geometry import MakeRayCaster, TriangleMesh
from ...model.scene_sample import SampledObject, SceneSample
from .changing_hull import POINT_HALF_M, collapsed, point_poses
from .grouping import CORNERS, ObjectTree
from .parts import BOX_TRIANGLES

# A snapshot holds every piece's box on one frame. They are taken as the pieces move, as far as the
# budget of boxes goes.
SNAPSHOT_BOXES, MIN_SNAPSHOTS, MAX_SNAPSHOTS = 16_000, 4, 24
OUTLINE_POINTS = 16


def measure_filler(
    sample: SceneSample,
    objects: ObjectTree,
    members: list[int],
    scale: float,
    see_through: Collection[int],
    make_caster: MakeRayCaster,
    live: bool,
) -> Actor:
    """`scale` turns scene units into metres. If `live`, no frame depends on a later one."""
    solid, frames = objects.with_geometry(members), len(sample.frames)
    items = [sample.items[member] for member in solid]
    corners = objects.own_boxes(solid)[:, CORNERS, (0, 1, 2)]
    glass = np.array([all(mesh.is_clear for mesh, _ in item.shapes) for item in items])
    glass |= [member in see_through for member in solid]
    tracks = np.empty((len(items), frames, 3), np.float32)
    for track, item, middle in zip(tracks, items, corners.mean(axis=1), strict=True):
        track[:] = scale * transform(item.poses, middle)
    sides = scale * np.diff([objects.bounds([m]) for m in solid], axis=2).max(axis=(1, 2, 3))
    grain, reach = max(float(np.median(sides)), POINT_HALF_M), float(sides.max())
    drift = tracks.mean(axis=0)
    times, shown_as = _snapshot_times(items, tracks, grain, live)
    name, poses, halves = f"{len(items)} more pieces", list[Array](), []
    surfaces, opaque = {}, {}
    for number, time in enumerate(times):
        there = np.array([item.shown is None or item.shown[time] for item in items])
        if not there.any():
            continue
        placed = np.array([item.poses[min(time, len(item.poses) - 1)] for item in items])
        boxes = scale * transform(placed[there, None], corners[there])
        low, high = min_max(boxes.reshape(-1, 3), 0)
        boxes -= (middle := (low + high) / 2)
        surfaces[len(poses)] = make_caster([(name, _box_mesh(boxes), np.eye(4))])
        if glass.any():
            blocking = boxes[~glass[there]]
            opaque[len(poses)] = make_caster([(name, _box_mesh(blocking), np.eye(4))])
        carried = point_poses(middle + drift - drift[time])
        poses.append(collapsed(carried, shown_as == number, tracks[0]))
        halves.append((high - low) / 2 + POINT_HALF_M)
    points = np.arange(len(poses), len(poses) + OUTLINE_POINTS)
    poses += [point_poses(tracks[row]) for row in even_rows(len(tracks), OUTLINE_POINTS)]
    halves += [np.full(3, POINT_HALF_M)] * OUTLINE_POINTS
    table, places = np.stack(poses, axis=1).astype(np.float32), np.zeros((OUTLINE_POINTS, 3))
    hull = BoxHull(
        table, np.array(halves), surfaces, points, places, tuple(points.tolist()), opaque
    )
    low, high = tracks.min(axis=0) - reach, tracks.max(axis=0) + reach
    state = np.ones(frames, bool), low, high, drift.astype(float), np.zeros(frames)
    parts = tuple(sample.items[member].name for member in members)
    return Actor(name, "prop", 0, grain, hull, *state, parts=parts, grain=grain, is_filler=True)


def _snapshot_times(
    items: list[SampledObject], tracks: Array, grain: float, live: bool
) -> tuple[list[int], Array]:
    """The frames of the snapshots, and [frame]: the snapshot that stands for each."""
    frames = np.arange(tracks.shape[1])
    most = int(np.clip(SNAPSHOT_BOXES // len(tracks), MIN_SNAPSHOTS, MAX_SNAPSHOTS))
    if live:
        stride = -(-len(frames) // most)
        return frames[::stride].tolist(), frames // stride
    # How far they have come, in sizes. To appear or vanish counts as one, and a piece that falls
    # out of the scene as no more than that in a frame.
    steps = np.zeros(len(frames) - 1)
    for item, track in zip(items, tracks, strict=True):
        steps += np.minimum(length(np.diff(track, axis=0)) / grain, 1)
        steps += 0 if item.shown is None else np.diff(item.shown)
    travel = np.r_[0, steps.cumsum()] / np.sqrt(len(items))
    count = min(int(travel[-1]) + 2, most)
    times = np.unique(np.searchsorted(travel, np.linspace(0, travel[-1], count)))
    return times.tolist(), np.abs(travel[:, None] - travel[times]).argmin(axis=1)


def _box_mesh(boxes: Array) -> TriangleMesh:
    """Of the corners [box, 8, 3]."""
    triangles = BOX_TRIANGLES + len(CORNERS) * np.arange(len(boxes), dtype=np.int32)[:, None, None]
    return TriangleMesh(boxes.reshape(-1, 3).astype(np.float32), triangles.reshape(-1, 3))
