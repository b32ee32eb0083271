"""The figure's bones, and motion as tables of [frame, bone].

At rest the figure stands at the origin and faces -Y, with its left hand towards +X. Rotations are
local to the parent, but about the figure's own axes: no bone has a roll here.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ...maths.arrays import Array

Point = tuple[float, float, float]

FORWARD = np.array((0.0, -1.0, 0.0))
MIRROR = np.array((-1.0, 1.0, 1.0))
EYE_HEIGHT_M = 1.615
ARM_SPLAY = np.radians(30)
# Where the sole rolls, measured from the footprint: the ground under the ankle.
HEEL = np.array((0.0, 0.06, 0.0))
BALL = np.array((0.0, -0.12, 0.0))


@dataclass(frozen=True)
class FigureBone:
    name: str
    parent: str | None
    head: Point
    tail: Point


def _down_the_arm(metres: float) -> Point:
    return (0.175 + metres * np.sin(ARM_SPLAY), 0.0, 1.395 - metres * np.cos(ARM_SPLAY))


def _chain(parent: str | None, names: list[str], joints: list[Point]) -> list[FigureBone]:
    return list(map(FigureBone, names, [parent, *names], joints, joints[1:]))


def _limbs(side: str, sign: float) -> list[FigureBone]:
    arm = [(0.03, 0.0, 1.41), *map(_down_the_arm, (0.0, 0.28, 0.53, 0.69))]
    leg = [(0.09, 0.0, z) for z in (0.92, 0.5, 0.08)] + [(0.09, y, 0.015) for y in (-0.12, -0.19)]
    arm, leg = ([(sign * x, y, z) for x, y, z in joints] for joints in (arm, leg))
    arm_names = [f"{name}.{side}" for name in ("Shoulder", "UpperArm", "LowerArm", "Hand")]
    leg_names = [f"{name}.{side}" for name in ("UpperLeg", "LowerLeg", "Foot", "Toe")]
    return _chain("Chest", arm_names, arm) + _chain("Hips", leg_names, leg)


_SPINE_JOINTS = [(0.0, 0.0, z) for z in (0.95, 1.06, 1.22, 1.45, 1.53, 1.75)]
_SPINE = _chain(None, ["Hips", "Spine", "Chest", "Neck", "Head"], _SPINE_JOINTS)
BONES = (*_SPINE, *_limbs("L", 1.0), *_limbs("R", -1.0))  # parents come before their children
INDEX = {bone.name: index for index, bone in enumerate(BONES)}
PARENTS = tuple(INDEX[bone.parent] if bone.parent else -1 for bone in BONES)
REST = {bone.name: np.array(bone.head) for bone in BONES}


@dataclass(frozen=True)
class FigureMotion:
    """A clip or a whole performance. A loop's last frame repeats its first pose."""

    fps: float
    root: Array  # [frame, 3] the ground under the figure
    yaw: Array  # [frame] radians about Z; at 0 the figure faces -Y
    hips: Array  # [frame, 3] offset from rest, in the root's space
    rotations: Array  # [frame, bone, 4]
