"""What legs can do with a chosen velocity: gentle changes, clean stops and smooth turns."""

from __future__ import annotations

import numpy as np

from ...maths.arrays import Array, ramp, wrap_angle
from ...maths.spatial_hash import unit_2d
from .collision_avoidance import choose_velocity, without_contact
from .state import TICK_S, Bodies, Pairs

ACCELERATION, URGENT_ACCELERATION = 1.8, 3.5  # m/s2
RELAXATION_S = 0.2
STOP_BELOW, START_ABOVE = 0.12, 0.27  # m/s
LEAST_STAND_S = 0.99  # smoothing takes some from each end, and leaves over half a second
LEAST_WALK_S = 0.7
TURN_RATE = np.radians(125)
TURN_S = 0.25
LOOK_AGAIN = np.radians(40)  # someone who stands turns only for this much
TURNED = np.radians(6)


def set_off(bodies: Bodies, pairs: Pairs, courses: Array) -> None:
    """Put agents in mid stride, or standing the right way round."""
    agents = len(bodies) - len(courses)
    own = bodies.part(slice(agents))
    own.velocity[:] = own.way * own.pace
    for _ in range(4):
        velocity = choose_velocity(bodies, pairs, courses, settle=True)[0][:agents]
        own.velocity[:] = (own.velocity + velocity) / 2
    own.velocity[(np.abs(own.velocity) < START_ABOVE) | (own.pace == 0)] = 0
    own.heading[:] = np.angle(_facing(own))
    own.stood[:] = (own.velocity == 0) * TICK_S
    own.walked[:] = LEAST_WALK_S


def step(bodies: Bodies, pairs: Pairs, courses: Array) -> None:
    """One tick of velocity and heading. All agents read, and then all change."""
    agents = len(bodies) - len(courses)
    chosen, touching = choose_velocity(bodies, pairs, courses)
    speed, wanted = np.abs(bodies.velocity), np.abs(chosen)
    standing = bodies.stood > 0
    threshold = START_ABOVE - 0.12 * ramp(bodies.waiting, 3, 6)
    rested = bodies.stood >= LEAST_STAND_S
    under_way = ~standing & (
        (wanted > STOP_BELOW) | (bodies.walked < LEAST_WALK_S) & (wanted > 0.05)
    )
    under_way |= ~standing & (bodies.exposed > 0)  # a stop cannot be cut short
    going = under_way | (rested & (wanted > threshold))
    change = np.where(going, (chosen - bodies.velocity) / RELAXATION_S, -bodies.velocity / TICK_S)
    hurry = np.maximum(ramp(bodies.urgency, 0.9, 2), 0.35 * ramp(np.maximum(speed, wanted), 1.8, 3))
    most = np.where(going | (speed > 0.6), ACCELERATION, 1.1)
    most = most + (URGENT_ACCELERATION - ACCELERATION) * hurry
    velocity = bodies.velocity + unit_2d(change) * np.minimum(np.abs(change), most) * TICK_S
    halted = ~going & (np.abs(velocity) < 1e-3)
    velocity = np.where(halted, 0, without_contact(bodies, touching, velocity, 0.9))

    own = bodies.part(slice(agents))
    own.velocity[:] = velocity[:agents]
    turn = wrap_angle(np.angle(_facing(own)) - own.heading)
    least_turn = np.where(standing[:agents], np.where(rested[:agents], LOOK_AGAIN, 9), TURNED)
    still = halted[:agents] & ((np.abs(turn) < least_turn) | (own.look == 0))
    own.heading += ~still * np.clip(turn / TURN_S, -TURN_RATE, TURN_RATE) * TICK_S
    own.stood[:] = still * (own.stood + TICK_S)
    own.walked[:] = ~still * (own.walked + TICK_S)
    held_up = (own.pace > 0) & (
        (own.velocity * own.way.conj()).real < np.minimum(0.15, own.pace / 2)
    )
    own.waiting[:] = np.where(held_up, own.waiting + TICK_S, (own.waiting - 3 * TICK_S).clip(0, 6))


def _facing(bodies: Bodies) -> Array:
    """The way it travels when it walks; the way it wants to go, or look, when it shuffles."""
    ahead = np.exp(1j * bodies.heading)
    rest = np.where(bodies.look != 0, bodies.look, np.where(bodies.pace > 0, bodies.way, ahead))
    stride = ramp(np.abs(bodies.velocity), 0.25, 0.85)
    travel = np.angle(np.where(stride > 0, bodies.velocity, ahead) * ahead.conj())
    result: Array = ahead * np.exp(
        1j * (stride * travel + (1 - stride) * np.angle(rest * ahead.conj()))
    )
    return result
