"""The pieces of the set that were built to be seen behind the action, and tell where it is."""

from __future__ import annotations

import numpy as np

from ...maths.arrays import UP, Array, length, ramp
from ...maths.boxes import axis_scales, distance_to_box
from ...model.scene_model import SceneModel

MAX_LANDMARKS = 24
SEEN_RADIANS = (0.03, 0.4)  # its height, from a stage's length behind the action
MIN_THICKNESS = 0.03  # over its longest side; any less, and it is a wall, a floor or a lamp
AROUND_STAGES = (5.0, 12.0)  # a box this long with the action inside is a sky or a landscape
BESIDE = 1.1 * np.r_[np.eye(3)[:2], -np.eye(3)[:2]]  # where ground is looked for, in its half sides
STANDING_HEIGHTS = 2.0  # with no ground this far under its middle, it is a spare
ALIKE_LN, KIND_EXPONENT = 0.3, 0.7  # one of a forest says less than the only tower


def fixture_boxes(world: SceneModel) -> tuple[Array, Array, Array]:
    """The fixtures' poses [fixture, 3, 4], half sides [fixture, 3] and heights in the world."""
    poses = np.array([box.pose for box in world.fixtures]).reshape(-1, 3, 4)
    halves = np.array([box.halves for box in world.fixtures]).reshape(-1, 3)
    return poses, halves, 2 * (np.abs(poses[:, 2, :3]) * halves).sum(axis=1)


def count_of_kind(sides: Array) -> Array:
    """[box]: how many of these boxes have about its `sides` [box, 3], in any order."""
    logs = np.log(np.sort(sides, axis=1) + 1e-6)
    result: Array = (np.abs(logs[:, None] - logs).max(axis=2, initial=0) < ALIKE_LN).sum(axis=1)
    return result


def find_landmarks(world: SceneModel, centres: Array, stages: Array) -> tuple[Array, Array]:
    """Their middles [landmark, 3], and masses [sample, landmark] that sum to 1 at most, for an
    action that is at `centres` and has the size `stages`."""
    poses, halves, heights = fixture_boxes(world)
    sides = np.sort(2 * halves * axis_scales(poses), axis=1) + 1e-6
    away = length(poses[:, :, 3] - centres[:, None]) + stages[:, None]
    masses = ramp(heights / away, *SEEN_RADIANS) * (sides[:, 0] > MIN_THICKNESS * sides[:, 2])
    encloses = (distance_to_box(poses, halves, centres[:, None]) == 0).any(axis=0)
    masses *= 1 - encloses * ramp(sides[:, 2] / stages.mean(), *AROUND_STAGES)
    beside = poses[:, None, :, 3] + BESIDE * (np.abs(poses[..., :3]) @ halves[..., None]).swapaxes(
        1, 2
    )
    under = beside - UP * STANDING_HEIGHTS * heights[:, None, None]
    grounded = world.solid.cast(beside.reshape(-1, 3), under.reshape(-1, 3)).blocked
    masses *= grounded.reshape(-1, len(BESIDE)).any(axis=1)
    masses /= count_of_kind(sides) ** KIND_EXPONENT
    kept = np.argsort(-masses.max(axis=0), kind="stable")[:MAX_LANDMARKS]
    masses = masses[:, kept]
    return poses[kept, :, 3], masses / np.maximum(masses.sum(axis=1, keepdims=True), 1)
