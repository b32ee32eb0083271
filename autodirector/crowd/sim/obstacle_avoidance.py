"""Avoids moving obstacles by sampling velocities against the obstacles' known futures.

Summed swerves can cancel between two obstacles, so each trial velocity is costed as a whole.
"""

from __future__ import annotations

import numpy as np

from ...maths.arrays import Array
from .state import FORECAST_S, Bodies, NeighbourPairs, dot_2d

LAG_S = 0.35  # that a body takes to change its velocity
MARGIN_M = 0.06
COMPASS = np.exp(2j * np.pi * np.arange(12) / 12)
TRIAL_VELOCITIES = np.r_[0, 0.4 * COMPASS, 0.85 * COMPASS, 1.4 * COMPASS, 2.6 * COMPASS[::2]]
COAST_S = (LAG_S * (1 - np.exp(-FORECAST_S / LAG_S))).astype(np.float32)
MOMENT_WEIGHTS = 40 / (0.4 + FORECAST_S)
AGENT_SHARE = 0.25  # another agent makes way, so it is the lesser evil
MIN_RISK = 0.15
BACKING_COST, WALL_COST = 2.5, 30  # for each m/s backward, or into a wall
BATCH_PAIRS = 2000
URGENCY_DECAY, AGENT_RANGE_M = 0.8, 1.6  # on each tick; within which other agents count too


def dodge(bodies: Bodies, pairs: NeighbourPairs, wanted: Array, forecast: Array) -> Array:
    """`wanted` [body], with the cheapest trial velocity for agents who would hit an obstacle.

    `forecast` is [obstacle, moment]. Sets each agent's `urgency` and `exposed`.
    """
    bodies.urgency[:] *= URGENCY_DECAY
    bodies.exposed[:] = 0
    threats = pairs.where(pairs.is_obstacle)
    if not len(threats.i):
        return wanted
    futures = bodies.place[:, None] + bodies.velocity[:, None] * FORECAST_S
    futures[len(bodies) - len(forecast) :] = forecast
    go_or_stop = wanted[threats.i, None] * (1, 0)
    risks, if_stopped = _collision_risks(bodies, threats, futures, go_or_stop).T
    bodies.exposed[threats.i[if_stopped > MIN_RISK]] = 1
    agents = np.unique(threats.i[risks > MIN_RISK])
    if not len(agents):
        return wanted
    slots = np.full(len(bodies), -1)
    slots[agents] = np.arange(len(agents))
    near = pairs.where((slots[pairs.i] >= 0) & (pairs.is_obstacle | (pairs.gaps < AGENT_RANGE_M)))
    ahead = np.exp(1j * bodies.heading[agents, None])
    trials = np.c_[wanted[agents], bodies.velocity[agents], ahead * TRIAL_VELOCITIES]
    trials = trials.astype(np.complex64)
    costs = np.abs(trials - wanted[agents, None]) + np.abs(trials - bodies.velocity[agents, None])
    costs[np.abs(trials) > np.maximum(bodies.top_speed, bodies.pace)[agents, None] + 0.01] = np.inf
    costs += BACKING_COST * np.maximum(-dot_2d(trials, ahead), 0)
    to_wall = (bodies.wall_gap - bodies.core)[agents, None]
    costs += WALL_COST * np.maximum(-dot_2d(trials, bodies.from_wall[agents, None]) - to_wall, 0)
    for start in range(0, len(near.i), BATCH_PAIRS):
        part = near.where(np.arange(len(near.i)) // BATCH_PAIRS == start // BATCH_PAIRS)
        risks = _collision_risks(bodies, part, futures, trials[slots[part.i]])
        firsts = np.flatnonzero(np.diff(part.i, prepend=-1))
        shares = np.where(part.is_obstacle, 1, AGENT_SHARE)[:, None]
        costs[slots[part.i[firsts]]] += np.add.reduceat(risks * shares, firsts)
    chosen = wanted.copy()
    chosen[agents] = trials[np.arange(len(agents)), costs.argmin(axis=1)]
    bodies.urgency[:] = np.maximum(bodies.urgency, np.abs(chosen - wanted))
    return chosen


def _collision_risks(bodies: Bodies, pairs: NeighbourPairs, futures: Array, trials: Array) -> Array:
    """[pair, trial]: the predicted overlap with the other body, weighted by how soon it is."""
    coasting = bodies.place[pairs.i, None] + bodies.velocity[pairs.i, None] * COAST_S
    apart = (futures[pairs.j] - coasting)[:, None] - trials[..., None] * (FORECAST_S - COAST_S)
    room = bodies.comfort[pairs.i] + bodies.core[pairs.j] + MARGIN_M
    depths = np.maximum(room[:, None, None] - np.abs(apart), 0)
    result: Array = (depths * (0.3 + 4 * depths + 20 * depths**2)) @ MOMENT_WEIGHTS
    return result
