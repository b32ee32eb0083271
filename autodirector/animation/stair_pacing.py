"""Retimes the poses of bodies on stairs, to the cadence that `stair_cadence` finds."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ..maths import quaternions
from ..model.clips import Skeleton
from .foot_lock import PoseBatch
from .foot_planting import TOE_LENGTH
from .kinematics import forward_kinematics, sole_points
from .stair_cadence import find_flights, stair_times
from .stairs import GroundQuery, resampled

MIN_FLIGHT = 0.15  # body heights that a root rises or falls, for stairs to be looked for


def paced_to_stairs(
    skeleton: Skeleton, bodies: PoseBatch, fps: float, ground: GroundQuery
) -> PoseBatch:
    """The poses of bipeds who climb, retimed so that their steps are as long as the treads."""
    climbers = np.flatnonzero(np.ptp(bodies.root[..., 2], axis=0) > MIN_FLIGHT * skeleton.height)
    if len(skeleton.legs) != 2 or not len(climbers):
        return bodies
    roots = bodies.root[:, climbers]
    floors = ground(roots.reshape(-1, 3), np.tile(climbers, len(roots))).reshape(roots.shape[:2])
    hips, rotations, contacts = (t.copy() for t in (bodies.hips, bodies.rotations, bodies.contacts))
    for body, floor in zip(climbers.tolist(), floors.T, strict=True):
        if not find_flights(root := bodies.root[:, body], floor, skeleton.height, fps):
            continue
        soles = sole_points(
            skeleton, *forward_kinematics(skeleton, hips[:, body], rotations[:, body])
        )
        ahead = -soles[..., 1] @ ((1 - TOE_LENGTH) / 2, (1 + TOE_LENGTH) / 2)
        if found := stair_times(root, floor, contacts[:, body], ahead, skeleton.height, fps):
            rows = np.flatnonzero(found[0] != np.arange(len(hips)))
            times, others, shares = (each[rows] for each in found)
            own = hips[None, :, body], rotations[None, :, body], np.zeros(1, int)
            (places, turns), (old_places, old_turns) = (resampled(*own, t) for t in (times, others))
            hips[rows, body] = places + shares[:, None] * (old_places - places)
            rotations[rows, body] = quaternions.slerp(turns, old_turns, shares[:, None])
            contacts[rows, body] = contacts[np.rint(times).astype(int), body]
    return replace(bodies, hips=hips, rotations=rotations, contacts=contacts)
