"""What an object that changes shape shows on the current frame: meshes, points and particles."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import Any

import numpy as np

from ...core.limits import MAX_COORDINATE
from ...maths.arrays import Array, length
from ...model.geometry import ShapeTable, TriangleMesh
from ..rna import read_column
from . import render_visibility as visibility
from .animated import spray_systems
from .grease_pencil import read_drawing
from .instances import instances_by_kind
from .materials.painter import PaintedMeshes
from .meshes import read_positions
from .objects import ItemSource, only_emits

NO_TRIANGLES = np.empty((0, 3), np.int32)
POINTS_FOR_COPIES, MIN_POINTS_PER_COPY = 20_000, 8  # of a mesh that is instanced many times
VAST_COPIES, POINTS_PER_VAST_COPY = 25_000, 2
DEAD, UNBORN, ALIVE = 1, 2, 3  # a particle's `alive_state`, by number
DEFAULT_POINT_RADIUS = 0.01


@dataclass(eq=False)
class FrameGeometry:
    """Meshes, each with the world matrices of its copies. Triangles are read only on request."""

    copies: dict[TriangleMesh, Array] = field(default_factory=dict)  # [copy, 4, 4]
    loose_size: float = 0.0  # of one particle or point, if it has any
    loose_count: int = 0
    speeds: Array | None = None  # [point], in units a second, where Blender knows them
    walked: int = 0  # how many instances were passed over to find it

    def cloud(self) -> Array:
        """[point, 3], in the world: its vertices, or a few from each of many copies."""
        clouds = [np.empty((0, 3), np.float32)]
        for mesh, placements in self.copies.items():
            matrices, points = placements.astype(np.float32, "C"), mesh.vertices
            fewest = MIN_POINTS_PER_COPY if len(matrices) < VAST_COPIES else POINTS_PER_VAST_COPY
            most = max(POINTS_FOR_COPIES // len(matrices), fewest)
            if len(matrices) > 1 and len(points) > most:
                points = points[np.linspace(0, len(points) - 1, most).astype(int)]
            placed = points @ matrices[:, :3, :3].swapaxes(1, 2) + matrices[:, None, :3, 3]
            # Scaling an instance to nothing is a way to hide it.
            clouds.append(placed[matrices[:, :3, :3].any(axis=(1, 2))].reshape(-1, 3))
        cloud = np.concatenate(clouds)
        if not np.abs(cloud).max(initial=0) < MAX_COORDINATE:
            valid = (np.abs(cloud) < MAX_COORDINATE).all(axis=1)
            cloud, self.speeds = cloud[valid], None
        return cloud

    def shapes(self) -> ShapeTable:
        """Each copy that has triangles, with its world matrix."""
        solid = ((mesh, each) for mesh, each in self.copies.items() if len(mesh.triangles))
        return ShapeTable.joined(
            [ShapeTable.copies(m, each.astype(float, "C")) for m, each in solid]
        )


def needs_walk(source: ItemSource) -> bool:
    """Whether some of its geometry is only found among all the instances in the scene."""
    obj = source.obj
    instances = obj.instance_type in {"VERTS", "FACES"} or any(
        system.settings.type == "HAIR" and system.settings.render_type in {"OBJECT", "COLLECTION"}
        for system in obj.particle_systems
    )
    generates = obj.type == "META" or any(m.type == "NODES" for m in obj.modifiers)
    return not source.item.is_spray and (instances or generates)


def read_frame(
    wanted: Mapping[ItemSource, bool], depsgraph: Any
) -> dict[ItemSource, FrameGeometry]:
    """The geometry of each source, with triangles where `wanted` is true."""
    found = {source: FrameGeometry() for source in wanted}
    painted = {s: PaintedMeshes(s.painter, depsgraph) if wanted[s] else None for s in wanted}
    walkers = {(s.obj, s.owner): s for s in wanted if needs_walk(s)}
    for source, geometry in found.items():
        obj = source.obj.evaluated_get(depsgraph)
        if source.item.is_spray:
            _add_particles(geometry, obj, source, depsgraph)
            continue
        direct = not only_emits(source.obj) and (obj.type == "MESH" or not needs_walk(source))
        if direct and (mesh := _read_object(geometry, obj, painted[source], depsgraph)):
            geometry.copies[mesh] = source.world(depsgraph)[None]
    if walkers:
        _add_instances(found, walkers, painted, depsgraph)
    return found


def _add_instances(
    found: dict[ItemSource, FrameGeometry],
    walkers: dict[tuple[Any, Any], ItemSource],
    painted: Mapping[ItemSource, PaintedMeshes | None],
    depsgraph: Any,
) -> None:
    owners = {owner for _, owner in walkers}
    meshes: dict[tuple[ItemSource, int], TriangleMesh | None] = {}
    blocking = cache(visibility.blocks_view)

    def describe(instance: Any) -> tuple[FrameGeometry, TriangleMesh] | None:
        obj, is_instance = instance.object, instance.is_instance
        if (owner := (instance.parent if is_instance else obj).original) not in owners:
            return None
        original = obj.original
        source = walkers.get((original, owner)) or walkers.get((owner, owner))
        if source is None or obj.data is None or not blocking(original):
            return None
        if is_instance:
            system = instance.particle_system
            own = obj.type == "MESH" and source.obj.type == "MESH" and source.instancer
            own = own and obj.data == source.obj.evaluated_get(depsgraph).data
            if own or (system and system.settings.type != "HAIR"):
                return None
        elif obj.type not in {"GREASEPENCIL", "POINTCLOUD", "CURVES"}:
            return None  # a mesh has been read, and text and the like come again as instances
        geometry, key = found[source], (source, obj.data.as_pointer())
        if key not in meshes:
            meshes[key] = _read_object(geometry, obj, painted[source], depsgraph)
        return (geometry, mesh) if (mesh := meshes[key]) else None

    kinds, walked = instances_by_kind(depsgraph, describe)
    for (geometry, mesh), matrices in kinds:
        earlier = geometry.copies.get(mesh)
        geometry.copies[mesh] = matrices if earlier is None else np.r_[earlier, matrices]
    for source in walkers.values():
        found[source].walked = walked


def _read_object(
    geometry: FrameGeometry, obj: Any, painted: PaintedMeshes | None, depsgraph: Any
) -> TriangleMesh | None:
    """An evaluated object's own data, or None if it renders nothing. Faces need `painted`."""
    if obj.type == "MESH":
        return _read_faces(obj, obj.data, painted)
    if obj.type == "GREASEPENCIL":
        return read_drawing(obj, depsgraph)
    if obj.type in {"POINTCLOUD", "CURVES"}:
        points, radii = read_positions(obj.data), obj.data.attributes.get("radius")
        if obj.type == "POINTCLOUD" and len(points):
            radius = radii.data[0].value if radii else DEFAULT_POINT_RADIUS
            geometry.loose_size = 2 * radius * max(obj.matrix_world.to_scale(), key=abs)
            geometry.loose_count += len(points)
        return TriangleMesh(points, NO_TRIANGLES)
    if obj.type not in {"CURVE", "FONT", "SURFACE"}:
        return None
    try:
        data = obj.to_mesh()
        if data and obj.type != obj.original.type and not len(data.polygons):  # strands from nodes
            return TriangleMesh(read_positions(data), NO_TRIANGLES)
        return _read_faces(obj, data, painted) if data else None
    finally:
        obj.to_mesh_clear()


def _read_faces(obj: Any, data: Any, painted: PaintedMeshes | None) -> TriangleMesh | None:
    if not len(data.polygons):
        return None
    return painted.read(obj, data) if painted else TriangleMesh(read_positions(data), NO_TRIANGLES)


def _add_particles(geometry: FrameGeometry, obj: Any, source: ItemSource, depsgraph: Any) -> None:
    places, speeds, sizes = [], [], []
    for system in spray_systems(obj):
        particles, settings = system.particles, system.settings
        shown = [ALIVE, *[UNBORN] * settings.show_unborn, *[DEAD] * settings.use_dead]
        rows = np.isin(states := read_column(particles, "alive_state", 1, np.int32), shown)
        places.append(read_column(particles, "location", 3).reshape(-1, 3)[rows])
        velocities = read_column(particles, "velocity", 3).reshape(-1, 3)
        speeds.append((length(velocities) * (states == ALIVE))[rows])
        sizes.append(read_column(particles, "size", 1)[rows] * _particle_span(settings))
    if places and len(points := np.concatenate(places)):
        # Particles are in the world already, unless their emitter is itself instanced.
        matrix = source.world(depsgraph) @ np.linalg.pinv(np.array(obj.matrix_world))
        placement = matrix if source.instancer else np.eye(4)
        geometry.copies[TriangleMesh(points, NO_TRIANGLES)] = placement[None]
        geometry.speeds, geometry.loose_count = np.concatenate(speeds), len(points)
        geometry.loose_size = float(np.median(np.concatenate(sizes)))


def _particle_span(settings: Any) -> float:
    """The longest side of a particle of size 1."""
    sides = [max(each.dimensions) for each in visibility.particle_objects(settings)]
    return float(max(sides, default=0)) or 2.0
