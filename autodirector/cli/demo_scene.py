"""The demo scene: a written story in a town square, and a crowd round its edges."""

from __future__ import annotations

from typing import Any

import bpy

from ..api.stories import stage_story
from ..formats.presets.library import PRESET_FOLDER

FPS = 24
LENGTH_S = 33  # the film ends in the middle of the chase
# Name, behaviour, head count, and the patch that they keep to: west, east, south, north.
_GROUPS = (
    ("Strollers", "wander", 12, (-6.5, 15.0, -7.2, -4.2)),
    ("Shoppers", "stand", 5, (-0.8, 2.6, 10.0, 12.8)),
    ("Loiterers", "wander", 5, (14.2, 16.8, -4.0, 9.5)),
)


def build_demo(scene: bpy.types.Scene) -> None:
    """Stage the demo's story in an empty scene."""
    scene.render.fps, scene.render.fps_base = FPS, 1.0
    scene.render.resolution_x, scene.render.resolution_y = 1920, 1080
    stage_story(scene, PRESET_FOLDER / "demo" / "square.story.toml")
    scene.frame_end = LENGTH_S * FPS


def plan_townsfolk(scene: bpy.types.Scene) -> dict[str, Any]:
    """Add a mesh for each group's area, and return the crowd's recipe."""
    groups = []
    for name, behaviour, count, (west, east, south, north) in _GROUPS:
        corners = [(west, south, 0), (east, south, 0), (east, north, 0), (west, north, 0)]
        mesh = bpy.data.meshes.new(f"{name} area")
        mesh.from_pydata(corners, [], [range(4)])
        area = bpy.data.objects.new(mesh.name, mesh)
        area.hide_render, area.display_type = True, "WIRE"
        assert scene.collection
        scene.collection.objects.link(area)
        where = {"ground": "Ground", "area": area.name}
        groups.append({"name": name, "count": count, "behaviour": behaviour, **where})
    return {"kind": "crowd", "version": 1, "group": groups}
