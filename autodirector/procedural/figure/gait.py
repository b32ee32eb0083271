"""Procedural walking and running: footsteps are planned first, and the body follows them.

Phase counts strides: a foot lands at every half. Speed alone turns a walk into a run.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ...maths import quaternions
from ...maths.arrays import Array, length, ramp
from .control_rig import STANDING, Control, standing
from .splines import ease, soften, through_keys

RATE_HZ = 120  # root motion is sampled finely, so that steps do not depend on the frame rate
_FIRST_LIFT = -0.38  # the first foot lands at phase 0
_MAX_TRAIL_M = 0.53  # a planted foot lifts once the root is this far past it
_THREE_STEP_TURN_RAD = np.radians(75)
_FADE_S = 0.3  # from and to standing
_RUN_FROM_M_S = (1.9, 2.7)  # a walk blends into a run between these
_CADENCE = (0, 1.0, 1.3, 2.0, 2.6, 6.0), (0.8, 0.86, 0.96, 1.2, 1.35, 1.6)  # m/s, strides a second
_WALK_DUTY_FACTOR, _RUN_STANCE_M = 0.62, 0.8
LAST_STEP_S = 0.2  # the trailing foot comes down after the body has stopped


@dataclass(frozen=True)
class RootMotion:
    """The root's position and yaw through time, at `RATE_HZ`."""

    times: Array  # [sample] seconds from 0
    root: Array  # [sample, 3]
    yaw: Array  # [sample] radians, unwrapped

    def at(self, times: Array) -> tuple[Array, Array]:
        root = np.stack([np.interp(times, self.times, axis) for axis in self.root.T], axis=-1)
        return root, np.interp(times, self.times, self.yaw)

    @property
    def speed(self) -> Array:
        return length(np.gradient(self.root, self.times, axis=0))


@dataclass(frozen=True)
class _Footsteps:
    """One foot's footprints [n + 1], and the swings [n] from each to the next."""

    prints: Array
    yaws: Array
    lifts: Array  # phases
    landings: Array
    running: Array  # 0 for a walk, to 1 for a run


def strides_per_s(speed: Array | float) -> Array:
    result: Array = np.interp(speed, *_CADENCE)
    return result


def seconds_for(motion: RootMotion) -> float:
    return float(motion.times[-1]) + LAST_STEP_S


def step_along(motion: RootMotion, times: Array) -> Array:
    """Control poses at `times`, for a walk that starts and ends standing."""
    clock = np.r_[motion.times, seconds_for(motion)]
    cadence = strides_per_s(np.r_[motion.speed, 0.0])
    phase = np.r_[0, np.cumsum(cadence[1:] * np.diff(clock))]
    turned = motion.yaw[min(RATE_HZ, len(motion.yaw) - 1)] - motion.yaw[0]
    fewest = 2 if abs(turned) < _THREE_STEP_TURN_RAD else 3
    count = max(fewest, round(2 * (phase[-1] + _FIRST_LIFT)) + 1)
    phase = _FIRST_LIFT + phase * ((count - 1) / 2 - _FIRST_LIFT) / phase[-1]
    # The foot on the inside of the turn opens it, so that the legs do not cross.
    poses = _gait_poses(motion, times, clock, phase, "LR" if turned >= 0 else "RL")
    under_way = ease(times, 0, _FADE_S) * ease(times, clock[-1], clock[-1] - _FADE_S)
    body = slice(Control.FOOT_L)
    poses[:, body] += (1 - under_way)[:, None, None] * (STANDING[body] - poses[:, body])
    return poses


def cycle(speed: float, frames: int, fps: float) -> tuple[Array, Array]:
    """Poses and root for one stride that takes `frames`, and the frame that closes the loop."""
    stride_s = frames / fps
    clock = np.linspace(0, 7 * stride_s, 7 * RATE_HZ + 1)
    motion = RootMotion(clock, np.outer(clock, (0, -speed, 0)), np.zeros_like(clock))
    times = (3 - _FIRST_LIFT) * stride_s + np.arange(frames + 1) / fps
    root, _ = motion.at(times)
    return _gait_poses(motion, times, clock, _FIRST_LIFT + clock / stride_s, "LR"), root - root[0]


def _run_share(speed: Array) -> Array:
    return ease(speed, *_RUN_FROM_M_S)


def _mix(walk: Array | float, run: Array | float, running: Array) -> Array:
    result: Array = walk + (run - walk) * running
    return result


def _gait_poses(motion: RootMotion, times: Array, clock: Array, phases: Array, order: str) -> Array:
    """Control poses at `times`. `phases` gives the phase at `clock`; `order` is "LR" or "RL"."""
    phase = np.interp(times, clock, phases)
    poses = _upper_body(motion, times, phase + (0.0 if order == "LR" else 0.5))
    root, yaw = motion.at(times)
    to_root = quaternions.about_z(-yaw)
    for first, side in enumerate(order):
        landings = np.arange(first, round(2 * phases[-1]) + 1, 2) / 2
        steps = _plan_footsteps(motion, clock, phases, landings, side)
        footprint, foot_yaw, pitch = _swing_foot(steps, phase)
        poses[:, Control[f"FOOT_{side}"]] = quaternions.rotate(to_root, footprint - root)
        poses[:, Control[f"ANKLE_{side}"], 0] = pitch
        poses[:, Control[f"ANKLE_{side}"], 2] += np.degrees(foot_yaw - yaw)
    return poses


def _plan_footsteps(
    motion: RootMotion, clock: Array, phases: Array, landings: Array, side: str
) -> _Footsteps:
    """One foot's footprints and lift-offs, for the phases at which it lands."""

    def speed_at(phase: Array) -> Array:
        result: Array = np.interp(np.interp(phase, phases, clock), motion.times, motion.speed)
        return result

    def stance(speed: Array) -> Array:
        """The share of a stride spent on the ground."""
        running = _RUN_STANCE_M * strides_per_s(speed) / np.maximum(speed, 2.0)
        return _mix(_WALK_DUTY_FACTOR, running, _run_share(speed))

    # A foot lands where the body will pass over it; the first and last prints are the stance.
    speed = speed_at(landings)
    passing_phases = landings + _mix(0.39, 0.33, _run_share(speed)) * stance(speed)
    passing = np.r_[0, np.interp(passing_phases, phases, clock)[:-1], clock[-1]]
    root, yaws = motion.at(passing)
    narrowing = np.interp(np.interp(passing, motion.times, motion.speed), (0.2, 1.2), (1, 0.68))
    aside = np.outer(narrowing, STANDING[Control[f"FOOT_{side}"]])
    prints = root + quaternions.rotate(quaternions.about_z(yaws), aside)
    lifts = np.maximum(landings - 1 + stance(speed_at(landings - 0.5)), phases[0])
    # As the pace changes a lift can come late, but never so late that the foot is out of reach.
    for i, start in enumerate(np.searchsorted(motion.times, passing[:-1])):
        too_far = np.flatnonzero(length(motion.root[start:] - root[i]) > _MAX_TRAIL_M)
        if len(too_far):
            lifts[i] = min(lifts[i], phases[start + too_far[0]])
    return _Footsteps(prints, yaws, lifts, landings, _run_share(speed_at(landings - 0.3)))


def _swing_foot(steps: _Footsteps, phase: Array) -> tuple[Array, Array, Array]:
    """The footprint, yaw and heel-up angle of one foot at each phase."""
    vigour = ramp(length(np.diff(steps.prints, axis=0)), 0.1, 1.3)
    swing = np.clip(np.searchsorted(steps.lifts, phase) - 1, 0, None)
    t = np.clip((phase - steps.lifts[swing]) / (steps.landings - steps.lifts)[swing], 0, 1)
    running = steps.running[swing]
    ahead = ease(t)
    footprint = steps.prints[swing] + ahead[:, None] * np.diff(steps.prints, axis=0)[swing]
    run_lift = through_keys(t, (0, 0.12, 0.36, 0.8, 1), np.c_[[0, 0.08, 0.27, 0.1, 0]])[:, 0]
    footprint[:, 2] += _mix(0.035 * np.sin(np.pi * t), run_lift, running)
    yaw = steps.yaws[swing] + ahead * np.diff(steps.yaws)[swing]

    keys: list[tuple[float, float]] = []
    flat_from = steps.lifts[0] - 0.1
    for i, (lift, landing) in enumerate(zip(steps.lifts, steps.landings, strict=True)):
        # From standing the foot is simply picked up, and into standing simply put down.
        push = vigour[i] * (i > 0)
        strike = vigour[i] * (i < len(vigour) - 1) * _mix(-18, -8, steps.running[i])
        keys += [
            (flat_from, 0),
            (flat_from + 0.25 * (lift - flat_from), 0),
            (lift, 48 * push),
            (lift + 0.2 * (landing - lift), push * _mix(56, 85, steps.running[i])),
            (landing, strike),
        ]
        flat_from = landing + _mix(0.11, 0.05, steps.running[i])
    knots, pitches = np.array(keys).T
    return footprint, yaw, through_keys(phase, knots, pitches[:, None])[:, 0]


def _upper_body(motion: RootMotion, times: Array, phase: Array) -> Array:
    """Everything above the feet. The left foot lands at whole phases."""

    def sampled(series: Array) -> Array:
        result: Array = np.interp(times, motion.times, soften(series, 0.25 * RATE_HZ))
        return result

    def wave(peak: Array | float, per_stride: int = 1) -> Array:
        result: Array = np.cos(2 * np.pi * per_stride * (phase - peak))
        return result

    speed = sampled(motion.speed)
    running, vigour = _run_share(speed), ramp(speed, 0.0, 1.4)
    turning = sampled(np.gradient(motion.yaw, motion.times))
    lean = _mix(2.5 * vigour, 10, running) + 2 * sampled(np.gradient(motion.speed, motion.times))
    bank = 0.7 * np.degrees(np.arctan(speed * turning / 9.8))
    left_leads, on_left = vigour * wave(-0.02), wave(_mix(0.28, 0.16, running))

    poses = standing(len(times))
    poses[:, Control.HIPS, 0] = _mix(0.02, 0.008, running) * on_left + 0.008 * bank
    # A walker vaults over the planted leg; a runner sinks into it.
    vault = -0.006 + vigour**2 * (0.019 * wave(0.27, 2) - 0.019)
    poses[:, Control.HIPS, 2] += _mix(vault, -0.045 - 0.035 * wave(0.15, 2), running)
    poses[:, Control.PELVIS] = np.c_[0.6 * lean, bank - 3 * vigour * wave(0.15), -6 * left_leads]
    twist = _mix(5, 13, running) * left_leads + 4 * turning
    poses[:, Control.CHEST] = np.c_[lean + vigour * wave(0.1, 2), bank + vigour * on_left, twist]
    poses[:, Control.HEAD] = np.c_[0.3 * lean, 0.4 * bank, left_leads + 10 * turning]
    for side, forward in (("L", -vigour * wave(0.02)), ("R", vigour * wave(0.02))):
        shoulder = np.radians(_mix(17 * forward - 4, 38 * forward - 14, running))
        elbow = np.radians(_mix(17 + vigour * 6 + 11 * forward, 90 + 14 * forward, running))
        poses[:, Control[f"HAND_{side}"]] = np.c_[
            _mix(0.065, 0.06 - 0.04 * forward, running),
            -0.277 * np.sin(shoulder) - 0.249 * np.sin(shoulder + elbow),
            -0.277 * np.cos(shoulder) - 0.249 * np.cos(shoulder + elbow),
        ]
    return poses
