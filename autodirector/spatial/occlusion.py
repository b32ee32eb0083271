"""Line-of-sight and clearance tests against the set, the moving actors and a crowd.

Each query takes `frames` [row] and points [row, 3], so one call can span many frames.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator

import numpy as np

from ..maths.arrays import Array, dot, length, min_max, ramp, transform
from ..maths.boxes import axis_scales, distance_to_box, segment_hits_box, to_box_space
from ..model.actor import Actor
from ..model.scene_model import CrowdExtras, SceneModel

ACTOR_BLOCK_FRAMES, CROWD_BLOCK_FRAMES = 16, 24  # that share one bounding box in the broad phase
MAX_PAIRS = 400_000  # of a segment and an agent, tested at a time
HULL_MARGIN_SIZES = 0.15  # an actor's boxes reach past its posed bounds by up to this
SIGHT_LINE_SHARE = 0.99  # the set is tested short of the end, so that a floor does not hide a sole
KEEP_OUT_BLAME_M = 0.5  # a camera this near a keep-out zone is said to be blocked by it


def distance_to_actor(actor: Actor, frames: Array, points: Array, reach: float = 1e3) -> Array:
    """[point]: metres from each point to the actor's hull on that point's frame."""
    poses = actor.hull.poses[frames]
    gaps = distance_to_box(poses, actor.hull.halves, points[:, None])
    for piece, surface in actor.hull.surfaces.items():
        if (near := gaps[:, piece] < reach).any():
            scales = axis_scales(poses[near, piece]).min(axis=1)
            local = to_box_space(poses[near, piece], points[near])
            gaps[near, piece] = surface.gaps(local, float(reach / scales.min())) * scales
    result: Array = gaps.min(axis=1)
    return result


def distance_between_actors(one: Actor, other: Actor, frames: Array, reach: float = 1e3) -> Array:
    """[frame]: metres from the nearest of one's surface points and box centres to the other."""
    centres = transform(one.hull.poses[frames], np.zeros(3))
    points = np.concatenate([one.hull.points(frames), centres], axis=1)
    on = np.repeat(frames, points.shape[1])
    gaps = distance_to_actor(other, on, points.reshape(-1, 3), reach)
    result: Array = gaps.reshape(len(frames), -1).min(axis=1)
    return result


class OcclusionQuery:
    """Actors are culled by bounding boxes and spheres, then tested by their hulls."""

    def __init__(self, world: SceneModel) -> None:
        self.world, actors = world, world.actors
        self.crowd = CrowdOccluders(world.extras) if world.extras else None
        # Each actor's bounding sphere: [frame, actor, 3] and [frame, actor].
        margins = np.array([HULL_MARGIN_SIZES * actor.size for actor in actors])
        self.centres = np.stack([(a.low + a.high) / 2 for a in actors], axis=1)
        self.radii = np.stack([length(a.high - a.low) / 2 for a in actors], axis=1) + margins
        self.present = np.stack([a.present & (a.extra != "mass") for a in actors], axis=1)
        self._fillers = [index for index, actor in enumerate(actors) if actor.is_filler]
        # The box that it stays in over each block of frames: [block, actor, 3].
        firsts, radii = np.arange(0, len(self.centres), ACTOR_BLOCK_FRAMES), self.radii[..., None]
        self._lows = np.minimum.reduceat(self.centres - radii, firsts)
        self._highs = np.maximum.reduceat(self.centres + radii, firsts)

    def _actors_near(
        self, frames: Array, starts: Array, ends: Array, reach: float, ignore: Collection[int]
    ) -> Iterator[tuple[int, Array]]:
        """Broad phase: each actor that may be within reach of some segments, and their rows."""
        if not len(frames):
            return
        if self._fillers and any(self.world.actors[a].heap >= 0 for a in ignore):
            ignore = {*ignore, *self._fillers}  # a delegate is not hidden by what it stands for
        span = slice(frames.min() // ACTOR_BLOCK_FRAMES, frames.max() // ACTOR_BLOCK_FRAMES + 1)
        least, most = self._lows[span].min(axis=0), self._highs[span].max(axis=0)
        low, high = min_max(np.concatenate([starts, ends]), 0)
        overlaps = ((least - reach < high) & (most + reach > low)).all(axis=1)
        if not (actors := [a for a in np.flatnonzero(overlaps).tolist() if a not in ignore]):
            return
        cells, steps = (frames * len(least))[:, None] + actors, ends - starts
        squares = np.maximum(dot(steps, steps), 1e-12)[:, None]
        offsets = self.centres.reshape(-1, 3).take(cells, axis=0) - starts[:, None]
        along = (offsets @ steps[..., None])[..., 0]
        share = ramp(along / squares, 0, 1)
        misses = dot(offsets, offsets) - share * (2 * along - share * squares)  # squared
        close = (misses < (self.radii.take(cells) + reach) ** 2) & self.present.take(cells)
        for column in np.flatnonzero(close.any(axis=0)).tolist():
            yield actors[column], np.flatnonzero(close[:, column])

    def actors_between(
        self, frames: Array, starts: Array, ends: Array, ignore: Collection[int] = ()
    ) -> Array:
        """[segment]: the index of an actor that each segment passes through, or -1."""
        found = np.full(len(frames), -1)
        for actor, rows in self._actors_near(frames, starts, ends, 0, ignore):
            hull, rows = self.world.actors[actor].hull, rows[found[rows] < 0]
            # The sphere round a piece is a much quicker test, and rules out most.
            spheres = hull.spheres[:, frames[rows]]
            start, step = starts[rows].T[..., None], (ends[rows] - starts[rows]).T[..., None]
            offsets = spheres[:3] - start
            share = (offsets * step).sum(axis=0) / np.maximum((step**2).sum(axis=0), 1e-12)
            close = ((offsets - ramp(share, 0, 1) * step) ** 2).sum(axis=0) <= spheres[3] ** 2
            close[:, list(hull.see_through)] = False
            among, pieces = np.nonzero(close)
            if not len(rows := rows[among]):
                continue
            poses = hull.poses[frames[rows], pieces]
            first, last = to_box_space(poses, np.stack([starts[rows], ends[rows]]))
            crossed = segment_hits_box(first, last, hull.halves[pieces])
            surfaces = hull.surfaces | hull.opaque_surfaces
            for piece in surfaces.keys() & set(pieces[crossed].tolist()) if surfaces else ():
                near = crossed & (pieces == piece)
                crossed[near] = surfaces[piece].cast(first[near], last[near]).blocked
            found[rows[crossed]] = actor
        return found

    def blocked_by_bodies(
        self, frames: Array, starts: Array, ends: Array, ignore: Collection[int]
    ) -> Array:
        """[segment]: whether it passes through an actor or a crowd's agent."""
        blocked: Array = self.actors_between(frames, starts, ends, ignore) >= 0
        return blocked | self.crowd.blocks(frames, starts, ends) if self.crowd else blocked

    def line_of_sight(
        self, frames: Array, starts: Array, ends: Array, ignore: Collection[int] = ()
    ) -> Array:
        """[segment]: whether its end can be seen from its start."""
        clear = ~self.blocked_by_bodies(frames, starts, ends, ignore)
        starts, ends = starts.compress(clear, axis=0), ends.compress(clear, axis=0)
        short = starts + SIGHT_LINE_SHARE * (ends - starts)
        clear[clear] = ~self.world.opaque.cast(starts, short).blocked
        return clear

    def clearance(self, frames: Array, points: Array, reach: float) -> Array:
        """[point]: metres to the nearest thing that a camera could bump into, up to `reach`."""
        # A camera on a tripod asks about the same place on every frame.
        moved = np.r_[True, (np.diff(points, axis=0) != 0).any(axis=1)][: len(points)]
        gaps: Array = self.world.solid.gaps(points[moved], reach)[np.cumsum(moved) - 1]
        for box in self.world.keep_out:
            gaps = np.minimum(gaps, distance_to_box(box.pose, box.halves, points))
        for actor, rows in self._actors_near(frames, points, points, reach, ()):
            near = distance_to_actor(self.world.actors[actor], frames[rows], points[rows], reach)
            gaps[rows] = np.minimum(gaps[rows], near)
        return np.minimum(gaps, self.crowd.gaps(frames, points, reach)) if self.crowd else gaps

    def blocker(self, frame: int, start: Array, end: Array, subject: int) -> str:
        """The name of what blocks a segment, or is nearest a point, for a warning."""
        segment = np.array([frame]), start[None], end[None]
        if (actor := int(self.actors_between(*segment, (subject,))[0])) >= 0:
            return self.world.actors[actor].name
        for box in self.world.keep_out if (start == end).all() else ():
            if distance_to_box(box.pose, box.halves, start) < KEEP_OUT_BLAME_M:
                return box.name
        if self.crowd and self.crowd.blocks(*segment)[0]:
            return "the crowd"
        return self.world.solid.owner(start, end) or "the set"


class CrowdOccluders:
    """A crowd's agents as upright cylinders, which block the view and the camera."""

    def __init__(self, extras: CrowdExtras) -> None:
        self.extras, firsts = extras, np.arange(0, len(extras.places), CROWD_BLOCK_FRAMES)
        self._lows = np.minimum.reduceat(extras.places[..., :2], firsts) - extras.radii[:, None]
        self._highs = np.maximum.reduceat(extras.places[..., :2], firsts) + extras.radii[:, None]

    def _agents_near(
        self, frames: Array, starts: Array, ends: Array, reach: float
    ) -> Iterator[tuple[Array, Array, Array]]:
        """Broad phase: segments' rows, the agents near them, and their places [row, agent, 3]."""
        blocks = frames // CROWD_BLOCK_FRAMES
        for block in np.unique(blocks).tolist():
            rows = np.flatnonzero(blocks == block)
            points = np.r_[starts[rows, :2], ends[rows, :2]]
            low, high = points.min(axis=0) - reach, points.max(axis=0) + reach
            overlaps = (self._lows[block] < high) & (self._highs[block] > low)
            if len(agents := np.flatnonzero(overlaps.all(axis=1))):
                for some in np.array_split(rows, len(rows) * len(agents) // MAX_PAIRS + 1):
                    yield some, agents, self.extras.places[frames[some, None], agents]

    def blocks(self, frames: Array, starts: Array, ends: Array) -> Array:
        """[segment]: whether it passes through an agent."""
        blocked = np.zeros(len(frames), bool)
        for rows, agents, places in self._agents_near(frames, starts, ends, 0):
            x, y, z = np.moveaxis(places - starts[rows, None].astype(np.float32), 2, 0)
            dx, dy, dz = (ends[rows] - starts[rows]).T.astype(np.float32)[..., None]
            along = np.clip((x * dx + y * dy) / np.maximum(dx * dx + dy * dy, 1e-9), 0, 1)
            inside = (x - along * dx) ** 2 + (y - along * dy) ** 2 < self.extras.radii[agents] ** 2
            above = along * dz - z
            inside &= (above > 0) & (above < self.extras.tops(frames[rows], agents))
            blocked[rows] = inside.any(axis=1)
        return blocked

    def gaps(self, frames: Array, points: Array, reach: float) -> Array:
        """[point]: metres to the nearest agent, up to `reach`."""
        gaps = np.full(len(frames), reach)
        for rows, agents, places in self._agents_near(frames, points, points, reach):
            x, y, z = np.moveaxis(points[rows, None] - places, 2, 0)
            beside = np.maximum(np.hypot(x, y) - self.extras.radii[agents], 0)
            tops = self.extras.tops(frames[rows], agents)
            over = np.where(tops > 0, np.maximum(np.maximum(z - tops, -z), 0), reach)
            gaps[rows] = np.minimum(np.hypot(beside, over).min(axis=1), reach)
        return gaps
