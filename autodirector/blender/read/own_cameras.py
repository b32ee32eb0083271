"""The artist's own cameras: which would film each frame had we never directed, and their view."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from ...director.edit.timeline import shots_from_markers
from ...model.played_shot import PlayedShot
from ...model.scene_model import OwnView
from ...model.shots import KeptCamera
from ..records.camera_edits import GENERATED_KEY
from ..records.film import FilmRecord
from ..records.keep_aside import KEPT_KEY
from ..timing import frame_range, time_stretch_of
from .camera_recording import WatchedCamera


def own_shots(scene: Any, record: FilmRecord) -> list[PlayedShot]:
    """The artist's edit, by their markers, or else their scene camera, or else their first one."""

    def is_theirs(camera: Any) -> bool:
        present = camera and camera.type == "CAMERA" and camera.users_collection
        return bool(present) and camera not in record.cameras

    cuts = [(frame, camera) for _, frame, camera in record.set_aside]
    cuts += [(marker.frame, marker.camera) for marker in scene.timeline_markers]
    marked: dict[int, Any] = {}
    for frame, camera in cuts:
        if is_theirs(camera) and not camera.hide_render and (frame, camera) not in record.borrowed:
            marked.setdefault(frame, camera)
    if marked:
        return shots_from_markers(marked, frame_range(scene), time_stretch_of(scene))
    camera = record.previous_camera
    if not is_theirs(camera):
        spare = (obj for obj in scene.objects if is_theirs(obj) and not _was_generated(obj))
        camera = min(spare, key=lambda obj: obj.name_full, default=None)
    return [PlayedShot(camera, scene.frame_start, scene.frame_end)] if camera else []


def _was_generated(camera: Any) -> bool:
    """Whether it is a copy of one of ours, or one that was kept aside."""
    return GENERATED_KEY in camera.data or any(KEPT_KEY in each for each in camera.users_collection)


def own_view_watches(shots: Sequence[PlayedShot], frames: range) -> list[WatchedCamera]:
    """The cameras to record for `own_view`, over these frames."""
    spans = (range(max(s.start, frames.start), min(s.end + 1, frames.stop)) for s in shots)
    return [WatchedCamera(s.camera, span, "") for s, span in zip(shots, spans, strict=True) if span]


def own_view(recorded: Sequence[KeptCamera], units_per_metre: float) -> OwnView | None:
    """The recorded cameras joined end to end, in metres."""
    if not recorded:
        return None
    poses = np.concatenate([camera.poses for camera in recorded])
    return OwnView(poses[:, :, 3] / units_per_metre, -poses[:, :, 2])
