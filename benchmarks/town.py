"""A scene of any size: couples who meet, talk and part, over and over, among pillars."""

from __future__ import annotations

from math import ceil, sqrt
from typing import Any

import bpy
import numpy as np
from cues import Face, Listen, Talk, Walk
from sets import add, box, fresh, mesh, person

from autodirector.blender.fcurves import curves_of

ROUND_S, PITCH_M = 24, 12.0


def build(seconds: int, actors: int, triangles: int) -> Any:
    scene = fresh(ROUND_S)
    bpy.data.objects.remove(scene.objects["Floor"])
    couple = [_rounds("Anna", -1, [Talk(3), Listen(3)]), _rounds("Ben", 1, [Listen(3), Talk(3)])]
    scene.frame_end = seconds * scene.render.fps
    side = ceil(sqrt(actors / 2))
    for number in range(actors // 2):
        x, y = (PITCH_M * (step - (side - 1) / 2) for step in divmod(number, side))
        for rig in couple:
            _copy(rig, add("Spot", at=(x, y, 0)), late=37 * number)
        box("Pillar", (x + 4.5, y + 4.5, 2), (0.6, 0.6, 4))
    for rig in couple:
        bpy.data.batch_remove([rig, *rig.children])
    _ground(side * PITCH_M / 2 + 40, triangles)
    return scene


def _rounds(name: str, side: int, lines: list[Any]) -> Any:
    home, meeting = (4 * side, 0), (0.6 * side, 0)
    away = Walk([(2 * side, 3 * side), (4.5 * side, 2 * side), home])
    cues = [Walk([meeting]), *lines, away, Face(meeting)]
    return person(name, cues, home, meeting)


def _copy(rig: Any, spot: Any, late: int) -> None:
    """With its own keys, which repeat."""
    twin, (body,) = rig.copy(), (child.copy() for child in rig.children)
    twin.parent, body.parent, body.modifiers[0].object = spot, twin, twin
    twin.animation_data.action = rig.animation_data.action.copy()
    for curve in curves_of(twin):
        keys = np.empty(2 * len(curve.keyframe_points), np.float32)
        curve.keyframe_points.foreach_get("co", keys)
        keys[::2] -= late
        curve.keyframe_points.foreach_set("co", keys)
        curve.modifiers.new("CYCLES")
    for obj in (twin, body):
        bpy.context.scene.collection.objects.link(obj)


def _ground(half: float, triangles: int) -> None:
    """Cobbles, as a hundred tiles."""
    count, random = round(sqrt(triangles / 200)) + 1, np.random.default_rng(1)
    xs, ys = np.meshgrid(*[np.linspace(0, half / 5, count)] * 2)
    cells = np.arange(count * count).reshape(count, count)[:-1, :-1].ravel()
    faces = (cells[:, None] + (0, 1, count + 1, count)).tolist()
    for tile in range(100):
        points = np.c_[xs.ravel(), ys.ravel(), random.uniform(-0.01, 0, xs.size)]
        x, y = (half * (step / 5 - 1) for step in divmod(tile, 10))
        add("Ground", mesh("Ground", points.tolist(), faces), (x, y, 0))
