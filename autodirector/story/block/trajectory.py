"""Paces a body along a line, so that it arrives on the frame asked."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from ...maths.arrays import Array, flat, length, ramp, wrap_angle
from ...maths.filters import smooth, smoothstep
from ...maths.yaw import yaw_of

GRAVITY = 9.81
SPACING_M = 0.05
MAX_POINTS = 4000
SETTLE_S = 0.3  # the body stops before the last foot comes down
TURN_S_PER_RADIAN = 0.28


@dataclass(frozen=True, eq=False)
class RouteSection:
    line: Array  # [point, 3], evenly spaced along the ground
    frames: int
    gait: str | None
    easing: str
    gain: float  # how fast it likes to change speed, in m/s²
    steers: bool
    yaw: float  # at the start
    facing: float | None  # at the end, if not the way that it is going
    flies: bool = False
    wheelbase: float = 0.0  # of what tilts with the ground

    @property
    def marks(self) -> Array:
        """The distance to each point."""
        result: Array = np.r_[0, np.cumsum(length(flat(np.diff(self.line, axis=0))))]
        return result if result[-1] > 1e-6 else np.linspace(0, 1e-6, len(result))

    @property
    def distance(self) -> float:
        return float(self.marks[-1])

    @property
    def headings(self) -> Array:
        if not self.steers or self.distance < 0.01:
            return np.full(len(self.line), self.yaw)
        headings = np.unwrap(yaw_of(np.gradient(self.line, axis=0)))
        result: Array = headings - headings[0] + self.yaw + wrap_angle(headings[0] - self.yaw)
        return result

    @property
    def pauses(self) -> tuple[float, float]:
        """The seconds that feet need before the body sets off, and after it stops."""
        if self.gait is None:
            return 0.0, 0.0
        first, last = self.headings[[0, -1]]
        closing = abs(float(wrap_angle(self.facing - last))) if self.facing is not None else 0.0
        return (
            0.1 + TURN_S_PER_RADIAN * max(0.0, abs(first - self.yaw) - 0.9),
            SETTLE_S + TURN_S_PER_RADIAN * max(0.0, closing - 0.6),
        )

    def seconds_at(self, speed: float, gain: float, stops: tuple[bool, bool]) -> float:
        """How long it takes. `stops` says whether it is at rest at its start and at its end."""
        eased = {"smooth": (1, 1), "in": (1, 0), "out": (0, 1), "linear": (0, 0)}[self.easing]
        ramps, distance = float(np.dot(eased, stops)), self.distance
        if self.distance < 0.01:
            distance = abs(float(self.line[-1, 2] - self.line[0, 2]))
        speed = min(speed, math.sqrt(2 * gain * distance / ramps) + 1e-6) if ramps else speed
        return distance / speed + ramps * speed / (2 * gain) + float(np.dot(self.pauses, stops))


def round_corners(corners: Array, radius: float) -> Array:
    """An evenly spaced line through the corners [point, 3], which cuts each by a little."""
    line = _evenly(corners)
    spacing = max(float(length(flat(line[1] - line[0]))), 1e-6)
    if len(corners) > 2:
        soft = smooth(line, min(radius / spacing, len(line) / 8), keep_slope=True)
        line = _evenly(soft + np.linspace(line[0] - soft[0], line[-1] - soft[-1], len(line)))
    return line


def ballistic_arc(start: Array, end: Array, arc: float) -> Array:
    line = np.linspace(start, end, max(25, len(_evenly(np.array([start, end])))))
    share = np.linspace(0, 1, len(line))
    line[:, 2] += 4 * arc * share * (1 - share)
    return line


def flight_seconds(arc: float) -> float:
    return math.sqrt(8 * arc / GRAVITY)


def _evenly(points: Array) -> Array:
    marks = np.r_[0, np.cumsum(length(flat(np.diff(points, axis=0))) + 1e-9)]
    count = int(np.clip(marks[-1] / SPACING_M, 8, MAX_POINTS))
    return _along(np.linspace(0, marks[-1], count), marks, points)


def _along(at: Array, marks: Array, points: Array) -> Array:
    return np.stack([np.interp(at, marks, axis) for axis in points.T], axis=-1)


def sample_trajectory(chain: Sequence[RouteSection], fps: float) -> tuple[Array, Array, Array]:
    """The root [frame, 3], yaw and pitch through journeys that follow on with no stop."""
    pauses = np.zeros((len(chain), 2))
    pauses[0, 0], pauses[-1, 1] = chain[0].pauses[0], chain[-1].pauses[1]
    seconds = np.array([journey.frames / fps for journey in chain])
    pauses *= np.minimum(1, 0.7 * seconds / np.maximum(pauses.sum(axis=1), 1e-9))[:, None]
    speeds = [j.distance / s for j, s in zip(chain, seconds - pauses.sum(axis=1), strict=True)]
    joins = [0.0]
    for number, (a, b) in enumerate(pairwise(speeds)):
        even = [v for v, j in ((a, chain[number]), (b, chain[number + 1])) if j.easing == "linear"]
        joins.append(min(even[0] if even else (a + b) / 2, 2.5 * min(a, b)))
    joins.append(0.0)

    gone, marks, offset = [np.zeros(1)], [np.zeros(1)], 0.0
    for number, journey in enumerate(chain):
        shares = _shares(journey, fps, pauses[number], joins[number], joins[number + 1])
        gone.append(offset + shares * journey.distance)
        marks.append(offset + journey.marks[1:])
        offset += journey.distance
    at, mark = np.concatenate(gone), np.concatenate(marks)
    line = np.concatenate([chain[0].line[:1], *(journey.line[1:] for journey in chain)])
    headings = np.unwrap(np.concatenate([chain[0].headings[:1], *(j.headings[1:] for j in chain)]))
    root, yaw, pitch = _along(at, mark, line), np.interp(at, mark, headings), np.zeros(len(at))
    if half := chain[0].wheelbase / 2:
        front, back = (np.interp(at + side, mark, line[:, 2]) for side in (half, -half))
        span = np.minimum(at + half, offset) - np.maximum(at - half, 0)
        pitch = smooth(np.arctan2(back - front, np.maximum(span, 1e-3)), 0.04 * fps)
        clear = ramp(np.minimum(at, offset - at), 0, half)
        root[:, 2] += clear * np.maximum((front + back) / 2 - root[:, 2], 0)
    return root, _turned(chain, yaw, at, pauses, fps), pitch


def _shares(
    journey: RouteSection, fps: float, pauses: Array, entry: float, leaving: float
) -> Array:
    """How much of the way is behind it on each frame after the first."""
    seconds = journey.frames / fps - pauses.sum()
    times = np.linspace(0, seconds, 8 * journey.frames + 1)
    eases = journey.easing in ("smooth", "in"), journey.easing in ("smooth", "out")

    def speeds(cruise: float) -> Array:
        result = np.full(len(times), cruise)
        for eased, speed, clock in zip(eases, (entry, leaving), (times, times[::-1]), strict=True):
            span = min(abs(cruise - speed) / journey.gain + 1e-3, seconds / max(sum(eases), 1))
            result += (
                eased
                * (speed - cruise)
                * (1 - (smoothstep(clock / span) + ramp(clock, 0, span)) / 2)
            )
        return result

    low, high = 0.0, 2.5 * journey.distance / seconds
    for _ in range(20):
        cruise = (low + high) / 2
        too_fast = speeds(cruise).mean() * seconds > journey.distance
        low, high = (low, cruise) if too_fast else (cruise, high)
    table = speeds(high)
    gone = np.r_[0, np.cumsum(table[1:] + table[:-1])]
    clock = np.arange(1, journey.frames + 1) / fps - pauses[0]
    result: Array = np.interp(clock, times, gone / gone[-1])
    return result


def _turned(
    chain: Sequence[RouteSection], yaw: Array, at: Array, pauses: Array, fps: float
) -> Array:
    """It swings on to its way as it sets off, and on to its facing as it stops."""
    first, last = chain[0], chain[-1]
    times = np.arange(len(yaw)) / fps
    on_foot = any(journey.gait for journey in chain)
    yaw = smooth(yaw, (0.15 if on_foot else 0.05) * fps)
    end = max(times[-1] - 0.2 * on_foot, times[-1] / 2)
    opening = smoothstep(times / min(pauses[0, 0] + 0.7, end))
    if first.wheelbase:  # wheels cannot turn a body that stands still
        opening = smoothstep(at / min(first.wheelbase, at[-1]))
    yaw += (first.yaw - yaw[0]) * (1 - opening)
    if last.facing is not None:
        span = min(pauses[-1, 1] + 0.6, end) if last.steers else end
        yaw += wrap_angle(last.facing - yaw[-1]) * smoothstep(1 - (end - times) / span)
    return yaw
