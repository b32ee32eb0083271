"""Fits a retargeted clip to its new legs, so that planted soles are on the ground and still."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ...maths import quaternions
from ...maths.arrays import UP, Array, dot, flat, length, ramp, runs, unit
from ...maths.filters import dilate, smooth, smoothstep
from ...model.clips import Clip, Skeleton
from ..clip_editing import filter_looped, sole_tracks
from ..ik import hip_drop, solve_hinge
from ..kinematics import sole_points, world_pose
from ..rig.body_space import body_scale

# Metres are for an adult, and scale with the body.
MIN_TRAVEL_M, STRIDE_LIMITS = 0.3, (0.7, 1.3)
MAX_SHIFT_M = 0.25  # of a foot, from where the clip has it
ROLL_M = 0.02  # twice the heel's height over the ball, at which the ball is the pivot
MAX_SAG_M, SAG_LEAD_S, SAG_BLUR_S, HEIGHT_BLUR_S = 0.06, 0.06, 0.05, 0.08  # for the hips
TOE_LENGTH, MAX_TOE_RAD, TOE_BLUR_S = 0.8, 1.1, 0.04  # the length is over that from heel to ball
MAX_EXTENSION = 0.997  # nearer to straight than this, a knee snaps


def fit_stride(skeleton: Skeleton, clip: Clip) -> Clip:
    """The clip with its travel scaled, by least squares, so that these legs slide least."""
    down = clip.contacts[1:] & clip.contacts[:-1]
    steps = np.diff(clip.root, axis=0)[:, None] * down[..., None]
    if length(steps).sum() < MIN_TRAVEL_M * body_scale(skeleton):
        return clip
    slips = _slips(sole_tracks(skeleton, clip), body_scale(skeleton))
    factor = np.clip(1 - dot(slips, steps).sum() / dot(steps, steps).sum(), *STRIDE_LIMITS)
    return replace(clip, root=clip.root[0] + (clip.root - clip.root[0]) * factor)


def fit_legs(skeleton: Skeleton, clip: Clip) -> Clip:
    """The clip with its planted soles held on the ground, by moving the hips, legs and toes."""

    def plant(long: Clip) -> Clip:
        return _bend_toes(skeleton, _pin_feet(skeleton, _fit_height(skeleton, long)))

    return filter_looped(clip, plant) if clip.contacts.any() else clip


def _slips(points: Array, size: float) -> Array:
    """[frame - 1, leg, 3]: how far the part of each sole that bears the weight moves."""
    heights = points[1:, ..., 2] + points[:-1, ..., 2]
    on_ball = ramp(heights[..., 0] - heights[..., 1], -ROLL_M * size, ROLL_M * size)[..., None]
    moves = flat(np.diff(points, axis=0))
    result: Array = moves[:, :, 0] * (1 - on_ball) + moves[:, :, 1] * on_ball
    return result


def _fit_height(skeleton: Skeleton, clip: Clip) -> Clip:
    """Raise or lower the whole body by the planted soles' mean height."""
    heights = sole_tracks(skeleton, clip)[..., 2].min(axis=2)
    known = np.flatnonzero(clip.contacts.any(axis=1))
    errors = (heights * clip.contacts).sum(axis=1)[known] / clip.contacts.sum(axis=1)[known]
    error = smooth(np.interp(np.arange(len(clip)), known, errors), HEIGHT_BLUR_S * clip.fps)
    return replace(clip, hips=clip.hips - np.outer(error, UP))


def _pin_feet(skeleton: Skeleton, clip: Clip) -> Clip:
    """Hold each planted foot by IK, with the hips lowered where a leg would not reach."""
    size = body_scale(skeleton)
    positions, turns = world_pose(skeleton, clip)
    points = sole_points(skeleton, positions, turns)
    heights, slips = points[..., 2].min(axis=2), _slips(points, size)
    goals, reaches, sag = [], [], np.zeros(len(clip))
    for index, leg in enumerate(skeleton.legs):
        move = _ankle_offsets(clip.contacts[:, index], heights[:, index], slips[:, index], size)
        hip, knee, ankle = (positions[:, bone] for bone in leg.chain)
        reach = MAX_EXTENSION * (length(knee - hip) + length(ankle - knee))
        reaches.append(np.maximum(reach, length(ankle - hip)))
        goals.append(ankle + move)
        sag = np.maximum(sag, hip_drop(hip, goals[-1], reaches[-1]) * clip.contacts[:, index])
    sag = np.minimum(dilate(sag, max(1, round(SAG_LEAD_S * clip.fps))), MAX_SAG_M * size)
    sag = np.outer(smooth(sag, SAG_BLUR_S * clip.fps), UP)
    rotations = clip.rotations.copy()
    for leg, goal, reach in zip(skeleton.legs, goals, reaches, strict=True):
        thigh, shin = solve_hinge(leg.chain, positions - sag[:, None], turns, goal, reach)
        above = turns[:, skeleton.parents[leg.hip]]
        chain = np.stack([above, thigh, shin, turns[:, leg.ankle]], axis=1)
        rotations[:, leg.chain] = quaternions.relative(chain[:, :-1], chain[:, 1:])
    return replace(clip, hips=clip.hips - sag, rotations=quaternions.continuous(rotations))


def _ankle_offsets(down: Array, heights: Array, slips: Array, size: float) -> Array:
    """[frame, 3]: cancels slip and height through each stance, and eases between stances."""
    move = np.zeros((len(down), 3))
    if not down.any():
        return move
    for run in runs(down):
        drift = np.vstack([np.zeros(3), np.cumsum(slips[run.start : run.stop - 1], axis=0)])
        drift -= drift.mean(axis=0)
        drift *= min(1.0, MAX_SHIFT_M * size / max(float(length(drift).max()), 1e-9))
        move[run.start : run.stop] = -drift - np.outer(heights[run.start : run.stop], UP)
    for run in runs(~down):
        before = move[run.start - 1] if run.start else move[run.stop]
        after = move[run.stop] if run.stop < len(down) else before
        share = smoothstep(np.arange(1, len(run) + 1) / (len(run) + 1))
        move[run.start : run.stop] = before + np.outer(share, after - before)
    move[:, 2] = np.maximum(move[:, 2], -heights)
    return move


def _bend_toes(skeleton: Skeleton, clip: Clip) -> Clip:
    """Bend the toes so that they lie on the ground, and do not dig in, as the heel lifts."""
    points = sole_tracks(skeleton, clip)
    rotations = clip.rotations.copy()
    for index, leg in enumerate(skeleton.legs):
        if leg.toe >= 0:
            heel, ball = points[:, index, 0], points[:, index, 1]
            pitch = np.arcsin(np.clip(unit(heel - ball)[:, 2], -1, 1))
            toes = TOE_LENGTH * length(leg.heel - leg.ball)
            clear = np.arcsin(np.clip(ball[:, 2] / toes, 0, 1))
            tip = quaternions.rotate(rotations[:, leg.toe], -np.eye(3)[1])
            bend = np.clip(pitch - clear - np.arctan2(tip[:, 2], -tip[:, 1]), 0, MAX_TOE_RAD)
            bend = np.maximum(bend, smooth(bend, TOE_BLUR_S * clip.fps))
            lifted = quaternions.from_axis_angle(np.eye(3)[0], -bend)
            rotations[:, leg.toe] = quaternions.multiply(lifted, rotations[:, leg.toe])
    return replace(clip, rotations=rotations)
