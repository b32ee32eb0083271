"""Builds the story's set backstage, and reads it together with the scene's own."""

from __future__ import annotations

from collections.abc import Mapping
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
from ...story.start_positions import StartPositions
from ..assets.asset_scene import AssetScene
from .scenery import SceneryObjects, add_town_square, new_sky, new_sun
from .static_geometry import is_still, triangles_of

AROUND_M = 45.0  # how far from the story's marks the set is read
Found = Mapping[str, tuple[Array, float]]


@dataclass(eq=False)
class BuiltSet:
    objects: list[Any] = field(default_factory=list)  # to be put in the scene
    world: Any = None
    graded: bool = False  # all the light is the story's, so it picks the view transform too
    triangles: Array = field(default_factory=lambda: np.empty((0, 3, 3)))  # in metres
    blocks: dict[str, PropShape] = field(default_factory=dict)


def load_set(story: Story, backstage: AssetScene, units: float, faults: list[str]) -> BuiltSet:
    """What comes ready made, and may hold objects that places name."""
    scenery = BuiltSet()
    if story.set.file:
        try:
            loaded = backstage.load(Path(story.set.file)).objects
            scenery.objects += [obj for obj in loaded if obj.type != "CAMERA" or obj.children]
        except UserError as fault:
            faults.append(f"{story.set.where('file')}: {fault}")
    if story.set.base == "square":
        with backstage.making():
            scenery.objects += add_town_square(backstage.scene.collection)
    for obj in scenery.objects:
        if obj.parent is None and units != 1:
            obj.matrix_basis = Matrix.Scale(units, 4) @ obj.matrix_basis
    return scenery


def dress_set(
    story: Story,
    scenery: BuiltSet,
    scene: Any,
    theirs: set[Any],
    backstage: AssetScene,
    found: Found,
    points: Array,
    units: float,
) -> None:
    """Adds the ground and blocks. `points` [point, 2] are where the story plays."""
    window = np.array([points.min(axis=0), points.max(axis=0)])
    around = (window + np.array([[-AROUND_M], [AROUND_M]])) * units
    own = triangles_of(scene, set(filter(is_still, theirs)), around) / units

    def read() -> SetFloor:
        ours = {obj for obj in scenery.objects if is_still(obj) and not obj.hide_render}
        scenery.triangles = np.r_[own, triangles_of(backstage.scene, ours, around) / units]
        return SetFloor(scenery.triangles)

    floor, base, maker, made = read(), story.set.base, SceneryObjects(units), []
    floorless = np.mean([floor.covers(x, y) for x, y in points.tolist()]) < 0.5
    with backstage.making():
        if base == "plain" or (base == "auto" and floorless):
            made.append(maker.new("Ground", landscape.ground(window, story.set.colour)))
            if _is_bare(theirs) and not story.set.file:
                made.append(maker.new("Hills", landscape.hills(window)))
        marks = StartPositions(story, found, floor.top)
        for name, block in story.set.blocks.items():
            mesh, size = shape_mesh(block)
            made.append(obj := maker.new(name, mesh))
            obj.location, obj.rotation_euler.z = marks.point(name) * units, marks.yaw(name) or 0.0
            scenery.blocks[name] = PropShape(size)
    for obj in made:
        backstage.scene.collection.objects.link(obj)
    scenery.objects += made
    read()


def light_set(
    scenery: BuiltSet, theirs: set[Any], world: Any, backstage: AssetScene, units: float
) -> None:
    """Adds a sun and a sky, unless the artist has lit the scene with `theirs` and `world`."""
    lights = [obj for obj in (*theirs, *scenery.objects) if obj.type == "LIGHT"]
    # A new file's one lamp and grey world are not a choice of lighting.
    scenery.graded = _is_bare(theirs) and len(lights) < 2 and _is_grey(world)
    unlit = scenery.graded or (not lights and _is_grey(world))
    with backstage.making():
        if unlit and not any(obj.data.type == "SUN" for obj in lights):
            scenery.objects.append(new_sun(units))
        if scenery.graded or world is None:
            scenery.world = new_sky()


def _is_bare(objects: set[Any]) -> bool:
    return not any(obj.type == "MESH" or obj.is_instancer for obj in objects)


def _is_grey(world: Any) -> bool:
    """Or missing."""
    nodes = world.node_tree.nodes if world and world.node_tree else ()
    colours = [
        node.inputs["Color"].default_value[:3] for node in nodes if node.type == "BACKGROUND"
    ]
    return len(nodes) <= 2 and all(np.ptp(colour) < 0.01 for colour in colours)
