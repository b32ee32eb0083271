"""Turns chosen velocities into walkable motion: limited acceleration, clean stops, smooth turns."""

from __future__ import annotations

import numpy as np

from ...maths.arrays import Array, ramp, wrap_angle
from ...maths.spatial_hash import heading_2d, unit_2d
from .animal_steering import steer_animals
from .collision_avoidance import choose_velocity
from .state import TICK_S, Bodies, NeighbourPairs, dot_2d

ACCELERATION_M_PER_S2, URGENT_M_PER_S2 = 1.8, 3.5
RELAXATION_S = 0.2
STOP_M_PER_S, START_M_PER_S = 0.12, 0.27  # it stops below the first, and starts above the second
SLOW_PACE_M_PER_S = 0.29  # for one who wants to go slower, those two shrink in proportion
MIN_STAND_S = 0.99  # smoothing takes some from each end, and leaves over half a second
MIN_WALK_S = 0.7
TURN_RAD_PER_S = np.radians(125)
TURN_S = 0.25
LOOK_AGAIN_RAD = np.radians(40)  # someone who stands turns only for this much
TURNED_RAD = np.radians(6)
IMPATIENCE_M_PER_S, IMPATIENCE_S = 0.12, (3, 6)  # one who has waited takes a smaller opening
CREEP_M_PER_S, HELD_UP_M_PER_S = 0.05, 0.15
URGENCIES_M_PER_S, RUN_HURRY, RUN_M_PER_S = (0.9, 2), 0.35, (1.8, 3)  # when it accelerates harder
HALT_M_PER_S, HALT_M_PER_S2 = 0.6, 1.1  # the last of a stop is gentler
CONTACT_TIGHTNESS = 0.9  # of the core radii: the limit that is enforced after acceleration
STRIDE_M_PER_S = (0.25, 0.85)  # over which it turns to face its travel


def start_moving(bodies: Bodies, pairs: NeighbourPairs, forecast: Array) -> None:
    """Start agents in mid stride, or standing and already facing the right way."""
    agents = len(bodies) - len(forecast)
    own = bodies.part(slice(agents))
    own.velocity[:] = own.direction * own.pace
    for _ in range(4):
        velocity = choose_velocity(bodies, pairs, forecast, settle=True)[0][:agents]
        own.velocity[:] = (own.velocity + velocity) / 2
    own.velocity[(np.abs(own.velocity) < START_M_PER_S * _slowness(own)) | (own.pace == 0)] = 0
    own.velocity[own.top_speed == 0] = 0
    forwards = (own.length > 0) & (own.velocity != 0)
    facing = wrap_angle(own.heading + _wanted_turn(own))
    own.heading[:] = np.where(forwards, np.angle(own.velocity), facing)
    own.stood_s[:] = (own.velocity == 0) * TICK_S
    own.walked_s[:] = MIN_WALK_S


def step(bodies: Bodies, pairs: NeighbourPairs, forecast: Array) -> None:
    """Advance velocities and headings by one tick, for all agents at once."""
    agents = len(bodies) - len(forecast)
    chosen, contacts = choose_velocity(bodies, pairs, forecast)
    speed, wanted = np.abs(bodies.velocity), np.abs(chosen) / _slowness(bodies)
    standing = bodies.stood_s > 0
    threshold = START_M_PER_S - IMPATIENCE_M_PER_S * ramp(bodies.waiting_s, *IMPATIENCE_S)
    rested = bodies.stood_s >= MIN_STAND_S
    just_started = (bodies.walked_s < MIN_WALK_S) & (wanted > CREEP_M_PER_S)
    under_way = ~standing & ((wanted > STOP_M_PER_S) | just_started)
    under_way |= ~standing & (bodies.exposed > 0)  # a stop cannot be cut short
    going = under_way | (rested & (wanted > threshold))
    going &= bodies.top_speed > 0  # with no gait, it would slide aside
    change = np.where(going, (chosen - bodies.velocity) / RELAXATION_S, -bodies.velocity / TICK_S)
    running = RUN_HURRY * ramp(np.maximum(speed, wanted), *RUN_M_PER_S)
    hurry = np.maximum(ramp(bodies.urgency, *URGENCIES_M_PER_S), running)
    limit = np.where(going | (speed > HALT_M_PER_S), ACCELERATION_M_PER_S2, HALT_M_PER_S2)
    limit = limit + (URGENT_M_PER_S2 - ACCELERATION_M_PER_S2) * hurry
    velocity = bodies.velocity + unit_2d(change) * np.minimum(np.abs(change), limit) * TICK_S
    halted = ~going & (np.abs(velocity) < 1e-3)
    velocity = np.where(halted, 0, contacts.limit(velocity, CONTACT_TIGHTNESS))
    animals = np.flatnonzero(bodies.length[:agents])
    if len(animals):
        forwards, bodies.turning[:] = steer_animals(bodies, pairs, chosen, going)
        velocity[animals] = forwards[animals]

    own = bodies.part(slice(agents))
    own.velocity[:] = velocity[:agents]
    turn = _wanted_turn(own)
    min_turn = np.where(standing, np.where(rested, LOOK_AGAIN_RAD, np.inf), TURNED_RAD)[:agents]
    still = halted[:agents] & ((np.abs(turn) < min_turn) | (own.look == 0))
    rates = np.clip(turn / TURN_S, -TURN_RAD_PER_S, TURN_RAD_PER_S)
    rates[animals] = own.turning[animals]
    still[animals] = (~going[:agents] & (own.velocity == 0) & (own.turning == 0))[animals]
    own.heading += ~still * rates * TICK_S
    own.stood_s[:] = still * (own.stood_s + TICK_S)
    own.walked_s[:] = ~still * (own.walked_s + TICK_S)
    slow = dot_2d(own.velocity, own.direction) < np.minimum(HELD_UP_M_PER_S, own.pace / 2)
    calmed = (own.waiting_s - 3 * TICK_S).clip(0, IMPATIENCE_S[1])
    own.waiting_s[:] = np.where((own.pace > 0) & slow, own.waiting_s + TICK_S, calmed)


def _slowness(bodies: Bodies) -> Array:
    """[body]: a factor on the speeds at which it starts and stops, or a mouse would never move."""
    slow = (bodies.pace > 0) & (bodies.pace < SLOW_PACE_M_PER_S)
    return np.where(slow, bodies.pace / SLOW_PACE_M_PER_S, np.float32(1))


def _wanted_turn(bodies: Bodies) -> Array:
    """[agent]: radians to its direction of travel at speed, blended to its look when slow."""
    ahead = heading_2d(bodies.heading)
    onward = np.where(bodies.pace > 0, bodies.direction, ahead)
    rest = np.where(bodies.look != 0, bodies.look, onward)
    stride = ramp(np.abs(bodies.velocity), *STRIDE_M_PER_S)
    travel = np.angle(np.where(stride > 0, bodies.velocity, ahead) * ahead.conj())
    return np.asarray(stride * travel + (1 - stride) * np.angle(rest * ahead.conj()))
