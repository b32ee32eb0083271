"""The figure's skinned mesh: trunk, limbs, hands and shoes, joined with the head."""

from __future__ import annotations

from functools import lru_cache

import numpy as np

from ...maths import quaternions
from ...maths.arrays import Array
from .appearance import Look
from .head import head_mesh
from .loft import LoftedMesh, Skin, both_sides, cord, join, loft, oval
from .skeleton import ARM_SPLAY, FORWARD, REST


@lru_cache(maxsize=32)
def body_mesh(look: Look, fists: bool = False) -> LoftedMesh:
    """The whole figure in its rest pose. It has the same vertices with its hands open or shut."""
    limbs = both_sides(_arm(look), _hand(fists), _leg(), _shoe())
    return join([_trunk(look), head_mesh(look), limbs])


def _blend(a: str, b: str, share: float = 0.5) -> Skin:
    return {a: 1 - share, b: share}


def _trunk(look: Look) -> LoftedMesh:
    waist, chest, neck = (0.84, 0.92, 0.88) if look.slender else (1.0, 1.0, 1.0)
    bust = 0.012 * look.slender
    seat = {"Hips": 0.6, "UpperLeg.L": 0.2, "UpperLeg.R": 0.2}
    # Height, half width, half depth and shift backward.
    sections: list[tuple[float, float, float, float, Skin, str]] = [
        (0.825, 0.06, 0.05, 0.005, seat, "trousers"),
        (0.88, 0.158, 0.098, 0.008, "Hips", "trousers"),
        (0.965, 0.16, 0.102, 0.006, "Hips", "shirt"),
        (0.955, 0.175, 0.116, 0.004, "Hips", "shirt"),
        (0.985, 0.17, 0.114, 0.003, "Hips", "shirt"),
        (1.09, 0.152 * waist, 0.106 * waist, 0.0, _blend("Hips", "Spine", 0.75), "shirt"),
        (1.2, 0.158 * chest, 0.11 * chest, -0.003, _blend("Spine", "Chest"), "shirt"),
        (1.29, 0.17 * chest, 0.114 * chest + bust, -0.003 - bust, "Chest", "shirt"),
        (1.375, 0.172 * chest, 0.094 * chest, 0.002, "Chest", "shirt"),
        (1.43, 0.135 * chest, 0.074, 0.006, "Chest", "shirt"),
        (1.462, 0.068 * neck, 0.064 * neck, 0.005, "Chest", "whites"),
        (1.476, 0.06 * neck, 0.06 * neck, 0.005, _blend("Chest", "Neck", 0.3), "whites"),
        (1.465, 0.048 * neck, 0.048 * neck, 0.005, _blend("Chest", "Neck"), "skin"),
        (1.56, 0.046 * neck, 0.048 * neck, 0.005, _blend("Neck", "Head", 0.8), "skin"),
    ]
    rings = np.array([oval((0, y, z), (x, 0, 0), (0, d, 0), 12) for z, x, d, y, *_ in sections])
    # The neckline dips at the front.
    rings[10:13, :, 2] += 0.22 * rings[10:13, :, 1] - 0.004
    return loft(rings, [section[4] for section in sections], [section[5] for section in sections])


def _splayed(points: Array, joint: str) -> Array:
    """Points modelled on an arm that hangs straight down from `joint`, rotated to the A-pose."""
    splay = quaternions.from_axis_angle(FORWARD, ARM_SPLAY)
    result: Array = REST[joint] + quaternions.rotate(splay, points)
    return result


def _arm(look: Look) -> LoftedMesh:
    upper, lower, hand = "UpperArm.L", "LowerArm.L", "Hand.L"
    # Distance from the shoulder, and radius.
    sections: list[tuple[float, float, Skin, str]] = [
        (-0.08, 0.046, "Chest", "shirt"),
        (-0.03, 0.058, _blend("Shoulder.L", upper, 0.3), "shirt"),
        (0.01, 0.058, _blend("Shoulder.L", upper, 0.75), "shirt"),
        (0.08, 0.056, upper, "shirt"),
    ]
    if look.long_sleeves:
        sections += [
            (0.23, 0.047, _blend(upper, lower, 0.05), "shirt"),
            (0.28, 0.047, _blend(upper, lower), "shirt"),
            (0.33, 0.045, _blend(upper, lower, 0.95), "shirt"),
            (0.495, 0.036, lower, "shirt"),
            (0.49, 0.027, lower, "skin"),
        ]
    else:
        sections += [
            (0.17, 0.053, upper, "shirt"),
            (0.16, 0.043, upper, "skin"),
            (0.24, 0.039, _blend(upper, lower, 0.05), "skin"),
            (0.28, 0.039, _blend(upper, lower), "skin"),
            (0.34, 0.04, _blend(upper, lower, 0.95), "skin"),
        ]
    sections.append((0.535, 0.024, _blend(lower, hand), "skin"))
    girth = 0.88 if look.slender else 1.0
    path = [(0.0, 0.0, -section[0]) for section in sections]
    # The sleeve curves over into the trunk, for a sloping shoulder with no seam to open.
    path[:3] = (-0.08, 0, 0.058), (-0.032, 0, 0.004), (-0.008, 0, -0.03)
    rings = cord(path, [girth * section[1] for section in sections], (0, 1, 0), 10)
    return loft(_splayed(rings, upper), [s[2] for s in sections], [s[3] for s in sections])


def _hand(fist: bool) -> LoftedMesh:
    """The left hand, with its palm to the thigh and its thumb forward."""
    palm = [(0.01, 0.018, 0.022), (-0.04, 0.02, 0.042), (-0.09, 0.015, 0.045)]
    parts = [np.array([oval((0, 0, z), (x, 0, 0), (0, y, 0), 8) for z, x, y in palm])]
    for y, reach in ((-0.03, 0.074), (-0.01, 0.08), (0.01, 0.075), (0.029, 0.06)):
        middle, tip = (-0.004, 1.08 * y, -0.085 - reach / 2), (-0.024, 1.1 * y, -0.085 - reach)
        path, radii = [(0, y, -0.07), middle, tip], (0.012, 0.0115, 0.009)
        if fist:
            path = [(0, y, -0.08), (-0.034, y, -0.09), (-0.03, y, -0.045)]
            radii = (0.017, 0.019, 0.015)
        parts.append(cord(path, radii, (0, 1, 0), 5))
    thumb = [(-0.004, -0.018, -0.018), (-0.014, -0.05, -0.055), (-0.022, -0.06, -0.095)]
    if fist:
        thumb[1:] = (-0.026, -0.044, -0.048), (-0.046, -0.026, -0.078)
    parts.append(cord(thumb, (0.017, 0.014, 0.01), (1, 0, 0), 5))
    return join([loft(_splayed(rings, "Hand.L"), "Hand.L", "skin") for rings in parts])


def _leg() -> LoftedMesh:
    upper, lower = "UpperLeg.L", "LowerLeg.L"
    # Height, radius, distance from the middle and shift backward.
    sections: list[tuple[float, float, float, float, Skin]] = [
        (0.96, 0.07, 0.08, 0.005, _blend("Hips", upper, 0.2)),
        (0.88, 0.088, 0.082, 0.004, _blend("Hips", upper, 0.65)),
        (0.77, 0.084, 0.088, 0.0, upper),
        (0.57, 0.065, 0.09, -0.002, _blend(upper, lower, 0.05)),
        (0.5, 0.063, 0.09, -0.004, _blend(upper, lower)),
        (0.43, 0.06, 0.09, 0.003, _blend(upper, lower, 0.95)),
        (0.33, 0.06, 0.09, 0.008, lower),
        (0.11, 0.047, 0.09, 0.003, lower),
        (0.09, 0.048, 0.09, 0.003, _blend(lower, "Foot.L", 0.3)),
    ]
    rings = [oval((x, y, z), (r, 0, 0), (0, 1.05 * r, 0), 10) for z, r, x, y, _ in sections]
    return loft(rings, [section[4] for section in sections], "trousers")


def _shoe() -> LoftedMesh:
    # From heel to tip: place, half width and height.
    sections: list[tuple[float, float, float, Skin]] = [
        (0.062, 0.028, 0.075, "Foot.L"),
        (0.035, 0.042, 0.115, "Foot.L"),
        (-0.035, 0.044, 0.11, "Foot.L"),
        (-0.12, 0.05, 0.06, _blend("Foot.L", "Toe.L", 0.7)),
        (-0.17, 0.043, 0.048, "Toe.L"),
        (-0.195, 0.024, 0.032, "Toe.L"),
    ]
    outline = [(1, 0), (1.04, 0.3), (0.6, 1), (-0.6, 1), (-1.04, 0.3), (-1, 0)]
    middle = REST["Foot.L"][0]
    rings = [[(middle + u * x, y, v * z) for u, v in outline] for y, x, z, _ in sections]
    return loft(rings, [section[3] for section in sections], "shoes")
