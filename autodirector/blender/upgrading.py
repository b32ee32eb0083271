"""What a newer Blender does to the add-on's records when it opens an older file."""

from __future__ import annotations

from typing import Any

import bpy

PANELS = ("autodirector_crowd_setup", "autodirector_preset")  # registered, so they belong there


def drop_hidden_copies() -> None:
    """Blender 5 copies a 4.x file's custom properties to where registered ones are kept.

    Nothing reads the copies, but their pointers count as users of what we made.
    """
    scene: Any
    for scene in bpy.data.scenes:
        if scene.library or not hasattr(scene, "bl_system_properties_get"):
            continue
        hidden = scene.bl_system_properties_get() or {}
        for key in list(hidden.keys()):
            if key.startswith("autodirector_") and key not in PANELS:
                del hidden[key]
