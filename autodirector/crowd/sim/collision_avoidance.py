"""Chooses each agent's velocity: swerve early, slow down behind others, and never touch.

Breaks deadlocks: those who block a wedged agent step aside, and so do those behind them.
"""

from __future__ import annotations

import numpy as np

from ...maths.arrays import Array, ramp
from ...maths.spatial_hash import min_by_owner, sum_by_owner, unit_2d
from .obstacle_avoidance import dodge
from .state import TICK_S, Bodies, Pairs

SIGHT_M = 3.2
HORIZON_S = 3.0
KEEP_RIGHT_M = 0.06  # settles which way two people pass when they meet head on
SWERVE_S = 0.3
HEADWAY_S = 0.55  # over which the gap to the one in front is made up
QUEUE_GAP = 1.17  # that gap, centre to centre, in trunk widths
SHUFFLE = 0.35  # m/s: the pace at which one edges past somebody
PERSONAL_M = 0.35  # beyond comfort, over which the wish for more room fades
CROWD_M = 2.0  # the radius of the half disc ahead in which people are counted
# People to the square metre ahead, and the most speed that it leaves, as a share of a free walk.
DENSITIES, SHARES = (0.0, 0.4, 1.0, 1.5, 2.0, 2.8, 3.6), (4.0, 1.2, 0.9, 0.75, 0.54, 0.36, 0.05)
FREE_WALK = 1.34
TRUNK_M = 0.21  # the core radius for which these lengths hold
SPREADING, LANES = 0.6, 1.8  # how much one veers from anybody ahead, and from oncomers
BRAKING = 1.2  # m/s2
CONTACT_S = 0.35  # a gap is never closed in less


def anticipate(bodies: Bodies, pairs: Pairs) -> Array:
    """The change of velocity that clears each coming collision, by how soon it would come."""
    intent = np.where(bodies.pace > 0, (bodies.velocity + bodies.way * bodies.pace) / 2, 0)
    closing = intent.take(pairs.i) - bodies.velocity.take(pairs.j)
    seen, speed = pairs.offsets * closing.conj(), np.abs(closing)
    widest = 2 * bodies.comfort.max(initial=0) + 0.1  # a first sieve, with nothing to look up
    rows = np.flatnonzero((seen.real > 0) & (np.abs(seen.imag) < widest * speed) & (speed > 0.1))
    seen, speed = seen.take(rows) * (1 / speed.take(rows)), speed.take(rows)
    reach = bodies.comfort.take(pairs.i.take(rows)) + bodies.comfort.take(pairs.j.take(rows)) + 0.1
    due = (np.abs(seen.imag) < reach) & (seen.real < reach + speed * HORIZON_S)
    rows, seen, reach, speed = rows[due], seen[due], reach[due], speed[due]
    i, j = pairs.i[rows], pairs.j[rows]
    time = np.maximum(seen.real - np.sqrt(reach**2 - seen.imag**2), 0) / speed
    need = (reach - np.abs(seen.imag)) / (time + 0.4) * ramp(time, HORIZON_S, HORIZON_S / 2)
    sideways = np.where(seen.imag > -KEEP_RIGHT_M, -1j, 1j) * closing[rows] * (need / speed)
    # In a queue there is nothing to gain by overtaking.
    alike = ramp((bodies.way[i] * bodies.way[j].conj()).real, 0.3, 0.8) * (bodies.pace[j] > 0)
    share = np.where(bodies.pace[j] > 0, 0.7, 1) * (1 - alike * ramp(bodies.crowding[i], 0.2, 1.2))
    return sum_by_owner(i, sideways * share, len(bodies))


def keep_apart(bodies: Bodies, close: Pairs) -> Array:
    """A velocity away from those who are too near for comfort, and from walls."""
    i, j = close.i, close.j
    spare = close.gaps - bodies.comfort[i] - bodies.comfort[j]
    towards = close.offsets * (1 / close.gaps)
    in_view = 0.6 + 0.4 * (towards * bodies.way[i].conj()).real
    push = 0.35 * np.maximum(1 - spare / PERSONAL_M, 0) ** 2 * in_view
    from_walls = 0.25 * np.maximum(1 - (bodies.room - bodies.core) / 0.25, 0) ** 2
    result: Array = bodies.away * from_walls - close.total(towards * push, len(bodies))
    return result


def read_crowd(bodies: Bodies, pairs: Pairs) -> tuple[Array, Array]:
    """People to the square metre in front, and a velocity to the side with fewer in the way.

    Giving oncomers the wider berth is what sorts two streams into lanes.
    """
    i, count = pairs.i, len(bodies)
    back, scale = (
        bodies.way.conj().take(i),
        (TRUNK_M / bodies.core).take(i),
    )  # be it a fox or a giant
    seen, span = pairs.offsets * back * scale, pairs.gaps * scale
    ahead = np.maximum(seen.real / span, 0)
    # Over a uniform crowd, this kernel sums to its density.
    crowding = pairs.total(ahead * np.maximum(1 - (span / CROWD_M) ** 2, 0), count) * (
        2 / CROWD_M**2
    )
    against = np.maximum(-((bodies.way * (bodies.pace > 0)).take(pairs.j) * back).real, 0)
    side = np.clip(seen.imag + KEEP_RIGHT_M, -0.5, 0.5) * np.maximum(1 - np.abs(seen.imag) / 1.6, 0)
    weights = ahead * np.maximum(1 - span / SIGHT_M, 0) * (SPREADING + LANES * against)
    return crowding, -1j * bodies.way * np.clip(pairs.total(side * weights, count), -0.6, 0.6)


def speed_limit(bodies: Bodies, close: Pairs, ways: Array) -> Array:
    """From the headway to whoever is in its lane, the press of people ahead, and walls."""
    seen = close.offsets * ways.conj().take(close.i)
    width = bodies.core.take(close.i) + bodies.core.take(close.j)
    in_lane = (seen.real > 0) & (np.abs(seen.imag) < 1.15 * width)
    close, seen, width = close.where(in_lane), seen[in_lane], width[in_lane]
    i, j = close.i, close.j
    aside = ramp(np.abs(seen.imag) / width, 0.7, 1.15)
    lead = np.maximum((bodies.velocity[j] * ways[i].conj()).real, 0)
    spare = close.gaps - QUEUE_GAP * width
    braking = np.sqrt(2 * BRAKING * np.maximum(spare, 0))
    limits = np.maximum(np.minimum(spare / HEADWAY_S, braking) + lead, 0) + 3 * aside**2
    queued = ((ways[i] * bodies.way[j].conj()).real > 0.4) & (bodies.pace[j] > 0) & ~close.firm
    # Of two who converge, the one that is further on goes first.
    behind = (close.offsets * (bodies.way[i] + bodies.way[j]).conj()).real > 0
    limits = np.where(queued & behind, limits, np.maximum(limits, SHUFFLE))
    limits[queued & ~behind] = np.inf
    in_crowd = np.interp(bodies.crowding, DENSITIES, SHARES) * np.maximum(bodies.pace, FREE_WALK)
    by_wall = 1.9 + 1.5 * bodies.room_ahead**2  # nobody sprints at a door
    result: Array = np.minimum(
        min_by_owner(i, limits, len(bodies), np.inf), np.minimum(in_crowd, by_wall)
    )
    return result


def without_contact(bodies: Bodies, touching: Pairs, velocity: Array, tightness: float) -> Array:
    """The nearest velocities that close no gap too fast. Those wedged for long squeeze by."""
    i, j = touching.i, touching.j
    core = bodies.core * (tightness - 0.15 * ramp(bodies.wedged, 1, 4))
    towards = touching.offsets * (1 / touching.gaps)
    allowed = np.maximum((touching.gaps - core[i] - core[j]) / CONTACT_S, -0.15 - touching.firm)
    to_wall = np.maximum((bodies.room - core) / CONTACT_S, -0.15)
    velocity = velocity.astype(np.complex64)
    theirs = (bodies.velocity[j] * towards.conj()).real
    # It answers for its own approach, and makes way only for an outsider or one who dodges.
    allowed[~touching.firm & (theirs < 0)] *= 0.5
    pressing = touching.firm | (bodies.urgency[j] > bodies.urgency[i] + 0.15)
    allowed += np.where(pressing, theirs, np.maximum(theirs, 0))
    # Most are in no danger, and one who is changes only its own velocity.
    at_risk = -(velocity * bodies.away.conj()).real > to_wall
    at_risk[i[(velocity.take(i) * towards.conj()).real > allowed]] = True
    agents, rows = np.flatnonzero(at_risk), np.flatnonzero(at_risk.take(i))
    i, towards, allowed = np.searchsorted(agents, i[rows]), towards[rows], allowed[rows]
    own, away, to_wall = velocity[agents], bodies.away[agents], to_wall[agents]
    firmness = np.where(touching.firm[rows], 1, 0.3)
    for _ in range(4):
        excess = np.maximum((own[i] * towards.conj()).real - allowed, 0)
        weights = (excess > 0) * firmness
        shares = np.maximum(sum_by_owner(i, weights, len(own)), 0.3)
        own -= sum_by_owner(i, towards * (excess * weights), len(own)) / shares
        own += away * np.maximum(-(own * away.conj()).real - to_wall, 0)
    velocity[agents] = own
    return velocity


def choose_velocity(
    bodies: Bodies, pairs: Pairs, courses: Array, settle: bool = False
) -> tuple[Array, Pairs]:
    """The velocity that each would like, and the pairs that could touch.

    With `settle` it has no memory, as on the first frame.
    """
    rate = 1 if settle else TICK_S / SWERVE_S
    crowding, drift = read_crowd(bodies, pairs)
    bodies.crowding += rate * (crowding - bodies.crowding)
    reach = bodies.core + 0.3 + HEADWAY_S * np.maximum(bodies.pace, 1)
    close = pairs.where(pairs.gaps < reach.take(pairs.i) + bodies.core.take(pairs.j))
    polite = anticipate(bodies, pairs)
    bodies.swerve += rate * (polite + drift + keep_apart(bodies, close) - bodies.swerve)
    wanted = bodies.pace + bodies.swerve * bodies.way.conj()  # with its way along +X
    angle = np.arctan2(wanted.imag, np.maximum(wanted.real, 0.5 * bodies.pace + 0.1))
    ways = bodies.way * np.exp(1j * np.clip(angle, -1.2, 1.2))
    speed = np.minimum(
        np.clip(np.abs(wanted), 0.6 * bodies.pace, bodies.pace), speed_limit(bodies, close, ways)
    )
    if not settle:  # it turns before it strides out, and walks no way but about forward
        turn = np.angle(ways * np.exp(-1j * bodies.heading))
        speed = np.minimum(speed, SHUFFLE + speed * ramp(np.abs(turn), 1.9, 0.6))
        ways = np.exp(1j * (bodies.heading + np.clip(turn, -1.1, 1.1)))
    touching = close.where(close.gaps < bodies.core[close.i] + bodies.core[close.j] + 1)
    velocity = give_way(bodies, touching, (ways * speed).astype(np.complex64))
    velocity = dodge(bodies, pairs, velocity, courses)
    possible = without_contact(bodies, touching, velocity, 1.15)
    wedged = (np.abs(velocity) > 0.25) & (
        np.abs(possible) < 0.8 * np.minimum(np.abs(velocity), 0.34)
    )
    bodies.wedged[:] = np.clip(bodies.wedged + np.where(wedged, TICK_S, -TICK_S), 0, 4)
    return possible, touching


PATIENCE_S = 3.5
BLOCKING_REACH_M = 0.3  # beyond touching
PASSED_ON = 0.75  # of a claim, from each to the next
WEAKEST = 0.25
MEMORY_S = 0.6
STEP_ASIDE = 0.4  # m/s


def give_way(bodies: Bodies, touching: Pairs, wanted: Array) -> Array:
    """`wanted`, changed for those who have to let somebody through."""
    insisting = (bodies.wedged > PATIENCE_S) & (bodies.pace > 0)
    if not (insisting.any() or bodies.claim.any()):
        return wanted
    yielding = np.abs(bodies.claim) > WEAKEST
    claims = np.where(yielding, bodies.claim, bodies.way * insisting)
    i, j = touching.i, touching.j
    beyond = -touching.offsets * unit_2d(claims[j]).conj() * (1 / touching.gaps)
    blocks = (beyond.real > 0.1) & (
        touching.gaps < bodies.core[i] + bodies.core[j] + BLOCKING_REACH_M
    )
    stands = bodies.pace[i] == 0
    blocks &= stands | ((bodies.way[i] * claims[j].conj()).real < -0.1)
    # One side has to win, and the same side all along the front: the earlier group.
    blocks &= yielding[j] | stands | (j < i)
    i, j, beyond = i[blocks], j[blocks], beyond[blocks]
    count = len(bodies)
    claim = sum_by_owner(i, claims[j] * PASSED_ON, count) / np.maximum(
        np.bincount(i, None, count), 1
    )
    aside = sum_by_owner(i, unit_2d(claims[j]) * (beyond + 1j * np.sign(beyond.imag)), count)
    faded = bodies.claim * (1 - TICK_S / MEMORY_S)
    fresh = np.abs(claim) > np.maximum(np.abs(faded), WEAKEST)
    bodies.claim[:] = np.where(fresh, claim, faded * (np.abs(faded) > WEAKEST))
    bodies.retreat[fresh] = STEP_ASIDE * unit_2d(aside[fresh])
    return np.where(bodies.claim != 0, bodies.retreat, wanted)
