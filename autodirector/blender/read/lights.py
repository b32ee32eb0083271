"""Reads the lamps that render, the world and the exposure, in scene units."""

from __future__ import annotations

from collections.abc import Iterator, Sequence, Set
from dataclasses import dataclass, field
from functools import cache
from typing import Any

import bpy
import numpy as np

from ...maths.arrays import Array, cross, length
from ...maths.triangles import area_vectors
from ...model.geometry import ShapeTable, TriangleMesh
from ...model.lighting import LUMINANCE, Lamp, Lighting, collapsed
from ...model.scene_sample import SampledObject
from ..compat import shader_tree
from ..fcurves import curves_of
from . import render_visibility as visibility
from .animated import is_keyed, may_move, nested_trees
from .light_nodes import LightRays
from .world import read_world

STARTUP_LAMP_PLACE = (4.0762, 1.0055, 5.9039)
STARTUP_LAMP_WATTS = (1000, 100)  # the second is what a file from before Blender 2.8 opens with
DIM_WORLD = 0.06  # no brighter than Blender's grey start-up world, which lights nothing
FAINT_GLOW_M2 = 3.0  # luminance times area: less, such as a pilot light's, does not light a set
LAMP_LUMINANCE = 2.0  # an actor that glows less is only drawn without shading, and is no lamp
MAX_SCATTERED_LAMPS = 256  # of more, an even choice shines for them all
SCATTERS = {"VERTS", "FACES"}  # the ways in which a mesh instances its children
DOWN = np.array([[0.0, 0.0, -1.0]])


@dataclass(eq=False)
class _LampSource:
    obj: Any
    instancers: tuple[Any, ...] = ()  # the collection instances that it is in, outermost first
    scattered: Array | None = None  # [4, 4], if nodes, particles or a mesh put it there
    share: float = 1.0  # how many lamps it stands for
    rows: list[tuple[Array, Array, Array]] = field(default_factory=list)  # as `Lamp`'s tables
    falloff: int = 2

    def __post_init__(self) -> None:
        data = self.obj.data
        self.holders = (*self.instancers, self.obj) if self.scattered is None else ()
        self.is_keyed = any(map(is_keyed, (data, *nested_trees(data.node_tree))))
        self.may_change = self.is_keyed or any(map(may_move, self.holders))


class LightReader:
    """Call `begin` on the first frame, `record` on each while the scene plays, then `finish`."""

    def __init__(self, scene: Any, rendered: Set[Any], times: Sequence[float]) -> None:
        """`times` are the animation's frames."""
        self._scene, self._rendered, self._times = scene, rendered, times
        self._renders_light = scene.render.engine != "BLENDER_WORKBENCH"
        self._sources = list(_lamps_among(rendered, (), {})) if self._renders_light else []
        self._changing = [source for source in self._sources if source.may_change]
        # The objects that have to be evaluated on the first frame, and on all.
        self.needed = {obj for source in self._sources for obj in source.holders}
        self.watched = {obj for source in self._changing for obj in source.holders}

    def begin(self, depsgraph: Any) -> None:
        if self._renders_light:
            self._sources += _scattered_lamps(self._rendered, depsgraph)
        for source in self._sources:
            if not (source.may_change and source.holders):
                self._record(source, depsgraph)

    def record(self, depsgraph: Any) -> None:
        for source in self._changing:
            self._record(source, depsgraph)

    def _record(self, source: _LampSource, depsgraph: Any) -> None:
        matrix, shown = np.eye(4) if source.scattered is None else source.scattered.copy(), True
        for holder in source.holders:
            evaluated = holder.evaluated_get(depsgraph)
            matrix = matrix @ np.array(evaluated.matrix_world)
            shown &= not evaluated.hide_render
            if holder != source.obj:
                matrix[:3, 3] -= matrix[:3, :3] @ holder.instance_collection.instance_offset
        light = source.obj.evaluated_get(depsgraph).data
        if light.type == "AREA":
            oblong = light.shape in {"RECTANGLE", "ELLIPSE"}
            sides = np.array((light.size, light.size_y if oblong else light.size))
            # A round lamp counts as a rectangle of the same area.
            matrix[:3, :2] *= (
                sides / 2 * (np.pi / 4 if light.shape in {"DISK", "ELLIPSE"} else 1) ** 0.5
            )
        strength = _strength(light, matrix) * source.share * shown
        if tree := shader_tree(light):
            rays = LightRays(DOWN)
            strength, source.falloff = strength * rays.emission(tree)[0], rays.falloff
        angle = light.spot_size if light.type == "SPOT" else getattr(light, "spread", np.pi)
        cone = np.array((angle / 2, getattr(light, "spot_blend", 0)))
        if not (np.isfinite(matrix).all() and np.isfinite(strength).all()):
            matrix, strength = np.eye(4), np.zeros(3)
        source.rows.append((matrix[:3], strength, cone))

    def finish(self, items: Sequence[SampledObject]) -> Lighting | None:
        """None if the scene is not lit yet."""
        if not self._renders_light:
            return None
        lamps = [lamp for lamp in map(_as_lamp, self._sources) if lamp.strengths.any()]
        sky, suns = read_world(self._scene, self._times)
        glows = _total_glow(items) * self._scene.unit_settings.scale_length**2 > FAINT_GLOW_M2
        has_world = bool(suns) or (sky.light @ LUMINANCE).max() > DIM_WORLD
        if not (glows or has_world) and all(map(_is_startup_lamp, lamps)):
            return None
        objects = visibility.with_instanced(set(self._rendered))
        shadowless = frozenset(obj.name for obj in objects if not obj.visible_shadow)
        return Lighting((*lamps, *suns), sky, self._gains(), shadowless)

    def _gains(self) -> Array:
        scene = self._scene
        stops = [scene.view_settings.exposure]
        for curve in curves_of(scene):
            if curve.data_path == "view_settings.exposure" and not curve.mute:
                stops = [curve.evaluate(time) for time in self._times]
        cycles = scene.render.engine == "CYCLES" and getattr(scene, "cycles", None)
        return collapsed(2 ** np.array(stops) * (cycles.film_exposure if cycles else 1))


def _lamps_among(
    objects: Set[Any], instancers: tuple[Any, ...], members: dict[Any, set[Any]]
) -> Iterator[_LampSource]:
    """The lamps, and those in collection instances. `members` remembers each collection's."""
    for obj in sorted(filter(_may_hold_lamp, objects), key=lambda obj: obj.name_full):
        if obj.type == "LIGHT":
            if obj.visible_diffuse and not (obj.parent and obj.parent.instance_type in SCATTERS):
                yield _LampSource(obj, instancers)
        elif obj not in instancers:
            if (collection := obj.instance_collection) not in members:
                members[collection] = set(filter(_may_hold_lamp, visibility.instanced_by(obj)))
            yield from _lamps_among(members[collection], (*instancers, obj), members)


def _may_hold_lamp(obj: Any) -> bool:
    return bool(
        obj.type == "LIGHT" or (obj.instance_type == "COLLECTION" and obj.instance_collection)
    )


def _scattered_lamps(rendered: Set[Any], depsgraph: Any) -> list[_LampSource]:
    """The lamps that Geometry Nodes, particles or a mesh's vertices or faces instance."""
    owners = {obj for obj in rendered if _may_scatter(obj)}
    if not owners or not any(map(_may_be_scattered, bpy.data.objects)):
        return []  # the walk is slow if there are many instances
    found = [
        (each.object.original, np.array(each.matrix_world))
        for each in depsgraph.object_instances
        if each.is_instance and each.object.type == "LIGHT" and each.parent.original in owners
    ]
    found = [(obj, matrix) for obj, matrix in found if obj.type == "LIGHT"]
    chosen = found[:: len(found) // MAX_SCATTERED_LAMPS + 1]
    return [_LampSource(obj, (), matrix, len(found) / len(chosen)) for obj, matrix in chosen]


def _may_scatter(obj: Any) -> bool:
    kinds = {modifier.type for modifier in obj.modifiers}
    return obj.instance_type in SCATTERS or bool(kinds & {"NODES", "PARTICLE_SYSTEM"})


def _may_be_scattered(obj: Any) -> bool:
    """Whether it is a lamp that hangs from an instancer, or that more than a scene refers to."""
    if obj.type != "LIGHT":
        return False
    homes = obj.users_collection
    referred_to = obj.users > len(homes) or any(c.users > 1 or not obj.users_scene for c in homes)
    return bool(referred_to or (obj.parent and obj.parent.instance_type in SCATTERS))


def _strength(light: Any, matrix: Array) -> Array:
    """[3]: see `Lamp.strengths`. Exposure, temperature and `normalize` came with Blender 4.5."""
    colour = np.array(light.color) * light.energy * 2 ** getattr(light, "exposure", 0)
    if getattr(light, "use_temperature", False):
        colour *= light.temperature_color
    if light.type == "SUN":
        spread, area = 1.0, np.pi * np.sin(light.angle / 2) ** 2
    elif light.type == "AREA":
        spread, area = np.pi, 4 * length(cross(matrix[:3, 0], matrix[:3, 1]))
    else:
        spread, area = 4 * np.pi, 4 * np.pi * light.shadow_soft_size**2 or 4
    result: Array = colour / (np.pi * spread) * (1 if getattr(light, "normalize", 1) else area or 1)
    return result


def _as_lamp(source: _LampSource) -> Lamp:
    light = source.obj.data
    poses, strengths, cones = (collapsed(np.array(t)) for t in zip(*source.rows, strict=True))
    radius = light.shadow_soft_size if light.type in {"POINT", "SPOT"} else 0.0
    tables = poses, strengths, cones
    return Lamp(
        source.obj.name, light.type.lower(), *tables, radius, light.use_shadow, source.falloff
    )


def _total_glow(items: Sequence[SampledObject]) -> float:
    """Luminance times area, with each surface at its brightest."""

    @cache
    def of_mesh(mesh: TriangleMesh, peaks: tuple[tuple[str, float], ...], least: float) -> float:
        luminance = np.zeros(1) if mesh.glow is None else mesh.glow @ LUMINANCE
        for name, peak in peaks:
            luminance = np.where(mesh.has_material([name]), peak, luminance)
        areas = length(area_vectors(mesh.vertices, mesh.triangles))
        return float((areas * luminance * (luminance > least)).sum())

    total = 0.0
    for item in (item for item in items if not item.is_spray):
        keyed = ((name, look.glow) for name, look in item.keyed_looks.items())
        peaks = tuple((n, float((glow @ LUMINANCE).max())) for n, glow in keyed if glow is not None)
        least = LAMP_LUMINANCE if len(item.poses) > 1 or item.skin else 0.0
        shapes = ShapeTable.of(item.shapes)
        if peaks or any(mesh.glow is not None for mesh in shapes.meshes):
            pose = item.poses[np.abs(np.linalg.det(item.poses[..., :3])).argmax()]
            for mesh, rows in shapes.by_mesh():
                sides = np.sort(length((pose @ shapes.matrices[rows])[..., :3].swapaxes(1, 2)))
                total += of_mesh(mesh, peaks, least) * float(sides[:, 1] @ sides[:, 2])
    return total


def _is_startup_lamp(lamp: Lamp) -> bool:
    return (
        lamp.kind == "point"
        and np.allclose(lamp.poses[..., 3], STARTUP_LAMP_PLACE, atol=1e-3)
        and any(np.allclose(lamp.strengths, each / (4 * np.pi**2)) for each in STARTUP_LAMP_WATTS)
    )
