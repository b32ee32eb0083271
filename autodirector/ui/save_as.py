"""Remaps the sidebar's relative paths on Save As, as Blender does with its own."""

from __future__ import annotations

from contextlib import ExitStack
from pathlib import Path

import bpy

from ..blender.files.relocation import Relocation, remap_stored_paths
from ..blender.paths import absolute_path
from ..core.atomic_write import DRAFT_ENDING

_undo = ExitStack()


def _before(file: str) -> None:
    if not (file and bpy.data.filepath) or file.endswith(DRAFT_ENDING):  # `save_scene` does its own
        return
    if absolute_path(file).parent != absolute_path(bpy.data.filepath).parent:
        remap_stored_paths(Relocation(Path(file)).remap, _undo)


def _after(file: str) -> None:
    """After Save Copy, or a save that failed, the open file is still in its old folder."""
    if bpy.data.filepath == file:
        _undo.pop_all()
    _undo.close()


HANDLERS = (("save_pre", _before), ("save_post", _after), ("save_post_fail", _after))


def register() -> None:
    for event, handler in HANDLERS:
        getattr(bpy.app.handlers, event).append(bpy.app.handlers.persistent(handler))


def unregister() -> None:
    for event, handler in HANDLERS:
        getattr(bpy.app.handlers, event).remove(handler)
