"""An actor: the one description of a thing that is filmed, in metres with Z up.

Ask it for what it has (`head`, `limbs`, `traits`), and not for its `kind`.
"""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

import numpy as np

from ..maths.arrays import Array, length, transform, unit
from ..maths.boxes import axis_scales
from .geometry import RayCaster

ActorKind = Literal["figure", "creature", "vehicle", "mover", "prop"]
SPHERE_MARGIN = 1.2  # a piece's bounding sphere over its box's, to allow for shear


@dataclass(frozen=True)
class ActorTraits:
    """What detectors, predictions and framing may assume about an actor."""

    self_propelled: bool = True  # it acts; otherwise it is thrown, carried or knocked
    has_front: bool = True  # `facing` is a side of it, and not only the way that it last went
    upright: bool = False  # `size` is a standing height, and close shots cut through its body
    walks: bool = False
    drives: bool = False  # it steers and holds a course, on wheels, on water or in the air
    velocity_window_s: float = 0.08  # to measure a velocity over: a whole step, if it sways
    drift_sizes: float = 0.1  # how far it strays from a straight course in a second
    min_jump_heights: float = 0.0  # the lowest jump, where there are no limbs to tell one by


TRAITS: dict[ActorKind, ActorTraits] = {
    "figure": ActorTraits(
        upright=True, walks=True, velocity_window_s=0.45, drift_sizes=0.11, min_jump_heights=0.09
    ),
    "creature": ActorTraits(
        walks=True, velocity_window_s=0.35, drift_sizes=0.15, min_jump_heights=0.25
    ),
    "vehicle": ActorTraits(
        drives=True, velocity_window_s=0.15, drift_sizes=0.06, min_jump_heights=0.15
    ),
    # It goes the way that it points, and no more is known: a log on a belt, or a hopping lamp.
    "mover": ActorTraits(
        has_front=False, velocity_window_s=0.15, drift_sizes=0.06, min_jump_heights=0.15
    ),
    "prop": ActorTraits(self_propelled=False, has_front=False, min_jump_heights=0.3),
}


@dataclass(frozen=True, eq=False)
class BoxHull:
    """A moving body as a few oriented boxes (its pieces), with a sample of its surface."""

    poses: Array  # [frame, piece, 3, 4]
    halves: Array  # [piece, 3]
    surfaces: dict[int, RayCaster]  # the triangles of large pieces, which may be hollow
    point_pieces: Array  # [point]
    point_places: Array  # [point, 3], each in its piece's space
    see_through: tuple[int, ...] = ()  # the pieces that cameras may look through
    # What blocks the view, of the pieces that are partly glass or cut out.
    opaque_surfaces: dict[int, RayCaster] = field(default_factory=dict)

    @cached_property
    def spheres(self) -> Array:
        """[x, y, z and radius, frame, piece]: the bounding sphere of each piece."""
        radii = SPHERE_MARGIN * length(axis_scales(self.poses) * self.halves)
        spheres: Array = np.stack([*np.moveaxis(self.poses[..., 3], -1, 0), radii])
        return spheres.astype(np.float32)

    def main_axes(self) -> Array:
        """[frame, axis, 3]: the unit axes of its bulkiest piece."""
        piece = int(self.halves.prod(axis=1).argmax())
        return unit(np.swapaxes(self.poses[:, piece, :, :3], 1, 2))

    def points(self, frames: Array | slice, count: int | None = None) -> Array:
        """[frame, point, 3]: the sample of its surface, or the first `count`, in the world."""
        poses = self.poses[frames].take(self.point_pieces[:count], axis=1)
        return transform(poses, self.point_places[:count])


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
class FlatFace:
    """The side from which a flat or lettered thing reads."""

    normal: Array  # [frame, 3]: a unit vector toward the reader
    up: Array  # [frame, 3]: the top of its lettering or drawing
    two_sided: bool  # it reads from behind as well, as a cut-out does and text does not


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
    has_wheels: bool = False  # that are seen to turn
    parts: tuple[str, ...] = ()  # the names of its objects
    weight_factors: Array | None = None  # [frame]: if the artist has varied its weight
    extra: Literal["", "face", "mass"] = ""  # a proxy for one of a crowd's agents, or for many
    beat: str = ""  # the part of a battle that a proxy stands for, such as "duel"
    flat_face: FlatFace | None = None
    # [frame, point], in metres a second, if the hull's points do not each keep to one bit of it.
    point_speeds: Array | None = None
    look_changes: Array | None = None  # [frame]: colour, glow or opacity, in full swings a second
    grain: float = 0.0  # of a spray or a cloud of shards: the size of one piece
    carrier: Array | None = None  # [frame, 3, 4]: the level pose of the lift or deck that it rides
    colours: Array | None = None  # [point, 3]: what it reflects at each of the hull's points
    head_colour: Array | None = None  # [3]: likewise, of its face
    colour_shifts: Array | None = None  # [frame, face and then points, 3]: what keys add to those
    # Of very many loose pieces only some are actors: the delegates. One filler holds the others.
    stands_for: float = 1.0  # how many pieces, itself included
    heap: int = -1  # a number that the delegates of one heap share
    is_filler: bool = False

    @property
    def traits(self) -> ActorTraits:
        return TRAITS[self.kind]

    @property
    def is_prop(self) -> bool:
        """Whether it only moves when something moves it."""
        return not self.traits.self_propelled

    @property
    def eye(self) -> Array:
        """[frame, 3]: the point that must be in sight for the actor to be seen."""
        return self.head.centre if self.head else self.core

    @property
    def gaze(self) -> Array:
        """[frame]: the bearing of its face, or else of its body."""
        return self.head.gaze if self.head else self.facing

    def outline(self, frame: int) -> Array:
        """[point, 3]: its surface points on one frame, relative to its core."""
        result: Array = self.hull.points(np.array([frame]))[0] - self.core[frame]
        return result

    def colours_at(self, frames: Array) -> Array | None:
        """[frame or 1, face and then points, 3]. With no face, its first point stands for one."""
        if self.colours is None:
            return None
        face = self.colours[0] if self.head_colour is None else self.head_colour
        colours: Array = np.vstack([face, self.colours])[None]
        if self.colour_shifts is not None:
            colours = np.clip(colours + self.colour_shifts[frames], 0, 1)
        return colours

    def weight_at(self, frames: Array | int) -> Array:
        if self.weight_factors is None:
            return np.full(np.shape(frames), self.weight)
        rows = np.clip(frames, 0, len(self.weight_factors) - 1)
        result: Array = self.weight * self.weight_factors[rows]
        return result

    def during(self, rows: Array | slice, shifts: Array | None = None) -> Actor:
        """The actor on these frames only, moved on each by `shifts` [frame, 3]."""

        def at(places: Array) -> Array:
            if shifts is None:
                return places[rows]
            moved: Array = places[rows] + (shifts if places.ndim == 2 else shifts[:, None])
            return moved

        poses = self.hull.poses[rows]
        if shifts is not None:
            poses = poses.copy()
            poses[..., 3] += shifts[:, None]
        head, limbs, face = self.head, self.limbs, self.flat_face

        def cut(table: Array | None) -> Array | None:
            return None if table is None else table[rows]

        return replace(
            self,
            hull=replace(self.hull, poses=poses),
            present=self.present[rows],
            low=at(self.low),
            high=at(self.high),
            core=at(self.core),
            facing=self.facing[rows],
            weight_factors=cut(self.weight_factors),
            flat_face=face and FlatFace(face.normal[rows], face.up[rows], face.two_sided),
            point_speeds=cut(self.point_speeds),
            look_changes=cut(self.look_changes),
            carrier=cut(self.carrier),
            colour_shifts=cut(self.colour_shifts),
            head=head and Head(at(head.centre), at(head.base), head.radius, head.gaze[rows]),
            limbs=limbs and Limbs(at(limbs.chest), at(limbs.hands), at(limbs.feet)),
        )
