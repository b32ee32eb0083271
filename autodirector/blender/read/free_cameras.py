"""Records the cameras that only their own keys move, so that the scene need not be played."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from ...core.progress import Progress, Work
from ...model.marks import event_kind_of_property
from ...model.shots import KeptCamera
from ..overrides import Overrides
from ..temp_scene import temp_scene
from .render_visibility import show_as_rendered
from .sampling import TIMING_SETTINGS, WatchedCamera, _blank_record, _record_camera
from .timeline import picture_aspect

CAMERAS_AT_ONCE = 8  # in one scratch scene: each slows every frame, and a new scene takes time


def is_free_camera(obj: Any) -> bool:
    """Whether it is a camera that only its own keys move, and that takes no part in the action."""
    if obj.type != "CAMERA" or obj.parent or obj.constraints or obj.rigid_body:
        return False
    animations = filter(None, (obj.animation_data, obj.data.animation_data))
    is_force = obj.field and obj.field.type != "NONE"
    marks = any(map(event_kind_of_property, (*obj.keys(), *obj.data.keys())))
    return not (is_force or marks or any(animation.drivers for animation in animations))


def record_free_cameras(scene: Any, watches: Sequence[WatchedCamera]) -> Work[list[KeptCamera]]:
    """Record cameras that `is_free_camera` accepts, without playing anything else."""
    records, aspect = [_blank_record(watch) for watch in watches], picture_aspect(scene)
    for first in range(0, len(watches), CAMERAS_AT_ONCE):
        some = slice(first, first + CAMERAS_AT_ONCE)
        with Overrides() as overrides:
            cameras = {watch.camera for watch in watches[some]}
            bare = overrides.enter_context(temp_scene(cameras))
            for name in TIMING_SETTINGS:
                setattr(bare.render, name, getattr(scene.render, name))
            (layer := bare.view_layers[0]).update()
            show_as_rendered(overrides, layer, cameras)
            for watch, record in zip(watches[some], records[some], strict=True):
                for frame in watch.frames:
                    yield Progress("Reading the cameras", first / len(watches))
                    bare.frame_set(frame)
                    _record_camera(watch.camera, record, frame, aspect, layer.depsgraph)
    return records
