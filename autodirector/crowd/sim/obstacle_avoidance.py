"""Gets agents out of the way of outsiders, whose future is known and who will not yield.

Summed swerves can cancel between two of them, so here each of some velocities is tried in turn.
"""

from __future__ import annotations

import numpy as np

from ...maths.arrays import Array
from .state import MOMENTS, Bodies, Pairs

LAG_S = 0.35  # that a body takes to change its velocity
MARGIN_M = 0.06
COMPASS = np.exp(2j * np.pi * np.arange(12) / 12)
TRIALS = np.r_[0, 0.4 * COMPASS, 0.85 * COMPASS, 1.4 * COMPASS, 2.6 * COMPASS[::2]]  # m/s
COAST = (LAG_S * (1 - np.exp(-MOMENTS / LAG_S))).astype(np.float32)
WEIGHTS = 40 / (0.4 + MOMENTS)
AGENT_SHARE = 0.25  # another agent makes way, so it is the lesser evil
NEGLIGIBLE = 0.15
BACKING_COST = 2.5
BATCH = 2000  # pairs


def dodge(bodies: Bodies, pairs: Pairs, wanted: Array, courses: Array) -> Array:
    """`wanted`, changed for those whom it would take into an outsider.

    `courses` is [outsider, moment]. Sets each agent's `urgency` and `exposed`.
    """
    bodies.urgency[:] *= 0.8
    bodies.exposed[:] = 0
    firm = pairs.where(pairs.firm)
    if not len(firm.i):
        return wanted
    futures = bodies.place[:, None] + bodies.velocity[:, None] * MOMENTS
    futures[len(bodies) - len(courses) :] = courses
    risks, if_stopped = _intrusions(bodies, firm, futures, wanted[firm.i, None] * (1, 0)).T
    bodies.exposed[firm.i[if_stopped > NEGLIGIBLE]] = 1
    agents = np.unique(firm.i[risks > NEGLIGIBLE])
    if not len(agents):
        return wanted
    slots = np.full(len(bodies), -1)
    slots[agents] = np.arange(len(agents))
    near = pairs.where((slots[pairs.i] >= 0) & (pairs.firm | (pairs.gaps < 1.6)))
    ahead = np.exp(1j * bodies.heading[agents, None])
    trials = np.c_[wanted[agents], bodies.velocity[agents], ahead * TRIALS].astype(np.complex64)
    costs = np.abs(trials - wanted[agents, None]) + np.abs(trials - bodies.velocity[agents, None])
    costs[np.abs(trials) > np.maximum(bodies.top_speed, bodies.pace)[agents, None] + 0.01] = np.inf
    costs += BACKING_COST * np.maximum(-(trials * ahead.conj()).real, 0)
    to_wall = (bodies.room - bodies.core)[agents, None]
    costs += 30 * np.maximum(-(trials * bodies.away[agents, None].conj()).real - to_wall, 0)
    for start in range(0, len(near.i), BATCH):
        part = near.where(np.arange(len(near.i)) // BATCH == start // BATCH)
        risks = _intrusions(bodies, part, futures, trials[slots[part.i]])
        firsts = np.flatnonzero(np.diff(part.i, prepend=-1))
        shares = np.where(part.firm, 1, AGENT_SHARE)[:, None]
        costs[slots[part.i[firsts]]] += np.add.reduceat(risks * shares, firsts)
    chosen = wanted.copy()
    chosen[agents] = trials[np.arange(len(agents)), costs.argmin(axis=1)]
    bodies.urgency[:] = np.maximum(bodies.urgency, np.abs(chosen - wanted))
    return chosen


def _intrusions(bodies: Bodies, pairs: Pairs, futures: Array, trials: Array) -> Array:
    """[pair, trial]: how deep and how soon each trial velocity comes into the other's room."""
    coasting = bodies.place[pairs.i, None] + bodies.velocity[pairs.i, None] * COAST
    apart = (futures[pairs.j] - coasting)[:, None] - trials[..., None] * (MOMENTS - COAST)
    room = bodies.comfort[pairs.i] + bodies.core[pairs.j] + MARGIN_M
    depths = np.maximum(room[:, None, None] - np.abs(apart), 0)
    result: Array = (depths * (0.3 + 4 * depths + 20 * depths**2)) @ WEIGHTS
    return result
