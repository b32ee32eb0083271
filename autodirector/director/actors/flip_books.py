"""Joins meshes that replace one another in one place into one object that changes shape."""

from __future__ import annotations

from collections import defaultdict

import numpy as np

from ...maths.arrays import Array, length, min_max, runs, transform
from ...maths.boxes import axis_scales
from ...maths.point_clouds import connected_labels, nearest_distances, spanning_rows
from ...model.scene_sample import (
    MAX_SNAPSHOTS,
    SHAPE_POINTS,
    SampledObject,
    SampledShape,
    ShapeSnapshot,
)
from .parts import to_4x4

HIDDEN_SCALE, ABRUPT_SCALE = 0.01, 0.5  # of its greatest: it is gone; and it came or went at once
MIN_OVERLAP, PAD_SIZES = 0.2, 0.15  # of two pages' padded boxes: what they share, over their union
MAX_SHOWN_TOGETHER = 1.25  # pages, on average


def join_flip_books(items: list[SampledObject], frames: int) -> None:
    """Give the first page of each flip-book the shapes of all, and make the rest its children."""
    parents = {item.parent for item in items}
    pages: dict[int, Array] = {}
    for index, item in enumerate(items):
        plain = item.shapes and not (item.changing or item.skin or item.simulated or item.role)
        if plain and index not in parents and (item.shown is not None or len(item.poses) > 1):
            shown = _abruptly_shown(item, frames)
            if shown.any() and not shown.all() and not _is_on_rig(items, index):
                pages[index] = shown
    if len(pages) < 2:
        return
    clouds = {index: _cloud(items[index]) for index in pages}
    labels = connected_labels(len(items), _swaps(items, pages, clouds))
    books = defaultdict(list)
    for index in pages:
        books[int(labels[index])].append(index)
    for first, book in books.items():
        shown = np.array([pages[index] for index in book])
        if len(book) > 1 and shown.sum() <= MAX_SHOWN_TOGETHER * shown.any(axis=0).sum():
            _join([items[index] for index in book], [clouds[index] for index in book], shown, first)


def _is_on_rig(items: list[SampledObject], index: int) -> bool:
    while (index := items[index].parent) >= 0:
        if items[index].bones:
            return True
    return False


def _abruptly_shown(item: SampledObject, frames: int) -> Array:
    """[frame]: where it renders. Swelling or shrinking by degrees does not hide it."""
    scales = np.broadcast_to(axis_scales(item.poses).max(axis=1), frames)
    shown: Array = scales > HIDDEN_SCALE * scales.max()
    edges = [end for run in runs(shown) for end in (run[0], run[-1]) if 0 < end < frames - 1]
    if (scales[edges] < ABRUPT_SCALE * scales.max()).any():
        shown = np.ones(frames, bool)
    return shown if item.shown is None else shown & item.shown


def _cloud(item: SampledObject) -> Array:
    """[point, 3], in its own space."""
    return np.concatenate([transform(matrix, mesh.vertices) for mesh, matrix in item.shapes])


def _pose(item: SampledObject, frames: Array | int) -> Array:
    pose: Array = item.poses[np.minimum(frames, len(item.poses) - 1)].astype(float)
    return pose


def _swaps(items: list[SampledObject], pages: dict[int, Array], clouds: dict[int, Array]) -> Array:
    """[swap, 2]: a page that goes, and the one that takes its place within a frame."""
    outlines = {index: cloud[spanning_rows(cloud, SHAPE_POINTS)] for index, cloud in clouds.items()}

    def box(index: int, frame: int) -> Array:
        low, high = min_max(transform(_pose(items[index], frame), outlines[index]), 0)
        return np.array([low - (pad := PAD_SIZES * (high - low).max()), high + pad])

    arrivals = defaultdict[int, list[tuple[int, Array]]](list)
    for index, shown in pages.items():
        for run in runs(shown):
            arrivals[run.start] += [(index, box(index, run.start))] if run.start else []
    swaps = []
    for index, shown in pages.items():
        for run in runs(shown):
            near = (each for lag in (0, -1, 1) for each in arrivals.get(run.stop + lag, ()))
            if run.stop == len(shown) or not (others := [e for e in near if e[0] != index]):
                continue
            own, boxes = box(index, run[-1]), np.array([each for _, each in others])
            sides = np.minimum(own[1], boxes[:, 1]) - np.maximum(own[0], boxes[:, 0])
            shared = sides.clip(0).prod(axis=1)
            both = np.ptp(own, axis=0).prod() + np.ptp(boxes, axis=1).prod(axis=1) - shared
            if (overlaps := shared / np.maximum(both, 1e-30)).max() > MIN_OVERLAP:
                swaps.append((index, others[overlaps.argmax()][0]))
    return np.array(swaps, int).reshape(-1, 2)


def _join(book: list[SampledObject], clouds: list[Array], shown: Array, first: int) -> None:
    frames, exists = np.arange(shown.shape[1]), shown.any(axis=0)
    held = np.maximum(np.maximum.accumulate(frames * exists), exists.argmax())
    page = shown.argmax(axis=0)[held]
    poses, points = np.zeros((len(frames), 3, 4)), np.zeros((len(frames), SHAPE_POINTS, 3))
    for number, (item, cloud) in enumerate(zip(book, clouds, strict=True)):
        poses[page == number] = own = _pose(item, held[page == number])
        points[page == number] = transform(own[:, None], cloud[spanning_rows(cloud, SHAPE_POINTS)])
    speeds = length(np.diff(points, axis=0, prepend=points[:1]))
    turns = np.flatnonzero(np.diff(page)) + 1
    for frame in turns:
        before = transform(poses[frame - 1], clouds[page[frame - 1]])
        speeds[frame] = nearest_distances(points[frame], before)
    ends = np.unique(held[np.r_[0, turns - 1, turns, -1]])
    ends = ends[np.unique(np.linspace(0, len(ends) - 1, MAX_SNAPSHOTS).round().astype(int))]
    snapshots = tuple(
        ShapeSnapshot(
            frame, [(mesh, to_4x4(poses[frame]) @ m) for mesh, m in book[page[frame]].shapes]
        )
        for frame in ends.tolist()
    )
    holder, shapes = book[0], book[page[0]].shapes
    for item in book[1:]:
        item.parent, item.poses, item.shapes, item.shown = first, item.poses[:1], [], None
    holder.poses, holder.shapes, holder.shown = poses.astype(np.float32), shapes, None
    bounds = np.stack(min_max(points, 1), axis=1)
    holder.changing = SampledShape(points, bounds, exists, speeds, snapshots)
