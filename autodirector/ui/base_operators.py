"""Base classes of operators: instant, modal with progress, confirming, and saving a file."""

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

SLICE_S = 0.1  # of work between two redraws
TIMER_S = 0.01
MAX_NAMED = 4  # in the question before a removal
HIDDEN: Any = {"HIDDEN", "SKIP_SAVE"}
NAVIGATION_EVENTS = {"MIDDLEMOUSE", "WHEELUPMOUSE", "WHEELDOWNMOUSE", "TRACKPADPAN", "TRACKPADZOOM"}


def poll_with_reason(operator: Any, context: Any, disabled_reason: str = "") -> bool:
    """For `poll`: whether the operator can run. If not, its tooltip gives the reason."""
    if ModalOperator.progress:
        disabled_reason = "AutoDirector is at work"
    elif context.scene.library:
        disabled_reason = "The scene is linked from another file"
    if disabled_reason:
        operator.poll_message_set(disabled_reason)
    return not disabled_reason


@contextmanager
def _keep_camera_view(context: Any) -> Iterator[None]:
    """Keep viewports in camera view, which Blender leaves when that camera is replaced."""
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
    def disabled_reason(cls, context: Any) -> str:
        """Why the operator cannot run now, or ""."""
        return ""

    @classmethod
    def poll(cls, context: Any) -> bool:
        return poll_with_reason(cls, context, cls.disabled_reason(context))

    def act(self, context: Any) -> None:
        raise NotImplementedError

    def execute(self, context: Any) -> Any:
        try:
            with _keep_camera_view(context):
                self.act(context)
        except UserError as fault:
            self.report({"ERROR"}, str(fault))
            return {"CANCELLED"}
        return {"FINISHED"}


class ModalOperator(InstantOperator):
    """The base of slow operators, which supply `work`. Esc cancels between slices."""

    progress: ClassVar[Progress | None] = None  # of the job that is running, for the panel
    running: ClassVar[str] = ""  # its operator, so that only that one's panel shows the bar

    def work(self, context: Any) -> Work[None]:
        raise NotImplementedError

    def _begin(self, context: Any) -> Work[None]:
        if context.mode.startswith("EDIT"):  # its undo steps hold only the object being edited
            bpy.ops.object.mode_set(mode="OBJECT")
        return self.work(context)

    def act(self, context: Any) -> None:
        finish(self._begin(context))

    def report_result(self, warnings: Sequence[str], success: str) -> None:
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
        self._timer = context.window_manager.event_timer_add(TIMER_S, window=context.window)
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
            return {"PASS_THROUGH" if event.type in NAVIGATION_EVENTS else "RUNNING_MODAL"}
        until = perf_counter() + SLICE_S
        try:
            with _keep_camera_view(context):
                progress = next(self._work)
                while perf_counter() < until:
                    progress = next(self._work)
        except StopIteration:
            self.cancel(context)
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
        ModalOperator.progress = progress
        ModalOperator.running = type(self).bl_idname if progress else ""
        if context.workspace:
            text = progress and f"{progress.doing}: {progress.done:.0%}. Esc cancels."
            context.workspace.status_text_set(text)
        for area in context.screen.areas if context.screen else ():
            for region in area.regions:
                if progress is None or region.type == "UI":
                    region.tag_redraw()


class DialogOperator(InstantOperator):
    def invoke(self, context: Any, event: Any) -> Any:
        if bpy.app.background:
            return self.execute(context)
        return context.window_manager.invoke_props_dialog(self)


class RemoveOperator(InstantOperator):
    """Asks first if any of the artist's work would go too. Subclasses supply `edited`."""

    def edited(self, context: Any) -> list[str]:
        """The names of the data that would be removed and that the artist has edited."""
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


def go_to_frame(context: Any, frame: int) -> None:
    """Move the playhead, and look through the scene's camera."""
    context.scene.frame_set(frame)
    look_through_film(context)


def look_through_film(context: Any) -> None:
    """Put the viewport whose button was pressed into the view of the scene's camera."""
    if (space := context.space_data) and space.type == "VIEW_3D":
        space.use_local_camera = False  # which would not follow the cuts
        space.region_3d.view_perspective = "CAMERA"


def file_filter(patterns: str) -> Any:
    about = "The files to show"
    return bpy.props.StringProperty(description=about, default=patterns, options=HIDDEN)


def browse(operator: Any, context: Any) -> Any:
    """For `invoke`: open the file browser, if there is a window."""
    if bpy.app.background:
        return operator.execute(context)
    operator.browsed = True
    context.window_manager.fileselect_add(operator)
    return {"RUNNING_MODAL"}


class SaveFileOperator(InstantOperator):
    """An operator with a `filepath`, which opens the file browser with `browse`."""

    bl_options = set()  # noqa: RUF012
    ENDING: ClassVar[str]
    browsed = False

    check_existing: bpy.props.BoolProperty(
        name="Check Existing",
        description="Replace a file only if that is confirmed in the file browser",
        default=True,
        options=HIDDEN,
    )

    def with_ending(self, path: str) -> str:
        return str(bpy.path.ensure_ext(path, self.ENDING))

    def check(self: Any, context: Any) -> bool:
        """Add the ending while the browser is open, so that it warns of the right file."""
        typed = self.filepath
        if bpy.path.basename(typed):
            self.filepath = self.with_ending(typed)
        return bool(self.filepath != typed)

    def target(self: Any) -> Path:
        """The file to write. An input, or an existing file that was not confirmed, is refused."""
        if not bpy.path.basename(self.filepath):
            raise UserError("Give the file a name.")
        file = Path(self.with_ending(bpy.path.abspath(self.filepath))).absolute()
        check_outputs(file)
        if self.check_existing and not self.browsed and os.path.isfile(file):  # noqa: PTH113
            raise UserError(f"'{file}' exists. To replace it, pass check_existing=False.")
        return file
