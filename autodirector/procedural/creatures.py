"""The built-in bird and fish: skeleton, faceted mesh and looping clips. Each faces -Y."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from ..maths import quaternions
from ..maths.arrays import Array
from ..model.clips import LABELS, Clip, Skeleton

SIDES = 6
Ring = tuple[float, float, float, float, int, int]  # y, z, half width, half height, bone, colour
Corner = tuple[float, float, float, int]  # x, y, z, bone


@dataclass(frozen=True, eq=False)
class Creature:
    name: str
    skeleton: Skeleton
    colours: dict[str, str]
    rings: tuple[Ring, ...]
    blades: tuple[tuple[int, tuple[Corner, ...]], ...]  # the colour and outline of wings and fins
    # Each clip's seconds, and its hips and Euler angles [frame, bone, 3] by the phase in radians.
    motions: dict[str, tuple[float, Callable[[Array], tuple[Array, Array]]]]
    size: float = 1.0

    def sized(self, height: float) -> Creature:
        """A copy scaled to `height` metres. A height of 0 leaves it unchanged."""
        own = self.skeleton.height
        size = height / own or 1
        skeleton = replace(self.skeleton, rest=self.skeleton.rest * size, height=own * size)
        return replace(self, skeleton=skeleton, size=self.size * size)

    def skin(self) -> tuple[list[Corner], list[list[int]], list[int]]:
        """Vertices, faces, and the colour of each face."""
        turns = np.linspace(0, 2 * np.pi, SIDES, endpoint=False).tolist()
        vertices = [
            (float(wide * np.sin(turn)), y, z + float(high * np.cos(turn)), bone)
            for y, z, wide, high, bone, _ in self.rings
            for turn in turns
        ]
        faces, colours = [], []
        for ring in range(len(self.rings) - 1):
            for side in range(SIDES):
                a, b = ring * SIDES + side, ring * SIDES + (side + 1) % SIDES
                faces.append([a, b, b + SIDES, a + SIDES])
                colours.append(self.rings[ring][5])
        for colour, outline in self.blades:
            for corner in outline:
                vertices += [] if corner in vertices else [corner]
            faces.append([vertices.index(corner) for corner in outline])
            colours.append(colour)
        size = self.size
        return [(x * size, y * size, z * size, bone) for x, y, z, bone in vertices], faces, colours

    def clips(self, fps: float) -> list[Clip]:
        found = []
        for name, (seconds, motion) in self.motions.items():
            hips, angles = motion(np.linspace(0, 2 * np.pi, max(round(seconds * fps), 4) + 1))
            still, no_legs = np.zeros(len(hips)), np.zeros((len(hips), 0), bool)
            tables = hips * self.size, quaternions.from_euler(angles), no_legs
            labels = np.full(len(hips), LABELS.index("other"), np.int8)
            found.append(Clip(name, fps, 0 * hips, still, *tables, labels, True))
        return found


def _wings(beat: float, raised: float) -> Callable[[Array], tuple[Array, Array]]:
    def motion(phase: Array) -> tuple[Array, Array]:
        angles = np.zeros((len(phase), 6, 3))
        inner, outer = raised + beat * np.cos(phase), beat * 0.7 * np.cos(phase - 1.1) - raised
        angles[:, 1:5, 1] = np.c_[-inner, -outer, inner, outer]  # the tip trails the wing
        angles[:, 5, 0] = 0.15 * beat * np.sin(phase)
        return np.outer(-0.02 * beat * np.cos(phase), (0, 0, 1)), angles

    return motion


def _wing(side: int, inner: int) -> tuple[tuple[int, tuple[Corner, ...]], ...]:
    shoulder = (side * 0.03, -0.07, 0.08, 0), (side * 0.03, 0.06, 0.075, 0)
    wrist = (side * 0.19, -0.1, 0.08, inner), (side * 0.19, 0.04, 0.08, inner)
    hand = (side * 0.33, -0.05, 0.08, inner + 1), (side * 0.32, 0.04, 0.08, inner + 1)
    outlines = (
        (1, (shoulder[0], wrist[0], wrist[1], shoulder[1])),
        (1, (wrist[0], hand[0], hand[1], wrist[1])),
        (2, (hand[0], (side * 0.44, 0.05, 0.08, inner + 1), hand[1])),
    )
    return tuple((colour, outline[::side]) for colour, outline in outlines)


def _swim(phase: Array) -> tuple[Array, Array]:
    angles = np.zeros((len(phase), 3, 3))
    angles[..., 2] = np.sin(phase[:, None] - (0, 1.2, 2.2)) * (0.09, 0.3, 0.5)
    return np.zeros((len(phase), 3)), angles


_WING_JOINTS = [(x, -0.03, 0.08) for x in (0.03, 0.19, -0.03, -0.19)]
_TAIL_BASE = (-0.02, 0.11, 0.068, 0), (0.02, 0.11, 0.068, 0)
_TAIL_TIP = (0.055, 0.24, 0.068, 5), (-0.055, 0.24, 0.068, 5)
BIRD = Creature(
    "Bird",
    Skeleton(
        ("Body", "Wing.L", "Tip.L", "Wing.R", "Tip.R", "Tail"),
        (-1, 0, 1, 0, 3, 0),
        np.array([(0, 0, 0.06), *_WING_JOINTS, (0, 0.12, 0.065)]),
        (),
        0.14,
    ),
    {"breast": "#e8e6e1", "wing": "#7d8590", "tip": "#24262b", "beak": "#e0a030"},
    (
        (-0.235, 0.072, 0.001, 0.001, 0, 3),
        (-0.19, 0.078, 0.009, 0.009, 0, 0),
        (-0.16, 0.082, 0.026, 0.026, 0, 0),
        (-0.12, 0.072, 0.026, 0.028, 0, 0),
        (-0.05, 0.056, 0.046, 0.046, 0, 0),
        (0.04, 0.056, 0.04, 0.038, 0, 0),
        (0.14, 0.066, 0.016, 0.008, 5, 0),
        (0.16, 0.066, 0.001, 0.001, 5, 0),
    ),
    (*_wing(1, 1), *_wing(-1, 3), (1, (*_TAIL_BASE, *_TAIL_TIP))),
    {"flap": (0.37, _wings(0.7, 0.15)), "glide": (1.0, _wings(0.04, 0.18))},
)
FISH = Creature(
    "Fish",
    Skeleton(
        ("Body", "Flank", "Tail"),
        (-1, 0, 1),
        np.array([(0, -0.06, 0.06), (0, 0, 0.06), (0, 0.1, 0.06)]),
        (),
        0.12,
    ),
    {"scales": "#9fb8c8", "fin": "#d9b23c"},
    (
        (-0.17, 0.055, 0.001, 0.001, 0, 0),
        (-0.13, 0.058, 0.016, 0.03, 0, 0),
        (-0.06, 0.06, 0.026, 0.05, 0, 0),
        (0.02, 0.06, 0.022, 0.044, 1, 0),
        (0.1, 0.06, 0.007, 0.014, 1, 1),
        (0.13, 0.06, 0.001, 0.001, 2, 1),
    ),
    (
        (1, ((0, 0.1, 0.06, 1), (0, 0.19, 0.115, 2), (0, 0.16, 0.06, 2), (0, 0.19, 0.005, 2))),
        (1, ((0, -0.06, 0.105, 0), (0, -0.01, 0.135, 1), (0, 0.05, 0.09, 1))),
    ),
    {"swim": (0.5, _swim)},
)
