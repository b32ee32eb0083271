"""The figure's motions that crowds play. Each starts at the origin, facing -Y."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from ...maths.arrays import Array
from . import gait, gestures
from .control_rig import solve, standing
from .skeleton import FigureMotion

WALK_M_S, RUN_M_S = 1.3, 3.6
LOOPS = ("idle", "listen", "talk", "wave", "cheer", "seated", "walk", "run")


def gait_clip(speed: float, fps: float) -> FigureMotion:
    """One stride at `speed` m/s, from left heel strike to left heel strike."""
    poses, root = gait.cycle(speed, max(2, round(fps / float(gait.strides_per_s(speed)))), fps)
    return solve(poses, root, np.zeros(len(poses)), fps)


def crowd_motions(fps: float) -> dict[str, FigureMotion]:
    """Every clip by name. Those in `LOOPS` end on their first pose."""

    def clip(seconds: float, act: Callable[[Array], Array]) -> FigureMotion:
        # Stretched by up to half a frame, so that a loop closes at any frame rate.
        poses = act(np.linspace(0, seconds, round(seconds * fps) + 1))
        return solve(poses, np.zeros((len(poses), 3)), np.zeros(len(poses)), fps)

    loop_s, sit_s = gestures.BREATH_LOOP_S, gestures.SIT_S

    def sitting(times: Array) -> Array:
        return gestures.sit(times, loop_s + 2 * sit_s)

    return {
        "idle": clip(loop_s, lambda t: standing(len(t)) + gestures.breathing(t)),
        "listen": clip(loop_s, lambda t: gestures.listen(t, loop_s) + gestures.breathing(t)),
        "talk": clip(loop_s, lambda t: gestures.talk(t, loop_s) + gestures.breathing(t)),
        "wave": clip(3.0, lambda t: gestures.wave(t, 3.0)),
        "cheer": clip(4.0, lambda t: gestures.cheer(t, 4.0)),
        "sit_down": clip(sit_s, sitting),
        "seated": clip(loop_s, lambda t: sitting(t + sit_s) + gestures.breathing(t)),
        "stand_up": clip(sit_s, lambda t: sitting(t + sit_s + loop_s)),
        "strike": clip(gestures.STRIKE_S, gestures.strike),
        "fall": clip(gestures.FALL_S, gestures.fall),
        "walk": gait_clip(WALK_M_S, fps),
        "run": gait_clip(RUN_M_S, fps),
    }
