"""A scene as it was read: objects, their geometry and their motion, before any is an actor."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from typing import Literal

from ..maths.arrays import Array
from .geometry import Shape, TriangleMesh
from .lighting import Lighting
from .marks import RawMark
from .speech import SpeechEvidence

SHAPE_POINTS, MAX_SNAPSHOTS = 128, 24  # of a shape that changes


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
    mesh: TriangleMesh  # the whole of it
    rows: Array  # [vertex]: its index in that


@dataclass(frozen=True, eq=False)
class ShapeSnapshot:
    """All the triangles of a changing shape on one frame."""

    frame: int
    shapes: Sequence[Shape]  # each with its [4, 4] in the world


@dataclass(frozen=True, eq=False)
class SampledShape:
    """Geometry that changes, in the world. While it does not exist, it holds its last place."""

    points: Array  # [frame, point, 3]: first its extremes, and then an even sample
    bounds: Array  # [frame, 2, 3]
    exists: Array  # [frame]
    # [frame, point], in units a frame, if the points do not each keep to one bit of it.
    speeds: Array | None = None
    snapshots: tuple[ShapeSnapshot, ...] = ()
    grain: float = 0.0  # if it is a spray, a swarm or a cloud of shards: the size of one piece
    has_faces: bool = True  # and not only points or strands

    def until(self, stop: int) -> SampledShape:
        speeds = None if self.speeds is None else self.speeds[:stop]
        snapshots = tuple(each for each in self.snapshots if each.frame < stop)
        tables = self.points[:stop], self.bounds[:stop], self.exists[:stop]
        return SampledShape(*tables, speeds, snapshots, self.grain, self.has_faces)


@dataclass(frozen=True, eq=False)
class KeyedLook:
    """A material's mean through time. Each is [frame, 3], or None if it does not change."""

    colours: Array | None
    glow: Array | None


@dataclass(eq=False)
class SampledObject:
    """One object, in scene units. A skinned mesh counts as a child of its rig."""

    name: str
    parent: int  # an index into the scene's items, or -1
    poses: Array  # [frame, 3, 4] in the world; one row if it cannot move
    shapes: Sequence[Shape] = ()  # each with its [4, 4] in its own space
    shown: Array | None = None  # [frame], if its visibility is animated
    bones: SampledBones | None = None
    skin: SampledSkin | None = None
    parent_bone: str = ""
    changing: SampledShape | None = None  # if it changes shape; `shapes` is then its first frame
    simulated: bool = False  # an active rigid body, which may lie still until it is hit
    plain_name: str = ""  # its object's, if `name` is a path such as Instance/Object
    is_spray: bool = False  # it stands for the particles of its parent
    # A helper serves another object, an original is there to be instanced, and halos do not render.
    role: Literal["", "helper", "original", "halos"] = ""
    flat_kind: Literal["", "text", "drawing"] = ""
    look_changes: Array | None = None  # [frame]: colour, glow or opacity, in full swings a second
    keyed_looks: dict[str, KeyedLook] = field(default_factory=dict)  # by the material's name

    @property
    def has_keyed_glow(self) -> bool:
        return any(look.glow is not None for look in self.keyed_looks.values())

    @property
    def has_geometry(self) -> bool:
        return bool(self.shapes or self.changing)

    def until(self, stop: int) -> SampledObject:
        """With only its first frames."""

        def cut(table: Array | None) -> Array | None:
            return None if table is None else table[:stop]

        bones = self.bones and replace(self.bones, poses=self.bones.poses[:stop])
        return replace(
            self,
            poses=self.poses[:stop],
            shown=cut(self.shown),
            bones=bones,
            changing=self.changing and self.changing.until(stop),
            look_changes=cut(self.look_changes),
            keyed_looks={
                name: KeyedLook(cut(look.colours), cut(look.glow))
                for name, look in self.keyed_looks.items()
            },
        )


@dataclass(frozen=True, eq=False)
class SampledLight:
    """A light that changes, in scene units."""

    pose: Array  # [3, 4], on the first frame
    is_aimed: bool  # it shines along its -Z, and not all round
    holders: tuple[int, ...]  # the items that it hangs from, or that hang from it
    changes: Array  # [frame], in full swings a second


@dataclass(frozen=True, eq=False)
class SceneSample:
    frames: range
    fps: Fraction
    aspect: float  # picture width over height, pixel aspect included
    units_per_metre: float  # as the scene's unit settings have it
    items: list[SampledObject]
    warnings: tuple[str, ...]
    marks: tuple[RawMark, ...] = ()
    lighting: Lighting | None = None
    speech: SpeechEvidence = field(default_factory=SpeechEvidence)  # over all of its frames

    def until(self, stop: int) -> SceneSample:
        items = [item.until(stop) for item in self.items]
        begun, last = [mark for mark in self.marks if mark.start < stop], stop - 1
        marks = tuple(replace(m, end=min(m.end, last), peak=min(m.peak, last)) for m in begun)
        return replace(self, frames=self.frames[:stop], items=items, marks=marks)
