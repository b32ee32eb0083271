"""How a camera's body moves: on a tripod, a dolly, rails, a crane, or in the subject's steps."""

from __future__ import annotations

from dataclasses import dataclass, fields
from functools import cached_property

import numpy as np

from ...maths.arrays import UP, Array, bearing, dot, flat, from_bearing, length, unit
from ...maths.filters import smooth
from ..actors.motion import ActorMotion

# Per second, at the middle of the movement slider.
DOLLY_SHARE, CRANE_SHARE, ORBIT_RADIANS = 0.04, 0.05, 0.08
GLIDE_S = 0.6


class SmoothedTrack:
    """An actor's path, smooth enough for a camera to travel with it."""

    def __init__(self, motion: ActorMotion) -> None:
        self.motion, self.fps = motion, motion.take.rate

    @cached_property
    def glide(self) -> Array:
        """[frame, 3]"""
        core, sigma = self.motion.actor.core, GLIDE_S * self.fps
        level = smooth(core[:, 2], sigma)  # the last half step is no trend to carry on
        return np.column_stack([smooth(core[:, :2], sigma, keep_slope=True), level])

    @cached_property
    def _line(self) -> tuple[Array, Array, Array, Array]:
        """The distance gone by each frame; marks along the path; its points; and their left."""
        motion, size = self.motion, self.motion.actor.size
        steps = length(flat(np.diff(motion.place, axis=0))) * motion.moving[1:] + 1e-7
        gone = np.r_[0, np.cumsum(steps)]
        step = max(0.1 * size, gone[-1] / 20_000)
        marks = np.arange(0, gone[-1] + 2 * step, step)
        points = np.stack([np.interp(marks, gone, axis) for axis in motion.place.T], axis=1)
        # It carries straight on past both ends, for a camera that leads or trails.
        reach = min(6, len(points) - 1)
        first, last = (
            unit(flat(points[reach] - points[0])),
            unit(flat(points[-1] - points[-1 - reach])),
        )
        more = step * np.arange(1, 200)[:, None]
        points = np.r_[points[0] - more[::-1] * first, points[:-1], points[-2] + more * last]
        marks = step * (np.arange(len(points)) - len(more))
        left = np.cross(UP, unit(flat(np.gradient(smooth(points, 14, keep_slope=True), axis=0))))
        gone = smooth(gone, GLIDE_S * self.fps, keep_slope=True)
        return gone, marks, smooth(points, 4.5, keep_slope=True), left

    def beside(self, frames: Array, offsets: Array) -> Array:
        """[camera, frame, 3], for offsets [camera, 3] along the path, to its left, and up."""
        gone, marks, points, left = self._line
        places = gone[frames] + offsets[:, :1]

        def at(table: Array) -> Array:
            return np.stack([np.interp(places, marks, axis) for axis in table.T], axis=-1)

        ground = at(points)
        # On stairs the camera keeps halfway between the subject's level and its own.
        ground[..., 2] = (ground[..., 2] + self.glide[frames, 2]) / 2
        result: Array = (
            ground + at(left) * offsets[:, 1, None, None] + UP * offsets[:, 2, None, None]
        )
        return result

    def offsets(self, frame: int, positions: Array) -> Array:
        gone, marks, _, left = self._line
        side = left[min(int(np.searchsorted(marks, gone[frame])), len(marks) - 1)]
        away = positions - self.glide[frame]
        return np.stack([dot(away, np.cross(side, UP)), dot(away, side), away[:, 2]], axis=1)


@dataclass(frozen=True, eq=False)
class CameraMounts:
    """Candidate cameras for one setup. Every field has a row for each."""

    moves: Array  # names from `MOVES`
    origins: Array  # where it is on the key frame
    pivots: Array  # what it dollies toward or orbits
    speeds: Array  # signed; 1 is the usual speed of its move
    in_step: Array  # a track that follows the subject's own path, and not a straight offset
    lenses_mm: Array
    key_frames: Array

    def __getitem__(self, rows: Array | list[int]) -> CameraMounts:
        return CameraMounts(*(getattr(self, each.name)[rows] for each in fields(self)))

    def __len__(self) -> int:
        return len(self.moves)

    def positions(self, route: SmoothedTrack, frames: Array, clock: Array | None = None) -> Array:
        """[camera, frame, 3]. `clock` retimes the moves that do not depend on the subject."""
        key = int(self.key_frames[0])
        travel = self.speeds[:, None] * ((frames if clock is None else clock) - key) / route.fps
        arms = self.origins - self.pivots
        places: Array = np.repeat(self.origins[:, None], len(frames), axis=1)
        if (rows := self.moves == "dolly").any():
            places[rows] += flat(arms[rows, None]) * np.expm1(-DOLLY_SHARE * travel[rows, :, None])
        if (rows := self.moves == "crane").any():
            places[rows, :, 2] -= CRANE_SHARE * length(arms[rows, None]) * travel[rows]
        if (rows := self.moves == "orbit").any():
            around = from_bearing(bearing(arms[rows, None]) + ORBIT_RADIANS * travel[rows])
            level = flat(arms[rows, None])
            places[rows] += around * length(level)[..., None] - level
        if (rows := (self.moves == "track") & ~self.in_step).any():
            places[rows] += route.glide[frames] - route.glide[key]
        if (rows := (self.moves == "track") & self.in_step).any():
            places[rows] = route.beside(frames, route.offsets(key, self.origins[rows]))
        return places
