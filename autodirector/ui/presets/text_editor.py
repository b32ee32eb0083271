"""Opens a preset's file in the Text Editor. Changes there count only once they are saved."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any

import bpy

from ...core.errors import UserError


def text_of(file: Path | None) -> Any:
    """The Text block in which this file is open, if there is one."""
    real = file and os.path.realpath(file)
    for text in bpy.data.texts:
        if text.filepath and os.path.realpath(bpy.path.abspath(text.filepath)) == real:
            return text
    return None


def unsaved_text(file: Path | None) -> str | None:
    if not (file and (text := text_of(file)) and text.is_dirty):
        return None
    if text.is_modified:
        raise UserError(
            f"'{file.name}' has changed both on disk and in the Text Editor. Resolve that there."
        )
    return str(text.as_string())


def reload(file: Path) -> None:
    """Reload the file as a new Text block: Blender's own operator crashes outside a Text Editor."""
    if old := text_of(file):
        new, name = bpy.data.texts.load(str(file)), old.name
        new.cursor_set(old.current_line_index)
        old.user_remap(new)
        bpy.data.texts.remove(old)
        new.name = name


def show(context: Any, file: Path, line: int) -> Any:
    """Show a line of the file in a Text Editor that is on screen, or else in a new window."""
    if (text := text_of(file)) and text.is_modified and not text.is_dirty:
        reload(file)
    text = text_of(file) or bpy.data.texts.load(str(file))
    text.cursor_set(line - 1)
    if bpy.app.background:
        return text
    windows = context.window_manager.windows
    areas = [area for window in windows for area in window.screen.areas]
    if not (area := next((area for area in areas if area.type == "TEXT_EDITOR"), None)):
        bpy.ops.wm.window_new()
        area = windows[-1].screen.areas[0]
        area.type = "TEXT_EDITOR"
    area.spaces.active.text, area.spaces.active.top = text, max(line - 4, 0)
    area.tag_redraw()
    return text
