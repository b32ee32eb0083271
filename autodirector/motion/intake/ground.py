"""What the feet say about the ground: where it is, when they are on it, and how fast it passes."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ...maths.arrays import UP, Array, flat, length, runs
from ...maths.smoothing import rate, smooth
from ...model.clips import Clip, Skeleton
from ..kinematics import in_world, soles
from .tables import pruned

FLOOR_DOUBT_M = 0.08


def sole_paths(skeleton: Skeleton, clip: Clip) -> Array:
    """[frame, leg, 2, 3]"""
    skeleton, clip = pruned(skeleton, clip, ())
    return soles(skeleton, *in_world(skeleton, clip))


def levelled(skeleton: Skeleton, clip: Clip, floor_is_known: bool) -> Clip:
    """With the floor at zero. A capture volume's floor can lean, and can drift."""
    points = sole_paths(skeleton, clip)
    lowest = points[..., 2].min(axis=(1, 2))
    floor = np.full(len(clip), np.percentile(lowest, 15))
    if floor_is_known:
        if abs(floor[0]) > FLOOR_DOUBT_M:
            return clip
    elif not clip.loops:
        still = (length(rate(points, clip.fps)) < 0.35).any(axis=2)
        on_floor = still & (points[..., 2].min(axis=2) < floor[0] + 0.15)
        on_floor &= points[..., 2].min(axis=2) < lowest[:, None] + 0.01
        if on_floor.any(axis=1).sum() > 0.1 * len(clip):
            floor = _trend(lowest, on_floor.any(axis=1), clip.fps)
    return replace(clip, hips=clip.hips - np.outer(floor, UP))


def find_contacts(skeleton: Skeleton, clip: Clip) -> Array:
    """[frame, leg]. A stance starts from a sure frame and lasts while it is plausible."""
    points = sole_paths(skeleton, clip)
    velocities = rate(smooth(points, 0.012 * clip.fps, keep_slope=True), clip.fps)
    heights, speeds = points[..., 2], length(velocities)
    # The faster the body, the more even a planted foot moves.
    pace = smooth(length(rate(clip.root, clip.fps)), 0.15 * clip.fps)[:, None, None]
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
