"""The hull pieces of a shape that changes: a box or a few snapshots, and points that follow it."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from ...maths.arrays import Array, length, min_max, transform, unit
from ...maths.boxes import farthest_points
from ...maths.point_clouds import best_rotations
from ...model.geometry import (
    MakeRayCaster,
    PlacedTable,
    RayCaster,
    ShapeTable,
    has_clear_parts,
    opaque_parts,
)
from ...model.scene_sample import SampledShape, ShapeSnapshot

COLLAPSED = 1e-6  # the scale of a snapshot outside its time. At 0 it would contain every point
POINT_HALF_M = 1e-3
RIGID_SIZES = 0.05  # it turns as one body if its points keep their places in it to within this
STRETCH_PAD_SIZES = 0.1  # added to each side before a snapshot is stretched, so thin ones stay put
SPREAD_FRAMES = 5  # on which the chosen points should lie far apart


@dataclass(eq=False)
class ShapePieces:
    """What stands for a changing shape in a hull, in metres."""

    points: Array  # [frame, point, 3], of which any first few span it
    speeds: Array | None  # [frame, point], in metres a frame
    poses: list[Array] = field(default_factory=list)  # each [frame, 3, 4]
    halves: list[Array] = field(default_factory=list)
    surfaces: dict[int, RayCaster] = field(default_factory=dict)
    opaque_surfaces: dict[int, RayCaster] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class ChangingPart:
    name: str
    shape: SampledShape  # in scene units
    poses: Array  # [frame or 1, 3, 4]: its object's
    shown: Array  # [frame]
    scale: float  # from scene units to metres
    see_through: bool
    known: int | None  # live: the frames that have been seen

    @property
    def bounds(self) -> Array:
        """[frame, 2, 3], in metres."""
        result: Array = self.shape.bounds.astype(float) * self.scale
        return result

    def pieces(self, count: int, hollow_m: float, make_caster: MakeRayCaster) -> ShapePieces:
        """`count` points, and a box, or its triangles if it has glass or sides of `hollow_m`."""
        shape = self.shape
        points = shape.points.astype(float) * self.scale
        if shape.speeds is None:
            seen = np.flatnonzero(self._seen)
            frames = seen[np.linspace(0, len(seen) - 1, SPREAD_FRAMES).astype(int)]
            rows = farthest_points(np.concatenate(points[frames], axis=1), count)
            found = ShapePieces(points[:, rows], None)
        else:
            found = ShapePieces(points[:, :count], shape.speeds[:, :count] * self.scale)
        if shape.grain:
            self._add_resting_snapshots(found, make_caster)
            return found
        turns = self._turns(points)
        low, high = min_max(points @ turns, 1)
        middles = np.einsum("fij,fj->fi", turns, (low + high) / 2)
        halves = np.maximum((high - low) / 2, POINT_HALF_M)
        boxes = np.concatenate([turns, middles[..., None]], axis=2)
        largest = halves[self._seen].max(axis=0)
        tables = (ShapeTable.of(each.shapes) for each in shape.snapshots)
        has_windows = any(mesh.opaque_part for table in tables for mesh in table.meshes)
        if has_windows or (shape.snapshots and 2 * np.median(largest) > hollow_m):
            padded = halves + STRETCH_PAD_SIZES * largest.max()
            for snapshot, during in zip(shape.snapshots, self._windows(), strict=True):
                poses = _scaled(boxes, padded / padded[snapshot.frame])
                self._add_snapshot(found, snapshot, poses, during, make_caster)
        elif shape.has_faces:
            poses = _scaled(boxes, halves / largest)
            found.poses.append(collapsed(poses, self.shown, found.points[:, 0]))
            found.halves.append(largest)
        return found

    @property
    def _seen(self) -> Array:
        """[frame]: those that its shape is judged on."""
        frames = np.arange(len(self.shown))
        seen: Array = self.shown & (frames < (self.known or len(frames)))
        return seen if seen.any() else frames == 0

    def _turns(self, points: Array) -> Array:
        """[frame, 3, 3]: as its points turn, if they do so together, or else as its object does."""
        left, _, right = np.linalg.svd(self.poses[..., :3].astype(float))
        turns = np.broadcast_to(left @ right, (len(points), 3, 3))
        if self.shape.speeds is None:
            seen, offsets = self._seen, points - points.mean(axis=1, keepdims=True)
            rest = offsets[first := int(seen.argmax())]
            together = best_rotations(rest, offsets)
            strays = length(offsets @ together - rest).mean(axis=1)[seen].max()
            spread = np.linalg.svd(rest, compute_uv=False)  # a line has no turn about itself
            if strays < RIGID_SIZES * np.ptp(rest, axis=0).max() and spread[1] > 0.01 * spread[0]:
                turns = together @ turns[first]
        return turns

    def _windows(self) -> list[Array]:
        """[frame] for each snapshot: where it is the nearest in time, or if live, the latest."""
        times = np.array([snapshot.frame for snapshot in self.shape.snapshots])
        changes = times[1:] if self.known else (times[1:] + times[:-1]) / 2
        nearest = np.searchsorted(changes, np.arange(len(self.shown)), side="right")
        return [(nearest == number) & self.shown for number in range(len(times))]

    def _add_resting_snapshots(self, found: ShapePieces, make_caster: MakeRayCaster) -> None:
        """Loose pieces block only while they lie still, as a wall does before it bursts."""
        shape = self.shape
        assert shape.speeds is not None
        travel = np.cumsum(np.median(shape.speeds, axis=1))
        still = np.broadcast_to(np.eye(4)[:3], (len(travel), 3, 4))
        for snapshot, window in zip(shape.snapshots, self._windows(), strict=True):
            during = window & (np.abs(travel - travel[snapshot.frame]) < shape.grain / 2)
            if during.sum() > max(window.sum() / 2, 1):
                self._add_snapshot(found, snapshot, still, during, make_caster)

    def _add_snapshot(
        self,
        found: ShapePieces,
        snapshot: ShapeSnapshot,
        poses: Array,
        during: Array,
        make_caster: MakeRayCaster,
    ) -> None:
        """`poses` carry it through its time, from the one on its own frame."""
        if not during.any():
            return
        onto_box = np.linalg.inv(np.r_[poses[snapshot.frame], [(0, 0, 0, 1)]])
        onto_box = onto_box @ np.diag((*[self.scale] * 3, 1.0))
        shapes = ShapeTable.of(snapshot.shapes).moved(onto_box)
        centres, reach = shapes.bounds
        low, high = (centres - reach).min(axis=0), (centres + reach).max(axis=0)
        shapes.matrices[:, :3, 3] -= (middle := (low + high) / 2)
        centred = np.concatenate([poses[..., :3], transform(poses, middle)[..., None]], axis=2)
        placed = PlacedTable.named([(self.name, shapes)])
        found.surfaces[len(found.poses)] = make_caster(placed)
        if has_clear_parts(placed):
            found.opaque_surfaces[len(found.poses)] = make_caster(opaque_parts(placed))
        found.poses.append(collapsed(centred, during, found.points[:, 0]))
        found.halves.append((high - low) / 2 + POINT_HALF_M)


def point_poses(track: Array) -> Array:
    """[frame, 3, 4]: of a tiny piece that carries one point [frame, 3]."""
    return np.concatenate(
        [np.broadcast_to(np.eye(3), (len(track), 3, 3)), track[..., None]], axis=2
    )


def _scaled(poses: Array, scales: Array) -> Array:
    return np.concatenate([poses[..., :3] * scales[:, None], poses[..., 3:]], axis=2)


def collapsed(poses: Array, during: Array, places: Array) -> Array:
    """The poses, shrunk to a speck at `places` [frame, 3] on the frames not `during`."""
    axes = unit(poses[..., :3].swapaxes(1, 2)).swapaxes(1, 2)
    specks = np.concatenate([COLLAPSED * axes, places[..., None]], axis=2)
    return np.where(during[:, None, None], poses, specks)
