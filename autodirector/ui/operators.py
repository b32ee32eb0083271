"""The buttons. Each makes one call into the API."""

from __future__ import annotations

from typing import Any

import bpy

from .. import api
from ..blender.edit import KEY
from ..model.progress import Work
from .jobs import Button, Job


class AUTODIRECTOR_OT_direct(Job):
    """Film the scene with cameras and markers, in place of the last edit"""

    bl_idname = "autodirector.direct"
    bl_label = "Direct"

    def work(self, context: Any) -> Work[api.Film]:
        return api.directing(context.scene)

    def done(self, result: api.Film) -> None:
        self.tell(result.warnings, f"Directed {len(result.shots)} shots")


class AUTODIRECTOR_OT_clear(Button):
    """Remove the cameras and markers that Direct made, edited ones too"""

    bl_idname = "autodirector.clear"
    bl_label = "Clear"

    @classmethod
    def objection(cls, context: Any) -> str:
        return "" if KEY in context.scene else "This scene has not been directed"

    def act(self, context: Any) -> None:
        self.report({"INFO"}, f"Removed {api.clear(context.scene)} cameras")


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
