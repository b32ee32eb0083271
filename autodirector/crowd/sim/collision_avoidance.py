"""How agents avoid each other. `choose_velocity` applies the rules in order.

They are: time-to-collision swerves, social forces, lane formation, a speed-density relation (the
fundamental diagram), giving way in deadlocks, dodging obstacles, and no-contact constraints.
"""

from __future__ import annotations

import numpy as np

from ...maths.arrays import Array, ramp
from ...maths.spatial_hash import gather, heading_2d, min_by_owner, sum_by_owner, unit_2d
from .contacts import SQUEEZE_S, Contacts
from .state import FORECAST_S, TICK_S, Bodies, NeighbourPairs, dot_2d

REFERENCE_RADIUS_M = 0.21  # the lengths below are tuned for a body of this collision radius
SIGHT_M = 3.2
# Swerving from predicted collisions.
HORIZON_S, MIN_SWERVE_S, SWERVE_SMOOTH_S = 3.0, 0.4, 0.3
PASSING_GAP_M, MIN_CLOSING_M_PER_S = 0.1, 0.1
KEEP_RIGHT_M = 0.06  # settles which way two people pass when they meet head on
MATES_M = 0.01  # two whose parties have middles this near are of one party
SWERVE_SHARE = 0.7  # each one's part, when both are walking
MAX_SWERVE_RAD, MAX_SIDESTEP_RAD = 1.2, 1.1  # from where it wants to go, and from where it faces
STRIDE_TURNS_RAD = (1.9, 0.6)  # the turn still to make, from a shuffle to a full stride
# Separation.
PERSONAL_M, SEPARATION_M_PER_S = 0.35, 0.35  # the range is beyond the comfort radii
WALL_RANGE_M, WALL_PUSH_M_PER_S = 0.25, 0.25
# Lanes and queues.
SPREAD_WEIGHT, ONCOMING_WEIGHT = 0.6, 1.8  # of the drift from anybody ahead, and from oncomers
LANE_RANGE_M, MAX_DRIFT_M_PER_S = 1.6, 0.6
LANE_WIDTHS = (0.7, 1.15)  # sideways offsets over which the one ahead stops blocking
QUEUE_COSINES, QUEUE_DENSITIES = (0.3, 0.8), (0.2, 1.2)  # over which a stream becomes a queue
QUEUE_GAP_WIDTHS, HEADWAY_S = 1.17, 0.55  # the gap to the one in front, and the time to make it up
FOLLOWING_COSINE = 0.4  # between two directions, for one agent to be following the other
# Speed. DENSITIES are people to the square metre ahead, and each leaves a share of a free walk.
DENSITIES = (0.0, 0.4, 1.0, 1.5, 2.0, 2.8, 3.6)
SPEED_SHARES = (4.0, 1.2, 0.9, 0.75, 0.54, 0.36, 0.05)
DENSITY_RADIUS_M = 2.0  # of the half disc ahead in which people are counted
CROWDING_SMOOTH_S = 0.2
FREE_WALK_M_PER_S, SHUFFLE_M_PER_S, BRAKING_M_PER_S2 = 1.34, 0.35, 1.2
MIN_PACE_SHARE = 0.6  # that swerving alone can slow an agent to
BY_WALL_M_PER_S, OPEN_SPEED_GAIN = 1.9, 1.5  # so that nobody sprints at a door
PLANNING_TIGHTNESS = 1.15  # of the core radii, when contacts limit the chosen velocity
# Deadlocks.
# An agent is stuck if it wants over this speed, and contacts leave it under this share of that
# speed, or of 0.34 m/s if that is less.
STUCK_M_PER_S, STUCK_SHARE = 0.25, 0.8
PATIENCE_S, BLOCKING_REACH_M = 3.5, 0.3  # stuck this long, it pushes those who are this near
PUSH_PASSED_ON, MIN_PUSH, PUSH_MEMORY_S = 0.75, 0.25, 0.6  # a push fades from agent to agent
EXCUSE_ME_S = 0.1  # the patience to pass one who stands in a queue
STEP_ASIDE_M_PER_S = 0.4
# Dodging moving obstacles, by sampling velocities against their known futures.
LAG_S = 0.35  # that a body takes to change its velocity
DODGE_MARGIN_M = 0.06
COMPASS = np.exp(2j * np.pi * np.arange(12) / 12)
TRIAL_VELOCITIES = np.r_[0, 0.4 * COMPASS, 0.85 * COMPASS, 1.4 * COMPASS, 2.6 * COMPASS[::2]]
COAST_S = (LAG_S * (1 - np.exp(-FORECAST_S / LAG_S))).astype(np.float32)
MOMENT_WEIGHTS = 40 / (0.4 + FORECAST_S)
AGENT_SHARE = 0.25  # another agent makes way, so it is the lesser evil
MIN_RISK = 0.15
BACKING_COST, WALL_COST = 2.5, 30  # for each m/s backward, or into a wall
BATCH_PAIRS = 2000
URGENCY_DECAY = 0.8  # a factor on each tick
AGENT_RANGE_M = 1.6  # a dodge also avoids other agents within this distance


def _collision_swerve(bodies: Bodies, pairs: NeighbourPairs) -> Array:
    """[body]: a sideways velocity that clears predicted collisions, by time to collision."""
    intent = np.where(bodies.pace > 0, (bodies.velocity + bodies.direction * bodies.pace) / 2, 0)
    closing = pairs.own(intent) - pairs.other(bodies.velocity)
    offsets, radii = pairs.offsets, bodies.comfort
    if bodies.huddle.any():  # a party is one disc, so that nobody is caught between two of it
        offsets = offsets + pairs.other(bodies.huddle) - pairs.own(bodies.huddle)
        offsets, radii = offsets * (np.abs(offsets) > MATES_M), radii + np.abs(bodies.huddle)
    local, speed = offsets * closing.conj(), np.abs(closing)
    widest = 2 * radii.max(initial=0) + PASSING_GAP_M  # broad phase
    approaching = (local.real > 0) & (speed > MIN_CLOSING_M_PER_S)
    rows = np.flatnonzero(approaching & (np.abs(local.imag) < widest * speed))
    i, j, local, speed = (gather(each, rows) for each in (pairs.i, pairs.j, local, speed))
    local, reach = local * (1 / speed), gather(radii, i) + gather(radii, j) + PASSING_GAP_M
    due = np.flatnonzero((np.abs(local.imag) < reach) & (local.real < reach + speed * HORIZON_S))
    rows, i, j, local, reach, speed = (
        gather(each, due) for each in (rows, i, j, local, reach, speed)
    )
    time = np.maximum(local.real - np.sqrt(reach**2 - local.imag**2), 0) / speed
    imminence = ramp(time, HORIZON_S, HORIZON_S / 2)
    need = (reach - np.abs(local.imag)) / (time + MIN_SWERVE_S) * imminence
    sideways = -1j * closing[rows] * np.copysign(need / speed, local.imag + KEEP_RIGHT_M)
    # In a queue there is nothing to gain by overtaking.
    walking = bodies.pace[j] > 0
    alike = ramp(dot_2d(bodies.direction[i], bodies.direction[j]), *QUEUE_COSINES) * walking
    queueing = alike * ramp(bodies.crowding[i], *QUEUE_DENSITIES)
    share = np.where(walking, SWERVE_SHARE, 1) * (1 - queueing)
    return sum_by_owner(i, sideways * share, len(bodies))


def _separation(bodies: Bodies, close: NeighbourPairs) -> Array:
    """[body]: social-force repulsion from near neighbours and walls, as a velocity."""
    spare = close.gaps - close.own(bodies.comfort) - close.other(bodies.comfort)
    towards = close.offsets * (1 / close.gaps)
    in_view = 0.6 + 0.4 * dot_2d(towards, close.own(bodies.direction))
    push = SEPARATION_M_PER_S * np.maximum(1 - spare / PERSONAL_M, 0) ** 2 * in_view
    wall_depth = np.maximum(1 - (bodies.wall_gap - bodies.core) / WALL_RANGE_M, 0)
    from_walls = WALL_PUSH_M_PER_S * wall_depth**2
    result: Array = bodies.from_wall * from_walls - close.total(towards * push, len(bodies))
    return result


def look_round(bodies: Bodies, pairs: NeighbourPairs) -> None:
    """Set each agent's `density` and `drift`. They change slowly, so this need not be every tick.

    Oncoming agents repel more strongly, which sorts two streams into lanes.
    """
    back, count = pairs.own(bodies.direction.conj()), len(bodies)
    scale = pairs.own(REFERENCE_RADIUS_M / bodies.core)  # so that the lengths suit any size of body
    local, span = pairs.offsets * back, pairs.gaps * scale
    ahead, across = np.maximum(local.real * scale / span, 0), local.imag * scale
    # Over a uniform crowd, this kernel sums to its density.
    kernel = ahead * np.maximum(1 - (span / DENSITY_RADIUS_M) ** 2, 0)
    bodies.density[:] = pairs.total(kernel, count) * (2 / DENSITY_RADIUS_M**2)
    against = np.maximum(-(pairs.other(bodies.direction * (bodies.pace > 0)) * back).real, 0)
    in_lane = np.maximum(1 - np.abs(across) / LANE_RANGE_M, 0)
    side = np.clip(across + KEEP_RIGHT_M, -0.5, 0.5) * in_lane
    near = ahead * np.maximum(1 - span / SIGHT_M, 0)
    drift = pairs.total(side * (near * (SPREAD_WEIGHT + ONCOMING_WEIGHT * against)), count)
    bodies.drift[:] = np.clip(drift, -MAX_DRIFT_M_PER_S, MAX_DRIFT_M_PER_S)


def _speed_limit(bodies: Bodies, close: NeighbourPairs, directions: Array) -> Array:
    """[body]: the top speed allowed by headway, by the density ahead, and by walls."""
    local = close.offsets * close.own(directions.conj())
    width = close.own(bodies.core) + close.other(bodies.core)
    in_lane = (local.real > 0) & (np.abs(local.imag) < LANE_WIDTHS[1] * width)
    close, local, width = close.where(in_lane), local.compress(in_lane), width.compress(in_lane)
    i, j = close.i, close.j
    aside = ramp(np.abs(local.imag) / width, *LANE_WIDTHS)
    lead = np.maximum(dot_2d(bodies.velocity[j], directions[i]), 0)
    spare = close.gaps - QUEUE_GAP_WIDTHS * width
    braking = np.sqrt(2 * BRAKING_M_PER_S2 * np.maximum(spare, 0))
    limits = np.maximum(np.minimum(spare / HEADWAY_S, braking) + lead, 0) + 3 * aside**2
    queued = dot_2d(directions[i], bodies.direction[j]) > FOLLOWING_COSINE
    queued &= (bodies.pace[j] > 0) & ~close.is_obstacle
    # Of two who converge, the one that is further on goes first.
    behind = dot_2d(close.offsets, bodies.direction[i] + bodies.direction[j]) > 0
    limits = np.where(queued & behind, limits, np.maximum(limits, SHUFFLE_M_PER_S))
    limits[queued & ~behind] = np.inf
    share = np.interp(bodies.crowding, DENSITIES, SPEED_SHARES)
    in_crowd = share * np.maximum(bodies.pace, FREE_WALK_M_PER_S)
    by_wall = BY_WALL_M_PER_S + OPEN_SPEED_GAIN * bodies.wall_gap_ahead**2
    by_headway = min_by_owner(i, limits, len(bodies), np.inf)
    return np.asarray(np.minimum(by_headway, np.minimum(in_crowd, by_wall)))


def choose_velocity(
    bodies: Bodies, pairs: NeighbourPairs, forecast: Array, settle: bool = False
) -> tuple[Array, Contacts]:
    """[body]: the velocity after all avoidance rules; and the contacts that limited it.

    With `settle`, nothing is smoothed over time and turning is free, as on the first frame.
    """
    rate = 1 if settle else TICK_S / SWERVE_SMOOTH_S
    bodies.crowding += (1 if settle else TICK_S / CROWDING_SMOOTH_S) * (
        bodies.density - bodies.crowding
    )
    drift = -1j * bodies.direction * bodies.drift
    reach = bodies.core + 0.3 + HEADWAY_S * np.maximum(bodies.pace, 1)
    close = pairs.where(pairs.gaps < pairs.own(reach) + pairs.other(bodies.core))
    swerve = _collision_swerve(bodies, pairs) + drift + _separation(bodies, close)
    bodies.swerve += rate * (swerve * (1 - bodies.settling) - bodies.swerve)
    wanted = bodies.pace + bodies.swerve * bodies.direction.conj()  # with its way along +X
    angle = np.arctan2(wanted.imag, np.maximum(wanted.real, 0.5 * bodies.pace + 0.1))
    directions = bodies.direction * heading_2d(np.clip(angle, -MAX_SWERVE_RAD, MAX_SWERVE_RAD))
    speed = np.clip(np.abs(wanted), MIN_PACE_SHARE * bodies.pace, bodies.pace)
    speed = np.minimum(speed, _speed_limit(bodies, close, directions))
    if not settle:  # it turns before it speeds up, and walks roughly forward
        turn = np.angle(directions * heading_2d(-bodies.heading))
        speed = np.minimum(speed, SHUFFLE_M_PER_S + speed * ramp(np.abs(turn), *STRIDE_TURNS_RAD))
        sidestep = np.clip(turn, -MAX_SIDESTEP_RAD, MAX_SIDESTEP_RAD)
        directions = heading_2d(bodies.heading + sidestep)
    touching = close.where(close.gaps < close.own(bodies.core) + close.other(bodies.core) + 1)
    velocity = _give_way(bodies, touching, (directions * speed).astype(np.complex64))
    velocity = _dodge_obstacles(bodies, pairs, velocity, forecast)
    contacts = Contacts(bodies, touching)
    possible = contacts.limit(velocity, PLANNING_TIGHTNESS)
    stuck = np.abs(velocity) > STUCK_M_PER_S
    stuck &= np.abs(possible) < STUCK_SHARE * np.minimum(np.abs(velocity), 0.34)
    bodies.stuck_s[:] = np.clip(bodies.stuck_s + np.where(stuck, TICK_S, -TICK_S), 0, SQUEEZE_S[1])
    return possible, contacts


def _give_way(bodies: Bodies, touching: NeighbourPairs, wanted: Array) -> Array:
    """Break deadlocks: those who block a stuck agent step aside, as do those behind them."""
    patience = np.full(len(bodies), PATIENCE_S)
    if bodies.settling.any():  # a line is a wall, unless somebody lets one through
        in_line = (bodies.settling[touching.j] == 1) & (bodies.pace[touching.j] == 0)
        patience[touching.i[in_line & (bodies.settling[touching.i] < 1)]] = EXCUSE_ME_S
    insisting = (bodies.stuck_s > patience) & (bodies.pace > 0)
    if not (insisting.any() or bodies.push.any()):
        return wanted
    yielding = np.abs(bodies.push) > MIN_PUSH
    pushes = np.where(yielding, bodies.push, bodies.direction * insisting)
    i, j = touching.i, touching.j
    beyond = -touching.offsets * unit_2d(pushes[j]).conj() * (1 / touching.gaps)
    reach = bodies.core[i] + bodies.core[j] + BLOCKING_REACH_M
    blocks = (beyond.real > 0.1) & (touching.gaps < reach)
    stands = bodies.pace[i] == 0
    blocks &= stands | (dot_2d(bodies.direction[i], pushes[j]) < -0.1)
    # One side has to win, and the same side all along the front: the earlier group.
    blocks &= yielding[j] | stands | (j < i)
    i, j, beyond = i[blocks], j[blocks], beyond[blocks]
    count = len(bodies)
    pushers = np.maximum(np.bincount(i, None, count), 1)
    push = sum_by_owner(i, pushes[j] * PUSH_PASSED_ON, count) / pushers
    aside = sum_by_owner(i, unit_2d(pushes[j]) * (beyond + 1j * np.sign(beyond.imag)), count)
    faded = bodies.push * (1 - TICK_S / PUSH_MEMORY_S)
    fresh = np.abs(push) > np.maximum(np.abs(faded), MIN_PUSH)
    bodies.push[:] = np.where(fresh, push, faded * (np.abs(faded) > MIN_PUSH))
    bodies.retreat[fresh] = STEP_ASIDE_M_PER_S * unit_2d(aside[fresh])
    return np.where(bodies.push != 0, bodies.retreat, wanted)


def _dodge_obstacles(
    bodies: Bodies, pairs: NeighbourPairs, wanted: Array, forecast: Array
) -> Array:
    """`wanted` [body], with the cheapest trial velocity for agents who would hit an obstacle.

    Summed swerves can cancel between two obstacles, so each trial velocity is costed as a whole.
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
    room = bodies.comfort[pairs.i] + bodies.core[pairs.j] + DODGE_MARGIN_M
    depths = np.maximum(room[:, None, None] - np.abs(apart), 0)
    result: Array = (depths * (0.3 + 4 * depths + 20 * depths**2)) @ MOMENT_WEIGHTS
    return result
