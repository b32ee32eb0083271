"""Repairs, in place, sampled transforms that are NaN, infinite or absurdly large."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ...core.limits import MAX_COORDINATE
from ...maths.arrays import Array
from ...model.scene_sample import SampledObject
from ...model.shots import KeptCamera
from .measurement import next_present_frames

IDENTITY = np.eye(4)[:3]


def repair_object_transforms(items: Sequence[SampledObject], frames: range) -> tuple[str, ...]:
    """Replace invalid transforms with valid ones from other frames. Returns warnings.

    An object is hidden on the frames where its own transform or an ancestor's was invalid.
    """
    invalid: list[Array] = []
    warnings = []
    for item in items:  # parents come first
        own = np.zeros(len(frames), bool) | _repair(item.poses, IDENTITY)
        own |= _repair(item.bones.poses, IDENTITY) if item.bones else False
        above = invalid[item.parent] if item.parent >= 0 else np.zeros(len(frames), bool)
        invalid.append(own | above)
        if (own & ~above).any() and not above[0]:
            warnings.append(f"{_warning(item.name, own, frames)} It counts as hidden there.")
        if own.all() or (item.skin is not None and invalid[-1][0]):
            item.shapes, item.skin, item.changing = [], None, None
        if invalid[-1].any():
            item.shown = ~invalid[-1] if item.shown is None else item.shown & ~invalid[-1]
    return tuple(warnings)


def repair_camera_transforms(cameras: Sequence[KeptCamera]) -> tuple[str, ...]:
    """Hold each camera's pose and lens where they are invalid. Returns warnings."""
    return tuple(
        f"{_warning(camera.name, bad, camera.frames)} The picture there will be wrong."
        for camera in cameras
        if (bad := _repair(camera.poses, IDENTITY) | _repair(camera.half_views, np.ones(2))).any()
    )


def _repair(table: Array, otherwise: Array) -> Array:
    """Overwrite each invalid row with the next valid row, or else the last. Flags those rows."""
    if not table.size:
        return np.zeros(len(table), bool)
    rows = table.reshape(len(table), -1)
    invalid: Array = ~((rows.min(axis=1) > -MAX_COORDINATE) & (rows.max(axis=1) < MAX_COORDINATE))
    if invalid.all():
        table[:] = otherwise
    elif invalid.any():
        table[:] = table[next_present_frames(~invalid)]
    return invalid


def _warning(name: str, invalid: Array, frames: range) -> str:
    first, last = (frames[row] for row in np.flatnonzero(invalid)[[0, -1]])
    when = f"frame {first}" if first == last else f"frames {first}-{last}"
    return f"'{name}' has a transform that is not a number, or is far too large, on {when}."
