"""Actors' tracks, smoothed for cameras to follow, and split where an actor teleports."""

from __future__ import annotations

from bisect import bisect_right
from dataclasses import replace
from functools import cached_property, lru_cache

import numpy as np

from ...maths.arrays import UP, Array, dot, flat, length, transform, unit
from ...maths.boxes import to_box_space
from ...maths.filters import smooth
from ..actors.motion import ActorMotion
from ..actors.teleports import find_teleports

GLIDE_S = 0.6  # the sigma of the Gaussian that smooths a track in time
# A track is also resampled by arc length, in steps of this many actor sizes.
STEP_SIZES, MAX_STEPS = 0.1, 20_000
LINE_SMOOTH_STEPS, SIDE_SMOOTH_STEPS = 4.5, 14
EXTENSION_STEPS, END_DIRECTION_STEPS = 200, 6


class SmoothedTrack:
    """An actor's positions, smooth enough for a camera to travel with them."""

    def __init__(self, motion: ActorMotion) -> None:
        self.motion, self.fps = motion, motion.world.rate

    @cached_property
    def glide(self) -> Array:
        """[frame, 3]: `own_glide`, in the world."""
        carrier = self.motion.actor.carrier
        return self.own_glide if carrier is None else transform(carrier, self.own_glide)

    @cached_property
    def own_glide(self) -> Array:
        """[frame, 3]: its core, low-pass filtered, in the space of its carrier if it has one."""
        actor, sigma = self.motion.actor, GLIDE_S * self.fps
        core = actor.core if actor.carrier is None else to_box_space(actor.carrier, actor.core)
        level = smooth(core[:, 2], sigma)  # no slope: half a stride's bob is not a trend
        return np.column_stack([smooth(core[:, :2], sigma, keep_slope=True), level])

    @cached_property
    def _by_arc_length(self) -> tuple[Array, Array, Array, Array]:
        """The track by arc length: metres travelled [frame], then the arc length [step],
        position [step, 3] and leftward normal [step, 3] of even steps."""
        motion, size = self.motion, self.motion.actor.size
        steps = length(flat(np.diff(motion.place, axis=0))) * motion.moving[1:] + 1e-7
        travelled = np.r_[0, np.cumsum(steps)]
        step = max(STEP_SIZES * size, travelled[-1] / MAX_STEPS)
        lengths = np.arange(0, travelled[-1] + 2 * step, step)
        points = np.stack([np.interp(lengths, travelled, axis) for axis in motion.place.T], axis=1)
        # It carries straight on past both ends, for a camera that leads or trails.
        reach = min(END_DIRECTION_STEPS, len(points) - 1)
        first = unit(flat(points[reach] - points[0]))
        last = unit(flat(points[-1] - points[-1 - reach]))
        more = step * np.arange(1, EXTENSION_STEPS)[:, None]
        points = np.r_[points[0] - more[::-1] * first, points[:-1], points[-2] + more * last]
        lengths = step * (np.arange(len(points)) - len(more))
        tangents = np.gradient(smooth(points, SIDE_SMOOTH_STEPS, keep_slope=True), axis=0)
        left = np.cross(UP, unit(flat(tangents)))
        travelled = smooth(travelled, GLIDE_S * self.fps, keep_slope=True)
        return travelled, lengths, smooth(points, LINE_SMOOTH_STEPS, keep_slope=True), left

    def beside(self, frames: Array, offsets: Array) -> Array:
        """[camera, frame, 3]: positions at offsets [camera, 3] along, left of and above it."""
        travelled, lengths, points, left = self._by_arc_length
        places = travelled[frames] + offsets[:, :1]

        def at(table: Array) -> Array:
            return np.stack([np.interp(places, lengths, axis) for axis in table.T], axis=-1)

        ground = at(points)
        # On stairs the camera keeps halfway between the subject's level and its own.
        ground[..., 2] = (ground[..., 2] + self.glide[frames, 2]) / 2
        sideways = at(left) * offsets[:, 1, None, None]
        result: Array = ground + sideways + UP * offsets[:, 2, None, None]
        return result

    def offsets(self, frame: int, positions: Array) -> Array:
        """[camera, 3]: the inverse of `beside` on one frame."""
        travelled, lengths, _, left = self._by_arc_length
        side = left[min(int(np.searchsorted(lengths, travelled[frame])), len(lengths) - 1)]
        away = positions - self.glide[frame]
        return np.stack([dot(away, np.cross(side, UP)), dot(away, side), away[:, 2]], axis=1)


class ActorTracks:
    """Every actor's track. A teleport calls for a cut, so a camera is solved on a *held* track,
    on which the actor stands still before the last teleport and after the next."""

    def __init__(self, motions: list[ActorMotion]) -> None:
        self.motions, self.whole = motions, [SmoothedTrack(motion) for motion in motions]
        self.teleports = [find_teleports(motion.actor, motion.world) for motion in motions]
        self._cached_hold = lru_cache(maxsize=32)(self._hold)

    def __reduce__(self) -> tuple[type[ActorTracks], tuple[list[ActorMotion]]]:
        return ActorTracks, (self.motions,)  # a cache cannot be pickled

    def teleports_before(self, cast: tuple[int, ...], frames: Array) -> Array:
        """[frame]: how many times the cast has teleported by each frame."""
        teleports = sorted(frame for actor in cast for frame in self.teleports[actor])
        return np.searchsorted(teleports, frames, "right")

    def held(self, actor: int, frame: int) -> SmoothedTrack:
        if not self.teleports[actor]:
            return self.whole[actor]
        return self._cached_hold(actor, bisect_right(self.teleports[actor], frame))

    def held_motions(self, cast: tuple[int, ...], frame: int) -> list[ActorMotion]:
        """All the motions, with those of the cast held round this frame."""
        return [self.held(m.index, frame).motion if m.index in cast else m for m in self.motions]

    def _hold(self, index: int, span: int) -> SmoothedTrack:
        world = self.motions[index].world
        start, stop = [0, *self.teleports[index], len(world.frames)][span : span + 2]
        actors = list(world.actors)
        actors[index] = actors[index].during(np.arange(len(world.frames)).clip(start, stop - 1))
        return SmoothedTrack(ActorMotion(replace(world, actors=tuple(actors)), index))
