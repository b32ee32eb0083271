"""The demo scene: three people in a town square, with no cameras, markers or tags."""

from __future__ import annotations

import bpy

from .square import build_square
from .story import LENGTH_S, stage_story

_FPS = 24


def build_demo(scene: bpy.types.Scene) -> None:
    """Fill an empty scene with the set, its light and the story."""
    scene.render.fps, scene.render.fps_base = _FPS, 1.0
    scene.render.resolution_x, scene.render.resolution_y = 1920, 1080
    scene.frame_start, scene.frame_end = 1, LENGTH_S * _FPS
    build_square(scene)
    stage_story(scene)
    scene.frame_set(scene.frame_start)
