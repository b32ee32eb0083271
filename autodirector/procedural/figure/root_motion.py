"""Where the root is at each moment of a journey or a turn on the spot."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ...maths.arrays import Array, bearing, length, unit, wrap_angle
from .splines import ease, hermite, soften

RATE_HZ = 120  # routes are planned finely, so that they do not depend on the frame rate
_SIDEWAYS_M_S2 = 4.0
_SETTLE_S = 0.2


@dataclass(frozen=True)
class RootMotion:
    times: Array  # [sample] seconds from 0
    root: Array  # [sample, 3]
    yaw: Array  # [sample] radians, unwrapped

    def at(self, times: Array) -> tuple[Array, Array]:
        root = np.stack([np.interp(times, self.times, axis) for axis in self.root.T], axis=-1)
        return root, np.interp(times, self.times, self.yaw)

    @property
    def speed(self) -> Array:
        return length(np.gradient(self.root, self.times, axis=0))


def yaw_of(directions: Array) -> Array:
    """The yaw at which the figure faces along each direction."""
    return bearing(directions) + np.pi / 2


def turn(root: Array, yaw: float, by: float) -> RootMotion:
    seconds = 0.55 + 0.25 * abs(by)
    times = np.linspace(0, seconds, round(seconds * RATE_HZ))
    return RootMotion(times, np.tile(root, (len(times), 1)), yaw + by * ease(times, 0, seconds))


def journey(points: Array, speeds: Array, yaw: float) -> RootMotion:
    """From rest to rest through `points` [n, 3], at up to `speeds` [n - 1] on each stretch."""
    path, stretch = _spline(points)
    strides = np.diff(path, axis=0)
    distance = np.r_[0, np.cumsum(length(strides) + 1e-9)]  # a hairpin has a stride of zero
    heading = np.unwrap(yaw_of(strides))
    heading = np.r_[heading, heading[-1]]
    speed = _paced(distance, heading, speeds[stretch])
    arrival = _SETTLE_S + np.r_[0, np.cumsum(2 * np.diff(distance) / (speed[1:] + speed[:-1]))]
    times = np.arange(0, arrival[-1] + _SETTLE_S, 1 / RATE_HZ)
    covered = soften(np.interp(times, arrival, distance), _SETTLE_S * RATE_HZ)
    facing = soften(np.interp(covered, distance, heading), 0.35 * RATE_HZ)
    # The figure swings on to the path during its first steps.
    off_path = float(wrap_angle(yaw - facing[0]))
    facing += off_path * (1 - ease(times, 0, min(0.8, times[-1])))
    root = np.stack([np.interp(covered, distance, axis) for axis in path.T], axis=-1)
    return RootMotion(times, root, facing + yaw - facing[0])


def _spline(points: Array) -> tuple[Array, Array]:
    """A smooth path through the points, and the stretch that each of its samples is on."""
    chords = np.diff(points, axis=0)
    knots = np.r_[0, np.cumsum(length(chords))]
    ways = unit(chords)
    slopes = np.concatenate([ways[:1], (ways[1:] + ways[:-1]) / 2, ways[-1:]])
    at = np.linspace(0, knots[-1], max(8, round(knots[-1] / 0.02)))
    return hermite(at, knots, points, slopes), np.clip(np.searchsorted(knots, at) - 1, 0, None)


def _paced(distance: Array, heading: Array, wanted: Array) -> Array:
    """The speed at each distance: as wanted, but slower round corners and near both ends."""
    curvature = np.abs(np.gradient(heading, distance)) + 1e-9
    cornering = np.minimum(np.sqrt(_SIDEWAYS_M_S2 / curvature), 2.5 / curvature)
    limit = np.minimum(wanted, np.maximum(cornering, 0.15)) ** 2
    limit[[0, -1]] = 0
    gain = 2 * np.interp(wanted.max(), (1.5, 3.5), (1.7, 4.0)) * distance
    speeding_up = np.minimum.accumulate(limit - gain) + gain
    loss = 2 * np.interp(wanted.max(), (1.5, 3.5), (1.7, 2.4)) * distance
    slowing_down = np.minimum.accumulate((limit + loss)[::-1])[::-1] - loss
    result: Array = np.sqrt(np.maximum(np.minimum(speeding_up, slowing_down), 0))
    return result
