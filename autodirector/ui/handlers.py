"""Application handlers: they refresh the sequencer scene, remap paths and hold the playhead."""

from __future__ import annotations

import threading
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

import bpy

from ..api.kept_readings import forget_readings
from ..blender.files.relocation import Relocation, remap_stored_paths
from ..blender.paths import absolute_path
from ..blender.write.sequencer.scene import refresh_sequence, refresh_sequences, source_scene_of
from ..blender.write.stand_ins.links import refresh_dependents
from ..blender.write.stand_ins.trackers import misses_cuts
from ..core.atomic_write import DRAFT_ENDING
from ..core.errors import UserError
from .base_operators import ModalOperator
from .playhead import remember_playhead, restore_playhead

POLL_INTERVAL_S = 0.5
REPORT_PREFIX = "AutoDirector: "

_undo_remap = ExitStack()


def _print_warnings(*warnings: str) -> None:
    for warning in warnings:
        print(REPORT_PREFIX + warning)


def _refresh_before_save(*_: Any) -> None:
    with suppress(UserError):  # the panels and commands report a damaged record
        if not bpy.app.is_job_running("RENDER"):
            _print_warnings(*refresh_sequences())


def _refresh_before_render(scene: Any, *_: Any) -> None:
    """Refresh before a background render. The window's runs in a thread, which may not write."""
    if threading.current_thread() is threading.main_thread() and source_scene_of(scene) != scene:
        with suppress(UserError):
            frames = scene.frame_start, scene.frame_end
            _print_warnings(*refresh_sequence(scene))
            if frames != (scene.frame_start, scene.frame_end):
                _print_warnings(f"'{scene.name}' has a new frame range. Start this render again.")


def _refresh_while_shown() -> float:
    """Timer. Dragging a marker calls no handler, so the scenes that windows show are polled."""
    if ModalOperator.progress or bpy.app.is_job_running("RENDER"):
        return POLL_INTERVAL_S
    windows: list[Any] = [w for manager in bpy.data.window_managers for w in manager.windows]
    if not any(window.modal_operators or window.screen.is_animation_playing for window in windows):
        shown = {window.scene for window in windows}
        shown |= {getattr(window.workspace, "sequencer_scene", None) for window in windows}  # 5.0
        for scene in (scene for scene in shown if scene and source_scene_of(scene) != scene):
            with suppress(UserError):
                _print_warnings(*refresh_sequence(scene))
        for scene in filter(None, shown):
            with suppress(UserError):
                if misses_cuts(scene):
                    refresh_dependents(scene)
    return POLL_INTERVAL_S


def _remap_paths(file: str) -> None:
    """Remap the sidebar's relative paths for the new folder, as Blender does with its own."""
    if not (file and bpy.data.filepath) or file.endswith(DRAFT_ENDING):  # `save_scene` does its own
        return
    if absolute_path(file).parent != absolute_path(bpy.data.filepath).parent:
        remap_stored_paths(Relocation(Path(file)).remap, _undo_remap)


def _restore_paths(file: str) -> None:
    """Undo the remapping after Save Copy or a failed save, which leave the file where it was."""
    if bpy.data.filepath == file:
        _undo_remap.pop_all()
    _undo_remap.close()


HANDLERS = (
    ("save_pre", _remap_paths),
    ("save_pre", _refresh_before_save),
    ("save_post", _restore_paths),
    ("save_post_fail", _restore_paths),
    ("render_init", _refresh_before_render),
    ("undo_pre", remember_playhead),
    ("redo_pre", remember_playhead),
    ("undo_post", restore_playhead),
    ("redo_post", restore_playhead),
)


def add_handlers(handlers: Sequence[tuple[str, Any]], timer: Callable[[], float | None]) -> None:
    """Each handler is after its event's name. The timer runs only in a window."""
    for event, handler in handlers:
        getattr(bpy.app.handlers, event).append(bpy.app.handlers.persistent(handler))
    if not bpy.app.background:
        bpy.app.timers.register(timer, persistent=True)


def remove_handlers(handlers: Sequence[tuple[str, Any]], timer: Callable[[], float | None]) -> None:
    if bpy.app.timers.is_registered(timer):
        bpy.app.timers.unregister(timer)
    for event, handler in handlers:
        getattr(bpy.app.handlers, event).remove(handler)


def register() -> None:
    add_handlers(HANDLERS, _refresh_while_shown)


def unregister() -> None:
    remove_handlers(HANDLERS, _refresh_while_shown)
    forget_readings()
