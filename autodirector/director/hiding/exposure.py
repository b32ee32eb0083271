"""Measures whether cameras show an actor that is to be hidden, and whether they reveal it."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import product

import numpy as np

from ...maths.arrays import Array, length, ramp, transform
from ...model.actor import Actor
from ...spatial.occlusion import OcclusionQuery
from ..camera.poses import CameraPoses
from .spans import reveals

MARGIN = 1.1  # in half frames: room for a handheld wobble, and for hair and clothes
FIRST_POINTS, CHUNK = 8, 2000  # most are settled by a few points; pictures tested at a time
BOX_POINTS = np.array([(0, 0, 0), *product((-1, 1), repeat=3)])
REVEAL_EXTENTS = (0.3, 0.05)  # frames spanned, over which a reveal comes to be lost


def exposures(
    occlusion: OcclusionQuery, poses: CameraPoses, frames: Array, strict: bool = True
) -> Iterator[tuple[int, Array]]:
    """Each hidden actor, and [..., frame] from 0 to 1: how far into the picture it is, if at all.

    Only the set hides it, and moving things whose exact shape is known. If `strict`, so must the
    boxes round it be, with a margin.
    """
    world = occlusion.world
    for index, actor in enumerate(world.actors if world.hiding else ()):
        if not (hidden := world.hidden(actor, frames) & actor.present[frames]).any():
            continue
        shape = poses.positions.shape[:-1]
        views = np.broadcast_to(poses.half_views, (*shape, 2)) * (MARGIN if strict else 1)
        toward = occlusion.centres[frames, index] - poses.positions
        local = np.einsum("...ij,...j->...i", poses.axes, toward)
        beyond = (np.abs(local[..., :2]) - views * local[..., 2:]) / np.hypot(1, views)
        cells = np.nonzero(hidden & (beyond.max(axis=-1) < occlusion.radii[frames, index]))
        depths = np.zeros(shape)
        for start in range(0, len(cells[0]), CHUNK):
            some = tuple(each[start : start + CHUNK] for each in cells)
            pictures = CameraPoses(poses.positions[some], poses.axes[some], views[some])
            depths[some] = _depths(occlusion, actor, pictures, frames[some[-1]], strict)
        yield index, depths


def exposure(occlusion: OcclusionQuery, poses: CameraPoses, frames: Array) -> Array:
    """[..., frame]: the most of any hidden actor's `exposures`."""
    found = (depths for _, depths in exposures(occlusion, poses, frames))
    result: Array = np.max([np.zeros(poses.positions.shape[:-1]), *found], axis=0)
    return result


def _depths(
    occlusion: OcclusionQuery, actor: Actor, poses: CameraPoses, frames: Array, strict: bool
) -> Array:
    """[picture]: above a half if one of its first few points shows."""
    depths = _deepest(occlusion, poses, frames, actor.hull.points(frames, FIRST_POINTS))
    depths = np.where(depths > 0, (1 + depths) / 2, 0)
    if len(rest := np.flatnonzero(depths == 0)):
        on, hull = frames[rest], actor.hull
        points = [hull.points(on), actor.eye[on, None]]
        if strict:
            corners = transform(hull.poses[on][:, :, None], hull.halves[:, None] * BOX_POINTS)
            points.append(corners.reshape(len(on), -1, 3))
        depths[rest] = _deepest(occlusion, poses[rest], on, np.concatenate(points, axis=1)) / 2
    return depths


def _deepest(occlusion: OcclusionQuery, poses: CameraPoses, frames: Array, points: Array) -> Array:
    """[picture]: 0 if none of the points [picture, point, 3] is seen, and 1 in the middle."""
    inside = np.maximum(1 - np.abs(poses.screen(points)[0]).max(axis=2), 0)
    rows, columns = np.nonzero(inside)
    actors = enumerate(occlusion.world.actors)
    loose = {
        i
        for i, a in actors
        if len(a.hull.surfaces) < len(a.hull.halves) or _is_hidden(occlusion, a)
    }
    segments = frames[rows], poses.positions[rows], points[rows, columns]
    blocked = occlusion.world.opaque.cast(*segments[1:]).blocked
    inside[rows, columns] *= ~(blocked | (occlusion.actors_between(*segments, loose) >= 0))
    result: Array = inside.max(axis=1)
    return result


def _is_hidden(occlusion: OcclusionQuery, actor: Actor) -> bool:
    return any(each.actor == actor.name for each in occlusion.world.hiding)


def missed_reveals(
    occlusion: OcclusionQuery, poses: CameraPoses, frames: Array, during_s: tuple[float, float]
) -> Array:
    """[..., frame], from 0 to 1: how far an actor is not seen, this long after its span ends."""
    world, missed = occlusion.world, np.zeros(poses.positions.shape[:-1])
    for index, frame in reveals(world):
        actor, since = world.actors[index], (frames - frame) / world.rate
        due = (since >= during_s[0]) & (since <= during_s[1]) & ~world.hidden(actor, frames)
        if due.any():
            cells = np.nonzero(np.broadcast_to(due, missed.shape))
            views = np.broadcast_to(poses.half_views, (*missed.shape, 2))[cells]
            pictures, on = (
                CameraPoses(poses.positions[cells], poses.axes[cells], views),
                frames[cells[-1]],
            )
            seen = is_shown(occlusion, index, pictures, on)
            distant = ramp(
                actor.size / length(actor.core[on] - pictures.positions) / (2 * views[:, 1]),
                *REVEAL_EXTENTS,
            )
            missed[cells] = np.maximum(missed[cells], np.where(seen, distant, 1))
    return missed


def is_shown(occlusion: OcclusionQuery, index: int, poses: CameraPoses, frames: Array) -> Array:
    """[frame]: whether an actor's head, or else its middle, is in the frame and in sight."""
    eyes = occlusion.world.actors[index].eye[frames]
    framed = np.abs(poses.screen(eyes[:, None])[0][:, 0]).max(axis=1) < 1
    result: Array = framed & occlusion.line_of_sight(frames, poses.positions, eyes, (index,))
    return result
