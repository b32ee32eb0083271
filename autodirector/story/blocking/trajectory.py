"""Root motion along a route: speed profiles that arrive on a given frame, and yaw and pitch."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from ...maths.arrays import Array, flat, length, ramp, wrap_angle
from ...maths.filters import smooth, smoothstep
from ...maths.yaw import yaw_of

GRAVITY_M_S2 = 9.81
SPACING_M, MAX_POINTS = 0.05, 4000  # of a resampled line
MIN_DISTANCE_M = 0.01  # a shorter line has no heading
START_S = 0.1  # the first foot lifts before the body moves
SETTLE_S = 0.3  # the body stops before the last foot comes down
TURN_S_PER_RAD = 0.28
FREE_OPENING_RAD, FREE_CLOSING_RAD = 0.9, 0.6  # turned while walking, at no cost in time
OPENING_S, CLOSING_S = 0.7, 0.6  # how far those turns reach into the walk
MAX_PAUSE_SHARE = 0.7  # of a section's time
MAX_SPEED_RATIO = 2.5  # of the speed at any moment to the section's mean
WALK_YAW_BLUR_S, GLIDE_YAW_BLUR_S, PITCH_BLUR_S = 0.15, 0.05, 0.04
LAST_STEP_S = 0.2  # a turn on foot ends this early, for the trailing foot to land

Stops = tuple[bool, bool]  # whether a section is at rest at its start, and at its end


@dataclass(frozen=True, eq=False)
class RouteSection:
    """One `translate` step's part of a move. Sections in a row join with no stop."""

    line: Array  # [point, 3], evenly spaced along the ground
    frames: int
    gait: str | None
    easing: str
    accel: float  # m/s²
    steers: bool  # whether it faces along the line
    yaw: float  # at the start
    facing: float | None  # at the end, if not the way that it is going
    shuffles: bool = False  # a few steps, with no turn and no change of stance
    flies: bool = False
    wheelbase: float = 0.0  # metres, for a prop that tilts with the ground

    @cached_property
    def arc_lengths(self) -> Array:
        """[point]: metres along the ground from the start."""
        result: Array = np.r_[0, np.cumsum(length(flat(np.diff(self.line, axis=0))))]
        return result if result[-1] > 1e-6 else np.linspace(0, 1e-6, len(result))

    @cached_property
    def distance(self) -> float:
        return float(self.arc_lengths[-1])

    @cached_property
    def headings(self) -> Array:
        """[point]: the unwrapped yaw along the line."""
        if not self.steers or self.distance < MIN_DISTANCE_M:
            return np.full(len(self.line), self.yaw)
        headings = np.unwrap(yaw_of(np.gradient(self.line, axis=0)))
        result: Array = headings - headings[0] + self.yaw + wrap_angle(headings[0] - self.yaw)
        return result

    @cached_property
    def pauses(self) -> tuple[float, float]:
        """The seconds that feet need before the body sets off, and after it stops."""
        if self.gait is None:
            return 0.0, 0.0
        first, last = self.headings[[0, -1]]
        closing = abs(float(wrap_angle(self.facing - last))) if self.facing is not None else 0.0
        return (
            START_S + TURN_S_PER_RAD * max(0.0, abs(first - self.yaw) - FREE_OPENING_RAD),
            SETTLE_S + TURN_S_PER_RAD * max(0.0, closing - FREE_CLOSING_RAD),
        )

    def seconds_at(self, speed: float, accel: float, stops: Stops) -> float:
        """Its time with a trapezoidal speed profile."""
        eased = {"smooth": (1, 1), "in": (1, 0), "out": (0, 1), "linear": (0, 0)}[self.easing]
        ramps, distance = float(np.dot(eased, stops)), self.distance
        if self.distance < MIN_DISTANCE_M:
            distance = abs(float(self.line[-1, 2] - self.line[0, 2]))
        speed = min(speed, math.sqrt(2 * accel * distance / ramps) + 1e-6) if ramps else speed
        return distance / speed + ramps * speed / (2 * accel) + float(np.dot(self.pauses, stops))


def round_corners(corners: Array, radius: float) -> Array:
    """An evenly spaced line through `corners` [point, 3], blurred over `radius` metres."""
    line = _resample(corners)
    spacing = max(float(length(flat(line[1] - line[0]))), 1e-6)
    if len(corners) > 2:
        soft = smooth(line, min(radius / spacing, len(line) / 8), keep_slope=True)
        line = _resample(soft + np.linspace(line[0] - soft[0], line[-1] - soft[-1], len(line)))
    return line


def ballistic_arc(start: Array, end: Array, arc: float) -> Array:
    """A parabola [point, 3] that rises `arc` metres above the straight line."""
    line = np.linspace(start, end, max(25, len(_resample(np.array([start, end])))))
    share = np.linspace(0, 1, len(line))
    line[:, 2] += 4 * arc * share * (1 - share)
    return line


def flight_seconds(arc: float) -> float:
    return math.sqrt(8 * arc / GRAVITY_M_S2)


def _resample(points: Array) -> Array:
    arc_lengths = np.r_[0, np.cumsum(length(flat(np.diff(points, axis=0))) + 1e-9)]
    count = int(np.clip(arc_lengths[-1] / SPACING_M, 8, MAX_POINTS))
    return _interpolate(np.linspace(0, arc_lengths[-1], count), arc_lengths, points)


def _interpolate(at: Array, arc_lengths: Array, points: Array) -> Array:
    return np.stack([np.interp(at, arc_lengths, axis) for axis in points.T], axis=-1)


def sample_trajectory(sections: Sequence[RouteSection], fps: float) -> tuple[Array, Array, Array]:
    """The root [frame, 3], yaw and pitch through sections that follow each other with no stop."""
    pauses = np.zeros((len(sections), 2))
    pauses[0, 0], pauses[-1, 1] = sections[0].pauses[0], sections[-1].pauses[1]
    seconds = np.array([section.frames / fps for section in sections])
    kept = np.minimum(1, MAX_PAUSE_SHARE * seconds / np.maximum(pauses.sum(axis=1), 1e-9))
    pauses *= kept[:, None]
    speeds = [j.distance / s for j, s in zip(sections, seconds - pauses.sum(axis=1), strict=True)]
    joins = [0.0]
    for (a, before), (b, after) in pairwise(zip(speeds, sections, strict=True)):
        even = [speed for speed, each in ((a, before), (b, after)) if each.easing == "linear"]
        joins.append(min(even[0] if even else (a + b) / 2, MAX_SPEED_RATIO * min(a, b)))
    joins.append(0.0)

    covered, arc_lengths, offset = [np.zeros(1)], [np.zeros(1)], 0.0
    for number, section in enumerate(sections):
        shares = _progress(section, fps, pauses[number], joins[number], joins[number + 1])
        covered.append(offset + shares * section.distance)
        arc_lengths.append(offset + section.arc_lengths[1:])
        offset += section.distance
    at, arc_length = np.concatenate(covered), np.concatenate(arc_lengths)
    line = np.concatenate([sections[0].line[:1], *(section.line[1:] for section in sections)])
    headings = np.concatenate([sections[0].headings[:1], *(j.headings[1:] for j in sections)])
    root, pitch = _interpolate(at, arc_length, line), np.zeros(len(at))
    yaw = np.interp(at, arc_length, np.unwrap(headings))
    if half := sections[0].wheelbase / 2:
        front, back = (np.interp(at + side, arc_length, line[:, 2]) for side in (half, -half))
        span = np.minimum(at + half, offset) - np.maximum(at - half, 0)
        pitch = smooth(np.arctan2(back - front, np.maximum(span, 1e-3)), PITCH_BLUR_S * fps)
        clear = ramp(np.minimum(at, offset - at), 0, half)
        root[:, 2] += clear * np.maximum((front + back) / 2 - root[:, 2], 0)
    return root, _blend_yaw(sections, yaw, at, pauses, fps), pitch


def _progress(
    section: RouteSection, fps: float, pauses: Array, entry: float, leaving: float
) -> Array:
    """[frame]: the share of the distance covered, from the second frame on.

    The speed eases from `entry` to a cruising speed, found by bisection, and then to `leaving`.
    """
    seconds = section.frames / fps - pauses.sum()
    times = np.linspace(0, seconds, 8 * section.frames + 1)
    eases = section.easing in ("smooth", "in"), section.easing in ("smooth", "out")

    def speeds(cruise: float) -> Array:
        result = np.full(len(times), cruise)
        for eased, speed, clock in zip(eases, (entry, leaving), (times, times[::-1]), strict=True):
            span = min(abs(cruise - speed) / section.accel + 1e-3, seconds / max(sum(eases), 1))
            reached = (smoothstep(clock / span) + ramp(clock, 0, span)) / 2
            result += eased * (speed - cruise) * (1 - reached)
        return result

    low, high = 0.0, MAX_SPEED_RATIO * section.distance / seconds
    for _ in range(20):
        cruise = (low + high) / 2
        too_fast = speeds(cruise).mean() * seconds > section.distance
        low, high = (low, cruise) if too_fast else (cruise, high)
    table = speeds(high)
    covered = np.r_[0, np.cumsum(table[1:] + table[:-1])]
    clock = np.arange(1, section.frames + 1) / fps - pauses[0]
    result: Array = np.interp(clock, times, covered / covered[-1])
    return result


def _blend_yaw(
    sections: Sequence[RouteSection], yaw: Array, at: Array, pauses: Array, fps: float
) -> Array:
    """Smooth the yaw, blending it from the starting yaw and into the final facing."""
    first, last = sections[0], sections[-1]
    times = np.arange(len(yaw)) / fps
    on_foot = any(section.gait for section in sections)
    yaw = smooth(yaw, (WALK_YAW_BLUR_S if on_foot else GLIDE_YAW_BLUR_S) * fps)
    end = max(times[-1] - LAST_STEP_S * on_foot, times[-1] / 2)
    opening = smoothstep(times / min(pauses[0, 0] + OPENING_S, end))
    if first.wheelbase:  # wheels cannot turn a body that stands still
        opening = smoothstep(at / min(first.wheelbase, at[-1]))
    yaw += (first.yaw - yaw[0]) * (1 - opening)
    if last.facing is not None:
        span = min(pauses[-1, 1] + CLOSING_S, end) if last.steers else end
        yaw += wrap_angle(last.facing - yaw[-1]) * smoothstep(1 - (end - times) / span)
    return yaw
