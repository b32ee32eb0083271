"""Temporary changes to Blender properties."""

from __future__ import annotations

from contextlib import ExitStack
from typing import Any

import bpy


class Overrides(ExitStack):
    """Sets properties, and restores them in reverse order on leaving."""

    def set(self, owner: Any, name: str, value: Any) -> None:
        before = getattr(owner, name)
        if isinstance(before, bpy.types.bpy_prop_array) or hasattr(before, "is_frozen"):
            before = tuple(before)  # arrays and mathutils types are views of the live value
        if before != value:
            setattr(owner, name, value)
            self.callback(setattr, owner, name, before)

    def update(self, owner: Any, **values: object) -> None:
        for name, value in values.items():
            self.set(owner, name, value)

    def preserve(self, owner: Any, name: str) -> None:
        """Restore the property's present value on leaving, whatever changes it."""
        self.callback(setattr, owner, name, getattr(owner, name))

    def preserve_playhead(self, scene: Any) -> None:
        """Restore the current frame, and the active camera, which markers switch."""
        self.preserve(scene, "camera")
        self.callback(scene.frame_set, scene.frame_current, subframe=scene.frame_subframe)
