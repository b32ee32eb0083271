"""Crowds as plain Blender data, which plays and renders without the add-on."""

from .layers import edited_tracks as stored_tracks
from .store import clear_groups, crowd_objects, made_tracks, stored_frames, stored_groups, swap_in
from .writing import Built, build_group, write_group

__all__ = [
    "Built",
    "build_group",
    "clear_groups",
    "crowd_objects",
    "made_tracks",
    "stored_frames",
    "stored_groups",
    "stored_tracks",
    "swap_in",
    "write_group",
]
