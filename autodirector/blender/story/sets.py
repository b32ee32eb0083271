"""Builds a story's set and lighting, and reads its triangles together with the scene's own."""

from __future__ import annotations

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


class SetBuilder:
    """Makes the set's objects in the temporary scene. `units` is per metre."""

    def __init__(self, story: Story, assets: AssetScene, units: float) -> None:
        self.story, self.assets, self.units = story, assets, units
        self.objects: list[Any] = []  # to be put in the scene
        self.world: Any = None
        self.all_lighting = False  # the story lights the scene, and so sets the view transform
        self.blocks: dict[str, PropShape] = {}

    def load(self, faults: list[str]) -> None:
        """Load the set's file or the town square first, since places may name their objects."""
        written = self.story.set
        if written.file:
            try:
                loaded = self.assets.load(Path(written.file)).objects
                self.objects += [obj for obj in loaded if obj.type != "CAMERA" or obj.children]
            except UserError as fault:
                faults.append(f"{written.where('file')}: {fault}")
        if written.base == "square":
            with self.assets.making():
                self.objects += add_town_square(self.assets.scene.collection)
        for obj in self.objects:
            if obj.parent is None and self.units != 1:
                obj.matrix_basis = Matrix.Scale(self.units, 4) @ obj.matrix_basis

    def add_ground_and_blocks(
        self, scene: Any, user_objects: set[Any], placements: Placements, points: Array
    ) -> Array:
        """Add blocks, and ground under `points` [point, 2] if needed. Gives triangles in metres."""
        story, units = self.story, self.units
        bounds = np.array([points.min(axis=0), points.max(axis=0)])
        around = (bounds + np.array([[-AROUND_M], [AROUND_M]])) * units
        own = world_triangles(scene, set(filter(is_static, user_objects)), around) / units

        def triangles() -> Array:
            ours = {obj for obj in self.objects if is_static(obj) and not obj.hide_render}
            return np.concatenate([own, world_triangles(self.assets.scene, ours, around) / units])

        floor, base, maker, made = SetFloor(triangles()), story.set.base, SceneryObjects(units), []
        floorless = np.mean([floor.covers(x, y) for x, y in points.tolist()]) < MIN_FLOORED_SHARE
        with self.assets.making():
            if base == "plain" or (base == "auto" and floorless):
                made.append(maker.new("Ground", landscape.ground(bounds, story.set.colour)))
                if _has_no_geometry(user_objects) and not story.set.file:
                    made.append(maker.new("Hills", landscape.hills(bounds)))
            starts = StartPositions(story, placements, floor.top)
            for name, block in story.set.blocks.items():
                mesh, size = shape_mesh(block)
                made.append(obj := maker.new(name, mesh))
                obj.location = starts.point(name) * units
                obj.rotation_euler.z = starts.yaw(name) or 0.0
                self.blocks[name] = PropShape(size)
        for obj in made:
            self.assets.scene.collection.objects.link(obj)
        self.objects += made
        return triangles()

    def add_daylight(self, user_objects: set[Any], world: Any) -> None:
        """Add a sun and a sky, unless the user has lit the scene."""
        lights = [obj for obj in (*user_objects, *self.objects) if obj.type == "LIGHT"]
        # A new file's one lamp and grey world are not a choice of lighting.
        self.all_lighting = _has_no_geometry(user_objects) and len(lights) < 2 and _is_grey(world)
        unlit = self.all_lighting or (not lights and _is_grey(world))
        with self.assets.making():
            if unlit and not any(obj.data.type == "SUN" for obj in lights):
                self.objects.append(new_sun(self.units))
            if self.all_lighting or world is None:
                self.world = new_sky()


def _has_no_geometry(objects: set[Any]) -> bool:
    return not any(obj.type == "MESH" or obj.is_instancer for obj in objects)


def _is_grey(world: Any) -> bool:
    """Whether the world is missing, or only a plain grey background."""
    nodes = world.node_tree.nodes if world and world.node_tree else ()
    colours = [n.inputs["Color"].default_value[:3] for n in nodes if n.type == "BACKGROUND"]
    return len(nodes) <= 2 and all(np.ptp(colour) < GREY_TOLERANCE for colour in colours)
