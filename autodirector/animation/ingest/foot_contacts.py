"""Detects the floor and the foot contacts in a clip, and the speed of a gait on the spot."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ...maths.arrays import UP, Array, flat, length, runs, unit
from ...maths.filters import derivative, smooth
from ...model.clips import Clip, Skeleton
from ..clip_editing import repeat_loop, sole_tracks

FLOOR_PERCENTILE, FLOOR_BLUR_S = 15, 0.3  # of the lowest sole's height
FLOOR_DOUBT_M = 0.08  # an animator's body that is further off its floor is meant to be
# A sole shows where the floor is if it is slow, near the floor, and about the lowest.
FLOOR_M_S, NEAR_FLOOR_M, LOWEST_M, MIN_FLOOR_SHARE = 0.35, 0.15, 0.01, 0.1

# A sole is down if it is below a height, and slower than a speed plus a share of the body's.
SURE_CONTACT, LIKELY_CONTACT, LOW_CONTACT = (0.04, 0.15, 0.3), (0.055, 0.3, 0.25), (0.012, 0, 0.7)
SOLE_BLUR_S, PACE_BLUR_S = 0.012, 0.15
# A brief lift is no step if the foot moves less than this far, plus this long at the body's speed.
FLICKER_S, FLICKER_M, FLICKER_PACE_S = 0.12, 0.06, 0.03
MIN_STANCE_S, RUNNING_M_S = 0.08, 1.5  # only a runner's stance is shorter

# For gaits on the spot:
MIN_GAIT_S, MIN_GAIT_M_S, MIN_STEP_M = 0.25, 0.2, 0.2
HOVER_M = 0.09  # animators' feet hover and dip by this much
MAX_SUNK_SHARE = 0.15  # of frames; more is treading water
RESTING_M, MAX_RESTING_SHARE = 0.03, 0.25  # on real ground, the foot that bears the weight is still
NEGLIGIBLE = 0.1  # of the gait's speed
LEVEL_M, LEVEL_M_S, LEVEL_SHARE = 0.025, 0.15, 0.2  # a planted foot is low, or hardly climbs
MIN_PUSH = (2, 4), (0.3, 0.65)  # at these m/s, it goes back at this share of the usual speed
STANCE_GAP_S, BRUSH_SHARE = 0.04, 0.4  # a brush is a far shorter contact than the longest


def level_floor(skeleton: Skeleton, clip: Clip, floor_is_known: bool) -> Clip:
    """The clip with its floor at zero. A capture volume's floor can lean, and can drift."""
    points = sole_tracks(skeleton, clip)
    lowest = points[..., 2].min(axis=(1, 2))
    floor = np.full(len(clip), np.percentile(lowest, FLOOR_PERCENTILE))
    if floor_is_known:
        if abs(floor[0]) > FLOOR_DOUBT_M:
            return clip
    elif not clip.loops:
        still = (length(derivative(points, clip.fps)) < FLOOR_M_S).any(axis=2)
        on_floor = still & (points[..., 2].min(axis=2) < floor[0] + NEAR_FLOOR_M)
        on_floor &= points[..., 2].min(axis=2) < lowest[:, None] + LOWEST_M
        known = np.flatnonzero(on_floor.any(axis=1))
        if len(known) > MIN_FLOOR_SHARE * len(clip):
            floor = np.interp(np.arange(len(clip)), known, lowest[known])
            floor = smooth(floor, FLOOR_BLUR_S * clip.fps, keep_slope=True)
    return replace(clip, hips=clip.hips - np.outer(floor, UP))


def find_contacts(skeleton: Skeleton, clip: Clip) -> Array:
    """[frame, leg], by hysteresis: a stance needs a sure frame, and lasts while it is likely."""
    points = sole_tracks(skeleton, clip)
    velocities = derivative(smooth(points, SOLE_BLUR_S * clip.fps, keep_slope=True), clip.fps)
    heights, speeds = points[..., 2], length(velocities)
    pace = smooth(length(derivative(clip.root, clip.fps)), PACE_BLUR_S * clip.fps)
    sure, likely, low = (
        ((heights < height) & (speeds < speed + share * pace[:, None, None])).any(axis=2)
        for height, speed, share in (SURE_CONTACT, LIKELY_CONTACT, LOW_CONTACT)
    )
    likely |= sure | low
    contacts = np.zeros(sure.shape, bool)
    for leg in range(sure.shape[1]):
        path = flat(points[:, leg].mean(axis=1))
        end = None
        for run in runs(likely[:, leg]):
            if not sure[run.start : run.stop, leg].any():
                continue
            joined = (
                end is not None
                and run.start - end < FLICKER_S * clip.fps
                and length(path[run.start] - path[end]) < FLICKER_M + FLICKER_PACE_S * pace[end]
            )
            contacts[end if joined else run.start : run.stop, leg] = True
            end = run.stop - 1
        for run in runs(contacts[:, leg]):
            inside = run.start > 0 and run.stop < len(clip)
            if inside and len(run) < MIN_STANCE_S * clip.fps and pace[run.start] < RUNNING_M_S:
                contacts[run.start : run.stop, leg] = False
    return contacts


def infer_travel(skeleton: Skeleton, clip: Clip) -> Clip | None:
    """A gait on the spot, with the travel and contacts that its feet imply; or else None."""
    count, seconds = len(clip), (len(clip) - 1) / clip.fps
    if seconds < MIN_GAIT_S:
        return None
    own = slice(count - 1, 2 * count - 1) if clip.loops else slice(None)
    long = repeat_loop(clip, 3) if clip.loops else clip
    points = sole_tracks(skeleton, long)
    lower = points[..., 2].argmin(axis=2)[..., None, None]
    heights = points[..., 2].min(axis=2)
    velocities = np.take_along_axis(derivative(points, clip.fps), lower, axis=2)[:, :, 0]
    if (heights < -HOVER_M / 2).mean() > MAX_SUNK_SHARE:
        return None
    # Feet go backwards while they are low.
    middles = points.mean(axis=2)
    lowness = np.exp(-np.maximum(middles[..., 2:], 0) / HOVER_M)
    ahead = -unit((flat(derivative(middles, clip.fps)) * lowness)[own].sum(axis=(0, 1)))
    pushes = -velocities @ ahead
    stances = _stances_in_place(heights, pushes, velocities[..., 2], clip.fps)
    down = stances[own]
    # Two feet pass each other, as they do not in a jump. More may bound together.
    heels = (points[own] @ ahead)[..., 0]
    passing = len(skeleton.legs) != 2 or np.ptp(heels[:, 0] - heels[:, 1]) > MIN_STEP_M
    if not down.any(axis=0).all() or not passing:
        return None
    velocity = -flat(velocities[own][down].mean(axis=0))
    speed = float(length(velocity))
    resting = (heights < RESTING_M) & (length(velocities) < NEGLIGIBLE * speed)
    steps = (pushes[own] * down).sum(axis=0) / clip.fps
    if (
        speed < MIN_GAIT_M_S
        or steps.min() < MIN_STEP_M
        or resting[own].sum() > MAX_RESTING_SHARE * down.sum()
        or length(clip.root[-1] - clip.root[0]) > 0.5 * speed * seconds
    ):
        return None
    velocity[np.abs(velocity) < NEGLIGIBLE * speed] = 0  # meant to be straight
    travel = np.outer(np.arange(count) / clip.fps, velocity)
    return replace(clip, root=clip.root + travel, contacts=down)


def _stances_in_place(heights: Array, pushes: Array, climbs: Array, fps: float) -> Array:
    """[frame, leg]. Height is a poor guide here, so a low foot that pushes back is planted."""
    low = heights < np.maximum(heights.min(axis=0), 0) + HOVER_M
    low &= (heights < 2 * HOVER_M) & (pushes > 0)
    stances = np.zeros(low.shape, bool)
    if not low.any():
        return stances
    usual = np.median(pushes[low])
    level = (heights < LEVEL_M) | (np.abs(climbs) < LEVEL_M_S + LEVEL_SHARE * usual)
    least = usual * np.interp(usual, *MIN_PUSH)
    for leg in range(low.shape[1]):
        sure = low[:, leg] & level[:, leg] & (pushes[:, leg] > least)
        for run in runs(low[:, leg], bridge=round(STANCE_GAP_S * fps)):
            frames = np.flatnonzero(sure[run.start : run.stop]) + run.start
            if len(frames) > 1:
                stances[frames[0] : frames[-1] + 1, leg] = True
        # A toe that brushes the ground in mid-swing is not a second step.
        found = runs(stances[:, leg])
        for run in found:
            inside = run.start > 0 and run.stop < len(low)
            if inside and len(run) < BRUSH_SHARE * max(map(len, found)):
                stances[run.start : run.stop, leg] = False
    return stances
