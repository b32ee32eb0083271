"""The figure's motions one by one, each starting at the origin and facing -Y."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from ..maths.arrays import Array
from . import acts, gait
from .controls import solve, standing
from .cues import Run, Walk
from .skeleton import Motion

LOOPS = ("idle", "listen", "talk", "wave", "cheer", "seated", "walk", "run")


def gait_clip(speed: float, fps: float) -> Motion:
    """One stride at `speed` m/s, from left heel strike to left heel strike."""
    poses, root = gait.cycle(speed, max(2, round(fps / float(gait.strides_per_s(speed)))), fps)
    return solve(poses, root, np.zeros(len(poses)), fps)


def library(fps: float) -> dict[str, Motion]:
    """Every clip by name. Those in `LOOPS` end on their first pose."""

    def clip(seconds: float, act: Callable[[Array], Array]) -> Motion:
        # Stretched by up to half a frame, so that a loop closes at any frame rate.
        poses = act(np.linspace(0, seconds, round(seconds * fps) + 1))
        return solve(poses, np.zeros((len(poses), 3)), np.zeros(len(poses)), fps)

    loop_s, sit_s = acts.BREATH_LOOP_S, acts.SIT_S

    def sitting(times: Array) -> Array:
        return acts.sit(times, loop_s + 2 * sit_s)

    return {
        "idle": clip(loop_s, lambda t: standing(len(t)) + acts.breathing(t)),
        "listen": clip(loop_s, lambda t: acts.listen(t, loop_s) + acts.breathing(t)),
        "talk": clip(loop_s, lambda t: acts.talk(t, loop_s) + acts.breathing(t)),
        "wave": clip(3.0, lambda t: acts.wave(t, 3.0)),
        "cheer": clip(4.0, lambda t: acts.cheer(t, 4.0)),
        "sit_down": clip(sit_s, sitting),
        "seated": clip(loop_s, lambda t: sitting(t + sit_s) + acts.breathing(t)),
        "stand_up": clip(sit_s, lambda t: sitting(t + sit_s + loop_s)),
        "strike": clip(acts.STRIKE_S, acts.strike),
        "fall": clip(acts.FALL_S, acts.fall),
        "walk": gait_clip(Walk.speed, fps),
        "run": gait_clip(Run.speed, fps),
    }
