"""Keeps the sequencer scene up to date for Blender's own Save and Render Animation."""

from __future__ import annotations

import threading
from contextlib import suppress
from typing import Any

import bpy

from ..blender.write.sequencer.scene import refresh_sequence, refresh_sequences, source_scene_of
from ..core.errors import UserError
from .base_operators import ModalOperator

INTERVAL_S = 0.5
REPORT_PREFIX = "AutoDirector: "


def _say(warnings: tuple[str, ...]) -> None:
    for warning in warnings:
        print(REPORT_PREFIX + warning)


@bpy.app.handlers.persistent  # type: ignore[untyped-decorator]
def before_saving(*_: Any) -> None:
    with suppress(UserError):  # the panels and commands report a damaged record
        _say(() if bpy.app.is_job_running("RENDER") else refresh_sequences())


@bpy.app.handlers.persistent  # type: ignore[untyped-decorator]
def before_rendering(scene: Any, *_: Any) -> None:
    """For scripts and the command line. The window renders in a thread, which may not write."""
    if threading.current_thread() is threading.main_thread() and source_scene_of(scene) != scene:
        with suppress(UserError):
            frames = scene.frame_start, scene.frame_end
            _say(refresh_sequence(scene))
            if frames != (scene.frame_start, scene.frame_end):
                _say((f"'{scene.name}' has a new frame range. Start this render again.",))


def while_shown() -> float:
    """Dragging a marker calls no handler, so a window that shows the strips is polled."""
    if ModalOperator.progress or bpy.app.is_job_running("RENDER"):
        return INTERVAL_S
    windows: list[Any] = [w for manager in bpy.data.window_managers for w in manager.windows]
    if not any(window.modal_operators or window.screen.is_animation_playing for window in windows):
        shown = {window.scene for window in windows}
        shown |= {getattr(window.workspace, "sequencer_scene", None) for window in windows}  # 5.0
        for scene in (scene for scene in shown if scene and source_scene_of(scene) != scene):
            with suppress(UserError):
                _say(refresh_sequence(scene))
    return INTERVAL_S


def register() -> None:
    bpy.app.handlers.save_pre.append(before_saving)
    bpy.app.handlers.render_init.append(before_rendering)
    if not bpy.app.background:
        bpy.app.timers.register(while_shown, persistent=True)


def unregister() -> None:
    if bpy.app.timers.is_registered(while_shown):
        bpy.app.timers.unregister(while_shown)
    bpy.app.handlers.render_init.remove(before_rendering)
    bpy.app.handlers.save_pre.remove(before_saving)
