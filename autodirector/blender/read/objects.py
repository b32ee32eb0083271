"""Lists the objects to sample, as items, and reads their geometry on the first frame."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np

from ...core.limits import MAX_COORDINATE, within_coordinate_limit
from ...core.progress import Progress, Work
from ...maths.arrays import Array
from ...model.geometry import ShapeTable, TriangleMesh
from ...model.scene_sample import SampledBones, SampledObject
from ..rna import read_matrix
from . import render_visibility as visibility
from .animated import ShapeChanges, may_move, rig_of, spray_systems
from .grease_pencil import read_drawing
from .instances import instances_by_kind
from .materials.painter import PaintedMeshes, Painter
from .meshes import read_skin

SPRAY_NAME = "{} particles"
TYPES_WITHOUT_GEOMETRY = {"CAMERA", "LIGHT", "LIGHT_PROBE", "SPEAKER"}
TYPES_WITH_SHAPE = {
    "CURVE",
    "CURVES",
    "FONT",
    "GREASEPENCIL",
    "MESH",
    "META",
    "POINTCLOUD",
    "SURFACE",
}
KINDS_PER_PROGRESS, COPIES_PER_PROGRESS = 500, 100_000
MATRIX_TOLERANCE = 1e-5  # relative: within it, a mesh is the object itself and not an instance
# The object, its owner, a key for its mesh, and whether it is a particle.
MeshKind = tuple[Any, Any, int, bool]


@dataclass(eq=False)
class ItemSource:
    """The object behind an item, and what has to be read from it on every frame."""

    obj: Any
    item: SampledObject
    instancer: ItemSource | None  # set if it is a member of an instanced collection
    painter: Painter  # one for all the sources of a reading
    moves: bool = False
    may_change: bool = False  # its shape
    bone_rows: Array | None = None  # its item's bones among all of the rig's

    @property
    def is_animated(self) -> bool:
        return self.moves or self.item.bones is not None or self.item.shown is not None

    @property
    def owner(self) -> Any:
        """The scene's own object that puts it there."""
        return self.instancer.owner if self.instancer else self.obj

    @property
    def path(self) -> str:
        return f"{self.instancer.path}/{self.obj.name}" if self.instancer else str(self.obj.name)

    def world(self, depsgraph: Any) -> Array:
        matrix: Array = read_matrix(self.obj.evaluated_get(depsgraph).matrix_world)
        if self.instancer is None:
            return matrix
        matrix[:3, 3] -= self.instancer.obj.instance_collection.instance_offset
        result: Array = self.instancer.world(depsgraph) @ matrix
        return result


def list_item_sources(objects: set[Any], frames: int) -> list[ItemSource]:
    """A source for each object, its parents, rig and particles, and what moves in an instance."""
    changes, painter = ShapeChanges(), Painter()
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
        source = ItemSource(obj, item, None if instancer is None else sources[instancer], painter)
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
        if source.moves:
            item.poses = np.zeros((frames, 3, 4), np.float32)
        if obj.type in {"FONT", "GREASEPENCIL"}:
            item.flat_kind = "text" if obj.type == "FONT" else "drawing"
        return found[obj, instancer]

    animated, rendered = _animated_collections(objects), set[int]()
    waiting: list[tuple[Any, int | None]] = [(obj, None) for obj in _sorted_by_name(objects)]
    for obj, instancer in waiting:
        rendered.add(index := add(obj, instancer))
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
    for index in sorted(rendered):
        source = sources[index]
        if source.obj.type in TYPES_WITH_SHAPE and source.owner.visible_camera:
            source.may_change = changes.may_change(source.obj) and visibility.blocks_view(
                source.obj
            )
            sources += [_spray_source(source, index)] if spray_systems(source.obj) else []
    return sources


def _spray_source(emitter: ItemSource, index: int) -> ItemSource:
    """Particles are an item of their own, so that a car's smoke does not count as the car."""
    above = emitter.item
    item = SampledObject(SPRAY_NAME.format(above.name), index, above.poses.copy(), is_spray=True)
    item.shown = None if above.shown is None else above.shown.copy()
    if all(system.settings.render_type == "HALO" for system in spray_systems(emitter.obj)):
        item.role = "halos"
    return replace(emitter, item=item, may_change=True, bone_rows=None)


def known_names(objects: Iterable[Any]) -> set[str]:
    """The names that settings may use: any object, and an instanced one as Instance/Object."""
    everything = set(objects)
    animated = _animated_collections(everything)
    paths = [(obj, obj.name) for obj in everything if obj.instance_collection in animated]
    for obj, path in paths:
        paths += [(member, f"{path}/{member.name}") for member in visibility.instanced_by(obj)]
    names = {obj.name for obj in visibility.with_instanced(everything)}
    names |= {path for _, path in paths}
    emitters = [*paths, *((obj, obj.name) for obj in visibility.with_instanced(everything))]
    names |= {SPRAY_NAME.format(name) for obj, name in emitters if spray_systems(obj)}
    uses = Counter(obj.name for obj in everything)
    return names | {obj.name_full for obj in everything if uses[obj.name] > 1}


def _animated_collections(objects: set[Any]) -> set[Any]:
    """The instanced collections in which something may change."""
    instancers = {obj.instance_collection: obj for obj in objects if obj.instance_collection}
    return {collection for collection, obj in instancers.items() if _instances_animation(obj)}


def _instances_animation(obj: Any) -> bool:
    members = visibility.with_instanced(visibility.instanced_by(obj))
    changes = ShapeChanges()
    return any(
        may_move(each) or rig_of(each) or changes.may_change(each) or spray_systems(each)
        for each in members
    )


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
    sprays = {source.owner: source for source in sources if source.item.is_spray}
    for source in (source for source in sources if not source.item.is_spray):
        copies.setdefault((source.obj, source.owner), []).append(source)
    worlds = {source: source.world(view_layer.depsgraph) for source in sources}
    for source, world in worlds.items():
        source.item.poses[0] = world[:3]
    owners = {obj for obj in rendered if obj.visible_camera and (obj, obj) in copies}
    if not owners:
        return
    painted = PaintedMeshes(sources[0].painter, view_layer.depsgraph)
    kinds, meshes = _visible_meshes(owners, view_layer.depsgraph, painted)
    valid = {source: world for source, world in worlds.items() if within_coordinate_limit(world)}
    inverses = dict(
        zip(valid, np.linalg.pinv(np.reshape([*valid.values()], (-1, 4, 4))), strict=True)
    )
    tables: dict[ItemSource, list[ShapeTable]] = {source: [] for source in sources}
    for number, ((original, owner, key, emitted), matrices) in enumerate(kinds):
        step = Progress("Reading the shapes", number / len(kinds))
        if (original, key) not in meshes or number % KINDS_PER_PROGRESS == 0:
            yield step
        if (original, key) not in meshes:
            obj = original.evaluated_get(view_layer.depsgraph)
            meshes[original, key] = painted.read(obj, obj.data, key)
        if not len((mesh := meshes[original, key]).triangles):
            continue
        sharing = copies.get((original, owner)) or copies[owner, owner]
        sharing = [sprays[owner]] if emitted and owner in sprays else sharing
        for source, own in _shared_out(matrices, sharing, worlds, tables):
            if len(own) > KINDS_PER_PROGRESS:
                yield step
            local, has_itself = _in_own_space(own, worlds[source], inverses.get(source))
            tables[source].append(ShapeTable.copies(mesh, local))
            bones = sources[source.item.parent].item.bones if source.item.parent >= 0 else None
            is_skin = has_itself and original == source.obj and not source.item.skin
            if is_skin and bones and rig_of(original):
                obj = original.evaluated_get(view_layer.depsgraph)
                source.item.skin = read_skin(obj, mesh, bones.names)
    for source, found in tables.items():
        source.item.shapes = ShapeTable.joined(found) if found else ()


def _shared_out(
    matrices: Array,
    sharing: list[ItemSource],
    worlds: dict[ItemSource, Array],
    tables: dict[ItemSource, list[ShapeTable]],
) -> Iterator[tuple[ItemSource, Array]]:
    """Sources with their instances. Nested instances of one object differ only in their places."""
    for first in range(0, len(matrices), COPIES_PER_PROGRESS if len(sharing) == 1 else 1):
        if len(sharing) == 1:
            yield sharing[0], matrices[first : first + COPIES_PER_PROGRESS]
        else:
            ranks = [(np.abs(worlds[s] - matrices[first]).max(), len(tables[s])) for s in sharing]
            yield sharing[ranks.index(min(ranks))], matrices[first : first + 1]


def _in_own_space(matrices: Array, world: Array, inverse: Array | None) -> tuple[Array, bool]:
    """The valid matrices, relative to their object's; and whether one is the object itself."""
    if inverse is None:  # it is invalid, and `repair_object_transforms` replaces it later
        return np.eye(4)[None].repeat(len(matrices), axis=0), True
    itself = (np.abs(matrices - world) <= MATRIX_TOLERANCE * (1 + np.abs(world))).all(axis=(1, 2))
    if not within_coordinate_limit(matrices):
        valid = (np.abs(matrices) < MAX_COORDINATE).all(axis=(1, 2))
        matrices, itself = matrices[valid], itself[valid]
    local = inverse @ matrices.astype(float, "C")
    local[itself] = np.eye(4)
    return local, bool(itself.any())


def _visible_meshes(
    owners: set[Any], depsgraph: Any, painted: PaintedMeshes
) -> tuple[list[tuple[MeshKind, Array]], dict[tuple[Any, int], TriangleMesh]]:
    """The meshes that block a view, with their matrices; and those that exist only in this walk."""
    instancers = {o.instance_collection: o for o in owners if o.instance_type == "COLLECTION"}
    members = {collection: _all_members(obj) for collection, obj in instancers.items()}
    meshes: dict[tuple[Any, int], TriangleMesh] = {}
    blocking = cache(visibility.blocks_view)

    def describe(instance: Any) -> MeshKind | None:
        obj, is_instance = instance.object, instance.is_instance
        original = obj.original
        owner = instance.parent.original if is_instance else original
        if obj.type not in {"MESH", "GREASEPENCIL"} or owner not in owners:
            return None
        holds = owner.instance_type == "COLLECTION"
        if holds and members[owner.instance_collection].get(original) is False:
            return None
        if (not is_instance and only_emits(owner)) or not blocking(original):
            return None
        # Asking for the data is what makes Blender subdivide it, so that waits if it can.
        waits = not is_instance and len(original.modifiers)
        key = (original if waits else obj.data).as_pointer()
        if (original, key) not in meshes:
            if obj.type == "GREASEPENCIL":
                meshes[original, key] = read_drawing(obj, depsgraph)
            elif is_instance:
                meshes[original, key] = painted.read(obj, obj.data, key)
        system = instance.particle_system if owner.particle_systems else None
        return original, owner, key, bool(system and system.settings.type != "HAIR")

    return instances_by_kind(depsgraph, describe)[0], meshes


def _all_members(instancer: Any) -> dict[Any, bool]:
    """Whether each member of its collection renders, through nested instances too."""
    shown, collection = visibility.instanced_by(instancer), instancer.instance_collection
    members = {obj: obj in shown for obj in collection.all_objects} if collection else {}
    for obj in shown:
        if obj.instance_type == "COLLECTION":
            members = _all_members(obj) | members
    return members


def only_emits(obj: Any) -> bool:
    """Whether the render shows its particles or instances, and not the object itself."""
    emits = obj.instance_type in {"VERTS", "FACES"} or len(obj.particle_systems)
    return bool(emits and not obj.show_instancer_for_render)
