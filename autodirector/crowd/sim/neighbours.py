"""Neighbour search for collision avoidance. Idle agents look only for moving obstacles."""

from __future__ import annotations

import numpy as np

from ...maths.arrays import Array
from ...maths.spatial_hash import pairs_within
from ..spawn.scatter import STOREY_M
from .collision_avoidance import HORIZON_S, SIGHT_M, TRUNK_M
from .moving_obstacles import MovingObstacles
from .state import Bodies

MAX_SIGHT_M = 30.0
OBSTACLE_SIGHT_FACTOR = 1.7  # they never yield, so they must be seen sooner


def find_neighbours(bodies: Bodies, obstacles: MovingObstacles) -> tuple[Array, Array]:
    """Index pairs: agents in rising order, and the bodies within sight of each."""
    agents = len(bodies) - len(obstacles)
    places = bodies.place[:agents]
    sight = SIGHT_M * max(float(bodies.core[:agents].max(initial=0)) / (1.1 * TRUNK_M), 0.5)
    actors = np.arange(agents, agents + obstacles.actors)
    reach = bodies.core[actors] + sight + HORIZON_S * np.abs(bodies.velocity[actors])
    farthest = min(reach.max(initial=1), MAX_SIGHT_M)
    actor, agent = pairs_within(bodies.place[actors], places, farthest)
    level = obstacles.level_with(actor, bodies.z[actors[actor]], bodies.z[agent])
    found = [(agent[level], actors[actor[level]])]

    alert = ((bodies.pace > 0) | (bodies.stood_s == 0) | (bodies.push != 0))[:agents]
    alert[agent[level]] = True
    others = np.arange(agents + obstacles.actors, len(bodies))
    disturbers = np.r_[others[bodies.velocity[others] != 0], np.flatnonzero(bodies.stuck_s > 1)]
    idle = np.flatnonzero(~alert)
    far_sight = OBSTACLE_SIGHT_FACTOR * sight
    disturbed, _ = pairs_within(places[idle], bodies.place[disturbers], far_sight)
    alert[idle[disturbed]] = True
    active = np.flatnonzero(alert)
    for seen, span in ((others, far_sight), (np.arange(agents), sight)):
        i, j = pairs_within(places[active], bodies.place[seen], span)
        i, j = active[i], seen[j]
        kept = (i != j) & (np.abs(bodies.z[i] - bodies.z[j]) < STOREY_M)
        found.append((i[kept], j[kept]))
    i, j = (np.concatenate(column) for column in zip(*found, strict=True))
    order = np.argsort(i, kind="stable")
    return i[order], j[order]
