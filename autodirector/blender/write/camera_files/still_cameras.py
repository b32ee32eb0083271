"""Has one of Blender's exporters write the cameras as they stand on their first keys.

The exporters sample once a frame and join the samples with lines, so they cannot key a cut. The
keys are put into their file afterwards.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import bpy

from ....model.baked_cameras import BakedCamera, CameraSet
from ....model.frame_rate import NTSC
from ...exporters import exporting
from ...names import short_list
from ...overrides import Overrides
from ...silence_output import operator_errors, silence_output
from ...temp_scene import temp_scene

NAME = ".AutoDirector camera"  # the real names are taken
# A cut comes this much of a frame early, so that no rounding shows the old shot on its frame.
CUT_LEAD = 7e-4
SAME_NEAR_M = 0.1


@contextmanager
def still_cameras(cameras: CameraSet, units_per_metre: float) -> Iterator[dict[str, BakedCamera]]:
    """Within the block the context's scene has only a copy of each camera. Gives them by name."""
    with temp_scene() as scene, Overrides() as overrides:
        _set_picture(scene, cameras)
        copies = {}
        for camera in cameras.cameras:
            data = bpy.data.cameras.new(NAME)
            overrides.callback(bpy.data.cameras.remove, data)  # and its object with it
            scene.collection.objects.link(copy := bpy.data.objects.new(NAME, data))
            _set_camera(copy, camera, cameras.aspect, units_per_metre)
            copies[copy.name] = camera
        errors = operator_errors("Cannot write the cameras", "Check that the disk has room.")
        with exporting(scene), errors, silence_output():
            yield copies


def _set_picture(scene: Any, cameras: CameraSet) -> None:
    render, rate = scene.render, cameras.rate
    scene.frame_end, scene.frame_start = cameras.frames[-1], cameras.frames[0]
    render.fps = max(round(rate / NTSC if (rate / NTSC).denominator == 1 else rate), 1)
    render.fps_base = float(render.fps / rate)
    render.resolution_x, render.resolution_y = cameras.resolution
    stretch = cameras.aspect * render.resolution_y / render.resolution_x
    render.pixel_aspect_x, render.pixel_aspect_y = max(stretch, 1), max(1 / stretch, 1)


def _set_camera(copy: Any, camera: BakedCamera, aspect: float, units: float) -> None:
    data, keys, first = copy.data, camera.keys, camera.keys[0]
    copy.location, copy.rotation_mode = first["position"] * units, "QUATERNION"
    copy.rotation_quaternion = first["rotation"]
    data.lens, data.sensor_fit = first["lens_mm"], "HORIZONTAL"
    data.sensor_width, data.sensor_height = first["sensor_mm"], first["sensor_mm"] / aspect
    data.shift_x, data.shift_y = first["shift"]
    data.clip_start, data.clip_end = keys["near"].min() * units, keys["far"].max() * units
    data.dof.use_dof, data.dof.focus_distance = bool(keys["fstop"].any()), first["focus"] * units
    if width := first["ortho_width"]:  # both exporters take the scale for the longer side's
        data.type, data.ortho_scale = "ORTHO", width / min(aspect, 1) * units


def changes_projection(camera: BakedCamera) -> bool:
    widths = camera.keys["ortho_width"]
    return bool(widths.any() and not widths.all())


def loss_warnings(losses: Iterable[tuple[str, list[BakedCamera]]]) -> tuple[str, ...]:
    """A warning for each loss that some cameras suffer."""
    return tuple(
        f"{words}: {short_list([camera.name for camera in cameras])}."
        for words, cameras in losses
        if cameras
    )
