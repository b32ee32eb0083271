"""Limits velocities so that bodies touch neither each other nor walls."""

from __future__ import annotations

import numpy as np

from ...maths.arrays import Array, ramp
from ...maths.spatial_hash import sum_by_owner
from .state import Bodies, NeighbourPairs, dot_2d

CONTACT_S, UNSTICK_M_PER_S = 0.35, 0.15  # the least time to close a gap; the speed to end overlap
SOLVER_ROUNDS = 4
AGENT_FIRMNESS = 0.3  # the weight of a contact with an agent; an obstacle's is 1
URGENCY_LEAD_M_PER_S = 0.15  # one who dodges this much harder has right of way
SQUEEZE_SHARE, SQUEEZE_S = 0.15, (1, 4)  # how much the core shrinks, over this time stuck


class Contacts:
    """The pairs that could touch on this tick, and how each of them shares the gap."""

    def __init__(self, bodies: Bodies, touching: NeighbourPairs) -> None:
        self._bodies, self._pairs, obstacle = bodies, touching, touching.is_obstacle
        self._towards = touching.offsets * (1 / touching.gaps)
        theirs = dot_2d(touching.other(bodies.velocity), self._towards).copy()
        # Each limits its own approach, and backs off only for an obstacle or one who dodges it.
        self._shares = 1 - np.float32(0.5) * (~obstacle & (theirs < 0))
        lead = touching.own(bodies.urgency + URGENCY_LEAD_M_PER_S)
        self._theirs = theirs * (obstacle | (touching.other(bodies.urgency) > lead) | (theirs > 0))
        self._least = np.float32(-UNSTICK_M_PER_S) - obstacle

    def limit(self, velocity: Array, tightness: float) -> Array:
        """Project velocities so that no gap closes too fast, by Jacobi iteration.

        `tightness` scales the core radii, which also shrink for agents that have long been stuck.
        """
        bodies, touching, i, towards = self._bodies, self._pairs, self._pairs.i, self._towards
        core = bodies.core * (tightness - SQUEEZE_SHARE * ramp(bodies.stuck_s, *SQUEEZE_S))
        spare = touching.gaps - touching.own(core) - touching.other(core)
        allowed = np.maximum(spare / CONTACT_S, self._least) * self._shares + self._theirs
        to_wall = np.maximum((bodies.wall_gap - core) / CONTACT_S, -UNSTICK_M_PER_S)
        velocity = velocity.astype(np.complex64)
        # Most are in no danger, and one who is changes only its own velocity.
        at_risk = -dot_2d(velocity, bodies.from_wall) > to_wall
        at_risk[i[dot_2d(touching.own(velocity), towards) > allowed]] = True
        agents, rows = np.flatnonzero(at_risk), np.flatnonzero(touching.own(at_risk))
        i, towards, allowed = np.searchsorted(agents, i[rows]), towards[rows], allowed[rows]
        own, away, to_wall = velocity[agents], bodies.from_wall[agents], to_wall[agents]
        firmness = np.where(touching.is_obstacle[rows], 1, AGENT_FIRMNESS)
        for _ in range(SOLVER_ROUNDS):
            excess = np.maximum(dot_2d(own[i], towards) - allowed, 0)
            weights = (excess > 0) * firmness
            shares = np.maximum(sum_by_owner(i, weights, len(own)), AGENT_FIRMNESS)
            own -= sum_by_owner(i, towards * (excess * weights), len(own)) / shares
            own += away * np.maximum(-dot_2d(own, away) - to_wall, 0)
        velocity[agents] = own
        return velocity
