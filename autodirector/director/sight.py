"""What stands between two points, and how much room there is round one: set and actors alike."""

from __future__ import annotations

from collections.abc import Collection, Iterator

import numpy as np

from ..maths.arrays import Array, dot, length, transform
from ..maths.boxes import axis_scales, crosses_box, gap_to_box, into_box
from ..model.take import Actor, Take
from .extras import Throng

BULGE = 0.15  # boxes reach past the posed bounds by up to this share of an actor's size


def gap_to_actor(actor: Actor, frames: Array, points: Array, reach: float = 1e3) -> Array:
    """[point]: the distance from each point to the actor on that point's frame."""
    poses = actor.hull.poses[frames]
    gaps = gap_to_box(poses, actor.hull.halves, points[:, None])
    for piece, surface in actor.hull.surfaces.items():
        if (near := gaps[:, piece] < reach).any():
            scales = axis_scales(poses[near, piece]).min(axis=1)
            local = into_box(poses[near, piece], points[near])
            gaps[near, piece] = surface.gaps(local, float(reach / scales.min())) * scales
    result: Array = gaps.min(axis=1)
    return result


class Sight:
    def __init__(self, take: Take) -> None:
        self.take = take
        self.throng = Throng(take.extras) if take.extras else None
        margins = np.array([BULGE * actor.size for actor in take.actors])
        self.centres = np.stack([(a.low + a.high) / 2 for a in take.actors], axis=1)
        self.radii = np.stack([length(a.high - a.low) / 2 for a in take.actors], axis=1) + margins
        self.present = np.stack([a.present & (a.extra != "mass") for a in take.actors], axis=1)

    def _near(
        self, frames: Array, starts: Array, ends: Array, reach: float, ignore: Collection[int]
    ) -> Iterator[tuple[int, Array]]:
        """Each actor that may be within reach of some segments, and which those are."""
        if not len(frames):
            return
        span = slice(frames.min(), frames.max() + 1)
        centres, radii = self.centres[span], self.radii[span].max(axis=0)[:, None] + reach
        low = np.minimum(starts.min(axis=0), ends.min(axis=0))
        high = np.maximum(starts.max(axis=0), ends.max(axis=0))
        about = (centres.min(axis=0) - radii < high) & (centres.max(axis=0) + radii > low)
        steps = ends - starts
        squares = np.maximum(dot(steps, steps), 1e-12)
        for actor in np.flatnonzero(about.all(axis=1)).tolist():
            if actor not in ignore:
                offsets = self.centres[frames, actor] - starts
                nearest = np.clip(dot(offsets, steps) / squares, 0, 1)[:, None] * steps
                close = length(offsets - nearest) < self.radii[frames, actor] + reach
                if len(rows := np.flatnonzero(close & self.present[frames, actor])):
                    yield actor, rows

    def actors_between(
        self, frames: Array, starts: Array, ends: Array, ignore: Collection[int] = ()
    ) -> Array:
        """[segment]: an actor that each segment passes through, or -1."""
        found = np.full(len(frames), -1)
        for actor, rows in self._near(frames, starts, ends, 0, ignore):
            hull = self.take.actors[actor].hull
            poses = hull.poses[frames[rows]]
            first, last = into_box(poses, starts[rows, None]), into_box(poses, ends[rows, None])
            crossed = crosses_box(first, last, hull.halves)
            crossed[:, list(hull.clear)] = False
            for piece, surface in hull.surfaces.items():
                near = crossed[:, piece]
                crossed[near, piece] = np.isfinite(
                    surface.hits(first[near, piece], last[near, piece])
                )
            found[rows[crossed.any(axis=1)]] = actor
        return found

    def crowded(self, frames: Array, starts: Array, ends: Array, ignore: Collection[int]) -> Array:
        """[segment]: whether it passes through an actor or one of a crowd."""
        crowded: Array = self.actors_between(frames, starts, ends, ignore) >= 0
        return crowded | self.throng.blocks(frames, starts, ends) if self.throng else crowded

    def clear(
        self, frames: Array, starts: Array, ends: Array, ignore: Collection[int] = ()
    ) -> Array:
        """[segment]: whether one end can be seen from the other."""
        clear = ~self.crowded(frames, starts, ends, ignore)
        # Short of the end, so that the floor does not hide a sole.
        short = starts[clear] + 0.99 * (ends[clear] - starts[clear])
        clear[clear] = np.isinf(self.take.opaque.hits(starts[clear], short))
        return clear

    def room(self, frames: Array, points: Array, reach: float) -> Array:
        """[point]: the distance to the nearest thing that a camera could bump into."""
        # A camera on a tripod asks about the same place on every frame.
        fresh = np.r_[True, (np.diff(points, axis=0) != 0).any(axis=1)][: len(points)]
        gaps: Array = self.take.solid.gaps(points[fresh], reach)[np.cumsum(fresh) - 1]
        for box in self.take.keep_out:
            gaps = np.minimum(gaps, gap_to_box(box.pose, box.halves, points))
        for actor, rows in self._near(frames, points, points, reach, ()):
            near = gap_to_actor(self.take.actors[actor], frames[rows], points[rows], reach)
            gaps[rows] = np.minimum(gaps[rows], near)
        return np.minimum(gaps, self.throng.gaps(frames, points, reach)) if self.throng else gaps

    def blocker(self, frame: int, start: Array, end: Array, subject: int) -> str:
        """The name of what is in the way, for a warning."""
        actor = int(self.actors_between(np.array([frame]), start[None], end[None], (subject,))[0])
        if actor >= 0:
            return self.take.actors[actor].name
        for box in self.take.keep_out if (start == end).all() else ():
            if gap_to_box(box.pose, box.halves, start) < 0.5:
                return box.name
        if self.throng and self.throng.blocks(np.array([frame]), start[None], end[None])[0]:
            return "the crowd"
        return self.take.solid.owner(start, end) or "the set"


def corners_of(actor: Actor, frames: Array) -> Array:
    """[frame, point, 3]: surface points, and the middles of its pieces."""
    middles = transform(actor.hull.poses[frames], np.zeros(3))
    return np.concatenate([actor.hull.points(frames), middles], axis=1)
