"""Sets aside what a scene gave that is not a number, or is too far away to be meant."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ...core.limits import MAX_COORDINATE
from ...maths.arrays import Array
from ...model.scene_sample import SampledObject
from ...model.shots import KeptCamera
from .measurement import next_present_frames

REST = np.eye(4)[:3]


def repair_object_transforms(items: Sequence[SampledObject], frames: range) -> tuple[str, ...]:
    """Hide each item where it or its parent is unsound, and hold its place. Returns warnings."""
    lost: list[Array] = []
    warnings = []
    for item in items:  # parents come first
        own = np.zeros(len(frames), bool) | _hold(item.poses, REST)
        own |= _hold(item.bones.poses, REST) if item.bones else False
        own |= False if item.bounds is None else _hold(item.bounds, np.zeros(3))
        above = lost[item.parent] if item.parent >= 0 else np.zeros(len(frames), bool)
        lost.append(own | above)
        if (own & ~above).any() and not above[0]:
            warnings.append(f"{_fault(item.name, own, frames)} It counts as hidden there.")
        if own.all() or (item.skin is not None and lost[-1][0]):
            item.shapes, item.skin = [], None
        if lost[-1].any():
            item.shown = ~lost[-1] if item.shown is None else item.shown & ~lost[-1]
    return tuple(warnings)


def repair_camera_transforms(cameras: Sequence[KeptCamera]) -> tuple[str, ...]:
    return tuple(
        f"{_fault(camera.name, lost, camera.frames)} The picture there will be wrong."
        for camera in cameras
        if (lost := _hold(camera.poses, REST) | _hold(camera.half_views, np.ones(2))).any()
    )


def _hold(table: Array, otherwise: Array) -> Array:
    """[row]: which are unsound. Each is replaced by the next sound one, or the last."""
    if not table.size:
        return np.zeros(len(table), bool)
    rows = table.reshape(len(table), -1)
    lost: Array = ~((rows.min(axis=1) > -MAX_COORDINATE) & (rows.max(axis=1) < MAX_COORDINATE))
    if lost.all():
        table[:] = otherwise
    elif lost.any():
        table[:] = table[next_present_frames(~lost)]
    return lost


def _fault(name: str, lost: Array, frames: range) -> str:
    first, last = (frames[row] for row in np.flatnonzero(lost)[[0, -1]])
    when = f"frame {first}" if first == last else f"frames {first}-{last}"
    return f"'{name}' has a transform that is not a number, or is far too large, on {when}."
