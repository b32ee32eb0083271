"""Reads the keys of a camera that the director made, and that nobody has changed, as its path."""

from __future__ import annotations

from typing import Any

import numpy as np

from ...maths.keyframes import BezierKeys
from ...maths.projection import angles_of_euler
from ...model.scene_model import SceneModel
from ...model.shots import CameraPath
from ..fcurves import curves_of


def read_camera_path(camera: Any, world: SceneModel) -> CameraPath | None:
    """The inverse of `make_camera`. None if it zooms, or changes its f-stop."""
    data, units, speed = camera.data, world.units_per_metre, world.stretch.speed
    curves = {(c.data_path, c.array_index): c for c in (*curves_of(camera), *curves_of(data))}
    if curves.keys() & {("lens", 0), ("dof.aperture_fstop", 0)}:
        return None
    location = _read_keys([curves["location", axis] for axis in range(3)], speed, 1 / units)
    turns = [curves["rotation_euler", axis] for axis in range(3)]
    aim = _read_keys(turns, speed, 1).mapped(angles_of_euler)
    focus = BezierKeys(
        aim.frames[[0, -1]], np.full((2, 1), data.dof.focus_distance / units), np.zeros((2, 1))
    )
    if pulled := curves.get(("dof.focus_distance", 0)):
        focus = _read_keys([pulled], speed, 1 / units)
    shake = sum(noise.strength / 2 for noise in turns[0].modifiers)  # type: ignore[attr-defined]
    fstop, far = data.dof.aperture_fstop * units, data.clip_end / units
    return CameraPath(
        location, aim, focus, round(data.lens, 3), fstop, shake, far, soft=data.dof.use_dof
    )


def _read_keys(curves: list[Any], speed: float, scale: float) -> BezierKeys:
    """The curves as channels, on the frames of the first one's keys."""
    channels = []
    for curve in curves:
        keys = np.array([(*key.co, *(key.handle_right - key.co)) for key in curve.keyframe_points])
        slopes = keys[:, 3:] / keys[:, 2:3] * speed
        channels.append(BezierKeys(np.round(keys[:, 0] / speed), keys[:, 1:2], slopes))
    frames = channels[0].frames.astype(int)
    values = np.hstack([each.at(frames) for each in channels])
    slopes = np.hstack([each.slopes_at(frames) for each in channels])
    return BezierKeys(frames, values * scale, slopes * scale)
