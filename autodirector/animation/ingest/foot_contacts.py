"""What the feet say about the ground: where it is, when they are on it, and how fast it passes.

Gaits on the spot: how fast the ground would pass, and when each foot is on it.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ...maths.arrays import UP, Array, flat, length, runs, unit
from ...maths.filters import derivative, smooth
from ...model.clips import Clip, Skeleton
from ..clip_editing import repeat_loop, sole_tracks

FLOOR_DOUBT_M = 0.08


def levelled(skeleton: Skeleton, clip: Clip, floor_is_known: bool) -> Clip:
    """With the floor at zero. A capture volume's floor can lean, and can drift."""
    points = sole_tracks(skeleton, clip)
    lowest = points[..., 2].min(axis=(1, 2))
    floor = np.full(len(clip), np.percentile(lowest, 15))
    if floor_is_known:
        if abs(floor[0]) > FLOOR_DOUBT_M:
            return clip
    elif not clip.loops:
        still = (length(derivative(points, clip.fps)) < 0.35).any(axis=2)
        on_floor = still & (points[..., 2].min(axis=2) < floor[0] + 0.15)
        on_floor &= points[..., 2].min(axis=2) < lowest[:, None] + 0.01
        if on_floor.any(axis=1).sum() > 0.1 * len(clip):
            floor = _trend(lowest, on_floor.any(axis=1), clip.fps)
    return replace(clip, hips=clip.hips - np.outer(floor, UP))


def find_contacts(skeleton: Skeleton, clip: Clip) -> Array:
    """[frame, leg]. A stance starts from a sure frame and lasts while it is plausible."""
    points = sole_tracks(skeleton, clip)
    velocities = derivative(smooth(points, 0.012 * clip.fps, keep_slope=True), clip.fps)
    heights, speeds = points[..., 2], length(velocities)
    # The faster the body, the more even a planted foot moves.
    pace = smooth(length(derivative(clip.root, clip.fps)), 0.15 * clip.fps)[:, None, None]
    sure = ((heights < 0.04) & (speeds < 0.15 + 0.3 * pace)).any(axis=2)
    likely = ((heights < 0.055) & (speeds < 0.3 + 0.25 * pace)).any(axis=2)
    likely |= sure | ((heights < 0.012) & (speeds < 0.7 * pace)).any(axis=2)
    contacts = np.zeros(sure.shape, bool)
    for leg in range(sure.shape[1]):
        path = flat(points[:, leg].mean(axis=1))
        end = None
        for run in runs(likely[:, leg]):
            if not sure[run.start : run.stop, leg].any():
                continue
            # A flicker is not a step: the foot has gone nowhere.
            brief = end is not None and run.start - end < 0.12 * clip.fps
            joined = brief and length(path[run.start] - path[end]) < 0.06 + 0.03 * pace[end, 0, 0]
            contacts[end if joined else run.start : run.stop, leg] = True
            end = run.stop - 1
        for run in runs(contacts[:, leg]):
            inside = run.start > 0 and run.stop < len(clip)
            if inside and len(run) < 0.08 * clip.fps and pace[run.start, 0, 0] < 1.5:
                contacts[run.start : run.stop, leg] = False
    return contacts


def _trend(heights: Array, known: Array, fps: float) -> Array:
    frames = np.arange(len(heights))
    return smooth(np.interp(frames, frames[known], heights[known]), 0.3 * fps, keep_slope=True)


SLOWEST_M_S = 0.2
SHORTEST_STEP_M = 0.2
FLOOR_M = 0.09  # animators' feet hover and dip by this much


def set_moving(skeleton: Skeleton, clip: Clip) -> Clip | None:
    """With the travel and contacts that its feet imply; None unless it is a gait on the spot."""
    count, seconds = len(clip), (len(clip) - 1) / clip.fps
    if seconds < 0.25:
        return None
    own = slice(count - 1, 2 * count - 1) if clip.loops else slice(None)
    long = repeat_loop(clip, 3) if clip.loops else clip
    points = sole_tracks(skeleton, long)
    lower = points[..., 2].argmin(axis=2)[..., None, None]
    heights = points[..., 2].min(axis=2)
    velocities = np.take_along_axis(derivative(points, clip.fps), lower, axis=2)[:, :, 0]
    if (heights < -FLOOR_M / 2).mean() > 0.15:  # treading water
        return None
    # Feet go backwards while they are low.
    middles = points.mean(axis=2)
    lowness = np.exp(-np.maximum(middles[..., 2:], 0) / FLOOR_M)
    ahead = -unit((flat(derivative(middles, clip.fps)) * lowness)[own].sum(axis=(0, 1)))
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
