"""Keeps the playhead where it is when a change to the film is undone or redone.

Blender would go back to the frame of the step before. Other steps are left to it, since changing
frame drops a pose that has not been keyed.
"""

from __future__ import annotations

from typing import Any

import bpy

from ..blender.records.film import FILM_KEY
from ..blender.records.sidebar_choices import KEY as CHOICES_KEY

_before: dict[int, tuple[int, float, str]] = {}  # by scene: frame, subframe and `_film_state`


def _film_state(scene: Any) -> str:
    records = (scene.get(key) for key in (FILM_KEY, CHOICES_KEY))
    cuts = [marker.frame for marker in scene.timeline_markers if marker.camera]
    values = [each.to_dict() if hasattr(each, "to_dict") else each for each in records]
    return repr((values, cuts if FILM_KEY in scene else ()))


def remember_playhead(scene: Any, *_: Any) -> None:
    _before.clear()
    _before[scene.session_uid] = scene.frame_current, scene.frame_subframe, _film_state(scene)


def restore_playhead(*_: Any) -> None:
    for scene in (each for each in bpy.data.scenes if each.session_uid in _before):
        frame, subframe, state = _before.pop(scene.session_uid)
        if scene.frame_current != frame and state != _film_state(scene):
            scene.frame_current, scene.frame_subframe = frame, subframe
