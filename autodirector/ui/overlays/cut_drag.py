"""Dragging a cut along the shot track."""

from __future__ import annotations

from typing import Any

import bpy

from ... import api
from ...core.progress import Work
from ...director.edit.timeline import cut_positions
from ..base_operators import ModalOperator
from ..dragging import DragOperator
from . import shot_track

# The track may lie in the markers' lane, which has a keymap of its own.
KEYMAPS = {"Dopesheet": "DOPESHEET_EDITOR", "Markers": "EMPTY"}
_bound: list[tuple[Any, Any]] = []


class AUTODIRECTOR_OT_move_cut(ModalOperator):
    """Move one cut, and fit the shots on either side to their new frames"""

    bl_idname = "autodirector.move_cut"
    bl_label = "Move Cut"
    bl_options = {"INTERNAL", "UNDO"}  # noqa: RUF012

    frame: bpy.props.IntProperty(name="Frame", description="The first frame after the cut")
    to: bpy.props.IntProperty(name="To", description="The frame on which that shot is to start")

    def work(self, context: Any) -> Work[None]:
        film = yield from api.moving_cut(context.scene, self.frame, self.to)
        self.report_result(film.warnings, "Moved the cut. Direct will keep both shots")


class AUTODIRECTOR_OT_drag_cut(DragOperator):
    """Drag a cut along the timeline's shot track"""

    bl_idname = "autodirector.drag_cut"
    bl_label = "Drag Cut"

    def grab(self, context: Any, event: Any) -> bool:
        track = shot_track.find_track(context)
        number = track.cut_at(event.mouse_region_x, event.mouse_region_y) if track else None
        if not (track and number) or context.scene.tool_settings.lock_markers:
            return False
        self._track, (self._first, self._second) = track, track.shots[number - 1 : number + 1]
        self._offset = track.x_of(self._second.start) - event.mouse_x
        self._positions = cut_positions(self._first, self._second, track.stretch)
        return True

    def follow(self, context: Any, event: Any) -> str:
        x, first, second = event.mouse_x + self._offset, self._first, self._second
        self._to = to = min(self._positions, key=lambda frame: abs(self._track.x_of(frame) - x))
        shot_track.dragged[second.start] = to
        return (
            f"Cut on frame {to} ({to - second.start:+}): {first.camera.name} has "
            f"{to - first.start} frames, and {second.camera.name} {second.end + 1 - to}"
        )

    def restore(self) -> None:
        shot_track.dragged.clear()

    def drop(self, operators: Any) -> None:
        if self._to != self._second.start:
            operators.move_cut("INVOKE_DEFAULT", True, frame=self._second.start, to=self._to)


def bind_mouse() -> None:
    context: Any = bpy.context
    for name, editor in KEYMAPS.items():
        keymap = context.window_manager.keyconfigs.addon.keymaps.new(name, space_type=editor)
        item = keymap.keymap_items.new(AUTODIRECTOR_OT_drag_cut.bl_idname, "LEFTMOUSE", "PRESS")
        _bound.append((keymap, item))


def unbind_mouse() -> None:
    while _bound:
        keymap, item = _bound.pop()
        keymap.keymap_items.remove(item)
