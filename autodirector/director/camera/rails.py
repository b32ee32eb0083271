"""Fits cameras to weighted points over a stretch of time: held, panning, gliding or tracking."""

from __future__ import annotations

from dataclasses import dataclass, fields

import numpy as np

from ...maths.arrays import Array, dot, length, unit
from ...maths.filters import trend_matrix
from ...maths.keyframes import BezierKeys
from ...maths.projection import view_axes, yaw_and_pitch

STRAIGHT_S, ZOOM_LAGS = 1e3, 1.6  # a dolly's lag; a tracking camera's distance lags this much more
PAN_DISTANCE_PERCENTILE = 60
FAR = 1e9


@dataclass(frozen=True, eq=False)
class RailChoices:
    """What is drawn at random for each camera. Every field is [camera]."""

    yaws: Array
    pitches: Array
    lenses_mm: Array
    moves: Array  # hold, pan, dolly or track
    steers: Array  # which row of turns a tracking camera makes
    targets: Array  # which of the sets of points it holds
    fills: Array  # the share of the frame that they span
    lifts: Array  # half frames by which it puts them above the middle
    dwells: Array  # the share of the time for which a camera that does not track holds them all
    centrings: Array  # a held camera centres the whole range (0), or where they mostly are (1)
    pursuits: Array  # the share of their way for which a moving camera keeps up with them
    lags_s: Array  # the sigma by which a pan or a track smooths what it follows

    def __getitem__(self, rows: Array | list[int]) -> RailChoices:
        return RailChoices(*(getattr(self, each.name)[rows] for each in fields(self)))

    def __len__(self) -> int:
        return len(self.yaws)

    def joined(self, other: RailChoices) -> RailChoices:
        names = (each.name for each in fields(self))
        return RailChoices(*(np.r_[getattr(self, name), getattr(other, name)] for name in names))


@dataclass(frozen=True, eq=False)
class Rails:
    """Fitted cameras. Arrays are [camera, sample, ...]."""

    positions: Array
    angles: Array  # yaw and pitch
    centres: Array  # what each looks at


@dataclass(frozen=True, eq=False)
class ActionRail:
    """One fitted camera, to be interpolated between its samples."""

    frames: Array  # [sample]
    positions: Array  # [sample, 3]
    angles: Array  # [sample, 2]
    lens_mm: float
    move: str
    follows: bool  # it goes along with what travels, and so has no one view of a place to keep

    def at(self, frames: Array) -> tuple[Array, Array]:
        """Its positions [frame, 3] and angles [frame, 2], on a cubic spline."""
        knots, rows = np.unique(self.frames, return_index=True)
        values = np.c_[self.positions, self.angles][rows]
        if len(knots) > 1:
            values = BezierKeys(knots, values, np.gradient(values, knots, axis=0)).at(frames)
        values = np.broadcast_to(values, (len(frames), 5))
        return values[:, :3], values[:, 3:]


def fit_rails(
    choices: RailChoices,
    half_views: Array,
    seconds: Array,
    points: Array,
    targets: Array,
    turns: Array,
) -> Rails:
    """Cameras that hold `points` [sample, point, 3], each those flagged in its own row of
    `targets` [target, sample, point]. `turns` [way, sample] are changes of yaw."""
    yaws = choices.yaws[:, None] + turns[choices.steers]
    axes = view_axes(yaws, np.broadcast_to(choices.pitches[:, None], yaws.shape))
    origin, slopes = points.mean(axis=(0, 1)), (half_views * choices.fills[:, None])[:, None]
    sides, depths = np.zeros((2, *yaws.shape, 2)), np.zeros(yaws.shape)
    for target in np.unique(choices.targets).tolist():
        rows, used = choices.targets == target, targets[target].any(axis=0)
        fitted = _frustum_sides(
            points[:, used] - origin, targets[target][:, used], axes[rows], slopes[rows]
        )
        sides[:, rows], depths[rows] = fitted
    middles = np.concatenate([sides.mean(axis=0), depths[..., None]], axis=2)
    centres = np.einsum("csi,csix->csx", middles, axes)
    lags = np.where(choices.moves == "dolly", STRAIGHT_S, choices.lags_s)
    for lag in np.unique(lags).tolist():
        centres[lags == lag] = trend_matrix(seconds, lag) @ centres[lags == lag]
    middle = (centres.min(axis=1, keepdims=True) + centres.max(axis=1, keepdims=True)) / 2
    centres = middle + choices.pursuits[:, None, None] * (centres - middle)
    if (rows := choices.moves == "hold").any():
        dwells = choices.dwells[rows]
        across = (_upper(sides[0, rows], dwells) - _upper(-sides[1, rows], dwells)) / 2
        across += choices.centrings[rows, None] * (np.median(middles[rows, :, :2], axis=1) - across)
        middle = np.c_[across, depths[rows].mean(axis=1)]
        centres[rows] = np.einsum("ci,cix->cx", middle, axes[rows, 0])[:, None]
    # How far back from its centre each camera must be, for all four sides to clear the points.
    local = np.einsum("csix,csx->csi", axes, centres)
    clear = np.maximum(sides[0] - local[..., :2], local[..., :2] - sides[1]) / slopes
    needed = np.maximum(clear.max(axis=2) + local[..., 2], 1e-3)
    distances = _steady_distances(needed, choices, seconds)
    lifts = (choices.lifts * half_views[:, 1])[:, None] * distances
    centres = centres - axes[..., 1, :] * lifts[..., None]
    positions = centres - axes[..., 2, :] * distances[..., None]
    angles = np.stack([yaws, np.broadcast_to(choices.pitches[:, None], yaws.shape)], axis=2)
    if (rows := choices.moves == "pan").any():
        positions[rows] = _tripods(centres[rows], axes[rows, 0, 2], needed[rows])[:, None]
        yaw, pitch = yaw_and_pitch(centres[rows] - positions[rows])
        angles[rows] = np.stack([np.unwrap(yaw, axis=1), pitch], axis=2)
    return Rails(positions + origin, angles, centres + origin)


def _frustum_sides(points: Array, held: Array, axes: Array, slopes: Array) -> tuple[Array, Array]:
    """The planes that just clear the `held` points: where those of the right and top, and then
    those of the left and bottom, cross depth 0 [2, camera, sample, 2]. Also their mean depth."""
    local = (axes.astype(np.float32) @ np.swapaxes(points, 1, 2).astype(np.float32)).swapaxes(0, 2)
    across, deep = local[:2].swapaxes(1, 2), local[2].swapaxes(0, 1)  # [..., camera, sample, point]
    spread, out = np.moveaxis(slopes, 2, 0)[..., None].astype(np.float32) * deep, FAR * ~held
    out = out.astype(np.float32)
    sides = np.array([(across - spread - out).max(axis=3), (across + spread + out).min(axis=3)])
    return np.moveaxis(sides, 1, 3), (deep * held).sum(axis=2) / held.sum(axis=1)


def _upper(values: Array, shares: Array) -> Array:
    """[camera, ...]: the quantile of values [camera, sample, ...] at each camera's share."""
    ranks = np.round(shares * (values.shape[1] - 1)).astype(int)
    result: Array = np.sort(values, axis=1)[np.arange(len(values)), ranks]
    return result


def _steady_distances(needed: Array, choices: RailChoices, seconds: Array) -> Array:
    """[camera, sample]: constant, changing evenly, or gently, and seldom less than `needed`."""
    distances = np.repeat(_upper(needed, choices.dwells)[:, None], len(seconds), axis=1)
    if (rows := choices.moves == "dolly").any():
        line = needed[rows] @ trend_matrix(seconds, STRAIGHT_S).T
        line += _upper(needed[rows] - line, choices.dwells[rows])[:, None]
        distances[rows] = np.maximum(line, needed[rows].min(axis=1, keepdims=True))
    for lag in np.unique(choices.lags_s).tolist():
        rows = (choices.moves == "track") & (choices.lags_s == lag)
        blur, logs = trend_matrix(seconds, ZOOM_LAGS * lag).T, np.log(needed[rows])
        envelope = logs @ blur
        for _ in range(3):
            envelope = np.maximum(envelope, logs) @ blur
        distances[rows] = np.exp(envelope)
    return distances


def _tripods(centres: Array, forwards: Array, needed: Array) -> Array:
    """[camera, 3]: a place to pan from, at which the subject fits even as it comes nearest."""
    middle = centres[:, centres.shape[1] // 2]
    offsets = centres - middle[:, None]
    along = dot(offsets, unit(forwards)[:, None])
    aside = np.maximum(length(offsets) ** 2 - along**2, 0)
    backs = np.sqrt(np.maximum(needed**2 - aside, 0)) - along * (needed**2 > aside)
    least = np.percentile(needed, PAN_DISTANCE_PERCENTILE, axis=1)
    result: Array = middle - forwards * np.maximum(backs.max(axis=1), least)[:, None]
    return result
