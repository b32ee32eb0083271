"""Decides which objects make up each actor. The rest is the set."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import product

import numpy as np

from ...maths.arrays import Array, dot, length, transform, unit
from ...maths.boxes import to_box_space
from ...model.scene_sample import SampledObject

LOOKS = 48  # frames at which shapes are compared
CORNERS = np.array(list(product((0, 1), repeat=3)))


@dataclass
class ObjectGroup:
    root: int
    members: list[int]  # the root first, parents before children


def varies(table: Array | None) -> bool:
    if table is None or not table.size:
        return False
    return bool(np.ptp(table, axis=0).max() > 1e-6 * max(float(np.abs(table).max()), 1e-6))


class ObjectTree:
    """The scene's items as a tree, with the rough shape and motion of each."""

    def __init__(self, items: list[SampledObject], frames: int) -> None:
        self.items, self.frames = items, frames
        self.children: dict[int, list[int]] = {index: [] for index in range(-1, len(items))}
        for index, item in enumerate(items):
            self.children[item.parent].append(index)
        self.moves = [
            varies(item.poses)
            or varies(item.bounds)
            or bool(item.bones and varies(item.bones.poses))
            for item in items
        ]
        self.looks = np.linspace(0, frames - 1, min(frames, LOOKS)).astype(int)
        self._corners: dict[int, Array] = {}

    def below(self, index: int, stop: frozenset[int] = frozenset()) -> list[int]:
        """An item and its descendants, without those at and under `stop`."""
        found = [index]
        for member in found:
            found += [child for child in self.children[member] if child not in stop]
        return found

    def solid(self, members: list[int]) -> list[int]:
        return [member for member in members if self.items[member].shapes]

    def poses(self, index: int) -> Array:
        poses = self.items[index].poses
        result: Array = poses[np.minimum(self.looks, len(poses) - 1)].astype(float)
        return result

    def corners(self, index: int) -> Array:
        """[look, point, 3]: points that span an item, or a rig's joints."""
        if index not in self._corners:
            item = self.items[index]
            if item.bones:
                local = item.bones.poses[self.looks, :, :, 3]
            else:
                ends = [np.array([m.vertices.min(0), m.vertices.max(0)]) for m, _ in item.shapes]
                boxes = zip(item.shapes, ends, strict=True)
                local = np.concatenate([transform(m, e[CORNERS, (0, 1, 2)]) for (_, m), e in boxes])
            self._corners[index] = transform(self.poses(index)[:, None], local)
        return self._corners[index]

    def bounds(self, members: list[int]) -> Array:
        """[look, 2, 3]"""
        items = self.items
        parts = [m for m in members if items[m].bones or (items[m].shapes and not items[m].skin)]
        points = np.concatenate([self.corners(part) for part in parts], axis=1)
        return np.stack([points.min(axis=1), points.max(axis=1)], axis=1)

    def size(self, members: list[int]) -> float:
        return float(np.diff(self.bounds(members), axis=1).max(axis=2).min())


def find_moving_groups(family: ObjectTree, forced: frozenset[int]) -> list[ObjectGroup]:
    """Rigs with a body, and whatever else moves. `forced` items are actors in any case."""
    rigs = [i for i, item in enumerate(family.items) if item.bones and item.bones.names]
    stop = frozenset(rigs)
    heads = forced.union(rig for rig in rigs if family.solid(family.below(rig, stop)))
    if heads == forced:  # bare skeletons, as from a BVH file
        heads = forced.union(rig for rig in rigs if family.moves[rig])
    groups = []
    waiting = list(family.children[-1])
    for index in waiting:
        own, whole = family.below(index, heads), family.below(index)
        nested = [m for m in whole if m in heads and family.items[m].parent in own and m != index]
        carries = bool(family.items[index].shapes) and family.moves[index]
        whole_body = _is_carrier(family, own) if nested else _is_one_body(family, own)
        if index in heads or (carries and nested) or whole_body:
            groups.append(ObjectGroup(index, own))
            waiting += nested
        else:
            groups += [ObjectGroup(index, [index])] if carries else []
            waiting += family.children[index]
    groups = _join_attached(family, groups, forced)
    return sorted(groups, key=lambda group: group.root)


def _is_carrier(family: ObjectTree, members: list[int]) -> bool:
    """Whether the root moves with all its parts fixed in place, as a cart's are."""
    parts = family.solid(members)
    return bool(parts and family.moves[members[0]]) and all(
        _drift(family, members[0], part) <= family.size([part]) for part in parts
    )


def _drift(family: ObjectTree, root: int, part: int) -> float:
    """How far a part moves about in a root's own space."""
    poses = family.poses(root)
    places = to_box_space(poses, family.corners(part).mean(axis=1)) * length(poses[0, :, 0])
    return float(np.ptp(places, axis=0).max())


def _is_one_body(family: ObjectTree, members: list[int]) -> bool:
    """Whether something here moves, and its parts keep together like a car's or a puppet's."""
    parts = family.solid(members)
    movers = [part for part in parts if family.moves[part]]
    if not movers or len(parts) == 1:
        return bool(movers)
    size = family.size(parts)
    if any(_drift(family, members[0], part) > 0.9 * size for part in movers):
        return False
    if family.moves[members[0]]:
        return True
    # Under a still root: a puppet on the spot, and not a door in a house or two puppets.
    bounds = np.array([family.bounds([part])[0] for part in parts])
    touching = _gaps(bounds[:, None], bounds[None]) < 0.08 * size
    reached = touching[0]
    while ((further := touching[reached].any(axis=0)) != reached).any():
        reached = further
    return bool(reached.all()) and size < 4 * family.size(movers)


def _gaps(a: Array, b: Array) -> Array:
    """The distance between bounds [..., 2, 3]."""
    apart = np.maximum(a[..., 0, :] - b[..., 1, :], b[..., 0, :] - a[..., 1, :])
    return length(np.maximum(apart, 0))


def _join_attached(
    family: ObjectTree, groups: list[ObjectGroup], forced: frozenset[int]
) -> list[ObjectGroup]:
    """Parts held on by constraints or baked keys: they travel with a body and never leave it."""
    if len(groups) < 2:
        return groups
    bounds = np.array([family.bounds(group.members) for group in groups])
    sizes = np.diff(bounds, axis=2).max(axis=(2, 3)).min(axis=1)
    centres = bounds.mean(axis=2)
    travels = np.ptp(centres, axis=1).max(axis=1)
    hosts: dict[int, int] = {}
    order = np.argsort(-sizes, kind="stable").tolist()
    for rank, guest in enumerate(order):
        larger = np.array(order[:rank], int)
        if groups[guest].root in forced or family.items[groups[guest].root].bones:
            continue
        held = _gaps(bounds[larger], bounds[guest]).max(axis=1) < 0.15 * sizes[larger]
        for host in larger[held].tolist():
            if _is_set_down(family, groups[host].root, centres[guest], sizes[host]):
                continue
            worn = family.items[groups[host].root].bones and sizes[guest] < 0.6 * sizes[host]
            drift = np.ptp(length(centres[guest] - centres[host]))
            if worn or (travels[host] > 3 * sizes[host] and drift < 0.4 * sizes[host]):
                hosts[guest] = hosts.get(host, host)
                groups[hosts[guest]].members += groups[guest].members
                break
    return [group for number, group in enumerate(groups) if number not in hosts]


def _is_set_down(family: ObjectTree, rig: int, path: Array, size: float) -> bool:
    """Whether a thing lies still for a while, and no one bone accounts for where it goes."""
    bones = family.items[rig].bones
    if not bones or (length(np.diff(path, axis=0)) < 1e-4 * size).sum() < 2:
        return False
    poses = family.poses(rig)
    joints = bones.poses[family.looks].astype(float)
    offsets = to_box_space(poses, path)[:, None] - joints[..., 3]
    in_bones = dot(unit(joints[..., :3].swapaxes(2, 3)), offsets[:, :, None])
    slip = length(np.ptp(in_bones, axis=0)).min() * length(poses[0, :, 0])
    return bool(slip > 0.25 * length(np.ptp(path, axis=0)) + 1e-3 * size)


def top_of(family: ObjectTree, group: ObjectGroup) -> int:
    """The topmost object that holds no other actor or scenery, which gives the actor its name."""
    top, members, items = group.root, set(group.members), family.items

    def holds_others(index: int) -> bool:
        held = family.below(index)
        return any(m not in members and (items[m].shapes or items[m].bones) for m in held)

    parts = [part for part in family.solid(group.members) if not items[part].skin]
    if parts and holds_others(top) and not (items[top].shapes or items[top].bones):
        top = max(parts, key=lambda part: family.size([part]))  # a vehicle, without its rider
    while (parent := items[top].parent) >= 0 and not holds_others(parent):
        top = parent
    return top
