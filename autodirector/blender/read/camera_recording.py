"""Records cameras frame by frame: as their scene plays, or a few at a time apart from it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...core.progress import Progress, Work
from ...model.marks import event_kind_of_property
from ...model.shots import KeptCamera
from ..overrides import Overrides
from .bare_scenes import fast_playback_scene, has_frame_handlers, may_read_camera
from .evaluated_blocks import evaluated_blocks
from .render_visibility import show_as_rendered
from .timeline import picture_aspect

PROJECTION_PX = 1000  # the picture height with which projections are asked for
# Each camera slows every frame, so more than this many are played in batches, apart from the scene.
MANY_CAMERAS, CAMERAS_PER_BATCH = 32, 16

DueCameras = dict[int, list[tuple[Any, KeptCamera]]]  # by frame, each with its record


@dataclass(frozen=True)
class WatchedCamera:
    """A camera to record while the scene plays."""

    camera: Any
    frames: range
    why: str


def is_free_camera(obj: Any) -> bool:
    """Whether it is a camera that only its own keys move, and that takes no part in the action."""
    if obj.type != "CAMERA" or obj.parent or obj.constraints or obj.rigid_body:
        return False
    animations = filter(None, (obj.animation_data, obj.data.animation_data))
    is_force = obj.field and obj.field.type != "NONE"
    marks = any(map(event_kind_of_property, (*obj.keys(), *obj.data.keys())))
    return not (is_force or marks or any(animation.drivers for animation in animations))


def record_free_cameras(scene: Any, watches: Sequence[WatchedCamera]) -> Work[list[KeptCamera]]:
    """Record cameras that `is_free_camera` accepts, where there are no frame handlers."""
    records = [blank_record(watch) for watch in watches]
    left = yield from record_apart(scene, watches, records, lambda bare, n: bare.frame_set(n), True)
    assert not left
    return records


def record_apart(
    scene: Any,
    watches: Sequence[WatchedCamera],
    records: Sequence[KeptCamera],
    go_to: Callable[[Any, int], None],
    even_if_few: bool = False,
) -> Work[DueCameras]:
    """Play the cameras in bare scenes. Returns those left, as they are few or need their scene."""
    cameras = list(dict.fromkeys(w.camera for w in sorted(watches, key=lambda w: w.frames.start)))
    batch_of = {camera: number // CAMERAS_PER_BATCH for number, camera in enumerate(cameras)}
    batches: dict[int, DueCameras] = {}
    for watch, record in zip(watches, records, strict=True):
        due = batches.setdefault(batch_of[watch.camera], {})
        for frame in watch.frames:
            due.setdefault(frame, []).append((watch.camera, record))
    left, aspect = DueCameras(), picture_aspect(scene)
    apart = even_if_few or len(cameras) > MANY_CAMERAS
    for number, due in enumerate(batches.values()):
        with Overrides() as overrides:
            some = {camera for each in due.values() for camera, _ in each}
            if bare := apart and fast_playback_scene(scene, some, overrides):
                show_as_rendered(overrides, bare.view_layers[0], some)
            for frame in sorted(due):
                if not bare:
                    left.setdefault(frame, []).extend(due[frame])
                    continue
                yield Progress("Reading the cameras", number / len(batches))
                go_to(bare, frame)
                for camera, record in due[frame]:
                    record_camera(camera, record, frame, aspect, bare.view_layers[0].depsgraph)
    return left


def rest_cameras(overrides: Overrides, scene: Any, layer: Any, needed: set[Any]) -> None:
    """Take a long edit's cameras off their markers, for which Blender evaluates them all on every
    frame. Not if anything might notice which camera is the scene's.
    """
    markers = [m for m in scene.timeline_markers if m.camera and m.camera.type == "CAMERA"]
    cameras = {marker.camera for marker in markers} - needed
    if len(cameras) <= MANY_CAMERAS or has_frame_handlers():
        return
    if any(map(may_read_camera, evaluated_blocks(layer))):
        return
    for marker in markers:
        overrides.set(marker, "camera", None)
    for camera in cameras:
        if not (camera.rigid_body or (camera.field and camera.field.type != "NONE")):
            overrides.set(camera, "hide_viewport", True)


def blank_record(watch: WatchedCamera) -> KeptCamera:
    count, camera = len(watch.frames), watch.camera
    poses, half_views = np.zeros((count, 3, 4)), np.ones((count, 2))
    return KeptCamera(camera.name, watch.frames, poses, half_views, camera.data.lens, watch.why)


def record_camera(
    camera: Any, record: KeptCamera, frame: int, aspect: float, depsgraph: Any
) -> None:
    camera, row = camera.evaluated_get(depsgraph), frame - record.frames.start
    record.poses[row] = np.array(camera.matrix_world.normalized())[:3]
    width = round(PROJECTION_PX * aspect)
    projection = camera.calc_matrix_camera(depsgraph, x=width, y=PROJECTION_PX)
    record.half_views[row] = 1 / projection[0][0], 1 / projection[1][1]
