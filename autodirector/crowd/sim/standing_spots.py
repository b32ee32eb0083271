"""Chooses places to stand: in a region, in sight, and with room round them."""

from __future__ import annotations

import numpy as np

from ...maths.arrays import Array
from ...navigation.grid import NavGrid
from ..spawn.scatter import Discs
from .state import Bodies

TRIES = 28
ROOMY_M = 0.8  # a gap between two people that is as good as any wider one


def choose_spots(
    grid: NavGrid,
    inside: Array,
    bodies: Bodies,
    agents: Array,
    wanted: Array,
    taken: Discs,
    random: np.random.Generator,
) -> tuple[Array, Discs]:
    """The agents that found a place, about `wanted` metres on, and their places.

    `inside` tells for each node whether it is in the region.
    """
    shape = (len(agents), TRIES)
    reach = (wanted[:, None] + 1) * random.uniform(0.01, 1.6, shape) ** 0.6
    turns = random.normal(0, 1, shape) * np.linspace(0.3, 1.6, TRIES)
    starts = np.repeat(bodies.place[agents], TRIES)
    points = starts + (reach * np.exp(1j * (bodies.heading[agents, None] + turns))).ravel()
    radii = np.repeat(bodies.comfort[agents], TRIES)
    nodes = grid.walk(starts, np.repeat(bodies.z[agents], TRIES), points, float(radii.mean()))
    spots = Discs(points, grid.z[nodes], radii)
    room = np.minimum(2 * (grid.clearance[nodes] - radii), ROOMY_M)
    room[~inside[nodes]] = -1
    valid = np.flatnonzero(room > 0)
    near, _, gaps = spots[valid].gaps(taken, ROOMY_M)
    np.minimum.at(room, valid[near], gaps.astype(room.dtype))
    room = room.reshape(shape)
    scores = 2.5 * np.sqrt(room.clip(0)) - 2 * np.abs(reach / (wanted[:, None] + 1) - 1)
    scores = np.where(room > 0, scores - 0.6 * np.abs(turns), -np.inf)
    found = np.isfinite(scores.max(axis=1))
    spots = spots[(np.arange(len(agents)) * TRIES + scores.argmax(axis=1))[found]]
    first = spots.apart(0.3)
    return agents[found][first], spots[first]
