from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np

from ..maths.arrays import Array, length, transform
from ..maths.boxes import axis_scales
from .geometry import RayCaster

ActorKind = Literal["figure", "creature", "vehicle", "prop"]


@dataclass(frozen=True, eq=False)
class BoxHull:
    """A moving body as a few boxes, with a sample of its surface."""

    poses: Array  # [frame, piece, 3, 4]
    halves: Array  # [piece, 3]
    surfaces: dict[int, RayCaster]  # the triangles of large pieces, which may be hollow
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
    kind: ActorKind
    weight: float  # 0: never the subject, though it blocks the view and may be involved
    size: float  # a figure's standing height; for anything else, its longest side
    hull: BoxHull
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
