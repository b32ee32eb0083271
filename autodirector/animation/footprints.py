"""Where one foot should be so that it stays put while planted. Tables are [frame, body]."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..maths import quaternions
from ..maths.arrays import UP, Array, bearing, dot, flat, length, ramp, rotate_z, unit, wrap_angle
from ..maths.bsplines import fit_multilevel
from ..maths.filters import shift

# The height of the ground at points [point, 3] that belong to the given bodies.
Ground = Callable[[Array, Array], Array]

ACROSS = np.array((1.0, 0.0, 0.0), np.float32)
# How far a planted foot may be from where the clip has it: in body heights, and in radians.
MAX_DRIFT, MAX_TWIST = 0.11, 0.55
STANDING_S = 1.5  # a longer stance is looked at, and has less leeway
STEP_S, STEP_LIFT = 0.34, 0.03
STEEPEST = 0.6  # rise over run; a steeper footprint straddles a step
NUDGES = (0, 0.2, -0.2, 0.4, -0.4, 0.6, -0.6)  # lengths of the foot
TOES = 0.35  # how far they reach past the ball, over the length from the heel to it
SPREAD_S = 0.33


@dataclass(frozen=True, eq=False)
class Foot:
    """In the world."""

    ankle: Array  # [frame, body, 3]
    turn: Array  # [frame, body, 4]
    sole: Array  # [frame, body, 2, 3]: heel and ball, from the ankle
    planted: Array


class Stances:
    """The unbroken runs of contact, over all bodies, as rows of one flat table."""

    def __init__(self, planted: Array) -> None:
        self.shape = planted.shape
        self.bodies, self.frames = np.nonzero(planted.T)
        begins = np.r_[True, (np.diff(self.frames) != 1) | (np.diff(self.bodies) != 0)]
        begins = begins[: len(self.frames)]
        self.firsts, self.of = np.flatnonzero(begins), np.cumsum(begins) - 1
        self.lengths = np.diff(self.firsts, append=len(self.frames))

    def take(self, table: Array) -> Array:
        result: Array = table[self.frames, self.bodies]
        return result

    def put(self, rows: Array) -> Array:
        table = np.zeros((*self.shape, *rows.shape[1:]), np.float32)
        table[self.frames, self.bodies] = rows
        return table

    def undo(self, slips: Array) -> Array:
        """What cancels these slips from each row to the next, with its largest value least."""
        total = np.cumsum(np.r_[np.zeros((1, *slips.shape[1:])), slips], axis=0)
        middle = (
            np.maximum.reduceat(total, self.firsts) + np.minimum.reduceat(total, self.firsts)
        ) / 2
        result: Array = middle[self.of] - total
        return result

    def centred(self, values: Array) -> Array:
        """The same, shifted to average nothing over each stance."""
        result: Array = values - (np.add.reduceat(values, self.firsts).T / self.lengths).T[self.of]
        return result

    def least(self, values: Array) -> Array:
        """[stance]: the row with the smallest value."""
        result: Array = np.lexsort((values, self.of))[self.firsts]
        return result


def plant(
    foot: Foot,
    level: Array,
    ground: Ground | None,
    height: float,
    fps: float,
    supported: Array,
    clearance: float = 0.0,
) -> Foot:
    """`level` is the ground that the clip assumes. Where `supported`, another foot is down.

    Halfway through a swing the sole is at least `clearance` body heights up.
    """
    planted, lift = foot.planted.copy(), np.zeros(foot.planted.shape, np.float32)
    for attempt in range(7):
        if not planted.any():
            return foot
        stances = Stances(planted)
        twist, slide = _hold_still(foot, stances, height)
        strain = np.maximum(length(slide) / (MAX_DRIFT * height), np.abs(twist) / MAX_TWIST)
        strain *= np.where(stances.lengths > STANDING_S * fps, 2.5, 1)[stances.of]
        if attempt == 6 or not _take_steps(stances, strain, planted, lift, supported, fps):
            break
    twist, slide = _hold_still(foot, stances, height, settled=True)
    sole = rotate_z(stances.take(foot.sole), twist[:, None])
    ankle = stances.take(foot.ankle) + slide
    if ground is not None:
        nudge = _off_the_edge(stances, ankle[:, None] + sole, stances.take(level), ground)
        ankle, slide = ankle + nudge, slide + nudge
    slope, origin = _footprints(stances, ankle[:, None] + sole, stances.take(level), ground)
    tilt = np.cross(UP, unit(UP - slope))
    sole = quaternions.rotate(_from_vector(tilt)[:, None], sole)
    points = ankle[:, None] + sole - origin[:, None]
    slide[:, 2] = (dot(points, slope[:, None]) - points[..., 2]).max(axis=1)

    coarsest = 2 ** max(1, round(np.log2(SPREAD_S * fps)))
    change = fit_multilevel(stances.put(np.c_[slide, tilt[:, :2], twist]), planted, coarsest)
    spin = quaternions.from_axis_angle(UP, change[..., 5])
    spin = quaternions.multiply(_from_vector(flat(change[..., 3:])), spin)
    ankle, sole = foot.ankle + change[..., :3], quaternions.rotate(spin[:, :, None], foot.sole)
    ankle[..., 2] += lift * STEP_LIFT * height
    tilted = stances.put(length(slope)).max(axis=0) > 0.02
    lowered = ankle - UP * (clearance * height * _aloft(planted))[..., None] if clearance else ankle
    sunk = _sunk(lowered[:, :, None] + sole, level, ~planted, tilted, ground) * ~planted
    ankle[..., 2] += np.maximum(
        fit_multilevel(sunk[..., None], planted | (sunk > 0), coarsest // 2)[..., 0], sunk
    )
    return Foot(ankle, quaternions.multiply(spin, foot.turn), sole, planted)


def _aloft(planted: Array) -> Array:
    """An arch over each swing, from 0 at its ends to 1."""
    swings = Stances(~planted)
    into = np.arange(len(swings.of)) - swings.firsts[swings.of] + 1
    return swings.put(np.sin(np.pi * into / (swings.lengths[swings.of] + 1)) ** 0.5)


def _from_vector(sines: Array) -> Array:
    return quaternions.from_axis_angle(sines, np.arcsin(np.minimum(length(sines), 1)))


def _hold_still(
    foot: Foot, stances: Stances, height: float, settled: bool = False
) -> tuple[Array, Array]:
    """The twist and slide that stop the foot, while it still rolls from heel to ball.

    When `settled`, the foot goes where it is best for most of the stance, and not for its worst.
    """
    bearings = bearing(quaternions.rotate(stances.take(foot.turn), ACROSS))
    twist = stances.undo(wrap_angle(np.diff(bearings)))
    twist = stances.centred(twist) if settled else twist
    points = stances.take(foot.ankle)[:, None] + rotate_z(stances.take(foot.sole), twist[:, None])
    heel_up = points[:, 0, 2] - points[:, 1, 2]
    on_ball = ramp((heel_up[1:] + heel_up[:-1]) / 2, -0.004 * height, 0.004 * height)[:, None]
    moves = np.diff(points, axis=0)
    slide = stances.undo(flat(moves[:, 0] * (1 - on_ball) + moves[:, 1] * on_ball))
    return twist, stances.centred(slide) if settled else slide


def _take_steps(
    stances: Stances, strain: Array, planted: Array, lift: Array, supported: Array, fps: float
) -> bool:
    """Where a long stance would pull the leg too far, lift the foot and put it down again."""
    step, rest = max(2, round(STEP_S * fps)), max(1, round(0.08 * fps))
    strained = (np.maximum.reduceat(strain, stances.firsts) > 1) & (stances.lengths > 2 * step)
    if not strained.any():
        return False
    unsupported = np.cumsum(~supported, axis=0)
    free = stances.take(shift(unsupported, step) == shift(unsupported, -1))
    into = np.arange(len(strain)) - stances.firsts[stances.of]
    free &= (into >= rest) & (into <= stances.lengths[stances.of] - step - rest)
    # The strain passes through zero halfway through whatever causes it.
    late = stances.frames + step // 2 - stances.frames[stances.least(strain)][stances.of]
    rows = stances.least(np.where(free, np.abs(late), np.inf))
    rows = rows[strained & free[rows]]
    frames, bodies = stances.frames[rows, None] + np.arange(step), stances.bodies[rows, None]
    planted[frames, bodies] = False
    lift[frames, bodies] = np.sin(np.pi * np.arange(1, step + 1) / (step + 1)) ** 2
    return bool(len(rows))


def _flattest(stances: Stances, soles: Array, level: Array) -> tuple[Array, Array, Array]:
    """[stance]: whose it is, and its heel and ball where the sole is most nearly flat."""
    rows = stances.least(np.abs(soles[:, 0, 2] - soles[:, 1, 2]))
    heel, ball = (flat(soles[rows, end]) + UP * level[rows, None] for end in (0, 1))
    return stances.bodies[rows], heel, ball


def _off_the_edge(stances: Stances, soles: Array, level: Array, ground: Ground) -> Array:
    """For each row, the least move along the foot that puts all of it on one tread of a stair."""
    bodies, heel, ball = _flattest(stances, soles, level)
    along, moves = ball - heel, np.zeros(heel.shape)
    rows = np.arange(len(heel))
    for share in NUDGES:
        ends = heel[rows] + np.array((share - 0.05, share + 1.05))[:, None, None] * along[rows]
        back, front = ground(ends.reshape(-1, 3), np.tile(bodies[rows], 2)).reshape(2, -1)
        fits = np.abs(front - back) <= STEEPEST * length(along[rows])
        moves[rows[fits]] = share * along[rows[fits]]
        if not len(rows := rows[~fits]):
            break
    result: Array = moves[stances.of]
    return result


def _footprints(
    stances: Stances, soles: Array, level: Array, ground: Ground | None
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
    even = np.abs(heights[:2].sum(axis=0) - heights[2:].sum(axis=0)) < 0.1 * run
    even &= np.hypot(rise, bank) < STEEPEST
    slope = (unit(along) * rise[:, None] + unit(across) * bank[:, None]) * even[:, None]
    heel[:, 2] = np.where(even, heights[0], heights.max(axis=0))
    return slope[stances.of], heel[stances.of]


def _sunk(
    soles: Array, level: Array, swinging: Array, tilted: Array, ground: Ground | None
) -> Array:
    """How far a swinging foot is under the ground. The `tilted` bodies tread on slopes."""
    floors = np.repeat(level[..., None], 2, axis=2)
    if ground is not None:
        # Rays are slow, so they are cast only where the body is on a slope or on stairs.
        sloping = np.abs(level - level[np.maximum(np.arange(len(level)) - 6, 0)]) > 0.03
        sloping |= (
            np.abs(level - level[np.minimum(np.arange(len(level)) + 6, len(level) - 1)]) > 0.03
        )
        frames, bodies = np.nonzero((sloping | tilted) & swinging)
        ends = flat(soles[frames, bodies]) + UP * level[frames, bodies, None, None]
        tips = ends[:, 1:] + TOES * np.diff(ends, axis=1)
        points = np.concatenate([ends, tips], axis=1).reshape(-1, 3)
        heel, ball, tip = ground(points, np.repeat(bodies, 3)).reshape(-1, 3).T
        floors[frames, bodies] = np.c_[heel, np.maximum(ball, tip)]
    result: Array = np.maximum((floors - soles[..., 2]).max(axis=2), 0).astype(np.float32)
    return result
