"""A crowd's agents as upright cylinders, which block the view and the camera.

What stands between two points, and how much room there is round one: set and actors alike.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator

import numpy as np

from ..maths.arrays import Array, dot, length, min_max, ramp, transform
from ..maths.boxes import axis_scales, distance_to_box, segment_hits_box, to_box_space
from ..model.actor import Actor
from ..model.scene_model import CrowdExtras, SceneModel

BLOCK = 24  # frames whose bounds are kept together
MAX_PAIRS = 400_000  # of a segment and an agent, at a time


class CrowdOccluders:
    def __init__(self, extras: CrowdExtras) -> None:
        self.extras, starts = extras, np.arange(0, len(extras.places), BLOCK)
        self.lows = np.minimum.reduceat(extras.places[..., :2], starts) - extras.radii[:, None]
        self.highs = np.maximum.reduceat(extras.places[..., :2], starts) + extras.radii[:, None]

    def _near(
        self, frames: Array, starts: Array, ends: Array, reach: float
    ) -> Iterator[tuple[Array, Array, Array]]:
        """Some segments, the agents that may be near them, and those agents' places then."""
        blocks = frames // BLOCK
        for block in np.unique(blocks).tolist():
            rows = np.flatnonzero(blocks == block)
            points = np.r_[starts[rows, :2], ends[rows, :2]]
            about = (self.lows[block] < points.max(axis=0) + reach) & (
                self.highs[block] > points.min(axis=0) - reach
            )
            if len(agents := np.flatnonzero(about.all(axis=1))):
                for some in np.array_split(rows, len(rows) * len(agents) // MAX_PAIRS + 1):
                    yield some, agents, self.extras.places[frames[some, None], agents]

    def blocks(self, frames: Array, starts: Array, ends: Array) -> Array:
        """[segment]"""
        blocked = np.zeros(len(frames), bool)
        for rows, agents, places in self._near(frames, starts, ends, 0):
            x, y, z = np.moveaxis(places - starts[rows, None].astype(np.float32), 2, 0)
            dx, dy, dz = (ends[rows] - starts[rows]).T.astype(np.float32)[..., None]
            along = np.clip((x * dx + y * dy) / np.maximum(dx * dx + dy * dy, 1e-9), 0, 1)
            inside = (x - along * dx) ** 2 + (y - along * dy) ** 2 < self.extras.radii[agents] ** 2
            above = along * dz - z
            blocked[rows] = (inside & (above > 0) & (above < self.extras.heights[agents])).any(
                axis=1
            )
        return blocked

    def gaps(self, frames: Array, points: Array, reach: float) -> Array:
        """[point]: the distance to the nearest agent, up to `reach`."""
        gaps = np.full(len(frames), reach)
        for rows, agents, places in self._near(frames, points, points, reach):
            x, y, z = np.moveaxis(points[rows, None] - places, 2, 0)
            beside = np.maximum(np.hypot(x, y) - self.extras.radii[agents], 0)
            over = np.maximum(np.maximum(z - self.extras.heights[agents], -z), 0)
            gaps[rows] = np.minimum(np.hypot(beside, over).min(axis=1), reach)
        return gaps


STRETCH = 16  # frames
BULGE = 0.15  # boxes reach past the posed bounds by up to this share of an actor's size


def distance_to_actor(actor: Actor, frames: Array, points: Array, reach: float = 1e3) -> Array:
    """[point]: the distance from each point to the actor on that point's frame."""
    poses = actor.hull.poses[frames]
    gaps = distance_to_box(poses, actor.hull.halves, points[:, None])
    for piece, surface in actor.hull.surfaces.items():
        if (near := gaps[:, piece] < reach).any():
            scales = axis_scales(poses[near, piece]).min(axis=1)
            local = to_box_space(poses[near, piece], points[near])
            gaps[near, piece] = surface.gaps(local, float(reach / scales.min())) * scales
    result: Array = gaps.min(axis=1)
    return result


class OcclusionQuery:
    def __init__(self, take: SceneModel) -> None:
        self.take = take
        self.throng = CrowdOccluders(take.extras) if take.extras else None
        margins = np.array([BULGE * actor.size for actor in take.actors])
        self.centres = np.stack([(a.low + a.high) / 2 for a in take.actors], axis=1)
        self.radii = np.stack([length(a.high - a.low) / 2 for a in take.actors], axis=1) + margins
        # [stretch, actor, 3]: the corners of the box that each stays in
        firsts, radii = np.arange(0, len(self.centres), STRETCH), self.radii[..., None]
        self.roams = (
            np.minimum.reduceat(self.centres - radii, firsts),
            np.maximum.reduceat(self.centres + radii, firsts),
        )
        self.present = np.stack([a.present & (a.extra != "mass") for a in take.actors], axis=1)

    def _near(
        self, frames: Array, starts: Array, ends: Array, reach: float, ignore: Collection[int]
    ) -> Iterator[tuple[int, Array]]:
        """Each actor that may be within reach of some segments, and which those are."""
        if not len(frames):
            return
        span = slice(frames.min() // STRETCH, frames.max() // STRETCH + 1)
        least, most = (each[span] for each in self.roams)
        low, high = min_max(np.concatenate([starts, ends]), 0)
        about = (least.min(axis=0) - reach < high) & (most.max(axis=0) + reach > low)
        if not (
            actors := [a for a in np.flatnonzero(about.all(axis=1)).tolist() if a not in ignore]
        ):
            return
        steps = ends - starts
        squares = np.maximum(dot(steps, steps), 1e-12)[:, None]
        offsets = self.centres[frames[:, None], actors] - starts[:, None]
        along = (offsets @ steps[..., None])[..., 0]
        share = ramp(along / squares, 0, 1)
        misses = dot(offsets, offsets) - share * (2 * along - share * squares)  # squared
        cells = frames[:, None], actors
        close = (misses < (self.radii[cells] + reach) ** 2) & self.present[cells]
        for column in np.flatnonzero(close.any(axis=0)).tolist():
            yield actors[column], np.flatnonzero(close[:, column])

    def actors_between(
        self, frames: Array, starts: Array, ends: Array, ignore: Collection[int] = ()
    ) -> Array:
        """[segment]: an actor that each segment passes through, or -1."""
        found = np.full(len(frames), -1)
        for actor, rows in self._near(frames, starts, ends, 0, ignore):
            hull, rows = self.take.actors[actor].hull, rows[found[rows] < 0]
            # The ball round a piece is a much quicker test, and rules out most.
            balls = hull.balls[:, frames[rows]]
            start, step = starts[rows].T[..., None], (ends[rows] - starts[rows]).T[..., None]
            offsets = balls[:3] - start
            share = (offsets * step).sum(axis=0) / np.maximum((step**2).sum(axis=0), 1e-12)
            close = ((offsets - ramp(share, 0, 1) * step) ** 2).sum(axis=0) <= balls[3] ** 2
            close[:, list(hull.clear)] = False
            among, pieces = np.nonzero(close)
            if not len(rows := rows[among]):
                continue
            poses = hull.poses[frames[rows], pieces]
            first, last = to_box_space(poses, np.stack([starts[rows], ends[rows]]))
            crossed = segment_hits_box(first, last, hull.halves[pieces])
            for piece, surface in hull.surfaces.items():
                near = crossed & (pieces == piece)
                crossed[near] = np.isfinite(surface.hits(first[near], last[near]))
            found[rows[crossed]] = actor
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
            gaps = np.minimum(gaps, distance_to_box(box.pose, box.halves, points))
        for actor, rows in self._near(frames, points, points, reach, ()):
            near = distance_to_actor(self.take.actors[actor], frames[rows], points[rows], reach)
            gaps[rows] = np.minimum(gaps[rows], near)
        return np.minimum(gaps, self.throng.gaps(frames, points, reach)) if self.throng else gaps

    def blocker(self, frame: int, start: Array, end: Array, subject: int) -> str:
        """The name of what is in the way, for a warning."""
        actor = int(self.actors_between(np.array([frame]), start[None], end[None], (subject,))[0])
        if actor >= 0:
            return self.take.actors[actor].name
        for box in self.take.keep_out if (start == end).all() else ():
            if distance_to_box(box.pose, box.halves, start) < 0.5:
                return box.name
        if self.throng and self.throng.blocks(np.array([frame]), start[None], end[None])[0]:
            return "the crowd"
        return self.take.solid.owner(start, end) or "the set"


def contact_points(actor: Actor, frames: Array) -> Array:
    """[frame, point, 3]: surface points, and the middles of its pieces."""
    middles = transform(actor.hull.poses[frames], np.zeros(3))
    return np.concatenate([actor.hull.points(frames), middles], axis=1)
