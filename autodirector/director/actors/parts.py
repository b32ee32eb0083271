"""One actor's objects and bones as one list of rigid parts, and the box hull fitted to them."""

from __future__ import annotations

from collections.abc import Callable, Collection
from dataclasses import dataclass, field

import numpy as np

from ...animation.rig.anatomy import RestBody
from ...maths.arrays import Array, flat, length, transform, unit
from ...maths.boxes import axis_scales, farthest_points, fit_box, stable_argmax
from ...model.actor import BoxHull
from ...model.geometry import MakeRayCaster, TriangleMesh
from ...model.scene_sample import SampledObject

MAX_PIECES, HULL_POINTS = 18, 36  # boxes and surface points in a hull
MESH_SAMPLES, PART_SAMPLES = 600, 4800  # vertices
STICK_GIRTH_SIZES = 0.025
HOLLOW_M = 1.5  # a rigid piece with two sides this long is tested by its triangles
STICK = np.array([(x, y, z) for x in (-1, 1) for y in (0, 1) for z in (-1, 1)])


def to_4x4(poses: Array) -> Array:
    """[..., 3, 4] as [..., 4, 4]."""
    bottom = np.broadcast_to((0.0, 0.0, 0.0, 1.0), (*poses.shape[:-2], 1, 4))
    return np.concatenate([poses, bottom], axis=-2)


@dataclass(eq=False)
class RigidPart:
    """An object or a bone, with a sample of the surface that it carries."""

    name: str
    parent: int
    rest: Array  # [4, 4], in the world
    poses: Callable[[], Array]  # [frame, 4, 4]; worked out on demand, as most parts are merged
    points: Array = field(default_factory=lambda: np.empty((0, 3)))  # in its own space
    shapes: list[tuple[TriangleMesh, Array]] = field(default_factory=list)
    stretches: bool = False
    see_through: bool = False  # cameras may look through it


class ActorParts:
    def __init__(
        self,
        items: list[SampledObject],
        members: list[int],
        frames: int,
        scale: float = 1,
        see_through: Collection[int] = (),
        known: int | None = None,
    ) -> None:
        """`scale` turns scene units into metres. `see_through` lists items of glass.

        With `known`, its shape is judged on that many frames, and no frame depends on a later one.
        """
        self.live, self.past = known is not None, slice(known)
        self.parts: list[RigidPart] = []
        self.rows: Array | slice = slice(None)  # [frame]: the frame whose pose `poses` gives
        self._frames, self._to_metres = frames, np.diag((scale, scale, scale, 1.0))
        self._bones: dict[int, int] = {}  # where each rig's bones start among the parts
        own: dict[int, int] = {}
        for member in members:
            item = items[member]
            if item.skin is not None and item.parent in self._bones:
                self._add_skin(item, items[item.parent], self._bones[item.parent])
                own[member] = own[item.parent]
                continue
            parent = own.get(item.parent, -1)
            bones = items[item.parent].bones if item.parent in self._bones else None
            if bones and item.parent_bone in bones.names:
                parent = self._bones[item.parent] + bones.names.index(item.parent_bone)
            own[member] = len(self.parts)
            self._add_item(item, parent)
            if item.bones:
                self._bones[member] = len(self.parts)
                self._add_bones(item, own[member])
            for part in self.parts[own[member] :]:
                part.see_through = member in see_through
        if not any(len(part.points) for part in self.parts):
            self._add_sticks(items)

    def _add_item(self, item: SampledObject, parent: int) -> None:
        poses = np.broadcast_to(self._to_metres @ to_4x4(item.poses), (self._frames, 4, 4))
        full_size = np.abs(np.linalg.det(poses[self.past, :3, :3]))
        first = int((full_size > 0.5 * full_size.max()).argmax())  # it may grow from nothing
        rest = poses[first]
        if parent >= 0 and self._bones:  # as it would sit on the rig at rest
            above = self.parts[parent]
            rest = above.rest @ np.linalg.pinv(above.poses()[first]) @ rest
        part = RigidPart(item.name, parent, rest, lambda: poses, shapes=item.shapes)
        if item.shapes:
            samples = [transform(matrix, _sample_vertices(mesh)) for mesh, matrix in item.shapes]
            points = np.concatenate(samples)
            part.points = points[:: len(points) // PART_SAMPLES + 1]
        if item.bounds is not None:
            poses, part.stretches = poses @ _stretch(item.bounds.astype(float)), True
        self.parts.append(part)

    def _add_bones(self, rig: SampledObject, holder: int) -> None:
        assert rig.bones
        first, above, poses = len(self.parts), self.parts[holder], rig.bones.poses

        def poses_of(bone: int) -> Callable[[], Array]:
            return lambda: above.poses() @ to_4x4(poses[:, bone])

        for bone, (name, parent) in enumerate(zip(rig.bones.names, rig.bones.parents, strict=True)):
            rest = above.rest @ rig.bones.rest[bone]
            parent_part = first + parent if parent >= 0 else holder
            self.parts.append(RigidPart(name, parent_part, rest, poses_of(bone)))

    def _add_skin(self, item: SampledObject, rig: SampledObject, first: int) -> None:
        assert item.skin is not None
        assert rig.bones
        if abs(np.linalg.det(rig.poses[0, :, :3].astype(float))) < 1e-24:
            return
        onto_rig = np.linalg.inv(to_4x4(rig.poses[0])) @ to_4x4(item.poses[0])
        points, bones = transform(onto_rig, item.skin.vertices), item.skin.bones.copy()
        posed = to_4x4(rig.bones.poses[0])
        if (loose := bones < 0).any():
            middles = posed[:, :3, 3] + posed[:, :3, 1] * rig.bones.lengths[:, None] / 2
            bones[loose] = length(points[loose, None] - middles).argmin(axis=1)
        for bone in np.unique(bones).tolist():
            part = self.parts[first + bone]
            local = transform(np.linalg.pinv(posed[bone]), points[bones == bone])
            part.points = np.r_[part.points, local]

    def _add_sticks(self, items: list[SampledObject]) -> None:
        """A bare skeleton is given thin limbs, and a bare empty a small box."""
        for rig, first in self._bones.items():
            bones = items[rig].bones
            assert bones
            girth = STICK_GIRTH_SIZES * float(np.ptp(bones.rest[:, :3, 3], axis=0).max())
            for bone, reach in enumerate(bones.lengths):
                self.parts[first + bone].points = STICK * (girth, reach, girth)
        if not self._bones:
            self.parts[0].points = (STICK - (0, 0.5, 0)) * (0.25, 0.5, 0.25) / self._to_metres[0, 0]

    def at_rest(self) -> RestBody:
        """The joints and surface in the rest pose, to find the anatomy from."""
        skins = [transform(part.rest, part.points) for part in self.parts]
        owners = np.repeat(np.arange(len(skins)), [len(skin) for skin in skins])
        axes = self.parts[0].rest[:3, :3].T
        # Characters face -Y by convention, or +Z if their root still has a Y-up turn.
        forward = -axes[1] if abs(unit(axes[1])[2]) < 0.7 else axes[2]
        names, parents = [part.name for part in self.parts], [part.parent for part in self.parts]
        joints = np.array([part.rest[:3, 3] for part in self.parts])
        return RestBody(names, parents, joints, np.concatenate(skins), owners, unit(flat(forward)))

    def poses(self, part: int) -> Array:
        """[frame, 4, 4]: where one part is."""
        return self.parts[part].poses()[self.rows]

    def carry(self, part: int, rest_point: Array) -> Array:
        """[frame, 3]: where a point of the body at rest goes with one part."""
        local = transform(np.linalg.pinv(self.parts[part].rest), rest_point)
        return transform(self.poses(part), local)

    def hull(self, make_caster: MakeRayCaster) -> tuple[BoxHull, Array, Array]:
        """The hull, and the low and high bounds [frame, 3], from more points than it keeps."""
        poses, halves, surfaces, places = [], [], {}, []
        low, high = np.full((self._frames, 3), np.inf), np.full((self._frames, 3), -np.inf)
        kept = self._pieces()
        clear = tuple(number for number, (part, _) in enumerate(kept) if part.see_through)
        for number, (part, points) in enumerate(kept):
            # Fitted at true scale, so that the box stays square under a stretched object.
            unscale = np.diag((*(1 / axis_scales(part.rest[:3])), 1.0))
            box, half = fit_box(transform(np.linalg.inv(unscale), points))
            onto_box = np.linalg.inv(unscale @ box)
            poses.append((part.poses() @ unscale @ box)[:, :3].astype(np.float32))
            halves.append(half)
            local = transform(onto_box, points)
            places.append(local[farthest_points(local, HULL_POINTS)])
            posed = np.c_[places[-1], np.ones(len(places[-1]))] @ poses[-1].reshape(-1, 4).T
            posed = posed.reshape(len(posed), -1, 3)
            low, high = np.minimum(low, posed.min(axis=0)), np.maximum(high, posed.max(axis=0))
            if part.shapes and not part.stretches and 2 * np.median(half) > HOLLOW_M:
                placed = [(part.name, mesh, onto_box @ matrix) for mesh, matrix in part.shapes]
                surfaces[number] = make_caster(placed)
        pieces = np.repeat(np.arange(len(places)), [len(each) for each in places])
        table, points = np.stack(poses, axis=1), np.concatenate(places)
        typical = stable_argmax(axis_scales(table[self.past, 0])[:, 0].round(2))
        chosen = farthest_points(transform(table[typical, pieces], points), HULL_POINTS)
        hull = BoxHull(table, np.array(halves), surfaces, pieces[chosen], points[chosen], clear)
        return hull, low, high

    def _pieces(self) -> list[tuple[RigidPart, Array]]:
        """Parts and their points, with small ones such as fingers merged into the nearest."""
        parts = [part for part in self.parts if len(part.points)]
        clouds = [transform(part.rest, part.points) for part in parts]
        sizes = np.array([length(np.ptp(cloud, axis=0)) for cloud in clouds])
        centres = np.array([cloud.mean(axis=0) for cloud in clouds])
        merged, clear = np.zeros(len(parts), bool), np.array([part.see_through for part in parts])
        for _ in range(len(parts) - MAX_PIECES):
            small = stable_argmax(np.where(merged, -np.inf, -sizes))
            merged[small] = True
            gaps = length(centres - centres[small]) + 1e6 * (clear != clear[small])
            host = stable_argmax(np.where(merged, -np.inf, -gaps))
            clouds[host] = np.r_[clouds[host], clouds[small]]
            sizes[host] = length(np.ptp(clouds[host], axis=0))
        return [
            (part, transform(np.linalg.pinv(part.rest), cloud))
            for part, cloud, gone in zip(parts, clouds, merged, strict=True)
            if not gone
        ]


def _sample_vertices(mesh: TriangleMesh) -> Array:
    """[point, 3]: evenly spaced vertices, and the extreme one each way on each axis."""
    vertices = mesh.vertices
    extremes = np.r_[vertices.argmin(axis=0), vertices.argmax(axis=0)]
    return np.concatenate([vertices[:: len(vertices) // MESH_SAMPLES + 1], vertices[extremes]])


def _stretch(bounds: Array) -> Array:
    """[frame, 4, 4]: what takes the first frame's bounds to each frame's."""
    sides = np.maximum(bounds[:, 1] - bounds[:, 0], 1e-4)
    matrices = np.tile(np.eye(4), (len(bounds), 1, 1))
    matrices[:, (0, 1, 2), (0, 1, 2)] = sides / sides[0]
    matrices[:, :3, 3] = bounds[:, 0] - bounds[0, 0] * sides / sides[0]
    return matrices
