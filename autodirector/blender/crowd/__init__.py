"""Crowds as plain Blender data, which plays and renders without the add-on."""

from .store import clear_groups, crowd_objects, stored_frames, stored_groups, stored_tracks
from .writing import write_group

__all__ = [
    "clear_groups",
    "crowd_objects",
    "stored_frames",
    "stored_groups",
    "stored_tracks",
    "write_group",
]
