"""Decides which objects make up each actor. The rest is the set."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import product

import numpy as np

from ...maths.arrays import Array, dot, length, transform, unit
from ...maths.boxes import to_box_space
from ...model.scene_sample import SampledObject

SAMPLE_FRAMES = 48  # at which shapes are compared
# One body: no part moves further than this in its root's space. Under a still root the parts also
# touch, and the whole is at most this many times the size of those that move.
MAX_DRIFT_SIZES, TOUCHING_SIZES, MAX_BODY_TO_MOVER_RATIO = 0.9, 0.08, 4
# Attached: always this near a larger host, and either small on a rig, or steady over a long way.
ATTACHED_GAP_SIZES, WORN_SIZES, HOST_TRAVEL_SIZES, ATTACHED_DRIFT_SIZES = 0.15, 0.6, 3, 0.4
MAX_SLIP_SHARE = 0.25  # of its own travel, in the space of the bone that carries it
CORNERS = np.array(list(product((0, 1), repeat=3)))


@dataclass
class ObjectGroup:
    """The objects of one actor, as indices into the sample's items."""

    root: int
    members: list[int]  # the root first, parents before children


def varies(table: Array | None) -> bool:
    """Whether a table [frame, ...] changes by more than rounding."""
    if table is None or not table.size:
        return False
    return bool(np.ptp(table, axis=0).max() > 1e-6 * max(float(np.abs(table).max()), 1e-6))


class ObjectTree:
    """The scene's parent hierarchy, with each object's rough bounds on a few sample frames."""

    def __init__(self, items: list[SampledObject], frames: int) -> None:
        self.items, self.frames = items, frames
        self.children: dict[int, list[int]] = {index: [] for index in range(-1, len(items))}
        for index, item in enumerate(items):
            self.children[item.parent].append(index)
        tables = ((it.poses, it.bounds, it.bones.poses if it.bones else None) for it in items)
        self.moves = [any(varies(table) for table in each) for each in tables]
        self.sample_frames = np.linspace(0, frames - 1, min(frames, SAMPLE_FRAMES)).astype(int)
        self._corners: dict[int, Array] = {}

    def below(self, index: int, stop: frozenset[int] = frozenset()) -> list[int]:
        """An item and its descendants, without those at and under `stop`."""
        found = [index]
        for member in found:
            found += [child for child in self.children[member] if child not in stop]
        return found

    def with_geometry(self, members: list[int]) -> list[int]:
        return [member for member in members if self.items[member].shapes]

    def poses(self, index: int) -> Array:
        """[sample, 3, 4], in the world."""
        poses = self.items[index].poses
        result: Array = poses[np.minimum(self.sample_frames, len(poses) - 1)].astype(float)
        return result

    def corners(self, index: int) -> Array:
        """[sample, point, 3]: points that span an item, or a rig's joints."""
        if index not in self._corners:
            item = self.items[index]
            if item.bones:
                local = item.bones.poses[self.sample_frames, :, :, 3]
            else:
                ends = [np.array([m.vertices.min(0), m.vertices.max(0)]) for m, _ in item.shapes]
                boxes = zip(item.shapes, ends, strict=True)
                local = np.concatenate([transform(m, e[CORNERS, (0, 1, 2)]) for (_, m), e in boxes])
            self._corners[index] = transform(self.poses(index)[:, None], local)
        return self._corners[index]

    def bounds(self, members: list[int]) -> Array:
        """[sample, 2, 3]: the lowest and highest corner of these items together."""
        items = self.items
        parts = [m for m in members if items[m].bones or (items[m].shapes and not items[m].skin)]
        points = np.concatenate([self.corners(part) for part in parts], axis=1)
        return np.stack([points.min(axis=1), points.max(axis=1)], axis=1)

    def size(self, members: list[int]) -> float:
        """The longest side of their bounds, on the frame where that is least."""
        return float(np.diff(self.bounds(members), axis=1).max(axis=2).min())


def find_moving_groups(objects: ObjectTree, forced: frozenset[int]) -> list[ObjectGroup]:
    """Rigs with a body, and whatever else moves. `forced` items are actors in any case."""
    rigs = [i for i, item in enumerate(objects.items) if item.bones and item.bones.names]
    stop = frozenset(rigs)
    roots = forced.union(rig for rig in rigs if objects.with_geometry(objects.below(rig, stop)))
    if roots == forced:  # bare skeletons, as from a BVH file
        roots = forced.union(rig for rig in rigs if objects.moves[rig])
    groups = []
    waiting = list(objects.children[-1])
    for index in waiting:
        own, whole = objects.below(index, roots), objects.below(index)
        nested = [m for m in whole if m in roots and objects.items[m].parent in own and m != index]
        carries = bool(objects.items[index].shapes) and objects.moves[index]
        whole_body = _is_carrier(objects, own) if nested else _is_one_body(objects, own)
        if index in roots or (carries and nested) or whole_body:
            groups.append(ObjectGroup(index, own))
            waiting += nested
        else:
            groups += [ObjectGroup(index, [index])] if carries else []
            waiting += objects.children[index]
    groups = _join_attached(objects, groups, forced)
    return sorted(groups, key=lambda group: group.root)


def _is_carrier(objects: ObjectTree, members: list[int]) -> bool:
    """Whether the root moves with all its parts fixed in place, as a cart's are."""
    parts = objects.with_geometry(members)
    return bool(parts and objects.moves[members[0]]) and all(
        _drift(objects, members[0], part) <= objects.size([part]) for part in parts
    )


def _drift(objects: ObjectTree, root: int, part: int) -> float:
    """How far a part moves about in a root's own space."""
    poses = objects.poses(root)
    places = to_box_space(poses, objects.corners(part).mean(axis=1)) * length(poses[0, :, 0])
    return float(np.ptp(places, axis=0).max())


def _is_one_body(objects: ObjectTree, members: list[int]) -> bool:
    """Whether something here moves, and its parts keep together like a car's or a puppet's."""
    parts = objects.with_geometry(members)
    movers = [part for part in parts if objects.moves[part]]
    if not movers or len(parts) == 1:
        return bool(movers)
    size = objects.size(parts)
    if any(_drift(objects, members[0], part) > MAX_DRIFT_SIZES * size for part in movers):
        return False
    if objects.moves[members[0]]:
        return True
    # Under a still root: a puppet on the spot, and not a door in a house or two puppets.
    bounds = np.array([objects.bounds([part])[0] for part in parts])
    touching = _gaps(bounds[:, None], bounds[None]) < TOUCHING_SIZES * size
    reached = touching[0]
    while ((further := touching[reached].any(axis=0)) != reached).any():
        reached = further
    return bool(reached.all()) and size < MAX_BODY_TO_MOVER_RATIO * objects.size(movers)


def _gaps(a: Array, b: Array) -> Array:
    """The distance between bounds [..., 2, 3]."""
    apart = np.maximum(a[..., 0, :] - b[..., 1, :], b[..., 0, :] - a[..., 1, :])
    return length(np.maximum(apart, 0))


def _join_attached(
    objects: ObjectTree, groups: list[ObjectGroup], forced: frozenset[int]
) -> list[ObjectGroup]:
    """Merge into a body the parts that never leave it, held on by constraints or baked keys."""
    if len(groups) < 2:
        return groups
    bounds = np.array([objects.bounds(group.members) for group in groups])
    sizes = np.diff(bounds, axis=2).max(axis=(2, 3)).min(axis=1)
    centres = bounds.mean(axis=2)
    travels = np.ptp(centres, axis=1).max(axis=1)
    hosts: dict[int, int] = {}
    order = np.argsort(-sizes, kind="stable").tolist()
    for rank, guest in enumerate(order):
        larger = np.array(order[:rank], int)
        if groups[guest].root in forced or objects.items[groups[guest].root].bones:
            continue
        gaps = _gaps(bounds[larger], bounds[guest]).max(axis=1)
        for host in larger[gaps < ATTACHED_GAP_SIZES * sizes[larger]].tolist():
            if _is_set_down(objects, groups[host].root, centres[guest], sizes[host]):
                continue
            size, rigged = sizes[host], objects.items[groups[host].root].bones
            worn = rigged and sizes[guest] < WORN_SIZES * size
            steady = np.ptp(length(centres[guest] - centres[host])) < ATTACHED_DRIFT_SIZES * size
            if worn or (steady and travels[host] > HOST_TRAVEL_SIZES * size):
                hosts[guest] = hosts.get(host, host)
                groups[hosts[guest]].members += groups[guest].members
                break
    return [group for number, group in enumerate(groups) if number not in hosts]


def _is_set_down(objects: ObjectTree, rig: int, track: Array, size: float) -> bool:
    """Whether a thing lies still for a while, and no one bone accounts for where it goes."""
    bones = objects.items[rig].bones
    if not bones or (length(np.diff(track, axis=0)) < 1e-4 * size).sum() < 2:
        return False
    poses = objects.poses(rig)
    joints = bones.poses[objects.sample_frames].astype(float)
    offsets = to_box_space(poses, track)[:, None] - joints[..., 3]
    in_bones = dot(unit(joints[..., :3].swapaxes(2, 3)), offsets[:, :, None])
    slip = length(np.ptp(in_bones, axis=0)).min() * length(poses[0, :, 0])
    return bool(slip > MAX_SLIP_SHARE * length(np.ptp(track, axis=0)) + 1e-3 * size)


def naming_object(objects: ObjectTree, group: ObjectGroup) -> int:
    """The topmost object that holds no other actor or scenery, which gives the actor its name."""
    top, members, items = group.root, set(group.members), objects.items

    def holds_others(index: int) -> bool:
        held = objects.below(index)
        return any(m not in members and (items[m].shapes or items[m].bones) for m in held)

    parts = [part for part in objects.with_geometry(group.members) if not items[part].skin]
    if parts and holds_others(top) and not (items[top].shapes or items[top].bones):
        top = max(parts, key=lambda part: objects.size([part]))  # a vehicle, without its rider
    while (parent := items[top].parent) >= 0 and not holds_others(parent):
        top = parent
    return top
