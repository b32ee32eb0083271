"""Disables the Python in appended data, which Blender would trust as it does the open file."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import bpy


def disable_scripts(blocks: Iterable[Any]) -> list[str]:
    """Call before any block is evaluated. Returns the names of those with muted drivers."""
    muted = []
    for block in blocks:
        if isinstance(block, bpy.types.Text):
            block.use_module = False  # or it would run when the result is next opened
        for owner in (block, getattr(block, "node_tree", None)):
            # A linked tree or a node group is a block in its own right, and may be the user's.
            if owner is not block and not (owner and owner.is_embedded_data):
                continue
            animation = getattr(owner, "animation_data", None)
            for curve in animation.drivers if animation else ():
                driver = curve.driver
                if driver.type == "SCRIPTED" and not (driver.is_simple_expression or curve.mute):
                    curve.mute = True
                    muted.append(block.name)
    return sorted(set(muted))
