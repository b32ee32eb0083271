"""Resamples simulation ticks to smooth frames, and projects them on the ground."""

from __future__ import annotations

import numpy as np

from ...maths.arrays import Array
from ...model.tracks import GroundHeight
from .state import TICK_S

SPLINE_TICKS = 3  # ticks each way that a frame draws on
EASE_M = 0.15  # a step in the ground is spread over a few times this
MIN_STEP_M = 0.03


def ticks_to_frames(ticks: Array, frames: int, fps: float) -> Array:
    """[frame, agent] from [tick, agent], by a quintic B-spline. What holds still stays exact."""
    before = np.arange(1 - SPLINE_TICKS, 0)[:, None].astype(np.float32)
    lead_in = ticks[0] + before * (ticks[1] - ticks[0])
    ticks = np.concatenate([lead_in, ticks])
    firsts, shares = np.divmod(np.arange(frames) / fps / TICK_S, 1)
    spans = np.abs(np.arange(1 - SPLINE_TICKS, SPLINE_TICKS + 1) - shares[:, None])
    terms = (k * np.maximum(n - spans, 0) ** 5 for n, k in ((3, 1), (2, -6), (1, 15)))
    weights = np.asarray(sum(terms) / 120, np.float32)
    found = np.empty((frames, ticks.shape[1]), ticks.dtype)
    for frame, first in enumerate(firsts.astype(int).tolist()):
        window = ticks[first : first + 2 * SPLINE_TICKS]
        # As offsets from one tick, since weights do not sum to exactly 1.
        offsets = (window - window[SPLINE_TICKS]) * weights[frame, :, None]
        found[frame] = window[SPLINE_TICKS] + offsets.sum(axis=0)
    return found


def project_on_ground(places: Array, rough: Array, floor: GroundHeight) -> Array:
    """[frame, agent, 3]: `places` at the ground's height nearest to `rough` [frame, agent]."""
    points: Array = np.stack([places.real, places.imag, rough], axis=-1)
    moved = np.ones(places.shape, bool)
    moved[1:] = places[1:] != places[:-1]
    z = points[..., 2]
    z[moved] = floor.under(points.reshape(-1, 3).compress(moved.ravel(), axis=0))
    for frame in range(1, len(z)):
        z[frame] = np.where(moved[frame], z[frame], z[frame - 1])
    if len(z) > 3:
        _ease_steps(z, places)
    return points


def follow_ground(places: Array, start: Array, floor: GroundHeight, present: Array) -> Array:
    """`project_on_ground` for tracks that climb what they meet, from heights `start` [1, agent].

    One who is not `present` [frame, agent] keeps its height.
    """
    z = np.repeat(start.astype(float), len(places), axis=0)
    for frame, row in enumerate(places):
        before = z[max(frame - 1, 0)]
        z[frame] = np.where(present[frame], floor.under(np.c_[row.real, row.imag, before]), before)
    return project_on_ground(places, z, floor)


def _ease_steps(z: Array, places: Array) -> None:
    """Smooth stairs in `z` over distance, not time, so slopes stay exact and stands still."""
    uneven = np.flatnonzero(np.abs(np.diff(z, 2, axis=0)).max(axis=0) > MIN_STEP_M)
    if not len(uneven):
        return
    rises = np.diff(z[:, uneven], axis=0)
    padded = np.pad(rises, ((2, 2), (0, 0)), "reflect")
    jumps = rises - np.median([padded[n : n + len(rises)] for n in range(5)], axis=0)
    jumps[(np.abs(jumps) < MIN_STEP_M) | (rises == 0)] = 0
    strides = np.abs(np.diff(places[:, uneven], axis=0))
    marks = np.cumsum(np.r_[0 * strides[:1], strides], axis=0, dtype=float)
    for column, agent in enumerate(uneven.tolist()):
        at, mark = np.flatnonzero(jumps[:, column]), marks[:, column]
        past = (mark[:, None] - (mark[at] + mark[at + 1]) / 2) / (4 * EASE_M) + 0.5
        taken = np.arange(len(mark))[:, None] > at
        # Raised cosines, which on a common stair add up to an even climb.
        past = past.clip(0, 1)
        past -= np.sin(2 * np.pi * past) / (2 * np.pi)
        eased = z[:, agent] + (past - taken) @ jumps[at, column]
        fresh = np.r_[True, strides[:, column] > 0]
        z[:, agent] = eased[np.maximum.accumulate(np.arange(len(mark)) * fresh)]
