"""One actor's objects and bones as one list of rigid parts, and the box hull fitted to them."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from ...animation.rig.anatomy import RestBody
from ...maths.arrays import Array, flat, length, transform, unit
from ...maths.boxes import axis_scales, farthest_points, fit_box, stable_argmax
from ...maths.point_clouds import even_rows
from ...model.actor import BoxHull
from ...model.geometry import (
    MakeRayCaster,
    PlacedTable,
    Shape,
    ShapeTable,
    TriangleMesh,
    has_clear_parts,
    opaque_parts,
)
from ...model.scene_sample import SampledObject
from .changing_hull import POINT_HALF_M, ChangingPart, point_poses
from .skins import NOTHING, glazed_pieces

MAX_PIECES, HULL_POINTS = 18, 36  # boxes and surface points in a hull
MESH_SAMPLES, PART_SAMPLES = 600, 4800  # vertices
MAX_SAMPLED_SHAPES, LARGEST_SHAPES = 1000, 16  # of one object's instances
STICK_GIRTH_SIZES = 0.025
HOLLOW_M = 1.5  # a rigid piece with two sides this long is tested by its triangles
STICK = np.array([(x, y, z) for x in (-1, 1) for y in (0, 1) for z in (-1, 1)])
BOX_CORNERS = STICK * (1, 2, 1) - (0, 1, 0)
BOX_FACES = np.array(
    [(0, 1, 3, 2), (4, 6, 7, 5), (0, 4, 5, 1), (2, 3, 7, 6), (0, 2, 6, 4), (1, 5, 7, 3)]
)
BOX_TRIANGLES = np.r_[BOX_FACES[:, (0, 1, 2)], BOX_FACES[:, (0, 2, 3)]].astype(np.int32)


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
    shapes: Sequence[Shape] = ()  # in its own space too
    # Surface that tells its anatomy, but has no box here: it changes shape, or is `glazed`.
    loose_points: Array = field(default_factory=lambda: np.empty((0, 3)))
    see_through: bool = False  # cameras may look through it
    # Of a bone: the pieces of skin on it that have glass in them, each a piece of the hull.
    glazed: list[RigidPart] = field(default_factory=list)


class ActorParts:
    def __init__(
        self,
        items: list[SampledObject],
        members: list[int],
        frames: int,
        scale: float = 1,
        see_through: Collection[int] = (),
        known: int | None = None,
        hollow: bool = False,
    ) -> None:
        """`scale` turns scene units into metres. `see_through` lists items marked as glass.

        With `known`, its shape is judged on that many frames, and no frame depends on a later one.
        If `hollow`, even its small pieces are tested by their triangles.
        """
        self.live, self.past = known is not None, slice(known)
        self.simulated = any(items[member].simulated for member in members)
        self.parts: list[RigidPart] = []
        self.changing: list[ChangingPart] = []
        self.point_speeds: Array | None = None  # [frame, point] of its hull, in metres a frame
        self._hollow_m = 0.0 if hollow else HOLLOW_M
        self.rows: Array | slice = slice(None)  # [frame]: the frame whose pose `poses` gives
        self._frames, self._to_metres = frames, np.diag((scale, scale, scale, 1.0))
        self._bones: dict[int, int] = {}  # where each rig's bones start among the parts
        own: dict[int, int] = {}
        for member in members:
            item = items[member]
            glass = member in see_through or _is_clear(item)
            if shape := item.changing:
                shown = shape.exists if item.shown is None else shape.exists & item.shown
                self.changing.append(
                    ChangingPart(item.name, shape, item.poses, shown, scale, glass, known)
                )
            if item.skin is not None and item.parent in self._bones:
                self._add_skin(item, items[item.parent], self._bones[item.parent], glass)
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
                part.see_through = glass
        if not (self.changing or any(len(part.points) or part.glazed for part in self.parts)):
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
        if shape := item.changing:
            sizes = (np.diff(shape.bounds, axis=1).max(axis=(1, 2)) * shape.exists)[self.past]
            frame = int((sizes > 0.5 * sizes.max()).argmax())
            onto_part = np.linalg.pinv(poses[frame]) @ self._to_metres
            part.loose_points = transform(onto_part, shape.points[frame])
        elif item.shapes:
            points = _sample_points(ShapeTable.of(item.shapes))
            part.points = points[:: len(points) // PART_SAMPLES + 1]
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

    def _add_skin(self, item: SampledObject, rig: SampledObject, first: int, glass: bool) -> None:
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
        glazed = {} if item.changing else glazed_pieces(item.skin, bones, glass)
        for bone, piece in glazed.items():
            part, onto_bone = self.parts[first + bone], np.linalg.pinv(posed[bone]) @ onto_rig
            local = transform(onto_bone, _sample_vertices(piece))
            own = RigidPart(item.name, first + bone, part.rest, part.poses, local)
            own.shapes, own.see_through = [(piece, onto_bone)], piece.is_clear
            part.glazed.append(own)
        for bone in np.unique(bones).tolist():
            part = self.parts[first + bone]
            local = transform(np.linalg.pinv(posed[bone]), points[bones == bone])
            if item.changing or bone in glazed:
                part.loose_points = np.r_[part.loose_points, local]
            else:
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
        skins = [transform(p.rest, np.r_[p.points, p.loose_points]) for p in self.parts]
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
        hull, low, high = self._rigid_hull(make_caster)
        return (
            self._with_changing(hull, low, high, make_caster)
            if self.changing
            else (hull, low, high)
        )

    def _rigid_hull(self, make_caster: MakeRayCaster) -> tuple[BoxHull, Array, Array]:
        poses, halves, surfaces, opaque, places = [], [], {}, {}, []
        low, high = np.full((self._frames, 3), np.inf), np.full((self._frames, 3), -np.inf)
        if not (kept := self._pieces()):
            none = np.empty((0, 3))
            return (
                BoxHull(np.empty((self._frames, 0, 3, 4)), none, {}, np.empty(0, int), none),
                low,
                high,
            )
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
            placed = PlacedTable.named([(part.name, ShapeTable.of(part.shapes).moved(onto_box))])
            if placed and 2 * np.median(half) > self._hollow_m:
                surfaces[number] = make_caster(placed)
            if has_clear_parts(placed) and not part.see_through:
                opaque[number] = make_caster(opaque_parts(placed))
        pieces = np.repeat(np.arange(len(places)), [len(each) for each in places])
        table, points = np.stack(poses, axis=1), np.concatenate(places)
        typical = stable_argmax(axis_scales(table[self.past, 0])[:, 0].round(2))
        chosen = farthest_points(transform(table[typical, pieces], points), HULL_POINTS)
        hull = BoxHull(
            table, np.array(halves), surfaces, pieces[chosen], points[chosen], clear, opaque
        )
        return hull, low, high

    def _with_changing(
        self, rigid: BoxHull, low: Array, high: Array, make_caster: MakeRayCaster
    ) -> tuple[BoxHull, Array, Array]:
        """Add the parts that change shape. Each point on them rides a tiny piece of its own."""
        poses, halves = list(rigid.poses.swapaxes(0, 1)), list(rigid.halves)
        surfaces, clear = dict(rigid.surfaces), list(rigid.see_through)
        opaque = dict(rigid.opaque_surfaces)
        tracks = [rigid.points(slice(None))]
        speeds: list[Array | None] = [None]
        # A part that is not there lends its points to one that is.
        host = np.argmax([part.shown for part in self.changing], axis=0)
        each = [part.pieces(HULL_POINTS, self._hollow_m, make_caster) for part in self.changing]
        spare = np.array([found.points[:, 0] for found in each])[host, np.arange(len(host))]
        spare = tracks[0][:, 0] if poses else spare
        alone = ~np.any([part.shown for part in self.changing], axis=0) & (not poses)
        for part, found in zip(self.changing, each, strict=True):
            counts = (part.shown | alone)[:, None]
            low = np.where(counts, np.minimum(low, part.bounds[:, 0]), low)
            high = np.where(counts, np.maximum(high, part.bounds[:, 1]), high)
            surfaces |= {len(poses) + piece: caster for piece, caster in found.surfaces.items()}
            opaque |= {len(poses) + piece: each for piece, each in found.opaque_surfaces.items()}
            clear += range(len(poses), len(poses) + len(found.poses)) if part.see_through else ()
            poses, halves = poses + found.poses, halves + found.halves
            tracks.append(np.where(counts[..., None], found.points, spare[:, None]))
            own = found.speeds if found.speeds is not None or counts.all() else _steps(found.points)
            speeds.append(None if own is None else own * counts)
        points = np.concatenate(tracks, axis=1)
        chosen = np.arange(points.shape[1])
        if len(chosen) > HULL_POINTS:
            chosen = farthest_points(points[length(high - low)[self.past].argmax()], HULL_POINTS)
        if any(table is not None for table in speeds):
            tables = [_steps(t) if s is None else s for t, s in zip(tracks, speeds, strict=True)]
            self.point_speeds = np.concatenate(tables, axis=1)[:, chosen]
        pieces, places = [], []
        for row in chosen.tolist():
            if row < len(rigid.point_pieces):
                pieces.append(rigid.point_pieces[row])
                places.append(rigid.point_places[row])
                continue
            pieces.append(len(poses))
            places.append(np.zeros(3))
            clear.append(len(poses))
            poses.append(point_poses(points[:, row]))
            halves.append(np.full(3, POINT_HALF_M / 2))
        table = np.stack(poses, axis=1).astype(np.float32)
        hull = BoxHull(
            table,
            np.array(halves),
            surfaces,
            np.array(pieces),
            np.array(places),
            tuple(clear),
            opaque,
        )
        return hull, low, high

    def _pieces(self) -> list[tuple[RigidPart, Array]]:
        """Parts and their points, with small ones such as fingers merged into the nearest."""
        parts = [each for part in self.parts for each in (part, *part.glazed) if len(each.points)]
        clouds = [transform(part.rest, part.points) for part in parts]
        sizes = np.array([length(np.ptp(cloud, axis=0)) for cloud in clouds])
        centres = np.array([cloud.mean(axis=0) for cloud in clouds])
        merged, clear = np.zeros(len(parts), bool), np.array([part.see_through for part in parts])
        shapes = [ShapeTable.of(part.shapes) for part in parts]
        for _ in range(len(parts) - MAX_PIECES):
            small = stable_argmax(np.where(merged, -np.inf, -sizes))
            merged[small] = True
            gaps = length(centres - centres[small]) + 1e6 * (clear != clear[small])
            host = stable_argmax(np.where(merged, -np.inf, -gaps))
            if _has_glass(shapes[host], shapes[small]) or clear[host] != clear[small]:
                for row in (host, small):  # one box round both would fill the glass in
                    shapes[row] = _as_seen(shapes[row], parts[row].rest, clouds[row], clear[row])
                clear[host] &= clear[small]
            clouds[host] = np.r_[clouds[host], clouds[small]]
            sizes[host] = length(np.ptp(clouds[host], axis=0))
            if shapes[host] and shapes[small]:
                onto_host = np.linalg.pinv(parts[host].rest) @ parts[small].rest
                shapes[host] = ShapeTable.joined([shapes[host], shapes[small].moved(onto_host)])
        return [
            (
                replace(parts[row], shapes=shapes[row], see_through=bool(clear[row])),
                transform(np.linalg.pinv(parts[row].rest), clouds[row]),
            )
            for row in np.flatnonzero(~merged)
        ]


def _has_glass(*tables: ShapeTable) -> bool:
    return any(mesh.opaque_part for table in tables for mesh in table.meshes)


def _as_seen(shapes: ShapeTable, rest: Array, cloud: Array, is_clear: bool) -> ShapeTable:
    """A part's triangles, or else those of the box round its `cloud`, which is in the world."""
    if not shapes:
        box, half = fit_box(cloud)
        mesh = TriangleMesh(BOX_CORNERS * half, BOX_TRIANGLES)
        shapes = ShapeTable.of([(mesh, np.linalg.pinv(rest) @ box)])
    return shapes.with_meshes(partial(replace, opaque_part=NOTHING)) if is_clear else shapes


def _is_clear(item: SampledObject) -> bool:
    """Whether it has faces, and its materials let cameras see through them all."""
    snapshots = item.changing.snapshots if item.changing else ()
    tables = map(ShapeTable.of, (item.shapes, *(each.shapes for each in snapshots)))
    meshes = [mesh for table in tables for mesh in table.meshes]
    return bool(meshes) and all(mesh.is_clear for mesh in meshes)


def _sample_points(shapes: ShapeTable) -> Array:
    """[point, 3], from each shape; or if there are many, from some and from the outermost."""
    if len(shapes) > MAX_SAMPLED_SHAPES:
        middles, halves = shapes.bounds
        outermost = np.r_[(middles - halves).argmin(axis=0), (middles + halves).argmax(axis=0)]
        largest = np.argpartition(-length(halves), LARGEST_SHAPES)[:LARGEST_SHAPES]
        rows = np.r_[outermost, largest, even_rows(len(shapes), MAX_SAMPLED_SHAPES)]
        shapes = shapes[np.unique(rows)]
    return np.concatenate([transform(matrix, _sample_vertices(mesh)) for mesh, matrix in shapes])


def _sample_vertices(mesh: TriangleMesh) -> Array:
    """[point, 3]: evenly spaced vertices, and the extreme one each way on each axis."""
    vertices = mesh.vertices
    extremes = np.r_[vertices.argmin(axis=0), vertices.argmax(axis=0)]
    return np.concatenate([vertices[:: len(vertices) // MESH_SAMPLES + 1], vertices[extremes]])


def _steps(tracks: Array) -> Array:
    """[frame, point]: how far each point has come since the frame before."""
    return length(np.diff(tracks, axis=0, prepend=tracks[:1]))
