"""Decides which objects make up each actor. The rest is the set."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np

from ...animation.rig.anatomy import read_anatomy
from ...core.progress import Progress, Work
from ...maths.arrays import Array, dot, length, min_max, transform, unit
from ...maths.boxes import axis_scales, farthest_points, to_box_space
from ...model.geometry import ShapeTable
from ...model.scene_sample import SampledObject, SampledShape
from .parts import ActorParts, to_4x4

SAMPLE_FRAMES = 48  # at which shapes are compared
FULL_SCALE = 0.5  # of an object's greatest
SKIN_POINTS, MAX_SHAPES = 16, 500  # that an object's rough bounds are taken from
# One body: no part moves further than this in its root's space. Under a still root the parts also
# touch, and the whole is at most this many times the size of those that move.
MAX_DRIFT_SIZES, TOUCHING_SIZES, MAX_BODY_TO_MOVER_RATIO = 0.9, 0.08, 4
# Attached: always this near a larger host, and either small on a rig, or steady over a long way.
ATTACHED_GAP_SIZES, WORN_SIZES, HOST_TRAVEL_SIZES, ATTACHED_DRIFT_SIZES = 0.15, 0.6, 3, 0.4
GROUND_THICKNESS = 0.02  # over its length
MAX_JOINTED_PARTS, JOINT_SAMPLE_STEP = 200, 4
WORN_CLOTH_SIZES = 1.5  # a cloak or a train may be larger than its wearer
ALIKE_SIZES, ALIKE_DRIFT_SIZES = 0.8, 0.05  # two of a size are one only if they never part
MAX_SLIP_SHARE = 0.25  # of its own travel, in the space of the bone that carries it
ITEMS_PER_PROGRESS = 250
CORNERS = np.array(list(product((0, 1), repeat=3)))


@dataclass
class ObjectGroup:
    """The objects of one actor, as indices into the sample's items."""

    root: int
    members: list[int]  # the root first, parents before children
    # Among very many loose pieces: see `Actor`.
    stands_for: float = 1.0
    heap: int = -1
    is_filler: bool = False


def varies(table: Array | None) -> bool:
    """Whether a table [frame, ...] changes by more than rounding."""
    if table is None or not table.size:
        return False
    return bool(np.ptp(table, axis=0).max() > 1e-6 * max(float(np.abs(table).max()), 1e-6))


def changes_shape(shape: SampledShape | None) -> bool:
    return bool(shape and any(map(varies, (shape.points, shape.bounds, 1.0 * shape.exists))))


class ObjectTree:
    """The scene's parent hierarchy, with each object's rough bounds on a few sample frames."""

    def __init__(self, items: list[SampledObject], frames: int) -> None:
        self.items, self.frames = items, frames
        self.children: dict[int, list[int]] = {index: [] for index in range(-1, len(items))}
        for index, item in enumerate(items):
            self.children[item.parent].append(index)
        self.moves = [
            varies(item.poses)
            or varies(item.bones.poses if item.bones else None)
            or changes_shape(item.changing)
            for item in items
        ]
        self.changes_look = [
            item.look_changes is not None and item.look_changes.any() for item in items
        ]
        self.sample_frames = np.linspace(0, frames - 1, min(frames, SAMPLE_FRAMES)).astype(int)
        self._corners: dict[int, Array] = {}
        self._bounds: dict[tuple[int, ...], Array] = {}

    def below(self, index: int, stop: frozenset[int] = frozenset()) -> list[int]:
        """An item and its descendants, without those at and under `stop`."""
        found = [index]
        for member in found:
            found += [child for child in self.children[member] if child not in stop]
        return found

    def with_geometry(self, members: list[int]) -> list[int]:
        return [member for member in members if self.items[member].has_geometry]

    def poses(self, index: int) -> Array:
        """[sample, 3, 4], in the world."""
        poses = self.items[index].poses
        result: Array = poses[np.minimum(self.sample_frames, len(poses) - 1)].astype(float)
        return result

    def corners(self, index: int) -> Array:
        """[sample, point, 3]: points that span an item, or a rig's joints."""
        if index not in self._corners:
            item = self.items[index]
            rig = self.items[item.parent] if item.skin else item
            if item.changing:
                local = item.changing.bounds[self.sample_frames][:, CORNERS, (0, 1, 2)]
                self._corners[index] = local.astype(float)
                return self._corners[index]
            if item.bones:
                local = item.bones.poses[self.sample_frames, :, :, 3]
            elif item.skin and rig.bones:
                local, index_of_rig = self._posed_skin(item, rig), item.parent
                self._corners[index] = transform(self.poses(index_of_rig)[:, None], local)
                return self._corners[index]
            else:
                shapes = ShapeTable.of(item.shapes)
                some = slice(None, None, len(shapes) // MAX_SHAPES + 1)
                ends = shapes.mesh_ends[shapes.kinds[some]][:, CORNERS, (0, 1, 2)]
                local = transform(shapes.matrices[some, None], ends).reshape(-1, 3)
            self._corners[index] = transform(self.poses(index)[:, None], local)
        return self._corners[index]

    def _posed_skin(self, item: SampledObject, rig: SampledObject) -> Array:
        """[sample, point, 3], in the rig's space: a few vertices, each carried by its bone."""
        assert item.skin
        assert rig.bones
        rows = farthest_points(item.skin.vertices, SKIN_POINTS)
        onto_rig = np.linalg.pinv(to_4x4(rig.poses[0])) @ to_4x4(item.poses[0])
        poses = rig.bones.poses[self.sample_frames][:, item.skin.bones[rows].clip(0)]
        first = transform(onto_rig, item.skin.vertices[rows])
        return transform(poses, transform(np.linalg.pinv(to_4x4(poses[0])), first))

    def is_scattered(self, index: int) -> bool:
        shape = self.items[index].changing
        return bool(shape and shape.grain)

    @cached_property
    def still_boxes(self) -> Array:
        """[object, 2, 3]: the bounds of each object that does not move."""
        items = enumerate(self.items)
        still = (i for i, item in items if item.shapes and not (self.moves[i] or item.role))
        return np.array([min_max(self.corners(i)[0], 0) for i in still]).reshape(-1, 2, 3)

    def floor_under(self, point: Array) -> Array | None:
        """[2, 3]: the bounds of the widest still object that a point is over, if there is one."""
        boxes = self.still_boxes
        over = (boxes[:, 0] <= point).all(axis=1) & (point[:2] <= boxes[:, 1, :2]).all(axis=1)
        return max(boxes[over], key=lambda box: np.ptp(box[:, :2], axis=0).prod(), default=None)

    def bounds(self, members: list[int]) -> Array:
        """[sample, 2, 3]: the lowest and highest corner of these items together."""
        items = self.items
        parts = [m for m in members if items[m].bones or items[m].has_geometry]
        parts = [m for m in parts if not (items[m].skin and items[m].parent in parts)]
        if (key := tuple(parts)) not in self._bounds:
            points = np.concatenate([self.corners(part) for part in parts], axis=1)
            points = points.swapaxes(0, 1).copy()  # numpy is slow to reduce over an inner axis
            self._bounds[key] = np.stack([points.min(axis=0), points.max(axis=0)], axis=1)
        return self._bounds[key]

    def prepare(self) -> Work[None]:
        """Find the bounds of the moving meshes in steps. Otherwise grouping does so all at once."""
        meshes = (i for i, item in enumerate(self.items) if item.shapes and not item.skin)
        for number, index in enumerate((index for index in meshes if self.moves[index]), 1):
            self.bounds([index])
            if not number % ITEMS_PER_PROGRESS:
                yield Progress("Finding the actors", 0)

    def own_boxes(self, members: list[int]) -> Array:
        """[item, 2, 3]: the bounds of each of these rigid items, in its own space."""
        fullest = np.diff([self.bounds([m]) for m in members], axis=2).sum(axis=(2, 3)).argmax(1)
        pairs = list(zip(members, fullest.tolist(), strict=True))
        undone = np.linalg.pinv(to_4x4(np.array([self.poses(m)[row] for m, row in pairs])))
        corners = [self.corners(member)[row] for member, row in pairs]
        counts = np.array([len(each) for each in corners])
        local = transform(undone.repeat(counts, axis=0), np.concatenate(corners))
        firsts = counts.cumsum() - counts
        return np.stack([np.minimum.reduceat(local, firsts), np.maximum.reduceat(local, firsts)], 1)

    def size(self, members: list[int]) -> float:
        """The longest side of their bounds, on the frame where that is least at full scale."""
        sides = np.diff(self.bounds(members), axis=1).max(axis=(1, 2))
        return float(sides[self.at_full_scale(members[0])].min())

    def at_full_scale(self, index: int) -> Array:
        """[sample]: false while an item is shrunk, as things are to make them come and go."""
        scales = axis_scales(self.poses(index)).max(axis=1)
        full: Array = scales >= FULL_SCALE * scales.max()
        return full


def find_moving_groups(objects: ObjectTree, forced: frozenset[int]) -> list[ObjectGroup]:
    """Rigs with a body, and whatever else moves. `forced` items are actors in any case."""
    rigs = [i for i, item in enumerate(objects.items) if item.bones and item.bones.names]
    stop = frozenset(rigs)
    bodies = {rig for rig in rigs if _has_body(objects, rig, stop)}
    if not bodies:  # bare skeletons, as from a BVH file
        bare = (rig for rig in rigs if not objects.with_geometry(objects.below(rig, stop)))
        bodies = {rig for rig in bare if objects.moves[rig]}
    items = enumerate(objects.items)
    clouds = {i for i, item in items if objects.is_scattered(i) and not item.skin}
    helpers = {i for i, item in enumerate(objects.items) if item.role == "helper" and not item.skin}
    roots = forced | bodies | clouds
    apart = roots | {index for index in helpers if not objects.children[index]}
    apart |= {member for rig in bodies for member in _scenery_under(objects, rig, roots)}
    groups = []
    waiting = list(objects.children[-1])
    for index in waiting:
        own, whole = objects.below(index, apart), objects.below(index)
        parted = [m for m in whole if m in apart and objects.items[m].parent in own and m != index]
        nested = [m for m in parted if m in forced or m in bodies]
        carries = objects.items[index].has_geometry and objects.moves[index]
        if index in clouds and index not in forced and not objects.moves[index]:
            waiting += objects.children[index]  # live: it has yet to stir
        elif index in clouds:
            groups.append(ObjectGroup(index, [index]))
            waiting += objects.children[index]
        elif (
            index in roots
            or (carries and nested)
            or (_is_carrier(objects, own) if nested else _is_one_body(objects, own))
        ):
            groups.append(ObjectGroup(index, own))
            waiting += parted
        else:
            groups += [ObjectGroup(index, [index])] if carries else []
            waiting += objects.children[index]
    loose = [group for group in groups if group.root in clouds or group.root in helpers]
    groups = [group for group in groups if not (group.root in clouds or group.root in helpers)]
    groups = _join_attached(objects, _join_machines(objects, groups, forced), forced)
    return sorted(groups + loose, key=lambda group: group.root)


def _has_body(objects: ObjectTree, rig: int, rigs: frozenset[int]) -> bool:
    """Whether a rig makes one body of what hangs from it. An exporter's root rig does not."""
    items, own = objects.items, objects.below(rig, rigs)
    if not (parts := objects.with_geometry(own)):
        return False
    posed = any(items[m].skin or (items[m].parent == rig and items[m].parent_bone) for m in own)
    return posed or objects.moves[rig] or not any(objects.moves[part] for part in parts)


def _scenery_under(objects: ObjectTree, rig: int, roots: frozenset[int]) -> list[int]:
    """The still children of a rig that stays put, if the rest of it travels among them."""
    if varies(objects.items[rig].poses):
        return []
    children = [child for child in objects.children[rig] if child not in roots]
    held = {child: objects.with_geometry(objects.below(child, roots)) for child in children}
    if len(held := {child: parts for child, parts in held.items() if parts}) < 2:
        return []
    still = [c for c, parts in held.items() if not any(varies(objects.corners(p)) for p in parts)]
    movers = [part for child, parts in held.items() if child not in still for part in parts]
    if not (still and movers):
        return []
    size, travel = objects.size(movers), np.ptp(objects.bounds(movers).mean(axis=1), axis=0).max()
    if travel > HOST_TRAVEL_SIZES * size:
        return still
    vast = (c for c in still if objects.size(held[c]) > MAX_BODY_TO_MOVER_RATIO * size)
    bones = objects.size([rig])
    return [c for c in vast if objects.size(held[c]) > MAX_BODY_TO_MOVER_RATIO * bones > 0]


def _join_machines(
    objects: ObjectTree, groups: list[ObjectGroup], forced: frozenset[int]
) -> list[ObjectGroup]:
    """Merge a rig that has no head into the moving thing that it is mounted on."""
    owners = {member: group for group in groups for member in group.members}
    kept = []
    for group in groups:  # parents come first
        root = objects.items[group.root]
        base = owners.get(root.parent) if root.bones and group.root not in forced else None
        if base and objects.with_geometry(base.members):
            gap = _gaps(objects.bounds(base.members), _whole_bounds(objects, group)).max()
            body = ActorParts(objects.items, group.members, objects.frames).at_rest()
            if gap < ATTACHED_GAP_SIZES * np.ptp(body.skin, axis=0).max() and not read_anatomy(
                body
            ):
                base.members += group.members
                owners |= dict.fromkeys(group.members, base)
                continue
        kept.append(group)
    return kept


def _whole_bounds(objects: ObjectTree, group: ObjectGroup) -> Array:
    return objects.bounds(objects.with_geometry(group.members) or group.members)


def _is_carrier(objects: ObjectTree, members: list[int]) -> bool:
    """Whether the root moves with all its parts fixed in place, as a cart's are."""
    parts = objects.with_geometry(members)
    return bool(parts and objects.moves[members[0]]) and all(
        _drift(objects, members[0], part) <= objects.size([part]) for part in parts
    )


def _drift(objects: ObjectTree, root: int, part: int) -> float:
    """How far a part moves about in a root's own space."""
    full = objects.at_full_scale(root)
    poses, centres = objects.poses(root)[full], objects.corners(part).mean(axis=1)[full]
    return float(np.ptp(to_box_space(poses, centres) * length(poses[0, :, 0]), axis=0).max())


def _is_one_body(objects: ObjectTree, members: list[int]) -> bool:
    """Whether something here moves, and its parts keep together like a car's or a puppet's."""
    parts = objects.with_geometry(members)
    movers = [part for part in parts if objects.moves[part]]
    if not movers or len(parts) == 1:
        return bool(movers)
    size = objects.size(parts)
    if any(_drift(objects, members[0], part) > MAX_DRIFT_SIZES * size for part in movers):
        # A jointed arm reaches far, but never comes apart.
        jointed = members[0] in movers and len(parts) <= MAX_JOINTED_PARTS
        frames = range(0, len(objects.sample_frames), JOINT_SAMPLE_STEP)
        return jointed and all(_all_touch(objects, parts, size, frame) for frame in frames)
    if objects.moves[members[0]]:
        return True
    # Under a still root: a puppet on the spot, and not a door in a house or two puppets.
    span = objects.size(movers)
    if size >= MAX_BODY_TO_MOVER_RATIO * span or _has_ground(objects, parts, span):
        return False
    return _all_touch(objects, parts, size, 0)


def _has_ground(objects: ObjectTree, parts: list[int], span: float) -> bool:
    """Whether one of them is still, level, flat and longer than `span`, as a street is."""
    sides = (np.ptp(objects.corners(part)[0], axis=0) for part in parts if not objects.moves[part])
    return any(each.max() > span and each[2] < GROUND_THICKNESS * each.max() for each in sides)


def _all_touch(objects: ObjectTree, parts: list[int], size: float, sample: int) -> bool:
    """Whether the parts are all joined, directly or through each other, on a sample frame."""
    bounds = np.array([min_max(objects.corners(part)[sample], 0) for part in parts])
    touching = _gaps(bounds[:, None], bounds[None]) < TOUCHING_SIZES * size
    reached = touching[0]
    while ((further := touching[reached].any(axis=0)) != reached).any():
        reached = further
    return bool(reached.all())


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
    cloths = np.array([bool(objects.items[group.root].changing) for group in groups])
    order = np.argsort(-sizes / np.where(cloths, WORN_CLOTH_SIZES, 1), kind="stable").tolist()
    ranked, reaches = np.array(order), ATTACHED_GAP_SIZES * sizes[order]
    lows, highs = bounds[order, -1].transpose(1, 2, 0).copy()  # each [axis, rank]
    far_lows, far_highs = lows - reaches, highs + reaches
    for rank, guest in enumerate(order):
        # One frame rules out most, which matters among thousands of bricks.
        near = (far_lows[:, :rank] <= highs[:, rank, None]) & (
            far_highs[:, :rank] >= lows[:, rank, None]
        )
        larger, root = ranked[:rank][near.all(axis=0)], groups[guest].root
        if not len(larger) or root in forced or objects.items[root].bones:
            continue
        gaps = _gaps(bounds[larger], bounds[guest]).max(axis=1)
        for host in larger[gaps < ATTACHED_GAP_SIZES * sizes[larger]].tolist():
            if _is_set_down(objects, groups[host].root, centres[guest], sizes[host]):
                continue
            size, rigged = sizes[host], objects.items[groups[host].root].bones
            cloth = objects.items[groups[guest].root].changing
            worn = rigged and sizes[guest] < (WORN_CLOTH_SIZES if cloth else WORN_SIZES) * size
            alike = not rigged and sizes[guest] > ALIKE_SIZES * size
            drift = np.ptp(length(centres[guest] - centres[host])) / size
            steady = drift < (ALIKE_DRIFT_SIZES if alike else ATTACHED_DRIFT_SIZES)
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
        return any(m not in members and _is_solid(items[m]) for m in held)

    parts = [part for part in objects.with_geometry(group.members) if not items[part].skin]
    if parts and holds_others(top) and not _is_solid(items[top]):
        top = max(parts, key=lambda part: objects.size([part]))  # a vehicle, without its rider
    while (parent := items[top].parent) >= 0 and not (holds_others(parent) or items[top].is_spray):
        top = parent
    return top


def _is_solid(item: SampledObject) -> bool:
    return bool(item.has_geometry or item.bones) and not item.is_spray
