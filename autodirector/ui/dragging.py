"""The base of operators that follow the mouse, and hand over to another when it is let go."""

from __future__ import annotations

from typing import Any, ClassVar

import bpy

from .base_operators import poll_with_reason


class DragOperator(bpy.types.Operator):
    """It leaves no change and no undo step of its own. Subclasses supply the four steps."""

    bl_options = {"INTERNAL", "BLOCKING"}  # noqa: RUF012
    HINT = "Esc cancels."
    active: ClassVar[bool] = False  # while it is, what the scene shows is only a preview

    def grab(self, context: Any, event: Any) -> bool:
        """Take hold of what is under the mouse. If there is nothing, the click is Blender's."""
        raise NotImplementedError

    def follow(self, context: Any, event: Any) -> str:
        """Show where it has got to, and say so."""
        raise NotImplementedError

    def restore(self) -> None:
        """Undo what `follow` showed."""
        raise NotImplementedError

    def drop(self, operators: Any) -> None:
        """Start the one of our `operators` that makes the change."""
        raise NotImplementedError

    @classmethod
    def poll(cls, context: Any) -> bool:
        return poll_with_reason(cls, context)

    def invoke(self, context: Any, event: Any) -> Any:
        if bpy.app.background or not self.grab(context, event):
            return {"PASS_THROUGH"}
        self._pressed, self._dragged = (event.mouse_x, event.mouse_y), False
        self._area, DragOperator.active = context.area, True
        context.window_manager.modal_handler_add(self)
        return {"RUNNING_MODAL"}

    def modal(self, context: Any, event: Any) -> Any:
        if event.type == "MOUSEMOVE":
            slack = context.preferences.inputs.drag_threshold_mouse
            x, y = self._pressed
            self._dragged |= max(abs(event.mouse_x - x), abs(event.mouse_y - y)) > slack
            if self._dragged:
                self._area.header_text_set(f"{self.follow(context, event)}. {self.HINT}")
                self._area.tag_redraw()
        released = (event.type, event.value) == ("LEFTMOUSE", "RELEASE")
        if not (released or event.type in ("ESC", "RIGHTMOUSE", "WINDOW_DEACTIVATE")):
            return {"RUNNING_MODAL"}
        self.cancel(context)
        if not (released and self._dragged):
            return {"CANCELLED"}
        operators: Any = bpy.ops
        self.drop(operators.autodirector)
        return {"FINISHED"}

    def cancel(self, context: Any) -> None:
        """Also called by Blender when the window closes or another file is opened."""
        DragOperator.active = False
        self.restore()
        self._area.header_text_set(None)
        self._area.tag_redraw()
