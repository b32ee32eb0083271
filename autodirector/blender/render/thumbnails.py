"""Draws small pictures through cameras. It changes the scene, so it is for a worker's copy."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import bpy
import numpy as np

from ...core.errors import UserError
from ...core.progress import Progress, Work
from ...model.view import LooseCamera, View
from ..physics import fill_caches, times_to_step
from ..read.timeline import picture_aspect
from ..timing import set_time
from . import workbench

LONG_SIDE_PX = 256  # the most that Blender shows of a preview


def thumbnail_file(folder: Path, number: int) -> Path:
    return folder / f"{number}.npy"


def draw_thumbnails(scene: Any, views: Sequence[View], folder: Path) -> Work[None]:
    """Write each view's pixels [row from the top, column, RGB], in order if nothing simulates."""
    aspect = picture_aspect(scene)
    width, height = (max(round(LONG_SIDE_PX * min(side, 1)), 4) for side in (aspect, 1 / aspect))
    _spare_fluid_caches(scene)
    frames = list(dict.fromkeys(view.frame for view in views))
    steps = times_to_step(scene, frames)
    if len(steps) == len(frames):
        steps = [(frame, True) for frame in frames]
    with workbench.preview_settings(scene, (width, height), antialiasing="FXAA"):
        yield from fill_caches(scene, max(frames))
        for done, (time, _) in enumerate(steps):
            yield Progress("Drawing the shots", done / len(steps))
            set_time(scene, time)
            for number, view in enumerate(views):
                if view.frame == time:
                    with workbench.looking_through(scene, _camera(scene, view.camera)):
                        pixels = workbench.render_pixels(scene, folder)
                    np.save(draft := folder / "draft.npy", np.rint(pixels * 255).astype(np.uint8))
                    draft.replace(thumbnail_file(folder, number))


def _camera(scene: Any, given: str | LooseCamera) -> Any:
    if isinstance(given, str):
        for marker in scene.timeline_markers:
            if marker.camera and marker.camera.name == given:
                return marker.camera
        raise UserError(f"No marker cuts to '{given}'.")
    data = bpy.data.cameras.new("Take")
    data.lens, data.sensor_width = given.lens_mm, given.sensor_mm
    data.clip_start, data.clip_end = given.clip
    camera: Any = bpy.data.objects.new("Take", data)
    camera.location, camera.rotation_euler = given.location, given.euler
    scene.collection.objects.link(camera)
    return camera


def _spare_fluid_caches(scene: Any) -> None:
    """Leave out a fluid that is not baked: playing it would write into the user's cache folder."""
    for obj in scene.objects:
        for modifier in (each for each in obj.modifiers if each.type == "FLUID"):
            if modifier.fluid_type == "DOMAIN" and modifier.domain_settings.cache_type == "REPLAY":
                modifier.show_viewport = modifier.show_render = False
                obj.hide_render = True
