"""A scene as it was read: objects, their geometry and their motion, before any is an actor."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from fractions import Fraction

from ..maths.arrays import Array
from .geometry import TriangleMesh
from .marks import RawMark


@dataclass(frozen=True, eq=False)
class SampledBones:
    """The bones that matter to a rig's look, in the rig's own space."""

    names: tuple[str, ...]
    parents: tuple[int, ...]  # -1 for a root
    rest: Array  # [bone, 4, 4]
    lengths: Array  # [bone]
    poses: Array  # [frame, bone, 3, 4]


@dataclass(frozen=True, eq=False)
class SampledSkin:
    """A sample of a deformed mesh on the first frame, in its object's space."""

    vertices: Array  # [vertex, 3]
    bones: Array  # [vertex]: the bone that moves it most, or -1 if that is not known


@dataclass(eq=False)
class SampledObject:
    """One object, in scene units. A skinned mesh counts as a child of its rig."""

    name: str
    parent: int  # an index into the scene's items, or -1
    poses: Array  # [frame, 3, 4] in the world; one row if it cannot move
    shapes: list[tuple[TriangleMesh, Array]] = field(default_factory=list)  # with a local [4, 4]
    shown: Array | None = None  # [frame], if its visibility is animated
    bones: SampledBones | None = None
    skin: SampledSkin | None = None
    parent_bone: str = ""
    bounds: Array | None = None  # [frame, 2, 3] in its own space, if it changes shape
    simulated: bool = False  # an active rigid body, which may lie still until it is hit
    plain_name: str = ""  # its object's, if `name` is a path such as Instance/Object

    def until(self, stop: int) -> SampledObject:
        """With only its first frames."""

        def cut(table: Array | None) -> Array | None:
            return None if table is None else table[:stop]

        bones = self.bones and replace(self.bones, poses=self.bones.poses[:stop])
        shown, bounds = cut(self.shown), cut(self.bounds)
        return replace(self, poses=self.poses[:stop], shown=shown, bones=bones, bounds=bounds)


@dataclass(frozen=True, eq=False)
class SceneSample:
    frames: range
    fps: Fraction
    aspect: float  # picture width over height, pixel aspect included
    units_per_metre: float  # as the scene's unit settings have it
    items: list[SampledObject]
    warnings: tuple[str, ...]
    marks: tuple[RawMark, ...] = ()

    def until(self, stop: int) -> SceneSample:
        items = [item.until(stop) for item in self.items]
        begun, last = [mark for mark in self.marks if mark.start < stop], stop - 1
        marks = tuple(replace(m, end=min(m.end, last), peak=min(m.peak, last)) for m in begun)
        return replace(self, frames=self.frames[:stop], items=items, marks=marks)
