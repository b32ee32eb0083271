"""The operators of the Direct panel and its subpanels."""

from __future__ import annotations

from typing import Any

import bpy

from ... import api
from ...blender.records.choices import ObjectRole, read_choices, write_choices
from ...blender.records.film import FILM_KEY, edited_camera_names
from ...blender.records.ownership import versions_of
from ...blender.write.sequencer.scene import removal_warnings, sequencer_scene_of
from ...core.progress import Work
from ..base_operators import InstantOperator, ModalOperator, RemoveOperator, go_to_frame
from ..sidebar_properties import choose_document
from .direct_panel import stored_film_or_none


class AUTODIRECTOR_OT_direct(ModalOperator):
    """Film the scene with cameras and markers, in place of the last edit"""

    bl_idname = "autodirector.direct"
    bl_label = "Direct"

    def work(self, context: Any) -> Work[api.Film]:
        return api.directing(context.scene)

    def done(self, result: api.Film) -> None:
        self.report_result(result.warnings, f"Directed {len(result.shots)} shots")


class AUTODIRECTOR_OT_clear(RemoveOperator):
    """Remove the cameras and markers that Direct made. It asks first if you have edited any"""

    bl_idname = "autodirector.clear"
    bl_label = "Clear"

    @classmethod
    def disabled_reason(cls, context: Any) -> str:
        return (
            ""
            if FILM_KEY in context.scene or sequencer_scene_of(context.scene)
            else "This scene has not been directed"
        )

    def edited(self, context: Any) -> list[str]:
        scenes = (context.scene, *versions_of(context.scene).values())
        return [name for scene in scenes for name in edited_camera_names(scene)]

    def act(self, context: Any) -> None:
        for warning in removal_warnings(context.scene):
            self.report({"WARNING"}, warning)
        self.report({"INFO"}, f"Removed {api.clear(context.scene)} cameras")


class AUTODIRECTOR_OT_go_to_shot(bpy.types.Operator):
    """Go to the shot's first frame, and look through its camera"""

    bl_idname = "autodirector.go_to_shot"
    bl_label = "Go to Shot"
    bl_options = {"INTERNAL"}  # noqa: RUF012

    frame: bpy.props.IntProperty(name="Frame", description="The shot's first frame")

    def execute(self, context: Any) -> Any:
        go_to_frame(context, self.frame)
        return {"FINISHED"}


class AUTODIRECTOR_OT_add_spell(InstantOperator):
    """Give the active actor another weight for a range of frames"""

    bl_idname = "autodirector.add_spell"
    bl_label = "Matters When..."

    first: bpy.props.IntProperty(name="First", description="The first frame")
    last: bpy.props.IntProperty(name="Last", description="The last frame")
    weight: bpy.props.FloatProperty(
        name="Weight", description="Times its usual weight", default=3, min=0, max=100, soft_max=10
    )

    @classmethod
    def disabled_reason(cls, context: Any) -> str:
        return "" if context.active_object else "Select an actor first"

    def invoke(self, context: Any, event: Any) -> Any:
        scene = context.scene
        self.first, self.last = scene.frame_current, scene.frame_end
        if scene.use_preview_range:
            self.first, self.last = scene.frame_preview_start, scene.frame_preview_end
        return context.window_manager.invoke_props_dialog(self)

    def act(self, context: Any) -> None:
        if self.last < self.first:
            raise api.UserError(f"The last frame, {self.last}, is before the first, {self.first}.")
        choices = read_choices(context.scene)
        role = choices.roles.setdefault(context.active_object, ObjectRole())
        role.spells += ((self.first, self.last, round(self.weight, 3)),)
        write_choices(context.scene, choices)


class AUTODIRECTOR_OT_remove_spell(InstantOperator):
    """Give the actor its usual weight on these frames"""

    bl_idname = "autodirector.remove_spell"
    bl_label = "Remove"

    name: bpy.props.StringProperty(name="Actor", description="The object")
    number: bpy.props.IntProperty(name="Number", description="Which of its ranges, from 0")

    def act(self, context: Any) -> None:
        choices = read_choices(context.scene)
        for role in (role for obj, role in choices.roles.items() if obj.name == self.name):
            role.spells = role.spells[: self.number] + role.spells[self.number + 1 :]
        write_choices(context.scene, choices)


class AUTODIRECTOR_OT_write_plan(InstantOperator):
    """Write the edit as a plan in a new Text block. Change it there, and press Direct"""

    bl_idname = "autodirector.write_plan"
    bl_label = "Edit as Plan"

    @classmethod
    def disabled_reason(cls, context: Any) -> str:
        return "" if stored_film_or_none(context) else "This scene has not been directed"

    def act(self, context: Any) -> None:
        words = api.plan_text(api.stored_plan(context.scene))
        text = bpy.data.texts.new("plan.toml")
        text.from_string(words)
        text.cursor_set(0)
        choose_document(context.scene, "plan", text)
        self.report({"INFO"}, f"Open '{text.name}' in the Text Editor")


UpdateResult = tuple[tuple[api.Fault, ...], tuple[str, ...]]


class AUTODIRECTOR_OT_update(ModalOperator):
    """Make again the crowd groups that no longer suit the scene, and film any frames added since"""

    bl_idname = "autodirector.update"
    bl_label = "Update"

    def work(self, context: Any) -> Work[UpdateResult]:
        return api.updating(context.scene)

    def done(self, result: UpdateResult) -> None:
        faults, warnings = result
        names = dict.fromkeys(f.camera if f.fix == "populate" else "the film" for f in faults)
        self.report_result(
            warnings, f"Updated {', '.join(names)}" if names else "Nothing is out of date"
        )
