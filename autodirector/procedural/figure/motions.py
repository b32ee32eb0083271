"""The figure's motions by name, for crowds and stories. Each starts at the origin, facing -Y."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache

import numpy as np

from ...maths import quaternions
from ...maths.arrays import Array, flat
from . import athletics, combat, gait, gestures
from .control_rig import Control, solve, standing, with_soft_knees
from .gait import RATE_HZ, RootMotion
from .skeleton import FigureMotion
from .splines import ease

WALK_M_S, RUN_M_S = 1.3, 3.6
LOOPS = ("idle", "listen", "talk", "wave", "cheer", "seated", "walk", "run")  # of a crowd's motions


def _sustained(poses_at: Callable[[Array, float], Array], start: float) -> Callable[[Array], Array]:
    """The middle of a gesture, from `start` seconds, with no raising or dropping of the arms."""
    return lambda times: poses_at(times + start, 100.0)


# Stories' own. By name: poses, seconds, and root motion: metres backward, and by which second.
_MOTIONS: dict[str, tuple[Callable[[Array], Array], float, tuple[float, float]]] = {
    "wave": (_sustained(gestures.wave, 1.0), 1.0, (0, 1)),
    "cheer": (_sustained(gestures.cheer, 1.0), 3 / 1.8, (0, 1)),
    "shove": (gestures.strike, gestures.STRIKE_S, (0, 1)),
    "guard": (combat.guard, combat.GUARD_LOOP_S, (0, 1)),
    "cross": (combat.cross, 1.125, (0, 1)),
    "jab": (combat.jab, 0.833, (0, 1)),
    "kick": (combat.kick, 1.25, (0, 1)),
    "stagger": (combat.stagger, 1.25, (combat.STAGGER_M, 0.75)),
    "double_over": (combat.double_over, 1.5, (combat.DOUBLE_OVER_M, 0.55)),
    "block": (combat.block, 0.875, (0, 1)),
    "dodge": (combat.dodge, 1.0, (0, 1)),
    "lying": (athletics.lying, 4.0, (0, 1)),
    "get_up": (athletics.get_up, 2.5, (athletics.GET_UP_M, 1.5)),
    "jump": (athletics.jump, 1.5, (0, 1)),
    "leap": (athletics.leap, 0.75, (0, 1)),
    "duck": (athletics.duck, 1.75, (0, 1)),
    "throw": (athletics.throw, 1.5, (0, 1)),
}
_FROM_CROWDS = ("idle", "listen", "talk", "sit_down", "seated", "stand_up", "fall", "walk", "run")
STORY_NAMES = (*_FROM_CROWDS, *_MOTIONS)
STORY_LOOPS = (*LOOPS, "guard", "lying")
FISTED = ("guard", "cross", "jab", "kick", "block", "dodge", "stagger", "double_over")


def gait_clip(speed: float, fps: float) -> FigureMotion:
    """One stride at `speed` m/s, from left heel strike to left heel strike."""
    poses, root = gait.cycle(speed, max(2, round(fps / float(gait.strides_per_s(speed)))), fps)
    return solve(poses, root, np.zeros(len(poses)), fps)


@cache
def crowd_motions(fps: float) -> dict[str, FigureMotion]:
    """The motions that crowds play. Those in `LOOPS` end on their first pose."""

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


def story_motion(name: str, fps: float) -> FigureMotion:
    if name not in _MOTIONS:
        return crowd_motions(fps)[name]
    poses_at, seconds, (back, by_s) = _MOTIONS[name]
    times = np.linspace(0, seconds, round(seconds * fps) + 1)
    poses, root = poses_at(times), np.outer(ease(times, 0, by_s), (0, back, 0))
    poses[:, [Control.HIPS, Control.FOOT_L, Control.FOOT_R]] -= root[:, None]
    return solve(poses, root, np.zeros(len(times)), fps)


def walk_along(root: Array, yaw: Array, fps: float) -> FigureMotion:
    """Steps along a root [frame, 3] that ends with `LAST_STEP_S` at rest, as if on level ground."""
    times, level = np.arange(len(root)) / fps, flat(root)
    seconds = max(times[-1] - gait.LAST_STEP_S, 0.2)
    clock = np.linspace(0, seconds, round(seconds * RATE_HZ) + 1)
    route = RootMotion(clock, *RootMotion(times, level, yaw).at(clock))
    poses = gait.step_along(route, times)
    # The feet stay on their prints even if the root was not quite at rest by the route's end.
    planned, facing = route.at(times)
    for control in (Control.FOOT_L, Control.FOOT_R):
        prints = planned + quaternions.rotate(quaternions.about_z(facing), poses[:, control])
        poses[:, control] = quaternions.rotate(quaternions.about_z(-yaw), prints - level)
    return solve(with_soft_knees(poses), level, yaw, fps)
