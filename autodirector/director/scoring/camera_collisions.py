"""Collisions: whether a finished camera is in the set or an actor, and in which."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from ...maths.arrays import Array, length
from ...model.geometry import RayCaster
from ...model.scene_model import SceneModel
from ...spatial.occlusion import distance_to_actor

COLLISION_CLEARANCES = 0.8  # of 'clearance_m': fitting keys moves a camera a little
TOUCHING_M = 0.08
# A camera's step is a cut if it exceeds LEAP_M plus LEAP_STEPS times the longer adjacent step.
LEAP_M, LEAP_STEPS = 0.5, 3
AROUND = np.r_[np.eye(3), -np.eye(3)]

Gaps = Callable[[Array, float], Array]  # [point]: metres to the nearest obstacle, up to a reach


def find_collisions(
    solid: RayCaster, gaps: Gaps, positions: Array, clearance_m: float, *, lenient: bool
) -> Array:
    """[frame]: whether the camera is too near an obstacle, or has just moved through the set.

    If `lenient`, as for an artist's camera, only nearly touching counts as too near, and a sudden
    jump through the set is taken for a cut.
    """
    through = solid.cast(positions[:-1], positions[1:]).blocked
    if lenient:
        steps = length(np.diff(positions, axis=0))
        beside = np.maximum(np.r_[0, steps][:-1], np.r_[steps, 0][1:])
        through = through & (steps < LEAP_M + LEAP_STEPS * beside)
    least = _touching_m(clearance_m) if lenient else COLLISION_CLEARANCES * clearance_m
    result: Array = (gaps(positions, clearance_m) < least) | np.r_[False, through]
    return result


def _touching_m(clearance_m: float) -> float:
    return min(TOUCHING_M, COLLISION_CLEARANCES * clearance_m)


def touched_object(solid: RayCaster, positions: Array, row: int) -> str:
    return solid.owner(positions[row], positions[max(row - 1, 0)]) or "the set"


def touched_actor(world: SceneModel, frame: Array, place: Array, clearance_m: float) -> str:
    """The name of the actor touched at `place` [1, 3] on `frame` [1], or else "the crowd"."""
    reach = _touching_m(clearance_m)
    touched = (a for a in world.actors if distance_to_actor(a, frame, place, reach)[0] < reach)
    return next((actor.name for actor in touched if actor.present[frame[0]]), "the crowd")


def is_inside(world: SceneModel, place: Array, name: str) -> bool:
    """Whether a point is enclosed by the named object of the set, by rays along the six axes."""
    solid, ends = world.solid, place + 2 * world.reach * AROUND
    if not solid.cast(np.tile(place, (len(ends), 1)), ends).blocked.all():
        return False
    return sum(solid.owner(place, end) == name for end in ends) >= len(ends) - 1  # bar the floor
