"""Keyframed motions on the spot: idling, talking, waving, sitting, a shove and a fall.

Each gives control poses at `times` in seconds. All but the fall start and end standing, so any can
follow any other.
"""

from __future__ import annotations

import numpy as np

from ...maths.arrays import Array
from .control_rig import STANDING, Pose, animate, at_ease
from .control_rig import Control as C
from .skeleton import Point
from .splines import ease

BREATH_LOOP_S = 8.0
SIT_S = 1.2  # to sit down, and again to stand up
SEAT_HEIGHT_M = 0.45
SEAT_BEHIND_M = 0.42
STRIKE_S = 1.2
STRIKE_LANDS_S = 0.5
FALL_S = 1.8
_HANDS = (C.HAND_L, C.HAND_R)

Keys = list[tuple[float, Pose]]


def arm(sides: str, hand: Point, elbow: Point, wrist: Point = (0, 0, 0)) -> dict[C, Point]:
    """The controls of the arms in `sides`: "L", "R" or "LR"."""
    parts = {"HAND": hand, "ELBOW": elbow, "WRIST": wrist}
    return {C[f"{name}_{side}"]: value for side in sides for name, value in parts.items()}


def trunk(hips: Point, pelvis: Point, chest: Point, head: Point) -> dict[C, Point]:
    return {C.HIPS: hips, C.PELVIS: pelvis, C.CHEST: chest, C.HEAD: head}


def foot(side: str, footprint: Point, heel_up: float = 0, turn: float = 0) -> dict[C, Point]:
    ankle = C[f"ANKLE_{side}"]
    return {C[f"FOOT_{side}"]: footprint, ankle: (heel_up, 0, STANDING[ankle, 2] + turn)}


def breathing(times: Array) -> Array:
    """Additive idle motion: breath, a shift of weight and a drifting head. It loops."""
    slow, drift, breath = (np.sin(2 * np.pi * n * times / BREATH_LOOP_S) for n in (1, 3, 2))
    offsets = np.zeros((len(times), len(C), 3))
    offsets[:, C.HIPS, 0] = 0.014 * slow
    offsets[:, C.PELVIS, 1] = -1.0 * slow
    offsets[:, C.CHEST] = np.c_[-0.9 * breath, -0.8 * slow, 0.6 * drift]
    offsets[:, C.HEAD] = np.c_[0.7 * drift, 0.8 * slow, 1.5 * breath]
    offsets[:, [C.HAND_L, C.HAND_R], 1] = 0.006 * np.c_[breath, drift]
    return offsets


def listen(times: Array, seconds: float) -> Array:
    """Weight on one leg and head on one side, with a nod now and then. The hands stay quiet."""
    poses = animate(times, [(0, trunk((-0.025, 0, -0.006), (0, 2.5, 0), (0, 0, 0), (1, 4, 0)))])
    poses[:, C.HEAD, 0] += 5 * np.sin(np.pi * np.clip((times % 2.2 - 1.0) / 0.6, 0, 1)) ** 2
    fade_s = min(0.8, seconds / 2)  # in from standing, and out again
    weight = ease(times, 0, fade_s) * ease(times, seconds, seconds - fade_s)
    result: Array = STANDING + weight[:, None, None] * (poses - STANDING)
    return result


def talk(times: Array, seconds: float, seed: int = 0) -> Array:
    """A series of hand gestures, each stressed by a dip of the hands and head."""
    out, down = (0.5, 0.6, -0.8), (0.3, 0.5, -1.0)
    ready = arm("LR", (0.02, -0.25, -0.33), out, (0, 0, 15))
    gestures = [
        ready | arm("R", (0.1, -0.37, -0.15), down, (0, -20, 65)),  # offer
        arm("LR", (0.2, -0.28, -0.2), (0.1, 0.7, -1), (0, -20, 60)),  # open arms
        ready | arm("L", (0.03, -0.3, -0.04), down, (-10, -10, 10)),  # make a point
        arm("LR", (-0.02, -0.34, -0.15), out, (5, -10, 5)),  # so big
        ready | arm("R", (0.24, -0.27, -0.1), down, (0, -25, 45)),  # over there
    ]
    random = np.random.default_rng(seed)
    count = max(1, round((seconds - 0.5) / 0.8))
    span = seconds / (count + 0.6)
    keys: Keys = [(seconds, at_ease())]
    for i in range(count):
        gesture = gestures[(seed + i) % len(gestures)]
        bias = 40 * (gesture[C.HAND_L][2] - gesture[C.HAND_R][2])
        tilt, turn = random.uniform(-5, 5, 2)
        stress = {hand: tuple(np.add(gesture[hand], (0, -0.02, -0.08))) for hand in _HANDS}
        keys += [
            ((i + 0.65) * span, gesture | {C.CHEST: (-1, 0, -bias), C.HEAD: (-4, tilt, turn)}),
            ((i + 1.0) * span, stress | {C.CHEST: (3.5, 0, -bias), C.HEAD: (5, tilt, turn / 2)}),
        ]
    return animate(times, keys)


def _with_arms_up(times: Array, seconds: float, sides: str, top: Pose) -> tuple[Array, Array]:
    """Poses that raise the arms in an arc, hold `top` and drop; and when they are up, 0 to 1."""
    rise = min(0.5, seconds / 2.5)
    halfway = arm(sides, (0.14, -0.33, -0.14), (0.5, 0.4, -1))
    keys: Keys = [(0.55 * rise, halfway), (rise, top), (seconds - 1.2 * rise, top)]
    keys += [(seconds - 0.65 * rise, halfway), (seconds, at_ease())]
    raised = ease(times, 0.6 * rise, 1.2 * rise)
    return animate(times, keys), raised * ease(times, seconds - 0.8 * rise, seconds - 1.4 * rise)


def wave(times: Array, seconds: float) -> Array:
    top = arm("R", (0.25, -0.13, 0.25), (0.8, -0.1, -1), (0, -15, -15))
    top |= trunk((0.015, 0, -0.005), (0, 0, 0), (-2, 4, -3), (-3, -4, 0))
    poses, up = _with_arms_up(times, seconds, "R", top)
    swing = 2 * np.pi * 2.0 * times
    poses[:, C.HAND_R] += np.outer(up * np.sin(swing), (0.09, 0, -0.015))
    poses[:, C.WRIST_R, 0] += 18 * up * np.sin(swing - 0.9)
    return poses


def cheer(times: Array, seconds: float) -> Array:
    """Both arms pump overhead, with a bounce on to the toes."""
    top = arm("LR", (0.19, -0.11, 0.38), (1, -0.3, -0.6)) | {C.CHEST: (-5, 0, 0)}
    poses, up = _with_arms_up(times, seconds, "LR", top | {C.HEAD: (-12, 0, 0)})
    bounce = up * np.sin(2 * np.pi * 1.8 * times)
    poses[:, _HANDS, 2] += 0.09 * bounce[:, None]
    poses[:, C.HIPS, 2] += 0.035 * bounce
    poses[:, [C.ANKLE_L, C.ANKLE_R], 0] = 22 * np.maximum(bounce, 0)[:, None]
    return poses


def sit(times: Array, seconds: float) -> Array:
    """Down on to a seat behind the figure, for `seconds` in all, and up again."""
    seated = trunk((0, SEAT_BEHIND_M, SEAT_HEIGHT_M - 0.84), (-8, 0, 0), (6, 0, 0), (0, 0, 0))
    seated |= arm("LR", (-0.04, -0.25, -0.37), (0.6, 1, -0.3), (0, -20, -75))
    crouched = trunk((0, 0.27, -0.27), (26, 0, 0), (42, 0, 0), (16, 0, 0))
    crouched |= arm("LR", (0.02, -0.28, -0.37), (0.6, 1, -0.3), (0, -15, -45))
    landed: Pose = {C.HIPS: seated[C.HIPS], C.CHEST: (26, 0, 0)}
    down: Keys = [(0.5 * SIT_S, crouched), (0.78 * SIT_S, landed), (SIT_S, seated)]
    up = [(seconds - time, pose) for time, pose in down]
    return animate(times, [*down, *up, (seconds, at_ease())])


def strike(times: Array) -> Array:
    """Wind up, lunge on the left foot, and drive the heel of the right hand into the chest."""
    lands = STRIKE_LANDS_S
    coiled = trunk((-0.02, 0.04, -0.05), (0, 0, -18), (0, 0, -42), (6, 0, -5))
    coiled |= arm("R", (0.1, -0.14, -0.08), (0.6, 0.8, -0.6), (0, -30, -50))
    coiled |= arm("L", (0.03, -0.34, -0.1), (0.4, 0.3, -1))
    thrust = trunk((0.02, -0.31, -0.09), (8, 0, 18), (15, 0, 32), (4, 0, 4))
    thrust |= arm("R", (0.17, -0.48, 0.115), (0.7, 0.2, -1), (0, -55, -65))
    thrust |= arm("L", (0.05, -0.12, -0.26), (0.3, 1, -0.4))
    through = thrust | trunk((0.02, -0.36, -0.11), (10, 0, 22), (19, 0, 38), (6, 0, 5))
    guard = arm("R", (0.05, -0.26, -0.22), (0.5, 0.6, -0.8), (0, 0, -20))
    home, lunge = foot("L", (0.1, 0, 0)), foot("L", (0.12, -0.5, 0))
    keys: Keys = [
        (lands - 0.19, coiled),
        (lands, thrust),
        (lands + 0.12, through),
        (lands + 0.4, guard | {C.HIPS: (-0.02, -0.13, -0.05)}),
        (STRIKE_S, at_ease()),
        (lands - 0.3, home),
        (lands - 0.16, {C.FOOT_L: (0.11, -0.25, 0.07)}),
        (lands - 0.03, lunge),
        (lands + 0.3, lunge),
        (lands + 0.48, {C.FOOT_L: (0.11, -0.25, 0.05)}),
        (STRIKE_S - 0.04, home),
        (lands - 0.15, {C.ANKLE_R: (0, 0, -7)}),
        (lands + 0.1, {C.ANKLE_R: (30, 0, -7)}),
        (lands + 0.45, {C.ANKLE_R: (0, 0, -7)}),
    ]
    return animate(times, keys)


def fall(times: Array) -> Array:
    """Knocked back: a jolt, one stumbling step, down on the seat, flat out. It stays down."""
    jolt = trunk((0, 0.1, -0.02), (-6, 0, 0), (-20, 0, -6), (8, 0, 0))
    jolt |= arm("LR", (0.12, -0.27, -0.36), (0.6, 0.6, -0.7))
    stumble = trunk((0, 0.45, -0.17), (-18, 0, -6), (-26, 4, -10), (-24, 0, -6))
    stumble |= arm("L", (0.24, -0.38, 0.08), (0.7, 0.2, -1))
    stumble |= arm("R", (0.3, -0.33, -0.08), (0.7, 0.2, -1))
    seat = trunk((0, 0.93, -0.81), (-55, 0, 0), (-42, 0, 0), (-15, 0, 0))
    seat |= arm("LR", (0.3, -0.33, -0.05), (0.8, 0.4, -0.7))
    flat = trunk((0, 1.03, -0.835), (-88, 0, 0), (-89, 0, 0), (-72, 0, 0))
    flat |= arm("LR", (0.4, -0.14, -0.14), (0.5, 0.6, -0.6))
    bounce = trunk((0, 1.05, -0.83), (-88, 0, 0), (-84, 0, 0), (-86, 0, 0))
    still = trunk((0, 1.05, -0.838), (-90, 0, 0), (-90, 0, 0), (-92, 0, 0))
    still |= arm("L", (0.4, 0.075, -0.27), (0.8, 0.1, 0.5), (0, -10, 50))
    still |= arm("R", (0.42, 0.075, 0.1), (0.4, 0.1, -1), (0, -10, 0))
    keys: Keys = [
        (0.1, jolt),
        (0.36, stumble),
        (0.7, seat),
        (0.92, flat),
        (1.08, bounce),
        (1.35, still),
        (0.06, foot("R", (-0.1, 0, 0))),
        (0.19, foot("R", (-0.12, 0.22, 0.08))),
        (0.33, foot("R", (-0.14, 0.45, 0))),
        (0.68, foot("R", (-0.14, 0.45, 0), heel_up=-10)),
        (0.95, foot("R", (-0.16, 0.42, 0.17), heel_up=-45)),
        (1.3, foot("R", (-0.18, 0.42, 0), heel_up=-25, turn=-8)),
        (0.3, foot("L", (0.1, 0, 0), heel_up=-25)),
        (0.7, foot("L", (0.14, 0.2, 0.2), heel_up=-50)),
        (0.95, foot("L", (0.17, 0.24, 0.34), heel_up=-75)),
        (1.3, foot("L", (0.2, 0.17, 0.005), heel_up=-62, turn=8)),
    ]
    return animate(times, keys)
