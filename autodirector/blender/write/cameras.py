"""Makes a shot's camera: an ordinary one, with few Bezier keys and Noise modifiers for shake."""

from __future__ import annotations

import math
from typing import Any

import bpy
import numpy as np

from ...maths.keyframes import BezierKeys
from ...model.scene_model import SceneModel
from ...model.settings import Settings
from ...model.shots import CameraPath
from ..compat import use_legacy_noise
from ..fcurves import curves_of, new_curve
from ..records.camera_edits import (
    GENERATED_KEY,
    GIZMO_MM,
    NOISE_PHASE_STEP,
    NOISE_PHASES,
    PASSEPARTOUT_ALPHA,
    SHAKE_PERIOD_S,
)

MAX_CLIP_START_M = 0.1
CLIP_CLEARANCE_FRACTION = 0.7  # how much of the clearance the near plane may reach
NOISE_PHASE_PER_SEED = 7
TRANSFORM_GROUP = "Object Transforms"


def make_camera(name: str, path: CameraPath, world: SceneModel, settings: Settings) -> Any:
    """A new camera object that follows the path. It is not linked into any scene."""
    data = _make_camera_data(name, path, world, settings)
    camera: Any = bpy.data.objects.new(name, data)
    units, speed = world.units_per_metre, world.stretch.speed
    for axis in range(3):
        curve = new_curve(camera, "location", axis, TRANSFORM_GROUP)
        _write_keys(curve, path.location, axis, speed, scale=units)
    tilt, roll, pan = (new_curve(camera, "rotation_euler", n, TRANSFORM_GROUP) for n in range(3))
    level = BezierKeys(path.aim.frames[[0, -1]], np.zeros((2, 1)), np.zeros((2, 1)))
    _write_keys(tilt, path.aim, 1, speed, offset=math.pi / 2)
    _write_keys(roll, level, 0, speed)
    _write_keys(pan, path.aim, 0, speed, offset=-math.pi / 2)
    for number, curve in enumerate((tilt, pan) if path.shake else ()):
        noise: Any = curve.modifiers.new("NOISE")
        noise.scale, noise.strength = SHAKE_PERIOD_S * world.rate * speed, 2 * path.shake
        phase = settings.seed * NOISE_PHASE_PER_SEED + number * NOISE_PHASE_STEP
        noise.phase = phase % NOISE_PHASES + 1
        use_legacy_noise(noise)
    for curve in curves_of(camera):  # so that it stands in place before the next frame change
        getattr(camera, curve.data_path)[curve.array_index] = curve.keyframe_points[0].co.y
    for block in filter(None, (camera.animation_data.action, data.animation_data.action, data)):
        block[GENERATED_KEY] = True
    return camera


def _make_camera_data(name: str, path: CameraPath, world: SceneModel, settings: Settings) -> Any:
    """The lens, clipping and depth of field, with keys on whatever changes."""
    units, speed = world.units_per_metre, world.stretch.speed
    data: Any = bpy.data.cameras.new(name)
    data.lens, data.sensor_width = path.lens_mm, settings.sensor_mm
    data.display_size, data.passepartout_alpha = GIZMO_MM / path.lens_mm * units, PASSEPARTOUT_ALPHA
    # The near plane's corners stay within the clearance, however wide the lens.
    corner = math.hypot(1, settings.sensor_mm / 2 / path.lens_mm * math.sqrt(2))
    near_m = min(MAX_CLIP_START_M, CLIP_CLEARANCE_FRACTION * settings.clearance_m / corner)
    data.clip_start, data.clip_end = near_m * units, path.far * units
    data.dof.use_dof = settings.depth_of_field or path.soft
    data.dof.aperture_fstop = path.fstop / units  # renderers take the aperture to be in scene units
    data.dof.focus_distance = float(path.focus.values[0, 0]) * units
    if np.ptp(path.focus.values):
        _write_keys(new_curve(data, "dof.focus_distance"), path.focus, 0, speed, scale=units)
    optics = (("lens", 1), ("dof.aperture_fstop", 1 / units))
    for channel, (data_path, scale) in enumerate(optics):
        if path.optics and np.ptp(path.optics.values[:, channel]):
            _write_keys(new_curve(data, data_path), path.optics, channel, speed, scale=scale)
    if lens_action := data.animation_data_create().action:
        lens_action.name = f"{name}Focus"
    return data


def remove_unused_camera_data() -> None:
    """Remove the data and actions of our cameras that are gone."""
    blocks: Any
    for blocks in (bpy.data.cameras, bpy.data.actions):
        for block in [block for block in blocks if GENERATED_KEY in block and not block.users]:
            blocks.remove(block)


def _write_keys(
    curve: Any, keys: BezierKeys, channel: int, speed: float, scale: float = 1, offset: float = 0
) -> None:
    """Key one channel. `keys` are on scene frames, which `speed` turns into animation time."""
    values, slopes = keys.values[:, channel] * scale + offset, keys.slopes[:, channel] * scale
    thirds = np.pad(np.diff(keys.frames), 1, "edge") / 3
    points = curve.keyframe_points
    points.add(len(values))
    for point in points:
        point.interpolation = "BEZIER"
        point.handle_left_type = point.handle_right_type = "ALIGNED"
    for name, reach in (("co", 0), ("handle_left", -thirds[:-1]), ("handle_right", thirds[1:])):
        times = (keys.frames + reach) * speed
        points.foreach_set(name, np.c_[times, values + reach * slopes].ravel())
    curve.update()
