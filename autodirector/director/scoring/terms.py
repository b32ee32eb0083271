"""Scores what candidate cameras would show. Costs are per second of screen time; 1 is poor."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import product

import numpy as np

from ...maths.arrays import UP, Array, length, min_max, ramp, unit
from ...maths.filters import smooth
from ...maths.projection import project, view_axes
from ...model.shots import DIRECTIONS
from ...spatial.occlusion import OcclusionQuery
from ..actors.motion import ActorMotion
from ..camera.framing import AimRange, Framing

SEEN_SHARE = 0.7
# Slanted, so that no two rays share a column and a pole cannot slip between them all.
GRID = np.array(
    [(0.28 * x + 0.14 * y, y) for x, y in product(range(-3, 4), (-0.75, -0.25, 0.25, 0.75))]
)


@dataclass(frozen=True, eq=False)
class CameraViews:
    """Cameras at the beats of a framing. Arrays are [camera, beat, ...]."""

    positions: Array
    half_views: Array  # [camera, 1, 2]
    aim: AimRange
    angles: Array  # yaw and pitch, roughly as an operator would follow
    axes: Array

    @staticmethod
    def of(
        framing: Framing, positions: Array, half_views: Array, follow: bool = True
    ) -> CameraViews:
        """`follow` is for consecutive beats; scattered ones are each aimed by themselves."""
        aim = framing.aim(positions, half_views)
        angles = smooth(aim.ideal.swapaxes(0, 1), 1.6 * follow, keep_slope=True).swapaxes(0, 1)
        angles = np.minimum(np.maximum(angles, aim.least), aim.most)
        return CameraViews(
            positions, half_views, aim, angles, view_axes(angles[..., 0], angles[..., 1])
        )

    def screen(self, points: Array) -> tuple[Array, Array]:
        """Screen positions and depths of points [beat, point, 3]."""
        tangents, depths = project(self.positions, self.axes, points)
        return tangents / self.half_views[:, :, None], depths

    def size_of(self, motion: ActorMotion, frames: Array) -> Array:
        """The whole body's extent over the frame's, which is above 1 in a close shot."""
        screen, _ = self.screen(motion.actor.hull.points(frames)[:, :20])
        low, high = min_max(screen, 2)
        result: Array = (high - low).max(axis=2) / 2
        return result


def composition_cost(framing: Framing, views: CameraViews) -> Array:
    """[camera, beat]: all that can be judged without casting a ray."""
    aim, setup, actor = views.aim, framing.setup, framing.subject.actor
    misfit = np.log(np.maximum(aim.fill, 1e-3))
    # Someone who passes a tripod is expected to grow and shrink.
    on_tripod = (views.positions[:, :1] == views.positions[:, -1:]).all(axis=2)
    leeway = 0.15 + 0.45 * (on_tripod & framing.subject.moving[framing.frames])
    cost = 1.6 * np.maximum(-misfit - leeway, 0) + 3.0 * np.clip(misfit - 0.1, 0, 3)
    cost += 8 * (aim.least > aim.most).any(axis=2)  # they cannot all be held in the frame
    off = framing.off_facing(views.positions, framing.subject)
    if not actor.is_prop:
        if not framing.over:
            ranges = np.array([DIRECTIONS[name] for name in setup.directions])
            astray = np.maximum(ranges[:, 0] - off[..., None], off[..., None] - ranges[:, 1])
            cost += 0.7 * ramp(astray.min(axis=2), 0, 60)
        cost += (0.9 if framing.tight else 0.5) * ramp(off, 88, 105) * (1 if actor.head else 0.3)
    distance = length(actor.eye[framing.frames] - views.positions)
    cost += 1.5 * ramp(distance / actor.size, 0.6, 0.3)  # so near that the lens distorts
    cost += 1.0 * ramp(np.abs(views.angles[..., 1]), 0.55, 1.0)
    share = views.size_of(framing.subject, framing.frames) / min(1, actor.size)
    cost += 1.0 * ramp(np.minimum(share, 1) * views.half_views[..., 1], 0.4, 0.7)  # it towers
    cost += 4.0 * ramp(share, 0.13 if setup.size == "extreme_long" else 0.18, 0.085)  # a speck
    if framing.over:
        both = np.stack([framing.over.actor.eye[framing.frames], actor.eye[framing.frames]], axis=1)
        screen, depths = views.screen(both)
        cost += 1.2 * ramp(np.abs(np.abs(screen[..., 0, 0]) - 0.72), 0.2, 0.5)
        cost += 1.2 * (depths[..., 0] > 0.85 * depths[..., 1])
        cost += 1.2 * ramp(depths[..., 0] / np.maximum(depths[..., 1], 1e-3), 0.6, 0.35)  # it looms
    result: Array = cost
    return result


def operating_cost(framing: Framing, views: CameraViews) -> Array:
    """Fast pans and sudden changes, in frame widths."""
    if len(framing.frames) < 3:
        return np.zeros(views.positions.shape[:2])
    step = float(np.median(np.diff(framing.frames))) / framing.subject.take.rate or 1.0
    widths = 1 / (2 * views.half_views.max(axis=2))
    distance = np.maximum(length(framing.anchor - views.positions), 0.1)
    turning = length(np.gradient(views.angles, axis=1)) / step * widths

    def jolt(values: Array) -> Array:
        change = np.pad(length(np.diff(values, 2, axis=1)), ((0, 0), (1, 1)), "edge")
        result: Array = change / step**2 * widths
        return result

    # The last beat may be short, which would pass for a jolt.
    jolts = np.maximum(jolt(views.angles), 0.7 * jolt(views.positions) / distance)
    regular = np.abs(np.pad(np.diff(framing.frames, 2), 1, "edge")) == 0
    result: Array = 1.5 * ramp(turning, 0.2, 1.2) + 5.0 * ramp(jolts, 0.5, 2.5) * regular
    return result


def visibility(
    sight: OcclusionQuery, framing: Framing, motion: ActorMotion, positions: Array, worth: Array
) -> Array:
    """[camera, beat]: the share of an actor in sight; 0 if its head is hidden or not `worth` it."""
    probes, shares = framing.probes(motion), np.zeros(positions.shape[:2])
    worth = worth & motion.actor.present[framing.frames]
    for column in range(probes.shape[1]):
        cameras, beats = np.nonzero(worth)
        starts, ends = positions[cameras, beats], probes[beats, column]
        clear = sight.clear(framing.frames[beats], starts, ends, (motion.index,))
        shares[cameras, beats] += clear / probes.shape[1]
        if column < 2:
            worth[cameras, beats] = clear
    result: Array = shares * worth
    return result


def staging_cost(sight: OcclusionQuery, framing: Framing, views: CameraViews, rows: Array) -> Array:
    """[camera, row]: what else is in the frame, from a coarse grid of rays on some beats.

    Wanted: nothing big in front of the subject, air behind it, and some depth to look into.
    """
    actor, frames = framing.subject.actor, framing.frames[rows]
    origins = views.positions[:, rows, None]
    local = np.concatenate([GRID * views.half_views, np.ones((len(origins), len(GRID), 1))], axis=2)
    rays = unit(local[:, None] @ views.axes[:, rows])  # [camera, row, ray, 3]
    nearest = np.min([length(m.actor.eye[frames, None] - origins) for m in framing.framed], axis=0)
    far = 8 * nearest + 20 * actor.size
    starts = np.broadcast_to(origins, rays.shape).reshape(-1, 3)
    ends = (origins + rays * far[..., None]).reshape(-1, 3)
    depths = sight.take.opaque.hits(starts, ends).reshape(rays.shape[:3])
    hit, depths = np.isfinite(depths), np.minimum(depths, far)
    above = origins[..., 2] + rays[..., 2] * depths - actor.low[frames, 2, None]
    standing = hit & (above > 0.12 * actor.size)  # walls and things, as against the ground
    looming = (standing * ramp(depths / nearest, 0.85, 0.35)).mean(axis=2)
    behind = (depths - nearest) / actor.size
    cost = 3.5 * np.maximum(looming - 0.04, 0)
    cost += 2.5 * (standing * ramp(depths / nearest, 0.3, 0.1)).mean(axis=2)
    cost += 3.0 * (~hit & (rays[..., 2] < -0.1)).mean(axis=2)  # the edge of the set
    cost += 0.5 * (standing * (behind > 0) * ramp(behind, 1.3, 0.3)).mean(axis=2)
    cost += 0.5 * ramp(standing.mean(axis=2), 0.4, 0)
    planes = np.std(
        np.log(np.maximum(depths, 1e-3)),
        axis=2,
        where=standing | ~standing.any(axis=2, keepdims=True),
    )
    cost += 0.3 * ramp(planes * standing.any(axis=2), 0.4, 0.05)
    on = np.broadcast_to(frames[:, None], depths.shape).ravel()
    ends = (origins + rays * 0.95 * nearest[..., None]).reshape(-1, 3)
    cast = [motion.index for motion in framing.framed]
    crowded = sight.crowded(on, starts, ends, cast).reshape(depths.shape).mean(axis=2)
    cost += 3.0 * np.maximum(crowded - 0.3, 0) if framing.over else 5.0 * np.minimum(crowded, 0.3)
    result: Array = cost + _other_heads(framing, views)[:, rows] + _lonely(framing, views, rows)
    return result


def _lonely(framing: Framing, views: CameraViews, rows: Array) -> Array | float:
    """Where there is a crowd, a wide shot or a face from it should have the crowd behind."""
    extras, frames = framing.subject.take.extras, framing.frames[rows]
    if not extras or (framing.tight and not framing.subject.actor.extra):
        return 0.0
    middle = frames[len(frames) // 2]
    near = np.argsort(length(extras.places[middle] - framing.subject.actor.core[middle]))[:80]
    heads = extras.places[frames[:, None], near] + UP * 0.8 * extras.heights[near, None]
    tangents, _ = project(views.positions[:, rows], views.axes[:, rows], heads)
    shown = (np.abs(tangents) < views.half_views[:, :, None]).all(axis=3).sum(axis=2)
    return (1.6 if framing.subject.actor.extra else 0.7) * ramp(shown, min(10, len(near)), 0)


def _other_heads(framing: Framing, views: CameraViews) -> Array:
    """Others should be clearly in the frame or clearly out, and not stacked on the subject."""
    take, frames = framing.subject.take, framing.frames
    own = [motion.actor for motion in (framing.subject, framing.over) if motion]
    others = [actor for actor in take.actors if actor.head and actor not in own]
    if not others:
        return np.zeros(views.positions.shape[:2])
    screen, depths = views.screen(np.stack([actor.eye[frames] for actor in others], axis=1))
    sizes = np.array([actor.size for actor in others])
    width = 0.15 * sizes / np.maximum(depths, 0.1) / views.half_views[..., :1]
    on_edge = (np.abs(np.abs(screen[..., 0]) - 1) < width) & (np.abs(screen[..., 1]) < 2)
    heads, head_depths = views.screen(
        np.stack([m.actor.eye[frames] for m in framing.framed], axis=1)
    )
    apart = np.abs(screen[..., None, 0] - heads[..., None, :, 0]) / width[..., None]
    like_size = (
        np.abs(
            np.log(np.maximum(depths, 0.1)[..., None] / np.maximum(head_depths, 0.1)[..., None, :])
        )
        < 0.45
    )
    stacked = (ramp(apart, 1.6, 0.6) * like_size * (apart > 1e-6)).max(axis=3)
    present = np.stack([actor.present[frames] for actor in others], axis=1)
    result: Array = ((0.6 * on_edge * ramp(width, 0.05, 0.2) + 0.8 * stacked) * present).max(axis=2)
    return result
