"""Crowds as plain Blender data, which plays and renders without the add-on."""

from .layers import edited_tracks as stored_tracks
from .store import clear_groups, crowd_objects, made_tracks, stored_frames, stored_groups
from .writing import write_group

__all__ = [
    "clear_groups",
    "crowd_objects",
    "made_tracks",
    "stored_frames",
    "stored_groups",
    "stored_tracks",
    "write_group",
]
