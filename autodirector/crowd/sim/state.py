"""The state of all that takes up room: agents first, then those who do not yield to them."""

from __future__ import annotations

from dataclasses import dataclass, fields
from functools import cached_property

import numpy as np

from ...maths.arrays import Array
from ...model.tracks import BodySpec

TICK_S = 1 / 12
STOREY_M = 1.5  # two people this far apart in height do not meet
MOMENTS = np.array([0.2, 0.4, 0.6, 0.85, 1.1, 1.4, 1.7, 2.1], np.float32)  # seconds looked ahead
COMPLEX = ("place", "velocity", "way", "look", "swerve", "away", "claim", "retreat")


@dataclass(eq=False)
class Bodies:
    """Each field is [body]."""

    place: Array
    z: Array
    velocity: Array
    heading: Array  # radians, unwrapped
    core: Array  # the radius that nothing enters
    comfort: Array  # the radius that is kept where there is room
    top_speed: Array
    # What its brain wants.
    way: Array  # a direction
    pace: Array  # a speed; 0 to stand
    look: Array  # the direction to turn to as it stops; 0 for any
    # What the grid says.
    room: Array  # the distance to a wall
    room_ahead: Array  # the least of it over the next second, for a runner
    away: Array  # the direction from that wall
    # What steering remembers.
    swerve: Array  # the velocity that it adds to avoid others
    crowding: Array  # people to the square metre ahead
    waiting: Array  # seconds that it has been held up
    wedged: Array  # the same, when not waiting its turn but stuck
    urgency: Array  # the speed that it has lately had to change by, to dodge an outsider
    exposed: Array  # above 0 if an outsider would run into it, were it to stop here
    claim: Array  # the way that somebody wants to come through it, fading with time
    retreat: Array  # the velocity with which it lets them
    stood: Array  # seconds that it has stood still; 0 while it moves
    walked: Array  # seconds since it stood

    @classmethod
    def blank(cls, count: int) -> Bodies:
        kinds = [np.complex64 if f.name in COMPLEX else np.float32 for f in fields(cls)]
        return cls(*(np.zeros(count, kind) for kind in kinds))

    def __len__(self) -> int:
        return len(self.place)

    def part(self, rows: slice) -> Bodies:
        """A view: write into its arrays, and never replace them."""
        return Bodies(*(getattr(self, each.name)[rows] for each in fields(self)))


@dataclass(frozen=True, eq=False)
class Pairs:
    """Who sees whom. `i` is an agent, in rising order; `j` is any body."""

    i: Array
    j: Array
    offsets: Array  # from i to j
    gaps: Array  # between their centres
    firm: Array  # j is an outsider

    @classmethod
    def between(cls, bodies: Bodies, i: Array, j: Array, agents: int) -> Pairs:
        offsets = bodies.place.take(j) - bodies.place.take(i)
        return cls(i, j, offsets, np.maximum(np.abs(offsets), 1e-4), j >= agents)

    @cached_property
    def _firsts(self) -> Array:
        return np.flatnonzero(np.r_[True, self.i[1:] != self.i[:-1]][: len(self.i)])

    def total(self, values: Array, count: int) -> Array:
        """[body]: the sum over each one's pairs. In order, they need no scattered adding."""
        sums = np.zeros(count, np.complex64 if np.iscomplexobj(values) else np.float32)
        if len(self.i):
            sums[self.i[self._firsts]] = np.add.reduceat(values, self._firsts)
        return sums

    def where(self, chosen: Array) -> Pairs:
        rows = np.flatnonzero(chosen)
        columns = (self.i, self.j, self.offsets, self.gaps, self.firm)
        return Pairs(*(column.take(rows) for column in columns))


def radii(build: BodySpec) -> tuple[float, float]:
    """Core and comfort. People turn their shoulders in a squeeze, so the core is the trunk."""
    core = min(1.1 * build.radius, max(0.12 * build.height, 0.7 * build.radius))
    return core, max(1.35 * core, build.radius)
