"""Keyframed jumps, a duck, a throw, and getting up. Each gives control poses at `times`."""

from __future__ import annotations

import numpy as np

from ...maths.arrays import Array
from . import gestures
from .control_rig import Control as C
from .control_rig import Pose, animate, at_ease
from .gestures import Keys, arm, foot, trunk

GET_UP_M = 0.5  # how far behind the mark that it fell from
_BACK = (0.3, 1.0, -0.3)


def _feet(y: float, z: float, heel_up: float = 0) -> dict[C, tuple[float, float, float]]:
    return foot("L", (0.1, y, z), heel_up) | foot("R", (-0.1, y, z), heel_up)


def lying(times: Array) -> Array:
    poses = gestures.fall(np.full(len(times), gestures.FALL_S))
    poses[:, C.CHEST, 0] += 0.8 * np.sin(np.pi * times) ** 2
    return poses


def get_up(times: Array) -> Array:
    """Sits up, draws the feet in, and rolls forward over them."""
    down: Pose = dict(zip(C, map(tuple, lying(np.zeros(1))[0]), strict=True))
    y = GET_UP_M
    propped = trunk((0, 1.03, -0.825), (-52, 0, 0), (-30, 0, 0), (5, 0, 0))
    propped |= arm("LR", (0.14, 0.24, -0.4), (0.4, 1, 0.2), (0, -50, 0))
    sitting = trunk((0, 0.99, -0.81), (-20, 0, 0), (22, 0, 0), (14, 0, 0))
    sitting |= arm("L", (0.04, -0.42, -0.12), (0.6, 0.4, -1))
    sitting |= arm("R", (0.14, 0.02, -0.5), _BACK, (0, -50, 0))
    squat = trunk((0, y + 0.25, -0.56), (30, 0, 0), (52, 0, 0), (24, 0, 0))
    squat |= arm("LR", (0.05, -0.42, -0.2), (0.6, 0.6, -0.8))
    rising = trunk((0, y + 0.13, -0.2), (24, 0, 0), (36, 0, 0), (16, 0, 0))
    rising |= arm("LR", (0.03, -0.24, -0.42), (0.6, 1, -0.3))
    up = {**at_ease(), C.HIPS: (0, y, -0.004), **_feet(y, 0)}
    keys: Keys = [(0, down), (0.5, propped), (1.0, sitting)]
    keys += [(1.5, squat), (1.95, rising), (2.5, up)]
    keys += [(0.3, {c: down[c] for c in (C.FOOT_L, C.ANKLE_L)}), (0.85, foot("L", (0.1, y, 0)))]
    keys += [(0.6, {C.FOOT_L: (0.15, 0.35, 0.06)}), (0.75, {C.FOOT_R: (-0.14, 0.46, 0.05)})]
    keys += [(0.55, {c: down[c] for c in (C.FOOT_R, C.ANKLE_R)}), (1.0, foot("R", (-0.1, y, 0)))]
    return animate(times, keys)


def jump(times: Array) -> Array:
    """Off both feet at 5/12 s, and down again half a second later."""
    off, down = 5 / 12, 11 / 12
    crouch = trunk((0, 0.1, -0.27), (24, 0, 0), (38, 0, 0), (10, 0, 0))
    swung = arm("LR", (0.08, 0.2, -0.46), _BACK)
    spring = trunk((0, 0, 0.03), (2, 0, 0), (4, 0, 0), (-4, 0, 0))
    spring |= arm("LR", (0.1, -0.38, 0.05), (0.6, 0.2, -1))
    ahead = arm("LR", (0.12, -0.36, -0.22), (0.6, 0.5, -0.8))
    keys: Keys = [(0.25, crouch | swung), (off, spring), (down, {C.HIPS: (0, 0.02, -0.02)})]
    keys += [(0.27, _feet(0, 0)), (off, _feet(0, 0, 35)), (down, _feet(0, 0, 12))]
    keys += [((off + down) / 2, _feet(0, 0.1, 25)), (down + 0.07, _feet(0, 0))]
    keys += [(down + 0.15, crouch | ahead), (1.5, at_ease())]
    poses = animate(times, keys)
    flight = np.clip((times - off) / (down - off), 0, 1)
    poses[:, [C.HIPS, C.FOOT_L, C.FOOT_R], 2] += (4 * 0.3 * flight * (1 - flight))[:, None]
    return poses


def leap(times: Array) -> Array:
    """Only the flight of a running jump: a long stride, and the lead foot reaching to land."""
    push = trunk((0, 0, -0.02), (6, 0, -6), (10, 0, 10), (0, 0, 0))
    push |= foot("L", (0.08, -0.25, 0.35), 10) | foot("R", (-0.08, 0.35, 0.06), 55)
    push |= arm("R", (0.03, -0.33, -0.05), (0.4, 0.3, -1)) | arm("L", (0.1, 0.16, -0.36), _BACK)
    split = trunk((0, 0, 0), (8, 0, -10), (14, 0, 14), (2, 0, 0))
    split |= foot("L", (0.08, -0.55, 0.42), -10) | foot("R", (-0.08, 0.52, 0.42), 85)
    split |= arm("R", (0.08, -0.4, 0.1), (0.5, 0.2, -1)) | arm("L", (0.24, 0.24, -0.25), _BACK)
    reach = trunk((0, 0, -0.07), (8, 0, -4), (16, 0, 4), (6, 0, 0))
    reach |= foot("L", (0.08, -0.32, 0.03), -8) | foot("R", (-0.08, 0.25, 0.3), 60)
    reach |= arm("LR", (0.18, -0.22, -0.26), (0.6, 0.6, -0.7))
    return animate(times, [(0, push), (0.3, split), (0.42, split), (0.75, reach)])


def duck(times: Array) -> Array:
    """Down on the heels with the head covered. It is lowest from half a second to one."""
    low = trunk((0, 0.2, -0.5), (34, 0, 0), (60, 0, 0), (62, 0, 0))
    low |= arm("LR", (-0.07, -0.16, 0.33), (0.5, -1, -0.2), (0, 20, 0))
    halfway = arm("LR", (0.05, -0.33, -0.08), (0.6, 0.2, -1))
    keys: Keys = [(0.2, halfway), (0.45, low), (1.0, low), (1.35, halfway), (1.75, at_ease())]
    return animate(times, keys)


def throw(times: Array) -> Array:
    """Overarm. The right hand lets go at two thirds of a second."""
    wound = trunk((-0.03, 0.06, -0.03), (-2, 0, -24), (-8, 0, -52), (-4, 0, -6))
    wound |= arm("R", (0.27, 0.08, 0.2), (1, 0.1, -0.6), (0, -30, -40))
    wound |= arm("L", (0.22, -0.38, -0.02), (0.4, 0.3, -1))
    loosed = trunk((0.02, -0.18, -0.05), (6, 0, 12), (12, 0, 20), (0, 0, 2))
    loosed |= arm("R", (0.16, -0.3, 0.34), (1, -0.2, -0.6), (0, 0, -60))
    loosed |= arm("L", (0.08, -0.1, -0.32), _BACK)
    through = trunk((0.02, -0.24, -0.07), (12, 0, 20), (24, 0, 34), (6, 0, 4))
    through |= arm("R", (0.02, -0.44, -0.18), (0.8, 0.3, -0.6), (0, 20, -50))
    keys: Keys = [(0.2, arm("R", (0.14, -0.26, -0.1), (0.6, 0.4, -1))), (0.46, wound)]
    keys += [(2 / 3, loosed), (0.85, through), (1.5, at_ease())]
    for start, end, y, new in ((0.32, 0.6, 0, -0.38), (1.05, 1.4, -0.38, 0)):
        keys += [(start, foot("L", (0.1, y, 0))), (end, foot("L", (0.1, new, 0)))]
        keys += [((start + end) / 2, {C.FOOT_L: (0.11, -0.19, 0.055)})]
    return animate(times, keys)
