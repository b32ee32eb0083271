"""How agents avoid each other. `choose_velocity` applies the rules in order.

They are: time-to-collision swerves, social forces, lane formation, a speed-density relation (the
fundamental diagram), giving way in deadlocks, and a projection on no-contact constraints.
"""

from __future__ import annotations

import numpy as np

from ...maths.arrays import Array, ramp
from ...maths.spatial_hash import min_by_owner, sum_by_owner, unit_2d
from .obstacle_avoidance import dodge
from .state import TICK_S, Bodies, NeighbourPairs

SIGHT_M = 3.2
HORIZON_S = 3.0
KEEP_RIGHT_M = 0.06  # settles which way two people pass when they meet head on
SWERVE_S = 0.3
HEADWAY_S = 0.55  # over which the gap to the one in front is made up
QUEUE_GAP_WIDTHS = 1.17  # that gap, centre to centre, in trunk widths
SHUFFLE_M_PER_S = 0.35  # the pace at which one edges past somebody
PERSONAL_M = 0.35  # beyond comfort, over which the wish for more room fades
DENSITY_RADIUS_M = 2.0  # the radius of the half disc ahead in which people are counted
# People to the square metre ahead, and the most speed that it leaves, as a share of a free walk.
DENSITIES, SPEED_SHARES = (
    (0.0, 0.4, 1.0, 1.5, 2.0, 2.8, 3.6),
    (4.0, 1.2, 0.9, 0.75, 0.54, 0.36, 0.05),
)
FREE_WALK_M_PER_S = 1.34
TRUNK_M = 0.21  # the core radius for which these lengths hold
SPREAD_WEIGHT, ONCOMING_WEIGHT = (
    0.6,
    1.8,
)  # how much one veers from anybody ahead, and from oncomers
BRAKING_M_PER_S2 = 1.2
CONTACT_S = 0.35  # a gap is never closed in less
PATIENCE_S = 3.5  # stuck for this long, an agent pushes
BLOCKING_REACH_M = 0.3  # beyond touching
PUSH_PASSED_ON = 0.75  # from each agent to the one behind it
MIN_PUSH = 0.25
PUSH_MEMORY_S = 0.6
STEP_ASIDE_M_PER_S = 0.4
PASSING_GAP_M, MIN_CLOSING_M_PER_S = 0.1, 0.1
MIN_SWERVE_S, SWERVE_SHARE = 0.4, 0.7  # the share is each one's part, when both are walking
QUEUE_COSINES, QUEUE_DENSITIES = (0.3, 0.8), (0.2, 1.2)  # over which a stream becomes a queue
SEPARATION_M_PER_S, WALL_PUSH_M_PER_S, WALL_RANGE_M = 0.35, 0.25, 0.25
LANE_RANGE_M, MAX_DRIFT_M_PER_S = 1.6, 0.6
LANE_WIDTHS = (0.7, 1.15)  # sideways offsets over which the one ahead stops blocking
FOLLOWING_COSINE, BY_WALL_M_PER_S, OPEN_SPEED_GAIN = 0.4, 1.9, 1.5
SQUEEZE_SHARE, SQUEEZE_S = 0.15, (1, 4)  # how much the core shrinks, over this time stuck
UNSTICK_M_PER_S, URGENCY_LEAD_M_PER_S = 0.15, 0.15
AGENT_FIRMNESS, SOLVER_ROUNDS = 0.3, 4  # the first is against an obstacle's 1
MAX_SWERVE_RAD, MAX_SIDESTEP_RAD, STRIDE_TURNS_RAD = 1.2, 1.1, (1.9, 0.6)
MIN_PACE_SHARE, PLANNING_TIGHTNESS = 0.6, 1.15
# it wants this speed, and contact leaves it under this share
STUCK_M_PER_S, STUCK_SHARE = 0.25, 0.8


def _collision_swerve(bodies: Bodies, pairs: NeighbourPairs) -> Array:
    """[body]: a sideways velocity that clears predicted collisions, by time to collision."""
    intent = np.where(bodies.pace > 0, (bodies.velocity + bodies.direction * bodies.pace) / 2, 0)
    closing = intent.take(pairs.i) - bodies.velocity.take(pairs.j)
    relative, speed = pairs.offsets * closing.conj(), np.abs(closing)
    widest = 2 * bodies.comfort.max(initial=0) + PASSING_GAP_M  # broad phase
    rows = np.flatnonzero(
        (relative.real > 0)
        & (np.abs(relative.imag) < widest * speed)
        & (speed > MIN_CLOSING_M_PER_S)
    )
    relative, speed = relative.take(rows) * (1 / speed.take(rows)), speed.take(rows)
    reach = (
        bodies.comfort.take(pairs.i.take(rows))
        + bodies.comfort.take(pairs.j.take(rows))
        + PASSING_GAP_M
    )
    due = (np.abs(relative.imag) < reach) & (relative.real < reach + speed * HORIZON_S)
    rows, relative, reach, speed = rows[due], relative[due], reach[due], speed[due]
    i, j = pairs.i[rows], pairs.j[rows]
    time = np.maximum(relative.real - np.sqrt(reach**2 - relative.imag**2), 0) / speed
    need = (
        (reach - np.abs(relative.imag))
        / (time + MIN_SWERVE_S)
        * ramp(time, HORIZON_S, HORIZON_S / 2)
    )
    sideways = np.where(relative.imag > -KEEP_RIGHT_M, -1j, 1j) * closing[rows] * (need / speed)
    # In a queue there is nothing to gain by overtaking.
    alike = ramp((bodies.direction[i] * bodies.direction[j].conj()).real, *QUEUE_COSINES) * (
        bodies.pace[j] > 0
    )
    share = np.where(bodies.pace[j] > 0, SWERVE_SHARE, 1) * (
        1 - alike * ramp(bodies.crowding[i], *QUEUE_DENSITIES)
    )
    return sum_by_owner(i, sideways * share, len(bodies))


def _separation(bodies: Bodies, close: NeighbourPairs) -> Array:
    """[body]: social-force repulsion from near neighbours and walls, as a velocity."""
    i, j = close.i, close.j
    spare = close.gaps - bodies.comfort[i] - bodies.comfort[j]
    towards = close.offsets * (1 / close.gaps)
    in_view = 0.6 + 0.4 * (towards * bodies.direction[i].conj()).real
    push = SEPARATION_M_PER_S * np.maximum(1 - spare / PERSONAL_M, 0) ** 2 * in_view
    from_walls = (
        WALL_PUSH_M_PER_S * np.maximum(1 - (bodies.wall_gap - bodies.core) / WALL_RANGE_M, 0) ** 2
    )
    result: Array = bodies.from_wall * from_walls - close.total(towards * push, len(bodies))
    return result


def _density_and_lane_drift(bodies: Bodies, pairs: NeighbourPairs) -> tuple[Array, Array]:
    """[body]: people to the square metre ahead, and a velocity towards the emptier side.

    Oncoming agents repel more strongly, which sorts two streams into lanes.
    """
    i, count = pairs.i, len(bodies)
    back = bodies.direction.conj().take(i)
    scale = (TRUNK_M / bodies.core).take(i)  # so that the lengths suit any size of body
    relative, span = pairs.offsets * back * scale, pairs.gaps * scale
    ahead = np.maximum(relative.real / span, 0)
    # Over a uniform crowd, this kernel sums to its density.
    crowding = pairs.total(ahead * np.maximum(1 - (span / DENSITY_RADIUS_M) ** 2, 0), count) * (
        2 / DENSITY_RADIUS_M**2
    )
    against = np.maximum(-((bodies.direction * (bodies.pace > 0)).take(pairs.j) * back).real, 0)
    side = np.clip(relative.imag + KEEP_RIGHT_M, -0.5, 0.5) * np.maximum(
        1 - np.abs(relative.imag) / LANE_RANGE_M, 0
    )
    weights = (
        ahead * np.maximum(1 - span / SIGHT_M, 0) * (SPREAD_WEIGHT + ONCOMING_WEIGHT * against)
    )
    return crowding, -1j * bodies.direction * np.clip(
        pairs.total(side * weights, count), -MAX_DRIFT_M_PER_S, MAX_DRIFT_M_PER_S
    )


def _speed_limit(bodies: Bodies, close: NeighbourPairs, directions: Array) -> Array:
    """[body]: the top speed allowed by headway, by the density ahead, and by walls."""
    relative = close.offsets * directions.conj().take(close.i)
    width = bodies.core.take(close.i) + bodies.core.take(close.j)
    in_lane = (relative.real > 0) & (np.abs(relative.imag) < LANE_WIDTHS[1] * width)
    close, relative, width = close.where(in_lane), relative[in_lane], width[in_lane]
    i, j = close.i, close.j
    aside = ramp(np.abs(relative.imag) / width, *LANE_WIDTHS)
    lead = np.maximum((bodies.velocity[j] * directions[i].conj()).real, 0)
    spare = close.gaps - QUEUE_GAP_WIDTHS * width
    braking = np.sqrt(2 * BRAKING_M_PER_S2 * np.maximum(spare, 0))
    limits = np.maximum(np.minimum(spare / HEADWAY_S, braking) + lead, 0) + 3 * aside**2
    queued = (
        ((directions[i] * bodies.direction[j].conj()).real > FOLLOWING_COSINE)
        & (bodies.pace[j] > 0)
        & ~close.is_obstacle
    )
    # Of two who converge, the one that is further on goes first.
    behind = (close.offsets * (bodies.direction[i] + bodies.direction[j]).conj()).real > 0
    limits = np.where(queued & behind, limits, np.maximum(limits, SHUFFLE_M_PER_S))
    limits[queued & ~behind] = np.inf
    in_crowd = np.interp(bodies.crowding, DENSITIES, SPEED_SHARES) * np.maximum(
        bodies.pace, FREE_WALK_M_PER_S
    )
    by_wall = (
        BY_WALL_M_PER_S + OPEN_SPEED_GAIN * bodies.wall_gap_ahead**2
    )  # nobody sprints at a door
    result: Array = np.minimum(
        min_by_owner(i, limits, len(bodies), np.inf), np.minimum(in_crowd, by_wall)
    )
    return result


def without_contact(
    bodies: Bodies, touching: NeighbourPairs, velocity: Array, tightness: float
) -> Array:
    """Project velocities so that no gap closes too fast, by Jacobi iteration.

    `tightness` scales the core radii, which also shrink for agents that have long been stuck.
    """
    i, j = touching.i, touching.j
    core = bodies.core * (tightness - SQUEEZE_SHARE * ramp(bodies.stuck_s, *SQUEEZE_S))
    towards = touching.offsets * (1 / touching.gaps)
    allowed = np.maximum(
        (touching.gaps - core[i] - core[j]) / CONTACT_S, -UNSTICK_M_PER_S - touching.is_obstacle
    )
    to_wall = np.maximum((bodies.wall_gap - core) / CONTACT_S, -UNSTICK_M_PER_S)
    velocity = velocity.astype(np.complex64)
    theirs = (bodies.velocity[j] * towards.conj()).real
    # Each limits its own approach, and backs off only for an obstacle or an agent who dodges one.
    allowed[~touching.is_obstacle & (theirs < 0)] *= 0.5
    pressing = touching.is_obstacle | (bodies.urgency[j] > bodies.urgency[i] + URGENCY_LEAD_M_PER_S)
    allowed += np.where(pressing, theirs, np.maximum(theirs, 0))
    # Most are in no danger, and one who is changes only its own velocity.
    at_risk = -(velocity * bodies.from_wall.conj()).real > to_wall
    at_risk[i[(velocity.take(i) * towards.conj()).real > allowed]] = True
    agents, rows = np.flatnonzero(at_risk), np.flatnonzero(at_risk.take(i))
    i, towards, allowed = np.searchsorted(agents, i[rows]), towards[rows], allowed[rows]
    own, away, to_wall = velocity[agents], bodies.from_wall[agents], to_wall[agents]
    firmness = np.where(touching.is_obstacle[rows], 1, AGENT_FIRMNESS)
    for _ in range(SOLVER_ROUNDS):
        excess = np.maximum((own[i] * towards.conj()).real - allowed, 0)
        weights = (excess > 0) * firmness
        shares = np.maximum(sum_by_owner(i, weights, len(own)), AGENT_FIRMNESS)
        own -= sum_by_owner(i, towards * (excess * weights), len(own)) / shares
        own += away * np.maximum(-(own * away.conj()).real - to_wall, 0)
    velocity[agents] = own
    return velocity


def choose_velocity(
    bodies: Bodies, pairs: NeighbourPairs, courses: Array, settle: bool = False
) -> tuple[Array, NeighbourPairs]:
    """[body]: the velocity after all avoidance rules; and the pairs that could touch.

    With `settle`, nothing is smoothed over time and turning is free, as on the first frame.
    """
    rate = 1 if settle else TICK_S / SWERVE_S
    crowding, drift = _density_and_lane_drift(bodies, pairs)
    bodies.crowding += rate * (crowding - bodies.crowding)
    reach = bodies.core + 0.3 + HEADWAY_S * np.maximum(bodies.pace, 1)
    close = pairs.where(pairs.gaps < reach.take(pairs.i) + bodies.core.take(pairs.j))
    swerve = _collision_swerve(bodies, pairs)
    bodies.swerve += rate * (swerve + drift + _separation(bodies, close) - bodies.swerve)
    wanted = bodies.pace + bodies.swerve * bodies.direction.conj()  # with its way along +X
    angle = np.arctan2(wanted.imag, np.maximum(wanted.real, 0.5 * bodies.pace + 0.1))
    directions = bodies.direction * np.exp(1j * np.clip(angle, -MAX_SWERVE_RAD, MAX_SWERVE_RAD))
    speed = np.minimum(
        np.clip(np.abs(wanted), MIN_PACE_SHARE * bodies.pace, bodies.pace),
        _speed_limit(bodies, close, directions),
    )
    if not settle:  # it turns before it strides out, and walks no way but about forward
        turn = np.angle(directions * np.exp(-1j * bodies.heading))
        speed = np.minimum(speed, SHUFFLE_M_PER_S + speed * ramp(np.abs(turn), *STRIDE_TURNS_RAD))
        directions = np.exp(
            1j * (bodies.heading + np.clip(turn, -MAX_SIDESTEP_RAD, MAX_SIDESTEP_RAD))
        )
    touching = close.where(close.gaps < bodies.core[close.i] + bodies.core[close.j] + 1)
    velocity = _give_way(bodies, touching, (directions * speed).astype(np.complex64))
    velocity = dodge(bodies, pairs, velocity, courses)
    possible = without_contact(bodies, touching, velocity, PLANNING_TIGHTNESS)
    stuck = (np.abs(velocity) > STUCK_M_PER_S) & (
        np.abs(possible) < STUCK_SHARE * np.minimum(np.abs(velocity), 0.34)
    )
    bodies.stuck_s[:] = np.clip(bodies.stuck_s + np.where(stuck, TICK_S, -TICK_S), 0, SQUEEZE_S[1])
    return possible, touching


def _give_way(bodies: Bodies, touching: NeighbourPairs, wanted: Array) -> Array:
    """Break deadlocks: those who block a stuck agent step aside, as do those behind them."""
    insisting = (bodies.stuck_s > PATIENCE_S) & (bodies.pace > 0)
    if not (insisting.any() or bodies.push.any()):
        return wanted
    yielding = np.abs(bodies.push) > MIN_PUSH
    pushes = np.where(yielding, bodies.push, bodies.direction * insisting)
    i, j = touching.i, touching.j
    beyond = -touching.offsets * unit_2d(pushes[j]).conj() * (1 / touching.gaps)
    blocks = (beyond.real > 0.1) & (
        touching.gaps < bodies.core[i] + bodies.core[j] + BLOCKING_REACH_M
    )
    stands = bodies.pace[i] == 0
    blocks &= stands | ((bodies.direction[i] * pushes[j].conj()).real < -0.1)
    # One side has to win, and the same side all along the front: the earlier group.
    blocks &= yielding[j] | stands | (j < i)
    i, j, beyond = i[blocks], j[blocks], beyond[blocks]
    count = len(bodies)
    push = sum_by_owner(i, pushes[j] * PUSH_PASSED_ON, count) / np.maximum(
        np.bincount(i, None, count), 1
    )
    aside = sum_by_owner(i, unit_2d(pushes[j]) * (beyond + 1j * np.sign(beyond.imag)), count)
    faded = bodies.push * (1 - TICK_S / PUSH_MEMORY_S)
    fresh = np.abs(push) > np.maximum(np.abs(faded), MIN_PUSH)
    bodies.push[:] = np.where(fresh, push, faded * (np.abs(faded) > MIN_PUSH))
    bodies.retreat[fresh] = STEP_ASIDE_M_PER_S * unit_2d(aside[fresh])
    return np.where(bodies.push != 0, bodies.retreat, wanted)
