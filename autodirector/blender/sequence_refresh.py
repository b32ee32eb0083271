"""Brings the sequencer scene up to date with the timeline, before it is rendered or saved."""

from __future__ import annotations

from typing import Any

import bpy

from ..model.errors import UserError
from .film_record import read_record
from .playing import screened_shots
from .sequence import build_sequence, screen_scene, story_scene


def refresh_sequence(scene: Any) -> tuple[str, ...]:
    """Takes a scene or its sequencer scene, and writes only what differs. Returns warnings."""
    story = story_scene(scene)
    if not (screen := screen_scene(story)) or screen.library:
        return ()
    record = read_record(story)
    try:
        shots = screened_shots(story, record.film, record.cameras)
    except UserError:  # there is no camera, and so no edit to follow
        return ()
    return build_sequence(story, shots)


def refresh_sequences() -> tuple[str, ...]:
    """Of every scene in the file. Returns warnings."""
    stories = [scene for scene in bpy.data.scenes if screen_scene(scene)]
    return tuple(warning for scene in stories for warning in refresh_sequence(scene))
