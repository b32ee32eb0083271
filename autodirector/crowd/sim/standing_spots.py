"""Chooses where agents will stand in a goal region, by scoring random samples ahead of each."""

from __future__ import annotations

import numpy as np

from ...maths.arrays import Array
from ...navigation.grid import NavGrid
from ..spawn.scatter import Discs
from .state import Bodies

SAMPLES = 28
ROOMY_M = 0.8  # a gap between two people that is as good as any wider one
ROOM_WEIGHT, DISTANCE_WEIGHT, TURN_WEIGHT = 2.5, 2, 0.6
REACH_RANGE, TURN_SPREADS_RAD = (0.01, 1.6), (0.3, 1.6)  # of the samples' distances and turns
MIN_GAP_M = 0.3  # between spots chosen together


def choose_spots(
    grid: NavGrid,
    inside: Array,
    bodies: Bodies,
    agents: Array,
    wanted: Array,
    taken: Discs,
    random: np.random.Generator,
) -> tuple[Array, Discs]:
    """The agents that found a spot about `wanted` metres ahead, in plain sight, and the spots.

    `inside` [node] marks the region.
    """
    shape = (len(agents), SAMPLES)
    reach = (wanted[:, None] + 1) * random.uniform(*REACH_RANGE, shape) ** 0.6
    turns = random.normal(0, 1, shape) * np.linspace(*TURN_SPREADS_RAD, SAMPLES)
    starts = np.repeat(bodies.place[agents], SAMPLES)
    points = starts + (reach * np.exp(1j * (bodies.heading[agents, None] + turns))).ravel()
    radii = np.repeat(bodies.comfort[agents], SAMPLES)
    nodes = grid.walk(starts, np.repeat(bodies.z[agents], SAMPLES), points, float(radii.mean()))
    spots = Discs(points, grid.z[nodes], radii)
    room = np.minimum(2 * (grid.clearance[nodes] - radii), ROOMY_M)
    room[~inside[nodes]] = -1
    valid = np.flatnonzero(room > 0)
    near, _, gaps = spots[valid].gaps(taken, ROOMY_M)
    np.minimum.at(room, valid[near], gaps.astype(room.dtype))
    room = room.reshape(shape)
    errors = np.abs(reach / (wanted[:, None] + 1) - 1)
    scores = ROOM_WEIGHT * np.sqrt(room.clip(0)) - DISTANCE_WEIGHT * errors
    scores = np.where(room > 0, scores - TURN_WEIGHT * np.abs(turns), -np.inf)
    found = np.isfinite(scores.max(axis=1))
    spots = spots[(np.arange(len(agents)) * SAMPLES + scores.argmax(axis=1))[found]]
    first = spots.apart(MIN_GAP_M)
    return agents[found][first], spots[first]
