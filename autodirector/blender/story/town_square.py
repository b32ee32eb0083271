"""The plan of the town square, and its daylight. The story plays round the origin."""

from __future__ import annotations

import math
from typing import Any

import bpy
import numpy as np

from ..assets.figure import linear_colour
from . import buildings, furniture
from .solids import SceneryMesh, Stage

WEST, EAST, SOUTH, NORTH = -9.0, 18.0, -11.0, 14.0
FOUNTAIN = (8.5, 4.5)
_GATE_WIDTH_M = 6.0
_LANE_END = -22.0
_SKY = "#a9d3f2"


def build_square(scene: bpy.types.Scene) -> None:
    stage = Stage(scene, "Town square")
    stage.place("Ground", _paving())
    _terraces(stage)
    stage.place("Gate", buildings.gate(_GATE_WIDTH_M), (WEST, 0), 90)
    stage.place("Fountain", furniture.fountain(), FOUNTAIN)
    stage.place("Stall", furniture.stall(), (-2.6, 9.7), 10)
    trees = [(-6.2, -8), (4, -8.2), (15, -8), (15.4, 11.3), (3.5, 11.4), (-6.6, 11.4)]
    for number, at in enumerate(trees):
        stage.place("Tree", furniture.tree(number), at)
    for at, degrees in (((1.2, -8.2), 180), ((6.8, -8.2), 180), ((6.4, 11.6), 0), ((16, 1), -90)):
        stage.place("Bench", furniture.bench(), at, degrees)
    for at in ((-7.6, -3.6), (-7.6, 3.6), (-2.2, -8.2), (10.5, -8.2), (16, 4.5), (10.5, 11.6)):
        stage.place("Lamp post", furniture.lamp_post(), at)
    for at in ((-8.3, -6.8), (-8.3, 8.5), (17.3, -4.8), (17.3, 7.8), (-3.6, -10.3), (12.6, -10.3)):
        stage.place("Planter", furniture.planter(), at)
    _daylight(scene, stage)


def _terraces(stage: Stage) -> None:
    lane, behind = _GATE_WIDTH_M / 2, WEST - buildings.DEPTH_M
    # Each runs from left to right, as seen from in front.
    terraces = [
        ((WEST, NORTH), (EAST, NORTH), 5),
        ((EAST, NORTH), (EAST, SOUTH), 4),
        ((EAST, SOUTH), (WEST, SOUTH), 5),
        ((WEST, SOUTH), (WEST, -lane), 1),
        ((WEST, lane), (WEST, NORTH), 2),
        ((behind, -lane), (_LANE_END, -lane), 1),
        ((_LANE_END, -lane), (_LANE_END, lane), 1),
        ((_LANE_END, lane), (behind, lane), 1),
    ]
    number = 0
    for left, right, count in terraces:
        frontage = np.subtract(right, left) / count
        degrees = math.degrees(math.atan2(frontage[1], frontage[0]))
        for i in range(count):
            x, y = left + (i + 0.5) * frontage
            stage.place("House", buildings.house(math.hypot(*frontage), number), (x, y), degrees)
            number += 1


def _paving() -> SceneryMesh:
    """Flagstones that lie level with the ground, in courses, with bands of a warmer stone."""
    piece = SceneryMesh()
    random = np.random.default_rng(0)
    plan = np.array([(0, 0, 0), (1, 0, 0), (1, 1, 0), (0, 1, 0)])
    # The bed shows through the joints, and reaches far enough to be the horizon from above.
    piece.face("dark stone", (plan - (0.5, 0.5, 0)) * 120 + (0, 0, -0.01))
    for course, y in enumerate(np.arange(SOUTH, NORTH, 0.625)):
        for x in np.arange(_LANE_END if abs(y) < 4 else WEST, EAST + 0.5, 1.0) - course % 2 / 2:
            colour = ("paving", "paving", "pale paving", "warm paving")[random.integers(4)]
            piece.face(colour, plan * (0.98, 0.605, 0) + (x, y, 0))
    return piece


def _daylight(scene: bpy.types.Scene, stage: Stage) -> None:
    light: Any = bpy.data.lights.new("Sun", "SUN")
    light.energy, light.color, light.angle = 2.8, (1.0, 0.94, 0.84), math.radians(2)
    sun = bpy.data.objects.new("Sun", light)
    sun.location = (0, 0, 15)
    # From the south, across the conversation, so that it reaches both faces.
    sun.rotation_euler = (math.radians(38), 0, math.radians(8))
    stage.collection.objects.link(sun)

    world: Any = bpy.data.worlds.new("Sky")
    world.color = linear_colour(_SKY)[:3]
    if world.node_tree is None:
        world.use_nodes = True
    background = next(node for node in world.node_tree.nodes if node.type == "BACKGROUND")
    background.inputs["Color"].default_value = linear_colour(_SKY)
    scene.world = world
    # The default view transform would grey the palette.
    view: Any = scene.view_settings
    view.view_transform = "Standard"
