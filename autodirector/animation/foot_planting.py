"""Plants one foot of many bodies: still on the ground in each stance, and clear of it in a swing.

Arrays are [frame, body], or have a row for each frame of each stance.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ..maths import quaternions
from ..maths.arrays import UP, Array, bearing, dot, flat, length, ramp, rotate_z, unit, wrap_angle
from ..maths.bsplines import fit_multilevel
from ..maths.filters import shift
from ..maths.raster import expand_ranges
from .stairs import BATCH, SWING_SAMPLES, GroundQuery, footholds, resampled, swing_over_steps
from .stances import Stances

ACROSS = np.array((1.0, 0.0, 0.0), np.float32)
# How far a planted foot may be from where the clip has it: in body heights, and in radians.
MAX_DRIFT, MAX_TWIST_RAD = 0.11, 0.55
STANDING_S, STANDING_STRAIN = 1.5, 2.5  # a longer stance is looked at, and has less leeway
# A corrective step: its length, the stance that is kept round it, and its lift in body heights.
STEP_S, STEP_MARGIN_S, STEP_LIFT = 0.34, 0.08, 0.03
MAX_STEP_ROUNDS = 6
FALLOFF_S = 0.33  # of a correction, into the swing
ROLL_HEIGHT = 0.004  # body heights; with the heel this far above the ball, the ball is the pivot
MIN_SLOPE, MAX_SLOPE = 0.02, 0.6  # rise over run; a steeper footprint straddles a step
CLIMB_FRAMES, CLIMB_M = 6, 0.03  # a root that changes height by more is on a slope or stairs
# In lengths from heel to ball: how far the toes reach past the ball, in a foot that has them and
# in one that has not; and the bump that makes a footprint uneven.
TOE_LENGTH, STUB_LENGTH, MAX_BUMP = 0.42, 0.05, 0.1
MIN_STEP = 0.025  # body heights between two level footholds, for the swing to be over a step


@dataclass(frozen=True, eq=False)
class FootTrack:
    """One foot of each body, in world space."""

    ankle: Array  # [frame, body, 3]
    turn: Array  # [frame, body, 4]
    sole: Array  # [frame, body, 2, 3]: heel and ball, from the ankle
    planted: Array  # [frame, body]
    toes: float  # how far they reach past the ball, in lengths from heel to ball
    floor: Array  # [frame, body]: the height of the ground under the toes, while it swings
    stepping: Array  # [frame, body]: it swings from one tread of a stair to another


def plant_foot(
    foot: FootTrack,
    level: Array,
    ground: GroundQuery | None,
    height: float,
    fps: float,
    supported: Array,
    clearance: float,
) -> FootTrack:
    """The foot, corrected through each stance and blended through each swing by B-splines.

    `level` is the ground's height that the clip assumes. Where `supported`, another foot is down.
    Halfway through a swing the sole is at least `clearance` body heights up.
    """
    if not foot.planted.any():
        return foot
    planted, lift = foot.planted.copy(), np.zeros(foot.planted.shape, np.float32)
    stances = Stances(planted)
    for _ in range(MAX_STEP_ROUNDS):
        twist, slide = _cancel_sliding(foot, stances, height)
        strain = np.maximum(length(slide) / (MAX_DRIFT * height), np.abs(twist) / MAX_TWIST_RAD)
        strain *= np.where(stances.lengths > STANDING_S * fps, STANDING_STRAIN, 1)[stances.of]
        if not _insert_steps(stances, strain, planted, lift, supported, fps):
            break
        stances = Stances(planted)
    twist, slide = _cancel_sliding(foot, stances, height, settled=True)
    sole = rotate_z(stances.gather(foot.sole), twist[:, None])
    ankle = stances.gather(foot.ankle) + slide
    if ground is not None:
        bodies, heel, ball = _flattest(stances, ankle[:, None] + sole, stances.gather(level))
        nudge = footholds(heel, ball + foot.toes * (ball - heel), bodies, ground)[stances.of]
        ankle, slide = ankle + nudge, slide + nudge
    slope, origin = _ground_planes(stances, ankle[:, None] + sole, stances.gather(level), ground)
    tilt = np.cross(UP, unit(UP - slope))
    sole = quaternions.rotate(_tilt_rotation(tilt)[:, None], sole)
    points = ankle[:, None] + sole - origin[:, None]
    slide[:, 2] = (dot(points, slope[:, None]) - points[..., 2]).max(axis=1)

    coarsest = 2 ** max(1, round(np.log2(FALLOFF_S * fps)))
    change = fit_multilevel(stances.scatter(np.c_[slide, tilt[:, :2], twist]), planted, coarsest)
    spin = quaternions.about_z(change[..., 5])
    spin = quaternions.multiply(_tilt_rotation(flat(change[..., 3:])), spin)
    ankle, sole = foot.ankle + change[..., :3], quaternions.rotate(spin[:, :, None], foot.sole)
    ankle[..., 2] += lift * STEP_LIFT * height
    tilted = stances.scatter(length(slope)).max(axis=0) > MIN_SLOPE
    foot = replace(foot, ankle=ankle, turn=quaternions.multiply(spin, foot.turn), sole=sole)
    foot = replace(foot, planted=planted)
    if ground is not None:
        foot = _over_steps(foot, stances, slope, origin[:, 2], MIN_STEP * height, ground)
    ankle = lowered = foot.ankle
    if clearance:
        lowered = (
            ankle - UP * (clearance * height * _swing_arch(planted) * ~foot.stepping)[..., None]
        )
    soles = lowered[:, :, None] + foot.sole
    floors = _floors_under(soles, foot, level, tilted, ground)
    sunk = np.maximum((floors - soles[..., 2]).max(axis=2), 0).astype(np.float32) * ~planted
    known = planted | foot.stepping | (sunk > 0)
    raised = fit_multilevel(sunk[..., None], known, coarsest // 2)[..., 0]
    ankle[..., 2] += np.maximum(raised, sunk)
    return replace(foot, floor=floors[..., 1])


def _over_steps(
    foot: FootTrack, stances: Stances, slope: Array, z: Array, least: float, ground: GroundQuery
) -> FootTrack:
    """The foot, lifted over the edges between treads. `slope` and `z` [row] are of its ground."""
    landing = stances.firsts[1:]
    leaving = landing - 1
    steps = (stances.bodies[leaving] == stances.bodies[landing]) & (
        np.abs(z[landing] - z[leaving]) > least
    )
    steps &= np.minimum(length(slope[leaving]), length(slope[landing])) < MIN_SLOPE
    if not steps.any():
        return foot
    ankle, turn, sole = foot.ankle.copy(), foot.turn.copy(), foot.sole.copy()
    stepping = foot.stepping.copy()
    for rows in np.array_split(leaving[steps], steps.sum() // BATCH + 1):
        bodies, first, last = stances.bodies[rows], stances.frames[rows], stances.frames[rows + 1]
        times = np.linspace(first, last, SWING_SAMPLES, axis=1)
        ankles, turns = resampled(ankle.swapaxes(0, 1), turn.swapaxes(0, 1), bodies[:, None], times)
        own = quaternions.rotate(
            quaternions.inverse(turn[first, bodies])[:, None], sole[first, bodies]
        )
        soles = quaternions.rotate(turns[:, :, None], own[:, None])
        ankles, turns = swing_over_steps(ankles, turns, soles, foot.toes, bodies, ground)
        swing, frames = expand_ranges(first + 1, last - first - 1)
        samples = (frames - first[swing]) / (last - first)[swing] * (SWING_SAMPLES - 1)
        at = frames, bodies[swing]
        ankle[at], turn[at] = resampled(ankles, turns, swing, samples)
        sole[at], stepping[at] = quaternions.rotate(turn[at][:, None], own[swing]), True
    return replace(foot, ankle=ankle, turn=turn, sole=sole, stepping=stepping)


def _swing_arch(planted: Array) -> Array:
    """An arch over each swing, from 0 at its ends to 1."""
    swings = Stances(~planted)
    into = np.arange(len(swings.of)) - swings.firsts[swings.of] + 1
    return swings.scatter(np.sin(np.pi * into / (swings.lengths[swings.of] + 1)) ** 0.5)


def _tilt_rotation(sines: Array) -> Array:
    """The rotation about each vector, by the angle whose sine is its length."""
    return quaternions.from_axis_angle(sines, np.arcsin(np.minimum(length(sines), 1)))


def _cancel_sliding(
    foot: FootTrack, stances: Stances, height: float, settled: bool = False
) -> tuple[Array, Array]:
    """Each row's yaw and offset that hold the foot still, as it rolls from heel to ball.

    They are centred on their range over the stance, or when `settled`, on their mean.
    """
    bearings = bearing(quaternions.rotate(stances.gather(foot.turn), ACROSS))
    twist = stances.cancel(wrap_angle(np.diff(bearings)))
    twist = stances.centred(twist) if settled else twist
    sole = rotate_z(stances.gather(foot.sole), twist[:, None])
    points = stances.gather(foot.ankle)[:, None] + sole
    heel_up = points[:, 0, 2] - points[:, 1, 2]
    roll = ROLL_HEIGHT * height
    on_ball = ramp((heel_up[1:] + heel_up[:-1]) / 2, -roll, roll)[:, None]
    moves = np.diff(points, axis=0)
    slide = stances.cancel(flat(moves[:, 0] * (1 - on_ball) + moves[:, 1] * on_ball))
    return twist, stances.centred(slide) if settled else slide


def _insert_steps(
    stances: Stances, strain: Array, planted: Array, lift: Array, supported: Array, fps: float
) -> bool:
    """Add a step to each stance whose strain is over 1, in `planted` and `lift`. True if any."""
    step, rest = max(2, round(STEP_S * fps)), max(1, round(STEP_MARGIN_S * fps))
    strained = (np.maximum.reduceat(strain, stances.firsts) > 1) & (stances.lengths > 2 * step)
    if not strained.any():
        return False
    unsupported = np.cumsum(~supported, axis=0)
    free = stances.gather(shift(unsupported, step) == shift(unsupported, -1))
    into = np.arange(len(strain)) - stances.firsts[stances.of]
    free &= (into >= rest) & (into <= stances.lengths[stances.of] - step - rest)
    # The strain passes through zero halfway through whatever causes it.
    late = stances.frames + step // 2 - stances.frames[stances.argmin(strain)][stances.of]
    rows = stances.argmin(np.where(free, np.abs(late), np.inf))
    rows = rows[strained & free[rows]]
    frames, bodies = stances.frames[rows, None] + np.arange(step), stances.bodies[rows, None]
    planted[frames, bodies] = False
    lift[frames, bodies] = np.sin(np.pi * np.arange(1, step + 1) / (step + 1)) ** 2
    return bool(len(rows))


def _flattest(stances: Stances, soles: Array, level: Array) -> tuple[Array, Array, Array]:
    """[stance]: its body, and its heel and ball on the frame when the sole is flattest."""
    rows = stances.argmin(np.abs(soles[:, 0, 2] - soles[:, 1, 2]))
    middle = np.add.reduceat(level, stances.firsts) / stances.lengths  # as the root passes over it
    heel, ball = (flat(soles[rows, end]) + UP * middle[:, None] for end in (0, 1))
    return stances.bodies[rows], heel, ball


def _ground_planes(
    stances: Stances, soles: Array, level: Array, ground: GroundQuery | None
) -> tuple[Array, Array]:
    """For each row, the slope [3] of the ground under its stance, and a point on it."""
    if ground is None:
        return np.zeros((len(level), 3)), UP * level[:, None]
    bodies, heel, ball = _flattest(stances, soles, level)
    along = ball - heel
    across, run = np.cross(UP, along) / 3, np.maximum(length(along), 1e-3)
    probes = np.stack([heel, ball, (heel + ball) / 2 + across, (heel + ball) / 2 - across])
    heights = ground(probes.reshape(-1, 3), np.tile(bodies, 4)).reshape(4, -1)
    rise, bank = (heights[1] - heights[0]) / run, (heights[2] - heights[3]) / (run * 2 / 3)
    even = np.abs(heights[:2].sum(axis=0) - heights[2:].sum(axis=0)) < MAX_BUMP * run
    even &= np.hypot(rise, bank) < MAX_SLOPE
    slope = (unit(along) * rise[:, None] + unit(across) * bank[:, None]) * even[:, None]
    heel[:, 2] = np.where(even, heights[0], heights.max(axis=0))
    return slope[stances.of], heel[stances.of]


def _floors_under(
    soles: Array, foot: FootTrack, level: Array, tilted: Array, ground: GroundQuery | None
) -> Array:
    """[frame, body, 2]: the ground under a swinging heel and toes. The `tilted` are on slopes."""
    floors = np.repeat(level[..., None], 2, axis=2)
    if ground is not None:
        # Rays are slow, so they are cast only where the body is on a slope or on stairs.
        before, after = (np.abs(level - shift(level, way * CLIMB_FRAMES)) for way in (-1, 1))
        uneven = (before > CLIMB_M) | (after > CLIMB_M) | tilted | foot.stepping
        frames, bodies = np.nonzero(uneven & ~foot.planted)
        ends = soles[frames, bodies]
        ends[..., 2] = np.maximum(ends[..., 2].min(axis=1), level[frames, bodies])[:, None]
        tips = ends[:, 1:] + foot.toes * np.diff(ends, axis=1)
        points = np.concatenate([ends, tips], axis=1).reshape(-1, 3)
        heel, ball, tip = ground(points, np.repeat(bodies, 3)).reshape(-1, 3).T
        floors[frames, bodies] = np.c_[heel, np.maximum(ball, tip)]
    return floors
