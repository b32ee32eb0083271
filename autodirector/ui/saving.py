"""What the operators that choose a file, or write one, share."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any, ClassVar

import bpy

from ..api.inputs import check_outputs
from ..model.errors import UserError


def browse(operator: Any, context: Any) -> Any:
    """For `invoke`: open the file browser, if there is a window."""
    if bpy.app.background:
        return operator.execute(context)
    operator.browsed = True
    context.window_manager.fileselect_add(operator)
    return {"RUNNING_MODAL"}


class Replacing:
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
