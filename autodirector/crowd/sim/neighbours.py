"""Who has to mind whom. Those who stand at ease mind only outsiders, and so cost little."""

from __future__ import annotations

import numpy as np

from ...maths.arrays import Array
from ...maths.spatial_hash import pairs_within
from .collision_avoidance import HORIZON_S, SIGHT_M, TRUNK_M
from .moving_obstacles import Outsiders
from .state import STOREY_M, Bodies

MAX_SIGHT_M = 30.0
FIRM_SIGHT = 1.7  # those who will not yield have to be seen this much sooner


def neighbours(bodies: Bodies, outsiders: Outsiders) -> tuple[Array, Array]:
    """Agents in rising order, and for each a body that it can see."""
    agents = len(bodies) - len(outsiders)
    places = bodies.place[:agents]
    sight = SIGHT_M * max(float(bodies.core[:agents].max(initial=0)) / (1.1 * TRUNK_M), 0.5)
    actors = np.arange(agents, agents + outsiders.actors)
    reach = bodies.core[actors] + sight + HORIZON_S * np.abs(bodies.velocity[actors])
    actor, seer = pairs_within(bodies.place[actors], places, min(reach.max(initial=1), MAX_SIGHT_M))
    level = outsiders.level_with(actor, bodies.z[actors[actor]], bodies.z[seer])
    found = [(seer[level], actors[actor[level]])]

    alert = ((bodies.pace > 0) | (bodies.stood == 0) | (bodies.claim != 0))[:agents]
    alert[seer[level]] = True
    others = np.arange(agents + outsiders.actors, len(bodies))
    rousing = np.r_[others[bodies.velocity[others] != 0], np.flatnonzero(bodies.wedged > 1)]
    at_ease = np.flatnonzero(~alert)
    alert[at_ease[pairs_within(places[at_ease], bodies.place[rousing], FIRM_SIGHT * sight)[0]]] = (
        True
    )
    seers = np.flatnonzero(alert)
    for seen, span in ((others, FIRM_SIGHT * sight), (np.arange(agents), sight)):
        i, j = pairs_within(places[seers], bodies.place[seen], span)
        i, j = seers[i], seen[j]
        kept = (i != j) & (np.abs(bodies.z[i] - bodies.z[j]) < STOREY_M)
        found.append((i[kept], j[kept]))
    i, j = (np.concatenate(column) for column in zip(*found, strict=True))
    order = np.argsort(i, kind="stable")
    return i[order], j[order]
