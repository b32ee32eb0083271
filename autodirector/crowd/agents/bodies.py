"""The state of all that takes up room: agents first, then those who do not yield to them."""

from __future__ import annotations

from dataclasses import dataclass, fields

import numpy as np

from ...maths.arrays import Array
from ...model.tracks import Build

TICK_S = 1 / 12
STOREY_M = 1.5  # two people this far apart in height do not meet
COMPLEX = ("place", "velocity", "way", "look", "swerve", "away")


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
    away: Array  # the direction from that wall
    # What steering remembers.
    swerve: Array  # the velocity that it adds to avoid others
    crowding: Array  # people to the square metre ahead
    waiting: Array  # seconds that it has been held up
    wedged: Array  # the same, when not waiting its turn but stuck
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


def radii(build: Build) -> tuple[float, float]:
    """Core and comfort. People turn their shoulders in a squeeze, so the core is the trunk."""
    core = min(build.radius, max(0.12 * build.height, 0.7 * build.radius))
    return core, max(1.35 * core, build.radius)
