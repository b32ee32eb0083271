"""The plain stage: open ground, hills on the horizon, a sun and a sky."""

from __future__ import annotations

import math
from typing import Any

import bpy
import numpy as np

from ...maths.arrays import Array
from ..assets.figure import linear_colour
from .solids import SceneryMesh

GROUND, GRASS, SKY = "#dcc7a6", "#8fb069", "#a9d3f2"
SLAB_M, MAX_SLABS = 1.5, 60
VERGE_M = 5.0  # of paving round all that happens
HILLS_M = 110.0
_SQUARE = np.array([(0, 0, 0), (1, 0, 0), (1, 1, 0), (0, 1, 0)])


def ground(window: Array, colour: str | None) -> SceneryMesh:
    """Slabs of slightly different tones, against which movement shows, and grass beyond."""
    piece, random = SceneryMesh(), np.random.default_rng(0)
    low, high = window[0] - VERGE_M, window[1] + VERGE_M
    slab = max(SLAB_M, float((high - low).max()) / MAX_SLABS)
    xs, ys = (
        slab * np.arange(math.floor(a / slab), math.ceil(b / slab) + 1)
        for a, b in zip(low, high, strict=True)
    )
    tones = [_shaded(colour or GROUND, share) for share in (1.0, 0.97, 0.94)]
    far = 2.5 * _horizon(window)
    xs, ys = np.r_[xs[0] - far, xs, xs[-1] + far], np.r_[ys[0] - far, ys, ys[-1] + far]
    for column in range(len(xs) - 1):
        for row in range(len(ys) - 1):
            paved = 0 < column < len(xs) - 2 and 0 < row < len(ys) - 2
            size = (xs[column + 1] - xs[column], ys[row + 1] - ys[row], 0)
            tone = tones[random.integers(len(tones))] if paved else GRASS
            piece.face(tone, _SQUARE * size + (xs[column], ys[row], 0))
    return piece


def hills(window: Array) -> SceneryMesh:
    piece, random, away = SceneryMesh(), np.random.default_rng(1), _horizon(window)
    for colour, distance, count in (("#86a878", 1.0, 17), ("#96b5ac", 1.5, 13)):
        for angle in np.linspace(0, 2 * np.pi, count, endpoint=False) + random.uniform(0, 1):
            radius, height = away * distance * random.uniform((0.22, 0.03), (0.34, 0.085))
            at = window.mean(axis=0) + 1.3 * away * distance * np.r_[np.cos(angle), np.sin(angle)]
            profile = [(radius, 0), (0.62 * radius, 0.62 * height), (0.25 * radius, height)]
            piece.lathe(colour, profile, 9, (*at, 0))
    return piece


def sun(units: float) -> Any:
    light: Any = bpy.data.lights.new("Sun", "SUN")
    light.energy, light.color, light.angle = 2.8, (1.0, 0.94, 0.84), math.radians(2)
    obj = bpy.data.objects.new("Sun", light)
    obj.location = (0, 0, 15 * units)
    obj.rotation_euler = (math.radians(42), 0, math.radians(20))
    return obj


def sky() -> Any:
    world: Any = bpy.data.worlds.new("Sky")
    world.color = linear_colour(SKY)[:3]
    if world.node_tree is None:
        world.use_nodes = True
    background = next(node for node in world.node_tree.nodes if node.type == "BACKGROUND")
    background.inputs["Color"].default_value = linear_colour(SKY)
    return world


def _horizon(window: Array) -> float:
    return HILLS_M + float(np.ptp(window, axis=0).max())


def _shaded(colour: str, share: float) -> str:
    return "#" + bytes(round(byte * share) for byte in bytes.fromhex(colour[1:])).hex()
