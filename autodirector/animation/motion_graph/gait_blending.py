"""Multi-way blends: strides at speeds and turns that no clip has, mixed from those that some do."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations, pairwise

import numpy as np

from ...maths import quaternions
from ...maths.arrays import UP, Array, dot, length, runs, unit
from ...model.clips import LABELS, Clip, Skeleton
from ..kinematics import forward_kinematics, integrate_steps, root_steps
from .library import ACTIVITIES

PHASES = 32
WALK, RUN, IDLE = (LABELS.index(label) for label in ("walk", "run", "idle"))
SHUFFLES = (0.18, 0.34, 0.52, 0.72)  # shares of the usual walking speed
SPEED_STEP = 1.16
TURNS = (0.0, -0.6, 0.6)  # radians a second


@dataclass(frozen=True, eq=False)
class Stride:
    """One cycle of a gait, from one footfall to the next of that foot, at `PHASES` even steps."""

    seconds: float
    steps: Array  # [phase, 4], as in `strides`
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


def _resampled(table: Array, times: Array) -> Array:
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
        steady = (
            np.ptp(speeds) < 0.45 * speeds.mean()
            and -steps[start:end, 1].sum() > 0.9 * speeds.sum()
        )
        if steady and (activity == activity[0]).all() and activity[0] in (WALK, RUN):
            times, drift = np.linspace(start, end, PHASES + 1), np.linspace(0, 1, PHASES + 1)
            hips, turns = _resampled(clip.hips[rows], times), _resampled(rotations, times)
            hips = hips - drift[:, None] * (hips[-1] - hips[0])
            turns = unit(turns - drift[:, None, None] * (turns[-1] - turns[0]))
            moves = _resampled(steps, times[:-1]) * (end - start) / PHASES
            down = _resampled(clip.contacts[rows].astype(float), times[:-1])
            seconds = (end - start) / clip.fps
            found.append(Stride(seconds, moves, hips[:-1], turns[:-1], down, int(activity[0])))
    return found[:1] if clip.loops else found


def mix(members: Sequence[Stride], weights: Array) -> Stride:
    """The weighted mean of cycles that are in step with each other."""
    lead = members[int(np.argmax(weights))]
    rotations, total = lead.rotations, weights.max()
    for member, weight in zip(members, weights, strict=True):
        if member is not lead:
            total += weight
            rotations = quaternions.slerp(rotations, member.rotations, weight / total)

    def mean(tables: Sequence[Array | float], weights: Array = weights) -> Array:
        result: Array = np.average(np.array(tables), axis=0, weights=weights)
        return result

    # A stand lends its pose, but the feet still take turns.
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
    """The mix of up to three that has this speed and turn, or None if it lies outside them."""
    # Distances and angles add up in a mix, and so do durations.
    misses = np.array([((m.speed - speed) / speed, (m.turn - turn) / 2) for m in members])
    misses *= np.array([member.seconds for member in members])[:, None]
    best: tuple[float, list[int], Array] | None = None
    nearest = np.argsort(length(misses), kind="stable")[:9].tolist()
    nearest += [row for row, m in enumerate(members) if m.label == IDLE and row not in nearest]
    for count in (1, 2, 3):
        for rows in map(list, combinations(nearest, count)):
            system = np.r_[misses[rows].T, np.full((1, count), 100.0)]
            weights = np.linalg.lstsq(system, np.array((0, 0, 100.0)), rcond=None)[0]
            error = length(weights @ misses[rows] * (1, 0.5))
            score = float(weights @ dot(misses[rows], misses[rows]) + 0.01 * count + error)
            if weights.min() > 0.02 and error < 0.05 and (best is None or score < best[0]):
                best = score, rows, weights
    return mix([members[row] for row in best[1]], best[2]) if best else None


def as_clip(name: str, stride: Stride, fps: float) -> Clip:
    frames = max(4, round(stride.seconds * fps))
    phases = np.linspace(0, PHASES, frames + 1)

    def looped(table: Array) -> Array:
        return _resampled(np.concatenate([table, table[:1]]), phases)

    closed = quaternions.continuous(np.concatenate([stride.rotations, stride.rotations[:1]]))
    root, yaw = integrate_steps(looped(stride.steps) * PHASES / frames)
    labels, contacts = np.full(frames + 1, stride.label), looped(stride.contacts) > 0.5
    rotations = unit(_resampled(closed, phases))
    return Clip(name, fps, root, yaw, looped(stride.hips), rotations, contacts, labels, loops=True)


def _standing(skeleton: Skeleton, clips: Sequence[Clip], walk: Stride) -> Stride:
    """The most ordinary idle pose, or else the walk's mean pose, on legs at rest."""
    hips = walk.hips.mean(axis=0)
    rotations = unit(quaternions.continuous(walk.rotations).mean(axis=0))
    if idles := [(c, frame) for c in clips for frame in np.flatnonzero(c.labels == IDLE)]:
        clip, frame = max(idles, key=lambda at: (dot(at[0].rotations[at[1]], rotations) ** 2).sum())
        hips, rotations = clip.hips[frame], clip.rotations[frame].copy()
    # The idle likest a walk is the end of a stop, where the knees are still bent.
    for leg in skeleton.legs if len(skeleton.legs) == 2 else ():
        hips = np.array((0, 0, -0.002 * skeleton.height))
        above = forward_kinematics(skeleton, hips, rotations)[1][skeleton.parents[leg.hip]]
        rotations[leg.hip] = quaternions.inverse(above)
        rotations[[leg.knee, leg.ankle]] = quaternions.IDENTITY
    held = np.tile(hips, (PHASES, 1)), np.tile(rotations, (PHASES, 1, 1))
    return Stride(1.1 * walk.seconds, 0 * walk.steps, *held, np.ones_like(walk.contacts), IDLE)


def _waiting(skeleton: Skeleton, stand: Stride) -> Stride:
    """The stand as an idle: it shifts its weight and looks about."""
    phase = np.linspace(0, 2 * np.pi, PHASES, endpoint=False)
    hips = stand.hips + np.outer(np.sin(2 * phase), (0.008 * skeleton.height, 0, 0))
    glance, rotations = np.tanh(2 * np.sin(phase + 1) + np.sin(3 * phase)), stand.rotations.copy()
    for role, most in (("chest", 0.06), ("head", 0.25)):
        if bone := skeleton.roles.get(role):
            turn = quaternions.from_axis_angle(UP, most * glance)
            rotations[:, bone] = quaternions.multiply(turn, rotations[:, bone])
    return replace(stand, seconds=9.0, hips=hips, rotations=rotations)


def _rests(skeleton: Skeleton, clip: Clip) -> bool:
    """Whether it idles for a second or more with its hands down."""
    still = clip.labels == IDLE
    hands = [bone for role, bone in skeleton.roles.items() if role.startswith("hand")]
    heights = forward_kinematics(skeleton, clip.hips[still], clip.rotations[still])[0][..., 2]
    down = (heights[:, hands] < heights[:, :1] + 0.08 * skeleton.height).all(axis=1)
    return bool((still.all() and clip.loops) or down.sum() > max(clip.fps, 0.5 * len(down)))


def fill_gaits(skeleton: Skeleton, clips: Sequence[Clip]) -> list[Clip]:
    """Loops from a shuffle up to the fastest clip, straight and turning, and a stand if needed."""
    found, fps = [stride for clip in clips for stride in cut_strides(clip)], clips[0].fps
    if not found:
        return []
    slowest = min(stride.label for stride in found)
    walks = sorted((s for s in found if s.label == slowest), key=lambda s: s.speed)
    straight = [stride for stride in walks if abs(stride.turn) < 0.2] or walks
    usual = straight[len(straight) // 2]
    stand, rests = _standing(skeleton, clips, usual), any(_rests(skeleton, c) for c in clips)
    made = [] if rests else [as_clip("stand", _waiting(skeleton, stand), fps)]
    looped = [(s.speed, s.turn) for clip in clips if clip.loops for s in cut_strides(clip)]
    top = max(stride.speed for stride in found)
    faster = SPEED_STEP ** np.arange(-1, 1 + np.log(top / usual.speed + 1e-9) / np.log(SPEED_STEP))
    for speed in np.unique(np.minimum(usual.speed * np.r_[SHUFFLES, faster], top)).tolist():
        for turn in TURNS if 0.6 < speed / usual.speed < 1.1 else TURNS[:1]:
            if any(abs(own / speed - 1) < 0.06 and abs(bend - turn) < 0.2 for own, bend in looped):
                continue
            # A walk and a run have different footfalls, so each mixes only with its own kind.
            families = ([stand, *walks], [stride for stride in found if stride.label != slowest])
            mixes = (blend_to_match(family, speed, turn) for family in families if family)
            if stride := next(filter(None, mixes), None):
                side = " left" if turn > 0 else " right" if turn < 0 else ""
                made.append(as_clip(f"{LABELS[stride.label]} {speed:.2f} m/s{side}", stride, fps))
    return made
