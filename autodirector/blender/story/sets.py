"""Builds a story's set and lighting, and reads its triangles together with the scene's own."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from mathutils import Matrix

from ...core.errors import UserError
from ...maths.arrays import Array
from ...model.story import Story
from ...procedural.scenery import landscape
from ...procedural.scenery.shapes import shape_mesh
from ...story.cast import PropShape
from ...story.floor import SetFloor
from ...story.start_positions import Placements, StartPositions
from ..assets.asset_scene import AssetScene
from .scenery import SceneryObjects, add_town_square, new_sky, new_sun
from .static_geometry import is_static, world_triangles

AROUND_M = 45.0  # how far from the story's points the set is read
MIN_FLOORED_SHARE = 0.5  # of the story's points, or ground is added
GREY_TOLERANCE = 0.01


@dataclass(eq=False)
class BuiltSet:
    objects: list[Any] = field(default_factory=list)  # to be put in the scene
    world: Any = None
    all_lighting: bool = False  # the story lights the scene, and so sets the view transform
    triangles: Array = field(default_factory=lambda: np.empty((0, 3, 3)))  # in metres
    blocks: dict[str, PropShape] = field(default_factory=dict)


def load_set(story: Story, assets: AssetScene, units: float, faults: list[str]) -> BuiltSet:
    """Load the set's file or the town square first, since places may name their objects."""
    scenery = BuiltSet()
    if story.set.file:
        try:
            loaded = assets.load(Path(story.set.file)).objects
            scenery.objects += [obj for obj in loaded if obj.type != "CAMERA" or obj.children]
        except UserError as fault:
            faults.append(f"{story.set.where('file')}: {fault}")
    if story.set.base == "square":
        with assets.making():
            scenery.objects += add_town_square(assets.scene.collection)
    for obj in scenery.objects:
        if obj.parent is None and units != 1:
            obj.matrix_basis = Matrix.Scale(units, 4) @ obj.matrix_basis
    return scenery


def add_ground_and_blocks(
    story: Story,
    scenery: BuiltSet,
    scene: Any,
    user_objects: set[Any],
    assets: AssetScene,
    placements: Placements,
    points: Array,
    units: float,
) -> None:
    """Add the blocks, and ground under `points` [point, 2] if needed; then read the triangles."""
    bounds = np.array([points.min(axis=0), points.max(axis=0)])
    around = (bounds + np.array([[-AROUND_M], [AROUND_M]])) * units
    own = world_triangles(scene, set(filter(is_static, user_objects)), around) / units

    def read() -> SetFloor:
        ours = {obj for obj in scenery.objects if is_static(obj) and not obj.hide_render}
        scenery.triangles = np.r_[own, world_triangles(assets.scene, ours, around) / units]
        return SetFloor(scenery.triangles)

    floor, base, maker, made = read(), story.set.base, SceneryObjects(units), []
    floorless = np.mean([floor.covers(x, y) for x, y in points.tolist()]) < MIN_FLOORED_SHARE
    with assets.making():
        if base == "plain" or (base == "auto" and floorless):
            made.append(maker.new("Ground", landscape.ground(bounds, story.set.colour)))
            if _has_no_geometry(user_objects) and not story.set.file:
                made.append(maker.new("Hills", landscape.hills(bounds)))
        starts = StartPositions(story, placements, floor.top)
        for name, block in story.set.blocks.items():
            mesh, size = shape_mesh(block)
            made.append(obj := maker.new(name, mesh))
            obj.location, obj.rotation_euler.z = starts.point(name) * units, starts.yaw(name) or 0.0
            scenery.blocks[name] = PropShape(size)
    for obj in made:
        assets.scene.collection.objects.link(obj)
    scenery.objects += made
    read()


def add_daylight(
    scenery: BuiltSet, user_objects: set[Any], world: Any, assets: AssetScene, units: float
) -> None:
    """Add a sun and a sky, unless the user has lit the scene."""
    lights = [obj for obj in (*user_objects, *scenery.objects) if obj.type == "LIGHT"]
    # A new file's one lamp and grey world are not a choice of lighting.
    scenery.all_lighting = _has_no_geometry(user_objects) and len(lights) < 2 and _is_grey(world)
    unlit = scenery.all_lighting or (not lights and _is_grey(world))
    with assets.making():
        if unlit and not any(obj.data.type == "SUN" for obj in lights):
            scenery.objects.append(new_sun(units))
        if scenery.all_lighting or world is None:
            scenery.world = new_sky()


def _has_no_geometry(objects: set[Any]) -> bool:
    return not any(obj.type == "MESH" or obj.is_instancer for obj in objects)


def _is_grey(world: Any) -> bool:
    """Whether the world is missing, or only a plain grey background."""
    nodes = world.node_tree.nodes if world and world.node_tree else ()
    colours = [
        node.inputs["Color"].default_value[:3] for node in nodes if node.type == "BACKGROUND"
    ]
    return len(nodes) <= 2 and all(np.ptp(colour) < GREY_TOLERANCE for colour in colours)
