"""A scene's frame range, frame rate and Time Stretching."""

from __future__ import annotations

import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from ..model.time_stretch import TimeStretch
from .overrides import Overrides


def time_stretch_of(scene: Any) -> TimeStretch:
    return TimeStretch(scene.render.frame_map_old, scene.render.frame_map_new)


def animation_range(scene: Any) -> range:
    """The animation frames that the scene's frame range plays."""
    return time_stretch_of(scene).animation_frames(frame_range(scene))


@contextmanager
def unstretched(scene: Any) -> Iterator[None]:
    """Within the block, scene frames are animation frames. Simulations keep their caches."""
    with Overrides() as overrides:
        overrides.set(scene.render, "frame_map_new", scene.render.frame_map_old)
        yield


def frame_range(scene: Any) -> range:
    return range(scene.frame_start, scene.frame_end + 1)


def set_time(scene: Any, time: float) -> None:
    scene.frame_set(math.floor(time), subframe=time % 1)


def frame_rate(scene: Any) -> float:
    return float(scene.render.fps / scene.render.fps_base)
