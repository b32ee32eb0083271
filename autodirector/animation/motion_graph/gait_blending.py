"""A blend space for gaits: loops at new speeds and turn rates, mixed from the clips' strides."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations, pairwise

import numpy as np

from ...maths import quaternions
from ...maths.arrays import Array, dot, length, runs, unit
from ...model.clips import LABELS, Clip, Skeleton
from ..kinematics import forward_kinematics, integrate_steps, root_steps
from .library import ACTIVITIES

PHASES = 32
WALK, RUN, IDLE = (LABELS.index(label) for label in ("walk", "run", "idle"))
SLOW_SPEEDS = (0.18, 0.34, 0.52, 0.72)  # shares of the usual walking speed
SPEED_STEP = 1.16  # from each faster gait to the next
TURNS_RAD_S, TURNING_SPEEDS = (0.0, -0.6, 0.6), (0.6, 1.1)  # turns are made between these shares
SAME_SPEED, SAME_TURN_RAD_S = 0.06, 0.2  # a loop this near is already there
MAX_SPEED_SWING, MIN_FORWARD = 0.45, 0.9  # of its speed, for a stride to count as steady
# A blend takes up to three of the nearest strides, and each one more costs a little.
NEAREST, MEMBER_COST, MIN_WEIGHT, MAX_ERROR = 9, 0.01, 0.02, 0.05
SUM_TO_ONE = 100.0  # the weight of that constraint in the least squares
# For the stand that is made up, with lengths in body heights.
STAND_SAG, STAND_CYCLE, IDLE_S, IDLE_SWAY = 0.002, 1.1, 9.0, 0.008  # the cycle is over a walk's
GLANCE_RAD = {"chest": 0.06, "head": 0.25}
HANDS_DOWN = 0.08  # above the pelvis


@dataclass(frozen=True, eq=False)
class Stride:
    """One cycle of a gait, from one footfall to the next of that foot, at `PHASES` even steps."""

    seconds: float
    steps: Array  # [phase, 4], as in `root_steps`
    hips: Array
    rotations: Array
    contacts: Array  # [phase, leg], from 0 to 1
    label: int

    @property
    def speed(self) -> float:
        return float(length(self.steps[:, :2].sum(axis=0))) / self.seconds

    @property
    def turn(self) -> float:
        return float(self.steps[:, 3].sum()) / self.seconds


def _lerp_rows(table: Array, times: Array) -> Array:
    """The table at fractional rows."""
    before = np.minimum(times.astype(int), len(table) - 2)
    share = (times - before).reshape(-1, *[1] * (table.ndim - 1))
    result: Array = table[before] * (1 - share) + table[before + 1] * share
    return result


def cut_strides(clip: Clip) -> list[Stride]:
    """Each steady cycle in a clip, closed into a loop."""
    if not clip.contacts.shape[1] and not clip.loops:
        return []
    laps = 3 if clip.loops else 1
    rows = np.arange(laps * (len(clip) - 1) + 1) % (len(clip) - clip.loops)
    rotations, steps = quaternions.continuous(clip.rotations[rows]), root_steps(clip)[rows]
    falls = [0, len(clip) - 1]
    if clip.contacts.shape[1]:
        falls = [run.start for run in runs(clip.contacts[rows, 0]) if run.start]
    found = []
    for start, end in pairwise(falls):
        activity = ACTIVITIES[clip.labels[rows[start:end]]]
        speeds = np.hypot(*steps[start:end, :2].T)
        steady = np.ptp(speeds) < MAX_SPEED_SWING * speeds.mean()
        steady &= -steps[start:end, 1].sum() > MIN_FORWARD * speeds.sum()
        if steady and (activity == activity[0]).all() and activity[0] in (WALK, RUN):
            times, drift = np.linspace(start, end, PHASES + 1), np.linspace(0, 1, PHASES + 1)
            hips, turns = _lerp_rows(clip.hips[rows], times), _lerp_rows(rotations, times)
            hips = hips - drift[:, None] * (hips[-1] - hips[0])
            turns = unit(turns - drift[:, None, None] * (turns[-1] - turns[0]))
            moves = _lerp_rows(steps, times[:-1]) * (end - start) / PHASES
            down = _lerp_rows(clip.contacts[rows].astype(float), times[:-1])
            seconds = (end - start) / clip.fps
            found.append(Stride(seconds, moves, hips[:-1], turns[:-1], down, int(activity[0])))
    return found[:1] if clip.loops else found


def blend_strides(members: Sequence[Stride], weights: Array) -> Stride:
    """The weighted mean of strides, phase by phase."""
    lead = members[int(np.argmax(weights))]
    rotations, total = lead.rotations, weights.max()
    for member, weight in zip(members, weights, strict=True):
        if member is not lead:
            total += weight
            rotations = quaternions.slerp(rotations, member.rotations, weight / total)

    def mean(tables: Sequence[Array | float], weights: Array = weights) -> Array:
        result: Array = np.average(np.array(tables), axis=0, weights=weights)
        return result

    # A stand gives its pose, but not its contacts: the feet still alternate.
    stepping = weights * [member.label != IDLE for member in members]
    return Stride(
        float(mean([member.seconds for member in members])),
        mean([member.steps for member in members]),
        mean([member.hips for member in members]),
        rotations,
        mean([member.contacts for member in members], stepping),
        members[int(stepping.argmax())].label,
    )


def blend_to_match(members: Sequence[Stride], speed: float, turn: float) -> Stride | None:
    """The blend of up to three with this speed (m/s) and turn (rad/s); None if outside them."""
    # Distances and angles add up in a mix, and so do durations.
    misses = np.array([((m.speed - speed) / speed, (m.turn - turn) / 2) for m in members])
    misses *= np.array([member.seconds for member in members])[:, None]
    best: tuple[float, list[int], Array] | None = None
    nearest = np.argsort(length(misses), kind="stable")[:NEAREST].tolist()
    nearest += [row for row, m in enumerate(members) if m.label == IDLE and row not in nearest]
    for count in (1, 2, 3):
        for rows in map(list, combinations(nearest, count)):
            own = misses[rows]
            system = np.full((3, count), SUM_TO_ONE, float)
            system[:2] = own.T
            weights = np.linalg.lstsq(system, np.array((0, 0, SUM_TO_ONE)), rcond=None)[0]
            if not weights.min() > MIN_WEIGHT:
                continue
            error = length(weights @ own * (1, 0.5))
            cost = float(weights @ dot(own, own) + MEMBER_COST * count + error)
            if error < MAX_ERROR and (best is None or cost < best[0]):
                best = cost, rows, weights
    return blend_strides([members[row] for row in best[1]], best[2]) if best else None


def stride_as_clip(name: str, stride: Stride, fps: float) -> Clip:
    frames = max(4, round(stride.seconds * fps))
    phases = np.linspace(0, PHASES, frames + 1)

    def looped(table: Array) -> Array:
        return _lerp_rows(np.concatenate([table, table[:1]]), phases)

    closed = quaternions.continuous(np.concatenate([stride.rotations, stride.rotations[:1]]))
    root, yaw = integrate_steps(looped(stride.steps) * PHASES / frames)
    labels, contacts = np.full(frames + 1, stride.label), looped(stride.contacts) > 0.5
    rotations = unit(_lerp_rows(closed, phases))
    return Clip(name, fps, root, yaw, looped(stride.hips), rotations, contacts, labels, loops=True)


def _standing_pose(skeleton: Skeleton, clips: Sequence[Clip], walk: Stride) -> Stride:
    """A still stride: the idle pose nearest to the walk, or its mean pose, on straight legs."""
    hips = walk.hips.mean(axis=0)
    rotations = unit(quaternions.continuous(walk.rotations).mean(axis=0))
    if idles := [(c, frame) for c in clips for frame in np.flatnonzero(c.labels == IDLE)]:
        clip, frame = max(idles, key=lambda at: (dot(at[0].rotations[at[1]], rotations) ** 2).sum())
        hips, rotations = clip.hips[frame], clip.rotations[frame].copy()
    # The idle nearest to a walk is the end of a stop, where the knees are still bent.
    for leg in skeleton.legs if len(skeleton.legs) == 2 else ():
        hips = np.array((0, 0, -STAND_SAG * skeleton.height))
        above = forward_kinematics(skeleton, hips, rotations)[1][skeleton.parents[leg.hip]]
        rotations[leg.hip] = quaternions.inverse(above)
        rotations[[leg.knee, leg.ankle]] = quaternions.IDENTITY
    held = np.tile(hips, (PHASES, 1)), np.tile(rotations, (PHASES, 1, 1))
    down = np.ones_like(walk.contacts)
    return Stride(STAND_CYCLE * walk.seconds, 0 * walk.steps, *held, down, IDLE)


def _idle_loop(skeleton: Skeleton, stand: Stride) -> Stride:
    """The stand as an idle, which shifts its weight and looks about."""
    phase = np.linspace(0, 2 * np.pi, PHASES, endpoint=False)
    hips = stand.hips + np.outer(np.sin(2 * phase), (IDLE_SWAY * skeleton.height, 0, 0))
    glance, rotations = np.tanh(2 * np.sin(phase + 1) + np.sin(3 * phase)), stand.rotations.copy()
    for role, most in GLANCE_RAD.items():
        if bone := skeleton.roles.get(role):
            turn = quaternions.about_z(most * glance)
            rotations[:, bone] = quaternions.multiply(turn, rotations[:, bone])
    return replace(stand, seconds=IDLE_S, hips=hips, rotations=rotations)


def _has_resting_idle(skeleton: Skeleton, clip: Clip) -> bool:
    """Whether it idles for a second or more with its hands down."""
    still = clip.labels == IDLE
    hands = [bone for role, bone in skeleton.roles.items() if role.startswith("hand")]
    heights = forward_kinematics(skeleton, clip.hips[still], clip.rotations[still])[0][..., 2]
    down = (heights[:, hands] < heights[:, :1] + HANDS_DOWN * skeleton.height).all(axis=1)
    return bool((still.all() and clip.loops) or down.sum() > max(clip.fps, 0.5 * len(down)))


def fill_gaits(skeleton: Skeleton, clips: Sequence[Clip]) -> list[Clip]:
    """New loops from a shuffle up to the fastest clip, some turning, and a stand if needed."""
    found, fps = [stride for clip in clips for stride in cut_strides(clip)], clips[0].fps
    if not found:
        return []
    slowest = min(stride.label for stride in found)
    walks = sorted((s for s in found if s.label == slowest), key=lambda s: s.speed)
    straight = [stride for stride in walks if abs(stride.turn) < SAME_TURN_RAD_S] or walks
    usual = straight[len(straight) // 2]
    stand = _standing_pose(skeleton, clips, usual)
    rests = any(_has_resting_idle(skeleton, clip) for clip in clips)
    made = [] if rests else [stride_as_clip("stand", _idle_loop(skeleton, stand), fps)]
    looped = [(s.speed, s.turn) for clip in clips if clip.loops for s in cut_strides(clip)]
    top = max(stride.speed for stride in found)
    faster = SPEED_STEP ** np.arange(-1, 1 + np.log(top / usual.speed + 1e-9) / np.log(SPEED_STEP))
    for speed in np.unique(np.minimum(usual.speed * np.r_[SLOW_SPEEDS, faster], top)).tolist():
        turns = TURNING_SPEEDS[0] < speed / usual.speed < TURNING_SPEEDS[1]
        alike = [bend for own, bend in looped if abs(own / speed - 1) < SAME_SPEED]
        for turn in TURNS_RAD_S if turns else TURNS_RAD_S[:1]:
            if any(abs(bend - turn) < SAME_TURN_RAD_S for bend in alike):
                continue
            # A walk and a run have different footfalls, so each mixes only with its own kind.
            families = ([stand, *walks], [stride for stride in found if stride.label != slowest])
            mixes = (blend_to_match(family, speed, turn) for family in families if family)
            if stride := next(filter(None, mixes), None):
                side = " left" if turn > 0 else " right" if turn < 0 else ""
                name = f"{LABELS[stride.label]} {speed:.2f} m/s{side}"
                made.append(stride_as_clip(name, stride, fps))
    return made
