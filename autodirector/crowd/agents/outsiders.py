"""Those whom agents avoid but cannot move: animated actors, and groups that exist already."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ...maths.arrays import Array
from ...maths.raster import on_plane
from ...model.site import Site
from ...model.tracks import Tracks
from .bodies import MOMENTS, Bodies
from .placing import Discs

PERSON_M = 0.22  # the core radius of another group's agent, whose build is not known
ELBOW_M = 0.1
TOP_SPEED = 40.0  # anything faster is a jump from one place to another
ABSENT_Z = -1e6


class Outsiders:
    def __init__(self, site: Site, others: Sequence[Tracks]) -> None:
        self._fps, self._last = float(site.fps), len(site.frames) - 1
        self.actors = len(site.movers)
        others = [each for each in others if each.tilts is None]  # nobody walks round a bird
        self._tables = [each.places for each in others]
        radii = [PERSON_M * each.scales for each in others]
        self._heights = np.array([mover.height for mover in site.movers])
        if site.movers:
            table = np.stack([mover.bases for mover in site.movers], axis=1)
            table[..., 2][~np.stack([mover.present for mover in site.movers], axis=1)] = ABSENT_Z
            self._tables.insert(0, table)
        self.radii = np.concatenate([[mover.radius for mover in site.movers], *radii])

    def __len__(self) -> int:
        return len(self.radii)

    def _at(self, seconds: float) -> Array:
        rows = [np.empty((0, 3))]
        for table in self._tables:
            frame = min(seconds * self._fps, len(table) - 1)
            before, after = table[int(frame)], table[min(int(frame) + 1, len(table) - 1)]
            rows.append(before + (after - before) * (frame % 1))
        return np.concatenate(rows)

    def discs(self, seconds: float) -> Discs:
        points = self._at(seconds)
        return Discs(on_plane(points), points[:, 2], self.radii + ELBOW_M)

    def at_start(self) -> Discs:
        """Where they are until an agent has had time to get out of the way."""
        return sum((self.discs(moment / 4) for moment in range(6)), Discs.none())

    def swept(self) -> Discs:
        """Wherever any of them comes, four times a second."""
        found = [self.discs(0)]
        last = found[0]
        for seconds in np.arange(0.25, self._last / self._fps + 0.25, 0.25).tolist():
            now = self.discs(seconds)
            strides = np.abs(now.places - last.places).clip(0, TOP_SPEED / 4)
            found.append(
                Discs(now.places, now.z, now.radii + strides / 2)[(strides > 0) | (now.z != last.z)]
            )
            last = now
        return Discs(
            *(np.concatenate([getattr(d, n) for d in found]) for n in ("places", "z", "radii"))
        )

    def at_end(self) -> Discs:
        return self.discs(self._last / self._fps)

    def move(self, bodies: Bodies, seconds: float) -> Array:
        """Put their bodies in place, and return where they are going: [outsider, moment]."""
        now = self._at(seconds)
        courses = np.stack([on_plane(self._at(seconds + t)) for t in MOMENTS.tolist()], axis=1)
        velocity = (courses[:, 0] - on_plane(now)) / MOMENTS[0]
        bodies.place[:], bodies.z[:] = on_plane(now), now[:, 2]
        bodies.velocity[:] = np.where(np.abs(velocity) < TOP_SPEED, velocity, 0)
        bodies.core[:], bodies.comfort[:] = self.radii, self.radii + ELBOW_M
        return courses

    def level_with(self, actors: Array, bases: Array, z: Array) -> Array:
        """Whether each actor, with its base at that height, is in the way of someone at `z`."""
        result: Array = (bases < z + 1.8) & (bases + self._heights[actors] > z + 0.1)
        return result
