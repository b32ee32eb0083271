"""Runs work behind an operator: long work a slice at a time, so that Esc can cancel it.

The base of buttons that remove what the add-on made.

What the operators that choose a file, or write one, share.
"""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from time import perf_counter
from typing import Any, ClassVar

import bpy

from ..api.input_files import check_outputs
from ..core.errors import UserError
from ..core.progress import Progress, Work, finish

SLICE_S = 0.1
LOOKING_ROUND = {"MIDDLEMOUSE", "WHEELUPMOUSE", "WHEELDOWNMOUSE", "TRACKPADPAN", "TRACKPADZOOM"}


def allowed(operator: Any, context: Any, objection: str = "") -> bool:
    """For `poll`. The disabled button's tooltip gives the reason."""
    if ModalOperator.progress:
        objection = "AutoDirector is at work"
    elif context.scene.library:
        objection = "The scene is linked from another file"
    if objection:
        operator.poll_message_set(objection)
    return not objection


@contextmanager
def _staying_in_camera(context: Any) -> Iterator[None]:
    """Blender leaves the camera's view when that camera is replaced."""
    areas = context.screen.areas if context.screen else ()
    views = [area.spaces.active.region_3d for area in areas if area.type == "VIEW_3D"]
    looking = [view for view in views if view and view.view_perspective == "CAMERA"]
    try:
        yield
    finally:
        for view in looking if context.scene.camera else ():
            view.view_perspective = "CAMERA"


class InstantOperator(bpy.types.Operator):
    """The base of operators that finish at once, which supply `act`."""

    bl_options = {"UNDO"}  # noqa: RUF012

    @classmethod
    def objection(cls, context: Any) -> str:
        """Why it cannot be pressed now, if there is a reason."""
        return ""

    @classmethod
    def poll(cls, context: Any) -> bool:
        return allowed(cls, context, cls.objection(context))

    def act(self, context: Any) -> None:
        raise NotImplementedError

    def execute(self, context: Any) -> Any:
        try:
            with _staying_in_camera(context):
                self.act(context)
        except UserError as fault:
            self.report({"ERROR"}, str(fault))
            return {"CANCELLED"}
        return {"FINISHED"}


class ModalOperator(InstantOperator):
    """The base of operators that take time, which supply `work` and `done`."""

    progress: ClassVar[Progress | None] = None  # of the job that is running, for the panel
    running: ClassVar[str] = ""  # its operator, so that only that one's panel shows the bar

    def work(self, context: Any) -> Work[Any]:
        raise NotImplementedError

    def done(self, result: Any) -> None:
        raise NotImplementedError

    def _begin(self, context: Any) -> Work[Any]:
        if context.mode.startswith("EDIT"):  # its undo steps hold only the object being edited
            bpy.ops.object.mode_set(mode="OBJECT")
        return self.work(context)

    def act(self, context: Any) -> None:
        self.done(finish(self._begin(context)))

    def tell(self, warnings: Sequence[str], success: str) -> None:
        for warning in warnings:
            self.report({"WARNING"}, warning)
        if not warnings:
            self.report({"INFO"}, success)

    def invoke(self, context: Any, event: Any) -> Any:
        if bpy.app.background or context.window is None:
            return self.execute(context)
        if context.screen.is_animation_playing:
            bpy.ops.screen.animation_cancel(restore_frame=False)
        self._work = self._begin(context)
        self._timer = context.window_manager.event_timer_add(0.01, window=context.window)
        context.window_manager.modal_handler_add(self)
        self._show(context, Progress("Starting", 0))
        return {"RUNNING_MODAL"}

    def modal(self, context: Any, event: Any) -> Any:
        if event.type == "ESC":
            self.cancel(context)
            self.report({"INFO"}, "Cancelled; nothing was changed")
            return {"CANCELLED"}
        if event.type != "TIMER":
            # The scene is borrowed while it is read, so nothing may edit or save it.
            return {"PASS_THROUGH" if event.type in LOOKING_ROUND else "RUNNING_MODAL"}
        until = perf_counter() + SLICE_S
        try:
            with _staying_in_camera(context):
                progress = next(self._work)
                while perf_counter() < until:
                    progress = next(self._work)
        except StopIteration as finished:
            self.cancel(context)
            self.done(finished.value)
            return {"FINISHED"}
        except Exception as fault:
            self.cancel(context)
            if not isinstance(fault, UserError):
                raise
            self.report({"ERROR"}, str(fault))
            return {"CANCELLED"}
        self._show(context, progress)
        return {"RUNNING_MODAL"}

    def cancel(self, context: Any) -> None:
        """Also called by Blender when the window closes or another file is opened."""
        context.window_manager.event_timer_remove(self._timer)
        self._show(context, None)
        self._work.close()

    def _show(self, context: Any, progress: Progress | None) -> None:
        ModalOperator.progress, ModalOperator.running = (
            progress,
            type(self).bl_idname if progress else "",
        )
        if context.workspace:
            text = progress and f"{progress.doing}: {progress.done:.0%}. Esc cancels."
            context.workspace.status_text_set(text)
        for area in context.screen.areas if context.screen else ():
            for region in area.regions:
                if progress is None or region.type == "UI":
                    region.tag_redraw()


MAX_NAMED = 4


class RemoveOperator(InstantOperator):
    """Asks first if any of the artist's work would go too. Subclasses supply `edited`."""

    def edited(self, context: Any) -> list[str]:
        """The names of what would be removed and holds their work."""
        raise NotImplementedError

    def invoke(self, context: Any, event: Any) -> Any:
        try:
            names = self.edited(context)
        except UserError:  # a damaged record, which `execute` reports
            names = []
        if not names or bpy.app.background:
            return self.execute(context)
        more = f" and {len(names) - MAX_NAMED} more" * (len(names) > MAX_NAMED)
        return context.window_manager.invoke_confirm(
            self,
            event,
            title="Remove your changes too?",
            message=f"You have worked on {', '.join(names[:MAX_NAMED])}{more}.",
            confirm_text="Remove",
            icon="WARNING",
        )


def browse(operator: Any, context: Any) -> Any:
    """For `invoke`: open the file browser, if there is a window."""
    if bpy.app.background:
        return operator.execute(context)
    operator.browsed = True
    context.window_manager.fileselect_add(operator)
    return {"RUNNING_MODAL"}


class SaveFileMixin:
    """For an operator with a `filepath`, which opens the file browser with `browse`."""

    ENDING: ClassVar[str]
    browsed = False

    check_existing: bpy.props.BoolProperty(
        name="Check Existing",
        description="Replace a file only if that is confirmed in the file browser",
        default=True,
        options={"HIDDEN", "SKIP_SAVE"},
    )

    def with_ending(self, path: str) -> str:
        return str(bpy.path.ensure_ext(path, self.ENDING))

    def check(self: Any, context: Any) -> bool:
        """The ending is added while the browser is open, so that it warns of the right file."""
        typed = self.filepath
        if bpy.path.basename(typed):
            self.filepath = self.with_ending(typed)
        return bool(self.filepath != typed)

    def target(self: Any) -> Path:
        """The file to write, if it may be written."""
        if not bpy.path.basename(self.filepath):
            raise UserError("Give the file a name.")
        file = Path(self.with_ending(bpy.path.abspath(self.filepath))).absolute()
        check_outputs(file)
        if self.check_existing and not self.browsed and os.path.isfile(file):  # noqa: PTH113
            raise UserError(f"'{file}' exists. To replace it, pass check_existing=False.")
        return file
