"""The buttons. Each makes one call into the API."""

from __future__ import annotations

from typing import Any

import bpy

from .. import api
from ..blender.edit import KEY
from ..model.progress import Work
from .jobs import Job


def _is_free(operator: Any, context: Any) -> bool:
    if Job.progress:
        operator.poll_message_set("AutoDirector is at work")
    elif context.scene.library:
        operator.poll_message_set("The scene is linked from another file")
    return not (Job.progress or context.scene.library)


class AUTODIRECTOR_OT_direct(Job, bpy.types.Operator):
    """Film the scene with cameras and markers, in place of the last edit"""

    bl_idname = "autodirector.direct"
    bl_label = "Direct"
    bl_options = {"UNDO"}  # noqa: RUF012

    @classmethod
    def poll(cls, context: Any) -> bool:
        return _is_free(cls, context)

    def work(self, context: Any) -> Work[api.Film]:
        return api.directing(context.scene)

    def done(self, result: api.Film) -> None:
        for warning in result.warnings:
            self.report({"WARNING"}, warning)
        if not result.warnings:
            self.report({"INFO"}, f"Directed {len(result.shots)} shots")


class AUTODIRECTOR_OT_clear(bpy.types.Operator):
    """Remove the cameras and markers that Direct made, edited ones too"""

    bl_idname = "autodirector.clear"
    bl_label = "Clear"
    bl_options = {"UNDO"}  # noqa: RUF012

    @classmethod
    def poll(cls, context: Any) -> bool:
        if KEY not in context.scene:
            cls.poll_message_set("This scene has not been directed")
            return False
        return _is_free(cls, context)

    def execute(self, context: Any) -> Any:
        try:
            self.report({"INFO"}, f"Removed {api.clear(context.scene)} cameras")
        except api.UserError as fault:
            self.report({"ERROR"}, str(fault))
            return {"CANCELLED"}
        return {"FINISHED"}


class AUTODIRECTOR_OT_go_to_shot(bpy.types.Operator):
    """Go to the shot's first frame, and look through its camera"""

    bl_idname = "autodirector.go_to_shot"
    bl_label = "Go to Shot"
    bl_options = {"INTERNAL"}  # noqa: RUF012

    frame: bpy.props.IntProperty(name="Frame", description="The shot's first frame")

    def execute(self, context: Any) -> Any:
        context.scene.frame_set(self.frame)
        if context.space_data and context.space_data.type == "VIEW_3D":
            context.space_data.region_3d.view_perspective = "CAMERA"
        return {"FINISHED"}


CLASSES = (AUTODIRECTOR_OT_direct, AUTODIRECTOR_OT_clear, AUTODIRECTOR_OT_go_to_shot)
