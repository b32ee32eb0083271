"""Gaits on the spot: how fast the ground would pass, and when each foot is on it."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ...maths.arrays import Array, flat, length, runs, unit
from ...maths.smoothing import rate
from ...model.clips import Clip, Skeleton
from .ground import sole_paths
from .tables import repeated

SLOWEST_M_S = 0.2
SHORTEST_STEP_M = 0.2
FLOOR_M = 0.09  # animators' feet hover and dip by this much


def set_moving(skeleton: Skeleton, clip: Clip) -> Clip | None:
    """With the travel and contacts that its feet imply; None unless it is a gait on the spot."""
    count, seconds = len(clip), (len(clip) - 1) / clip.fps
    if seconds < 0.25:
        return None
    own = slice(count - 1, 2 * count - 1) if clip.loops else slice(None)
    long = repeated(clip, 3) if clip.loops else clip
    points = sole_paths(skeleton, long)
    lower = points[..., 2].argmin(axis=2)[..., None, None]
    heights = points[..., 2].min(axis=2)
    velocities = np.take_along_axis(rate(points, clip.fps), lower, axis=2)[:, :, 0]
    if (heights < -FLOOR_M / 2).mean() > 0.15:  # treading water
        return None
    # Feet go backwards while they are low.
    middles = points.mean(axis=2)
    lowness = np.exp(-np.maximum(middles[..., 2:], 0) / FLOOR_M)
    ahead = -unit((flat(rate(middles, clip.fps)) * lowness)[own].sum(axis=(0, 1)))
    pushes = -velocities @ ahead
    stances = _stances(heights, pushes, velocities[..., 2], clip.fps)
    down = stances[own]
    if not down.any(axis=0).all() or not _alternate(points[own] @ ahead):
        return None
    velocity = -flat(velocities[own][down].mean(axis=0))
    speed = float(length(velocity))
    # On real ground, the foot that bears the weight is still.
    resting = (heights < 0.03) & (length(velocities) < 0.1 * speed)
    steps = (pushes[own] * down).sum(axis=0) / clip.fps
    if (
        speed < SLOWEST_M_S
        or steps.min() < SHORTEST_STEP_M
        or resting[own].sum() > 0.25 * down.sum()
        or length(clip.root[-1] - clip.root[0]) > 0.5 * speed * seconds
    ):
        return None
    velocity[np.abs(velocity) < 0.1 * speed] = 0  # meant to be straight
    travel = np.outer(np.arange(count) / clip.fps, velocity)
    return replace(clip, root=clip.root + travel, contacts=down)


def _alternate(ahead: Array) -> bool:
    """Two feet pass each other, as they do not in a jump. More may bound together."""
    return ahead.shape[1] != 2 or np.ptp(ahead[:, 0, 0] - ahead[:, 1, 0]) > SHORTEST_STEP_M


def _stances(heights: Array, pushes: Array, climbs: Array, fps: float) -> Array:
    """Height is a poor guide in hand-made gaits, so a low foot that pushes back is planted."""
    low = heights < np.maximum(heights.min(axis=0), 0) + FLOOR_M
    low &= (heights < 2 * FLOOR_M) & (pushes > 0)
    stances = np.zeros(low.shape, bool)
    if not low.any():
        return stances
    usual = np.median(pushes[low])
    level = (heights < 0.025) | (np.abs(climbs) < 0.15 + 0.2 * usual)
    least = usual * np.interp(usual, (2, 4), (0.3, 0.65))
    for leg in range(low.shape[1]):
        sure = low[:, leg] & level[:, leg] & (pushes[:, leg] > least)
        for run in runs(low[:, leg], bridge=round(0.04 * fps)):
            frames = np.flatnonzero(sure[run.start : run.stop]) + run.start
            if len(frames) > 1:
                stances[frames[0] : frames[-1] + 1, leg] = True
        # A toe that brushes the ground in mid-swing is not a second step.
        found = runs(stances[:, leg])
        for run in found:
            inside = run.start > 0 and run.stop < len(low)
            if inside and len(run) < 0.4 * max(map(len, found)):
                stances[run.start : run.stop, leg] = False
    return stances
