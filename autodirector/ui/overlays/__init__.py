"""What is dragged in Blender's own editors: the subject's handle, and the shot track."""

from __future__ import annotations

import bpy

from ..registration import classes_in, register_classes, unregister_classes
from . import cut_drag, shot_track, subject_handle, switches

CLASSES = (switches.Switches, *classes_in(switches, subject_handle, cut_drag))


def register() -> None:
    register_classes(CLASSES, switches.NAME, switches.Switches)
    if not bpy.app.background:
        switches.add_to_menu()
        shot_track.show()
        cut_drag.bind_mouse()


def unregister() -> None:
    if not bpy.app.background:
        cut_drag.unbind_mouse()
        shot_track.hide()
        switches.remove_from_menu()
    unregister_classes(CLASSES, switches.NAME)
