"""Those whom agents avoid but cannot move: animated actors, and groups that exist already.

Stands upright cylinders in for an animated actor, for a crowd to keep clear of.
"""

from __future__ import annotations

from collections.abc import Sequence
from itertools import product

import numpy as np

from ...maths.arrays import Array, length, transform
from ...maths.boxes import axis_scales
from ...maths.raster import to_complex
from ...model.actor import Actor
from ...model.site import ActorCylinder, Site
from ...model.tracks import Tracks
from ..spawn.scatter import Discs
from .state import MOMENTS, Bodies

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
        return Discs(to_complex(points), points[:, 2], self.radii + ELBOW_M)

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
        courses = np.stack([to_complex(self._at(seconds + t)) for t in MOMENTS.tolist()], axis=1)
        velocity = (courses[:, 0] - to_complex(now)) / MOMENTS[0]
        bodies.place[:], bodies.z[:] = to_complex(now), now[:, 2]
        bodies.velocity[:] = np.where(np.abs(velocity) < TOP_SPEED, velocity, 0)
        bodies.core[:], bodies.comfort[:] = self.radii, self.radii + ELBOW_M
        return courses

    def level_with(self, actors: Array, bases: Array, z: Array) -> Array:
        """Whether each actor, with its base at that height, is in the way of someone at `z`."""
        result: Array = (bases < z + 1.8) & (bases + self._heights[actors] > z + 0.1)
        return result


FIGURE_RADIUS = 0.18  # of its height, which leaves room for swinging arms
BACKDROP_M = 15  # what is this wide in two directions is a sky or a deck, and not in the way
LEAST_SIDE_M = 0.5
MAX_ALONG = 12


def as_movers(actor: Actor) -> list[ActorCylinder]:
    if not actor.present.any():
        return []
    if actor.kind == "figure":
        bases = np.c_[actor.core[:, :2], actor.low[:, 2]]
        return [
            ActorCylinder(actor.name, bases, FIGURE_RADIUS * actor.size, actor.size, actor.present)
        ]
    movers: list[ActorCylinder] = []
    hull, first = actor.hull, int(actor.present.argmax())
    sides = 2 * hull.halves * axis_scales(hull.poses[first])
    for piece in np.argsort(-sides.prod(axis=1), kind="stable").tolist():
        if np.median(sides[piece]) > BACKDROP_M:
            continue
        poses, half = hull.poses[:, piece].astype(float), hull.halves[piece]
        lying = np.arange(3) != np.abs(poses[first, 2, :3] / axis_scales(poses[first])).argmax()
        width = max(sides[piece, lying].min(), sides[piece].max() / MAX_ALONG, LEAST_SIDE_M)
        counts = np.where(lying, np.ceil(sides[piece] / width - 0.1), 1).clip(1).astype(int)
        radius = float(length((sides[piece] / counts)[lying])) / 2
        height = float(2 * np.abs(poses[first, 2, :3]) @ half)
        for cell in product(*map(range, counts)):
            bases = transform(poses, half * ((2 * np.array(cell) + 1) / counts - 1))
            bases[:, 2] -= height / 2
            mover = ActorCylinder(actor.name, bases, radius, height, actor.present)
            if not any(_holds(larger, mover) for larger in movers):
                movers.append(mover)
    return movers


def _holds(larger: ActorCylinder, mover: ActorCylinder) -> bool:
    offsets = mover.bases - larger.bases
    inside = length(offsets[:, :2]) + mover.radius < larger.radius + 0.1
    return bool((inside & (offsets[:, 2] > -0.5)).all())
