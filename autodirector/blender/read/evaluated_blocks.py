"""The data-blocks that Blender evaluates for a view layer."""

from __future__ import annotations

from typing import Any

import bpy

from ..records.ownership import invert_user_map


def evaluated_blocks(view_layer: Any) -> set[Any]:
    """The originals. The graph does not list objects that are only depended on, such as the target
    of a constraint, so those are found from what refers to them.
    """
    found = {block.original for block in view_layer.depsgraph.ids}
    referred_to = invert_user_map(bpy.data.user_map(subset=bpy.data.objects[:]))
    waiting = list(found)
    while waiting:
        fresh = referred_to[waiting.pop()] - found
        found |= fresh
        waiting += fresh
    return found
