"""Makes a clip's contacts true on its skeleton: planted soles are on the ground, and stay put."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ...maths import quaternions
from ...maths.arrays import UP, Array, dot, flat, length, ramp, runs, unit
from ...maths.filters import shift, smooth, smoothstep
from ...model.clips import Clip, Leg, Skeleton
from ..clip_editing import seamlessly, sole_tracks
from ..kinematics import sole_points, world_pose
from ..rig.body_space import size_of

MAX_SHIFT_M = 0.25
STRAIGHTEST = 0.997  # nearer to straight than this, a knee snaps


def with_fitting_stride(skeleton: Skeleton, clip: Clip) -> Clip:
    """The travel scaled so that these legs slide least."""
    down = clip.contacts[1:] & clip.contacts[:-1]
    steps = np.diff(clip.root, axis=0)[:, None] * down[..., None]
    if length(steps).sum() < 0.3 * size_of(skeleton):
        return clip
    slips = _slips(sole_tracks(skeleton, clip), size_of(skeleton))
    factor = np.clip(1 - dot(slips, steps).sum() / dot(steps, steps).sum(), 0.7, 1.3)
    return replace(clip, root=clip.root[0] + (clip.root - clip.root[0]) * factor)


def planted(skeleton: Skeleton, clip: Clip) -> Clip:
    def plant(long: Clip) -> Clip:
        return _with_bent_toes(skeleton, _pinned(skeleton, _settled(skeleton, long)))

    return seamlessly(clip, plant) if clip.contacts.any() else clip


def _slips(points: Array, size: float) -> Array:
    """[frame - 1, leg, 3]: how far the part of each sole that bears the weight moves."""
    heights = points[1:, ..., 2] + points[:-1, ..., 2]
    on_ball = ramp(heights[..., 0] - heights[..., 1], -0.02 * size, 0.02 * size)[..., None]
    moves = flat(np.diff(points, axis=0))
    result: Array = moves[:, :, 0] * (1 - on_ball) + moves[:, :, 1] * on_ball
    return result


def _settled(skeleton: Skeleton, clip: Clip) -> Clip:
    """The whole body raised or lowered, which leaves the legs less to do."""
    heights = sole_tracks(skeleton, clip)[..., 2].min(axis=2)
    known = np.flatnonzero(clip.contacts.any(axis=1))
    errors = (heights * clip.contacts).sum(axis=1)[known] / clip.contacts.sum(axis=1)[known]
    error = smooth(np.interp(np.arange(len(clip)), known, errors), 0.08 * clip.fps)
    return replace(clip, hips=clip.hips - np.outer(error, UP))


def _pinned(skeleton: Skeleton, clip: Clip) -> Clip:
    size = size_of(skeleton)
    positions, turns = world_pose(skeleton, clip)
    points = sole_points(skeleton, positions, turns)
    heights, slips = points[..., 2].min(axis=2), _slips(points, size)
    goals, reaches, sag = [], [], np.zeros(len(clip))
    for index, leg in enumerate(skeleton.legs):
        move = _correction(clip.contacts[:, index], heights[:, index], slips[:, index], size)
        hip, knee, ankle = (positions[:, bone] for bone in (leg.hip, leg.knee, leg.ankle))
        reach = STRAIGHTEST * (length(knee - hip) + length(ankle - knee))
        reaches.append(np.maximum(reach, length(ankle - hip)))
        goals.append(ankle + move)
        away = hip - goals[-1]
        highest = np.sqrt(np.maximum(reaches[-1] ** 2 - length(flat(away)) ** 2, 0))
        sag = np.maximum(sag, (away[:, 2] - highest) * clip.contacts[:, index])
    near = max(1, round(0.06 * clip.fps))
    sag = np.max([shift(sag, step) for step in range(-near, near + 1)], axis=0)
    sag = np.outer(smooth(np.minimum(sag, 0.06 * size), 0.05 * clip.fps), UP)
    rotations = clip.rotations.copy()
    for leg, goal, reach in zip(skeleton.legs, goals, reaches, strict=True):
        thigh, shin = _reaching(leg, positions - sag[:, None], turns, goal, reach)
        above = turns[:, skeleton.parents[leg.hip]]
        chain = np.stack([above, thigh, shin, turns[:, leg.ankle]], axis=1)
        rotations[:, [leg.hip, leg.knee, leg.ankle]] = quaternions.multiply(
            quaternions.inverse(chain[:, :-1]), chain[:, 1:]
        )
    return replace(clip, hips=clip.hips - sag, rotations=quaternions.continuous(rotations))


def _correction(down: Array, heights: Array, slips: Array, size: float) -> Array:
    """[frame, 3]: exact through each stance, and eased from one stance's to the next."""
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


def _reaching(
    leg: Leg, positions: Array, turns: Array, goal: Array, reach: Array
) -> tuple[Array, Array]:
    """The whole turns of thigh and shin that bring the ankle to the goal, or towards it."""
    hip, knee, ankle = (positions[:, bone] for bone in (leg.hip, leg.knee, leg.ankle))
    upper, lower = knee - hip, ankle - knee
    a, b = length(upper), length(lower)
    # A straight leg has no plane of its own, so it takes the thigh's.
    sideways = quaternions.rotate(turns[:, leg.hip], np.eye(3)[0])
    normal = np.cross(unit(upper), unit(lower))
    hinge = unit(normal + 0.15 * sideways * np.where(dot(normal, sideways) < -0.2, -1, 1)[:, None])
    # Turning about the hinge, the shin's share along the thigh is fixed + x cos + y sin.
    fixed = dot(upper, hinge) * dot(lower, hinge)
    x: Array = dot(upper, lower) - fixed
    y = dot(upper, np.cross(hinge, lower))
    wanted = (np.minimum(length(goal - hip), reach) ** 2 - a**2 - b**2) / 2 - fixed
    angle = np.arctan2(y, x) + np.arccos(np.clip(wanted / np.maximum(np.hypot(x, y), 1e-12), -1, 1))
    bend = quaternions.from_axis_angle(hinge, angle)
    swing = quaternions.between(upper + quaternions.rotate(bend, lower), goal - hip)
    return (
        quaternions.multiply(swing, turns[:, leg.hip]),
        quaternions.multiply(swing, quaternions.multiply(bend, turns[:, leg.knee])),
    )


def _with_bent_toes(skeleton: Skeleton, clip: Clip) -> Clip:
    """Toes that would dig in as the heel lifts lie on the ground instead."""
    points = sole_tracks(skeleton, clip)
    rotations = clip.rotations.copy()
    for index, leg in enumerate(skeleton.legs):
        if leg.toe >= 0:
            heel, ball = points[:, index, 0], points[:, index, 1]
            pitch = np.arcsin(np.clip(unit(heel - ball)[:, 2], -1, 1))
            clear = np.arcsin(np.clip(ball[:, 2] / (0.8 * length(leg.heel - leg.ball)), 0, 1))
            tip = quaternions.rotate(rotations[:, leg.toe], -np.eye(3)[1])
            bend = np.clip(pitch - clear - np.arctan2(tip[:, 2], -tip[:, 1]), 0, 1.1)
            bend = np.maximum(bend, smooth(bend, 0.04 * clip.fps))
            lifted = quaternions.from_axis_angle(np.eye(3)[0], -bend)
            rotations[:, leg.toe] = quaternions.multiply(lifted, rotations[:, leg.toe])
    return replace(clip, rotations=rotations)
