"""The performance to be filmed: actors and set, in metres with Z up.

Inside the director a frame is an index into `Take.frames`.
"""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import cached_property
from typing import Literal, Protocol

import numpy as np

from ..maths.arrays import Array, length, transform
from ..maths.boxes import axis_scales
from .marks import Mark
from .progress import Work
from .time_stretch import TimeStretch

SITTING = 0.75  # of the standing height
Kind = Literal["figure", "creature", "vehicle", "prop"]


class Surface(Protocol):
    """Triangles that answer ray queries."""

    def prepare(self) -> Work[None]:
        """Do in steps the slow part that the first query would otherwise do at once."""

    def hits(self, starts: Array, ends: Array) -> Array:
        """[ray]: the distance to the first hit on each segment, or infinity."""

    def gaps(self, points: Array, reach: float) -> Array:
        """[point]: the distance to the nearest triangle, or `reach` if none is nearer."""

    def owner(self, start: Array, end: Array) -> str | None:
        """The name of the first object on a segment, or else of the one nearest its start."""


@dataclass(frozen=True, eq=False)
class Hull:
    """A moving body as a few boxes, with a sample of its surface."""

    poses: Array  # [frame, piece, 3, 4]
    halves: Array  # [piece, 3]
    surfaces: dict[int, Surface]  # the triangles of large pieces, which may be hollow
    point_pieces: Array  # [point]
    point_places: Array  # [point, 3], each in its piece's space
    clear: tuple[int, ...] = ()  # the pieces that cameras may look through

    @cached_property
    def balls(self) -> Array:
        """[x, y, z and radius, frame, piece]: a ball round each piece, with room for shear."""
        radii = 1.2 * length(axis_scales(self.poses) * self.halves)
        balls: Array = np.stack([*np.moveaxis(self.poses[..., 3], -1, 0), radii])
        return balls.astype(np.float32)

    def points(self, frames: Array | slice) -> Array:
        """[frame, point, 3]"""
        return transform(self.poses[frames][:, self.point_pieces], self.point_places)


@dataclass(frozen=True, eq=False)
class Head:
    centre: Array  # [frame, 3]
    base: Array  # [frame, 3]: where it joins the neck
    radius: float
    gaze: Array  # [frame]: the bearing of the face


@dataclass(frozen=True, eq=False)
class Limbs:
    chest: Array  # [frame, 3]: between the shoulders
    hands: Array  # [frame, 2, 3]
    feet: Array  # [frame, 2, 3]


@dataclass(frozen=True, eq=False)
class Actor:
    name: str
    kind: Kind
    weight: float  # 0: never the subject, though it blocks the view and may be involved
    size: float  # a figure's standing height; for anything else, its longest side
    hull: Hull
    present: Array  # [frame]
    low: Array  # [frame, 3]: posed bounds
    high: Array  # [frame, 3]
    core: Array  # [frame, 3]: the hips, or the middle of a rigid body
    facing: Array  # [frame]: a bearing, unwrapped
    head: Head | None = None
    limbs: Limbs | None = None
    hip_height: float = 0.0  # standing; figures only
    parts: tuple[str, ...] = ()  # the names of its objects
    stress: Array | None = None  # [frame]: a factor on its weight, if the artist has varied that
    extra: Literal["", "face", "mass"] = ""  # it stands in for one of a crowd, or for many

    @property
    def is_prop(self) -> bool:
        return self.kind == "prop"

    @property
    def eye(self) -> Array:
        """[frame, 3]: the point that must be in sight for the actor to be seen."""
        return self.head.centre if self.head else self.core

    def weight_at(self, frames: Array | int) -> Array:
        if self.stress is None:
            return np.full(np.shape(frames), self.weight)
        result: Array = self.weight * self.stress[np.clip(frames, 0, len(self.stress) - 1)]
        return result

    def during(self, rows: Array | slice, shifts: Array | None = None) -> Actor:
        """On these frames only, and moved on each by `shifts` [frame, 3]."""

        def at(places: Array) -> Array:
            if shifts is None:
                return places[rows]
            moved: Array = places[rows] + (shifts if places.ndim == 2 else shifts[:, None])
            return moved

        poses = self.hull.poses[rows]
        if shifts is not None:
            poses = poses.copy()
            poses[..., 3] += shifts[:, None]
        head, limbs = self.head, self.limbs
        return replace(
            self,
            hull=replace(self.hull, poses=poses),
            present=self.present[rows],
            low=at(self.low),
            high=at(self.high),
            core=at(self.core),
            facing=self.facing[rows],
            stress=None if self.stress is None else self.stress[rows],
            head=head and Head(at(head.centre), at(head.base), head.radius, head.gaze[rows]),
            limbs=limbs and Limbs(at(limbs.chest), at(limbs.hands), at(limbs.feet)),
        )


@dataclass(frozen=True, eq=False)
class Extras:
    """A crowd's agents, as upright cylinders."""

    places: Array  # [frame, agent, 3]
    radii: Array  # [agent]
    heights: Array  # [agent], as it mostly is
    standing: Array  # [agent]: its full height
    headings: Array  # [frame, agent]
    actions: Array  # [frame, agent]
    groups: tuple[tuple[str, Array], ...]  # each one's name, and its agents' numbers

    def name_of(self, agent: int) -> str:
        names = [f"{group}/{number}" for group, numbers in self.groups for number in numbers]
        return names[agent]


@dataclass(frozen=True, eq=False)
class Zone:
    """A box with a name, which it is an event to enter."""

    name: str
    pose: Array  # [3, 4], at its middle
    halves: Array  # [3]


@dataclass(frozen=True)
class Music:
    frames: range  # while it plays
    beats: tuple[int, ...]


@dataclass(frozen=True, eq=False)
class Take:
    frames: range
    fps: Fraction
    aspect: float
    units_per_metre: float
    actors: tuple[Actor, ...]
    opaque: Surface  # the still set, as it blocks the view
    solid: Surface  # the still set with its glass, as it blocks the camera
    reach: float  # the diagonal of all there is to see
    warnings: tuple[str, ...] = ()
    extras: Extras | None = None
    marks: tuple[Mark, ...] = ()
    zones: tuple[Zone, ...] = ()  # the artist's
    fixtures: tuple[Zone, ...] = ()  # pieces of the set that a ball could end up in
    keep_out: tuple[Zone, ...] = ()  # where no camera may be
    music: Music | None = None  # to cut on
    stretch: TimeStretch = field(default_factory=TimeStretch)

    @property
    def rate(self) -> float:
        return float(self.fps)

    def count(self, seconds: float) -> int:
        """That long in frames, and at least one."""
        return max(1, round(seconds * self.rate))

    def next_cut(self, frame: int) -> int:
        """The first frame from this one on which a shot can start, or else the end."""
        first = self.frames.start
        return frame and min(self.stretch.next_cut(first + frame) - first, len(self.frames))
