"""The simulation's state, as arrays over bodies: agents first, then moving obstacles."""

from __future__ import annotations

from dataclasses import dataclass, fields
from functools import cached_property

import numpy as np

from ...maths.arrays import Array
from ...maths.random_streams import random_stream
from ...maths.spatial_hash import gather
from ..spawn.groups import SpawnedGroup, random_factors
from ..spawn.scatter import collision_radii

TICK_S = 1 / 12
BRAKING_M_PER_S2, MIN_BRAKING_M = 0.9, 0.05
# the times ahead at which obstacles are predicted
FORECAST_S = np.array([0.2, 0.4, 0.6, 0.85, 1.1, 1.4, 1.7, 2.1], np.float32)
VECTORS = (
    *("place", "velocity", "direction", "look", "huddle"),
    *("swerve", "from_wall", "push", "retreat"),
)


@dataclass(eq=False)
class Bodies:
    """Each field is [body]."""

    place: Array
    z: Array
    velocity: Array
    heading: Array  # radians, unwrapped
    core: Array  # the radius that nothing enters
    comfort: Array  # the radius that is kept where there is room
    top_speed: Array  # 0 if it has no gait
    length: Array  # of an animal; 0 for any other body
    turning: Array  # an animal's radians a second
    away: Array  # 1 while it is out of the scene
    # What its brain wants.
    direction: Array
    pace: Array  # a speed; 0 to stand
    look: Array  # the direction to turn to as it stops; 0 for any
    settling: Array  # from 0 to 1, as it nears an exact place and stops swerving
    huddle: Array  # from it to the middle of its party, which others go round as one
    # What the grid says.
    wall_gap: Array  # metres to the nearest wall
    wall_gap_ahead: Array  # the least of it over the next second, for a runner
    from_wall: Array  # the direction away from it
    # What it saw when it last looked round.
    density: Array  # people to the square metre ahead
    drift: Array  # m/s to its right, towards the emptier side
    # What steering remembers.
    swerve: Array  # the velocity that it adds to avoid others
    crowding: Array  # the density, smoothed over time
    waiting_s: Array  # how long it has been held up
    stuck_s: Array  # the same, but by contact and not by queueing
    urgency: Array  # m/s: its recent change of velocity to dodge an obstacle
    exposed: Array  # above 0 if an obstacle would run into it, were it to stop here
    push: Array  # the direction in which a stuck agent wants to pass it; it fades
    retreat: Array  # the velocity with which it lets them
    stood_s: Array  # how long it has stood still; 0 while it moves
    walked_s: Array  # since it last stood

    @classmethod
    def blank(cls, count: int) -> Bodies:
        kinds = [np.complex64 if f.name in VECTORS else np.float32 for f in fields(cls)]
        return cls(*(np.zeros(count, kind) for kind in kinds))

    def __len__(self) -> int:
        return len(self.place)

    def part(self, rows: slice) -> Bodies:
        """A view of some rows. Write into its arrays, and never rebind them."""
        return Bodies(*(column[rows] for column in vars(self).values()))


@dataclass(frozen=True, eq=False)
class NeighbourPairs:
    """Neighbour pairs, as [pair] arrays. `i` is an agent, in rising order; `j` is any body."""

    i: Array
    j: Array
    offsets: Array  # from i to j
    gaps: Array  # between their centres
    is_obstacle: Array  # j is a moving obstacle, and never yields

    @cached_property
    def _firsts(self) -> Array:
        changes = np.ones(len(self.i), bool)
        np.not_equal(self.i[1:], self.i[:-1], out=changes[1:])
        return np.flatnonzero(changes)

    def own(self, values: Array) -> Array:
        """[pair]: the agent's value, from `values` [body]."""
        return gather(values, self.i)

    def other(self, values: Array) -> Array:
        """[pair]: the value of the body that it sees."""
        return gather(values, self.j)

    def total(self, values: Array, count: int) -> Array:
        """[body]: the sum of `values` over each agent's pairs."""
        sums = np.zeros(count, np.complex64 if np.iscomplexobj(values) else np.float32)
        if len(self.i):
            sums[self.i[self._firsts]] = np.add.reduceat(values, self._firsts)
        return sums

    def where(self, chosen: Array) -> NeighbourPairs:
        rows = np.flatnonzero(chosen)
        columns = (self.i, self.j, self.offsets, self.gaps, self.is_obstacle)
        return NeighbourPairs(*(gather(column, rows) for column in columns))


def init_agents(bodies: Bodies, spawned: SpawnedGroup) -> Array:
    """Fill in a group's bodies. Returns each agent's preferred walking speed, in m/s."""
    group, scales = spawned.group, spawned.scales
    table = np.array([(*collision_radii(s), s.walk_speed, s.run_speed) for s in spawned.specs])
    core, comfort, walk, run = table[spawned.characters].T
    random = random_stream(group.seed, group.name, "pace")
    # Longer legs go faster, by the pendulum law.
    paces = random_factors(random, len(core), group.pace_variation) * np.sqrt(scales)
    bodies.place[:], bodies.z[:] = spawned.discs.places, spawned.discs.z
    bodies.core[:], bodies.comfort[:] = core * scales, comfort * scales
    walk = paces * (group.speed or walk)
    bodies.top_speed[:] = np.maximum(paces * run, walk) * (run > 0)
    bodies.length[:] = np.array([s.length for s in spawned.specs])[spawned.characters] * scales
    return np.asarray(walk, np.float32)


def braking_speed(metres: Array) -> Array:
    """The speed from which a walker stops gently within that distance."""
    return np.asarray(np.sqrt(2 * BRAKING_M_PER_S2 * metres.clip(MIN_BRAKING_M)))


def dot_2d(a: Array, b: Array) -> Array:
    """The dot product of ground vectors."""
    return (a * b.conj()).real
