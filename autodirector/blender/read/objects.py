"""Lists the objects to sample, as items, and reads their geometry on the first frame."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from ...core.limits import within_coordinate_limit
from ...core.progress import Progress, Work
from ...maths.arrays import Array
from ...model.geometry import TriangleMesh
from ...model.scene_sample import SampledBones, SampledObject
from . import render_visibility as visibility
from .meshes import read_mesh, read_skin

DEFORMING_MODIFIERS = {"CURVE", "HOOK", "LATTICE", "MESH_CACHE", "MESH_SEQUENCE_CACHE", "SOFT_BODY"}
TYPES_WITHOUT_GEOMETRY = {"CAMERA", "LIGHT", "LIGHT_PROBE", "SPEAKER"}
INSTANCES_PER_PROGRESS = 500
MATRIX_TOLERANCE = 1e-5  # relative: within it, a mesh is the object itself and not an instance
MeshInstance = tuple[Any, Any, int, Any]  # object, its owner, a key for its mesh, world matrix


@dataclass(eq=False)
class ItemSource:
    """The object behind an item, and what has to be read from it on every frame."""

    obj: Any
    item: SampledObject
    instancer: ItemSource | None  # set if it is a member of an instanced collection
    moves: bool = False
    bone_rows: Array | None = None  # its item's bones among all of the rig's

    @property
    def is_animated(self) -> bool:
        tables = (self.item.bones, self.item.bounds, self.item.shown)
        return self.moves or any(each is not None for each in tables)

    @property
    def owner(self) -> Any:
        """The scene's own object that puts it there."""
        return self.instancer.owner if self.instancer else self.obj

    @property
    def path(self) -> str:
        return f"{self.instancer.path}/{self.obj.name}" if self.instancer else str(self.obj.name)

    def world(self, depsgraph: Any) -> Array:
        matrix = np.array(self.obj.evaluated_get(depsgraph).matrix_world)
        if self.instancer is None:
            return matrix
        matrix[:3, 3] -= self.instancer.obj.instance_collection.instance_offset
        result: Array = self.instancer.world(depsgraph) @ matrix
        return result


def may_move(obj: Any) -> bool:
    """Whether animation, a constraint, physics or a parent could move the object."""
    animation = obj.animation_data
    return bool(
        (animation and (animation.action or animation.nla_tracks or animation.drivers))
        or obj.constraints
        or obj.rigid_body
        or (obj.parent and (obj.parent_type != "OBJECT" or obj.parent.type == "CURVE"))
        or (obj.parent and may_move(obj.parent))
    )


def _changes_shape(obj: Any) -> bool:
    keys = getattr(obj.data, "shape_keys", None)
    return bool(keys and keys.animation_data) or any(
        modifier.type in DEFORMING_MODIFIERS for modifier in obj.modifiers
    )


def rig_of(obj: Any) -> Any:
    """The armature that deforms a mesh, if any."""
    if obj.parent and obj.parent_type == "ARMATURE":
        return obj.parent
    armatures = (m.object for m in obj.modifiers if m.type == "ARMATURE" and m.show_render)
    return next(filter(None, armatures), None)


def list_item_sources(objects: set[Any], frames: int) -> list[ItemSource]:
    """A source for each object, its parents and its rig, and for what moves inside an instance."""
    found: dict[tuple[Any, Any], int] = {}
    sources: list[ItemSource] = []

    def add(obj: Any, instancer: int | None, pending: tuple[Any, ...] = ()) -> int:
        if (obj, instancer) in found:
            return found[obj, instancer]
        # A rig may itself be the child of a mesh that it deforms.
        above = next((o for o in (rig_of(obj), obj.parent) if o and o not in pending), None)
        parent = add(above, instancer, (*pending, obj)) if above else instancer
        first_pose = np.zeros((1, 3, 4), np.float32)
        item = SampledObject(obj.name, -1 if parent is None else parent, first_pose)
        source = ItemSource(obj, item, None if instancer is None else sources[instancer])
        found[obj, instancer] = len(sources)
        sources.append(source)
        item.parent_bone = obj.parent_bone if obj.parent_type == "BONE" else ""
        item.simulated = bool(obj.rigid_body and obj.rigid_body.type == "ACTIVE")
        if visibility.curves_on(obj, "hide_render"):
            item.shown = np.ones(frames, bool)
        if obj.type == "ARMATURE":
            source.bone_rows, item.bones = _sampled_bones(obj, frames)
        if not rig_of(obj):
            source.moves = may_move(obj) or bool(source.instancer and source.instancer.moves)
            if obj.type == "MESH" and _changes_shape(obj):
                item.bounds = np.zeros((frames, 2, 3), np.float32)
        if source.moves:
            item.poses = np.zeros((frames, 3, 4), np.float32)
        return found[obj, instancer]

    animated = _animated_collections(objects)
    waiting: list[tuple[Any, int | None]] = [(obj, None) for obj in _sorted_by_name(objects)]
    for obj, instancer in waiting:
        index = add(obj, instancer)
        if instancer is not None or obj.instance_collection in animated:
            waiting += [(member, index) for member in _sorted_by_name(visibility.instanced_by(obj))]
    uses = Counter(source.obj.name for source in sources)
    for source in sources:
        if uses[source.obj.name] > 1:
            source.item.name, source.item.plain_name = source.path, source.obj.name
    uses = Counter(source.item.name for source in sources)
    for source in sources:
        if uses[source.item.name] > 1 and not source.instancer:  # each library has its own names
            source.item.name = source.obj.name_full
    return sources


def known_names(objects: Iterable[Any]) -> set[str]:
    """The names that settings may use: any object, and an instanced one as Instance/Object."""
    everything = set(objects)
    animated = _animated_collections(everything)
    paths = [(obj, obj.name) for obj in everything if obj.instance_collection in animated]
    for obj, path in paths:
        paths += [(member, f"{path}/{member.name}") for member in visibility.instanced_by(obj)]
    names = {obj.name for obj in visibility.with_instanced(everything)}
    names |= {path for _, path in paths}
    uses = Counter(obj.name for obj in everything)
    return names | {obj.name_full for obj in everything if uses[obj.name] > 1}


def _animated_collections(objects: set[Any]) -> set[Any]:
    """The instanced collections in which something may change."""
    instancers = {obj.instance_collection: obj for obj in objects if obj.instance_collection}
    return {collection for collection, obj in instancers.items() if _instances_animation(obj)}


def _instances_animation(obj: Any) -> bool:
    members = visibility.with_instanced(visibility.instanced_by(obj))
    return any(may_move(member) or rig_of(member) or _changes_shape(member) for member in members)


def _sorted_by_name(objects: set[Any]) -> list[Any]:
    shaped = (obj for obj in objects if obj.type not in TYPES_WITHOUT_GEOMETRY)
    return sorted(shaped, key=lambda obj: obj.name_full)


def _sampled_bones(rig: Any, frames: int) -> tuple[Array, SampledBones]:
    """The rows and rest data of the bones that deform or carry something. Control bones do not."""
    holders = {child.parent_bone for child in rig.children}
    every = [pose.bone for pose in rig.pose.bones]
    rows = [
        row
        for row, bone in enumerate(every)
        if bone.use_deform or bone.name in holders or bone.name.lower() == "head"
    ] or list(range(len(every)))
    bones = [every[row] for row in rows]
    numbers = {bone.name: number for number, bone in enumerate(bones)}
    ancestors = ((above.name for above in bone.parent_recursive) for bone in bones)
    return np.array(rows, int), SampledBones(
        tuple(numbers),
        tuple(next((numbers[name] for name in line if name in numbers), -1) for line in ancestors),
        np.array([bone.matrix_local for bone in bones]).reshape(-1, 4, 4),
        np.array([bone.length for bone in bones]),
        np.zeros((frames, len(bones), 3, 4), np.float32),
    )


def read_geometry(sources: list[ItemSource], rendered: set[Any], view_layer: Any) -> Work[None]:
    """Give each item the meshes and instances that a camera would see of it."""
    copies: dict[tuple[Any, Any], list[ItemSource]] = {}
    for source in sources:
        copies.setdefault((source.obj, source.owner), []).append(source)
    worlds = {source: source.world(view_layer.depsgraph) for source in sources}
    for source, world in worlds.items():
        source.item.poses[0] = world[:3]
    owners = {obj for obj in rendered if obj.visible_camera and (obj, obj) in copies}
    instances, meshes = _visible_meshes(owners, view_layer.depsgraph)
    inverses: dict[ItemSource, Array] = {}
    for number, (original, owner, key, placement) in enumerate(instances):
        if key not in meshes or number % INSTANCES_PER_PROGRESS == 0:
            yield Progress("Reading the shapes", number / len(instances))
        if key not in meshes:
            meshes[key] = read_mesh(original.evaluated_get(view_layer.depsgraph).data)
        mesh, matrix = meshes[key], np.array(placement)
        if not len(mesh.triangles):
            continue
        source, *rivals = sharing = copies.get((original, owner)) or copies[owner, owner]
        if rivals:  # nested instances of one object, which only their places tell apart
            ranks = [(np.abs(worlds[s] - matrix).max(), len(s.item.shapes)) for s in sharing]
            source = sharing[ranks.index(min(ranks))]
        world = worlds[source]
        # An invalid matrix cannot be inverted. `repair_object_transforms` replaces it later.
        itself = not within_coordinate_limit(world) or bool(
            (np.abs(matrix - world) <= MATRIX_TOLERANCE * (1 + np.abs(world))).all()
        )
        if not (itself or within_coordinate_limit(matrix)):
            continue
        if not itself and source not in inverses:
            inverses[source] = np.linalg.pinv(world)
        source.item.shapes.append((mesh, np.eye(4) if itself else inverses[source] @ matrix))
        bones = sources[source.item.parent].item.bones if source.item.parent >= 0 else None
        if itself and bones and rig_of(source.obj) and source.item.skin is None:
            obj = original.evaluated_get(view_layer.depsgraph)
            source.item.skin = read_skin(obj, mesh, bones.names)


def _visible_meshes(
    owners: set[Any], depsgraph: Any
) -> tuple[list[MeshInstance], dict[int, TriangleMesh]]:
    """The mesh instances that block a view, and those meshes that exist only during this walk.

    The walk of the depsgraph cannot be paused, so it does as little as it can.
    """
    members = {obj: _all_members(obj) for obj in owners if obj.instance_type == "COLLECTION"}
    instances: list[MeshInstance] = []
    meshes: dict[int, TriangleMesh] = {}
    blocking = cache(visibility.blocks_view)
    for instance in depsgraph.object_instances:
        obj, is_instance = instance.object, instance.is_instance
        original = obj.original
        owner = instance.parent.original if is_instance else original
        if obj.type != "MESH" or owner not in owners:
            continue
        if owner in members and members[owner].get(original) is False:
            continue
        if (not is_instance and _only_emits(owner)) or not blocking(original):
            continue
        # Asking for the data is what makes Blender subdivide it, so that waits if it can.
        waits = not is_instance and len(original.modifiers)
        if (key := (original if waits else obj.data).as_pointer()) not in meshes and is_instance:
            meshes[key] = read_mesh(obj.data)
        instances.append((original, owner, key, instance.matrix_world.copy()))
    return instances, meshes


def _all_members(instancer: Any) -> dict[Any, bool]:
    """Whether each member of its collection renders, through nested instances too."""
    shown, collection = visibility.instanced_by(instancer), instancer.instance_collection
    members = {obj: obj in shown for obj in collection.all_objects} if collection else {}
    for obj in shown:
        if obj.instance_type == "COLLECTION":
            members = _all_members(obj) | members
    return members


def _only_emits(obj: Any) -> bool:
    emits = obj.instance_type in {"VERTS", "FACES"} or len(obj.particle_systems)
    return bool(emits and not obj.show_instancer_for_render)
