"""Removes what the add-on made, and nothing of the artist's."""

from __future__ import annotations

from typing import Any

import bpy

from .upgrading import drop_hidden_copies


def delete_owned(owned: set[Any], leaving: set[Any]) -> None:
    """Remove the objects that are leaving, and then all of ours that has lost its last user."""
    drop_hidden_copies()
    for child in bpy.data.objects:
        if child.parent in leaving and child not in owned:  # the artist's, so it stays where it is
            world = child.matrix_world.copy()
            child.parent = None
            child.matrix_world = world
    while unused := leaving | {block for block in owned if not block.users}:
        owned, leaving = owned - unused, set()
        bpy.data.batch_remove(unused)
