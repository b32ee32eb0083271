"""Runs long work behind an operator, a slice at a time, so that the window lives and Esc works."""

from __future__ import annotations

from time import perf_counter
from typing import Any, ClassVar

import bpy

from ..model.errors import UserError
from ..model.progress import Progress, Work, finish

SLICE_S = 0.1
LOOKING_ROUND = {"MIDDLEMOUSE", "WHEELUPMOUSE", "WHEELDOWNMOUSE", "TRACKPADPAN", "TRACKPADZOOM"}


class Job:
    """A mix-in for operators, which supply `work` and `done`."""

    progress: ClassVar[Progress | None] = None  # of the job that is running, for the panel
    report: Any

    def work(self, context: Any) -> Work[Any]:
        raise NotImplementedError

    def done(self, result: Any) -> None:
        raise NotImplementedError

    def _begin(self, context: Any) -> Work[Any]:
        if context.mode.startswith("EDIT"):  # its undo steps hold only the object being edited
            bpy.ops.object.mode_set(mode="OBJECT")
        return self.work(context)

    def execute(self, context: Any) -> Any:
        try:
            self.done(finish(self._begin(context)))
        except UserError as fault:
            self.report({"ERROR"}, str(fault))
            return {"CANCELLED"}
        return {"FINISHED"}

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
        Job.progress = progress
        if context.workspace:
            text = progress and f"{progress.doing}: {progress.done:.0%}. Esc cancels."
            context.workspace.status_text_set(text)
        for area in context.screen.areas if context.screen else ():
            for region in area.regions:
                if progress is None or region.type == "UI":
                    region.tag_redraw()
