"""Blender objects for generated scenery, and the daylight that goes with it."""

from __future__ import annotations

import math
from typing import Any

import bpy
import numpy as np

from ...procedural.scenery.solids import PALETTE, SceneryMesh
from ...procedural.scenery.town_square import town_square
from ..assets.figure import linear_colour, plain_material

SKY = "#a9d3f2"
# The sun's degrees from overhead, and round from the south.
OPEN_SUN_DEG = (42, 20)
SQUARE_SUN_DEG = (38, 8)  # across the demo's conversation, so that it reaches both faces


class SceneryObjects:
    """Makes unlinked objects that share one material for each colour. `units` is per metre."""

    def __init__(self, units: float) -> None:
        self._units, self._materials = units, dict[str, Any]()

    def new(self, name: str, source: SceneryMesh, lift_m: float = 0.0) -> Any:
        mesh = bpy.data.meshes.new(name)
        points = (np.array(source.vertices) + np.array((0, 0, lift_m))) * self._units
        mesh.from_pydata(points.tolist(), [], source.faces)
        used = list(dict.fromkeys(source.colours))
        for colour in used:
            if colour not in self._materials:
                srgb = PALETTE.get(colour, colour)
                self._materials[colour] = plain_material(colour.title(), srgb)
            mesh.materials.append(self._materials[colour])
        mesh.polygons.foreach_set("material_index", [used.index(c) for c in source.colours])
        return bpy.data.objects.new(name, mesh)


def add_town_square(collection: Any) -> list[Any]:
    """Link the square and its sun into a collection, in metres, and return them."""
    maker, objects = SceneryObjects(1), []
    for name, mesh, at, degrees in town_square():
        objects.append(obj := maker.new(name, mesh))
        obj.location, obj.rotation_euler.z = (*at, 0), math.radians(degrees)
    objects.append(new_sun(1, SQUARE_SUN_DEG))
    for obj in objects:
        collection.objects.link(obj)
    return objects


def new_sun(units: float, degrees: tuple[float, float] = OPEN_SUN_DEG) -> Any:
    light: Any = bpy.data.lights.new("Sun", "SUN")
    light.energy, light.color, light.angle = 2.8, (1.0, 0.94, 0.84), math.radians(2)
    obj = bpy.data.objects.new("Sun", light)
    obj.location = (0, 0, 15 * units)
    obj.rotation_euler = (math.radians(degrees[0]), 0, math.radians(degrees[1]))
    return obj


def new_sky() -> Any:
    world: Any = bpy.data.worlds.new("Sky")
    world.color = linear_colour(SKY)[:3]
    if world.node_tree is None:
        world.use_nodes = True
    background = next(node for node in world.node_tree.nodes if node.type == "BACKGROUND")
    background.inputs["Color"].default_value = linear_colour(SKY)
    return world
