"""The Direct panel, its subpanels and their operators."""

from __future__ import annotations

import textwrap
from contextlib import suppress
from pathlib import PureWindowsPath
from typing import Any

import bpy

from ... import api
from ...api.staleness import out_of_date_by_settings
from ...blender.compat import strips_of
from ...blender.crowd.agents import populated_groups
from ...blender.records.film import FILM_KEY, edited_camera_names
from ...blender.records.ownership import versions_of
from ...blender.records.sidebar_choices import ObjectRole, read_choices, write_choices
from ...blender.write.sequencer.scene import removal_warnings, sequencer_scene_of
from ...core.progress import Work
from ..base_operators import (
    InstantOperator,
    ModalOperator,
    RemoveOperator,
    go_to_frame,
    look_through_film,
)
from ..preset_menu import OWN_FILE, stashed_changes
from ..sidebar_properties import ROLES, choose_document, shown_choices, sidebar
from ..widgets import ClosedPanel, FirstPanel, draw_document_picker, paragraph, progress_bar
from .hiding import draw_hidden


class AUTODIRECTOR_OT_direct(ModalOperator):
    """Film the scene with cameras and markers, in place of the last edit"""

    bl_idname = "autodirector.direct"
    bl_label = "Direct"

    def work(self, context: Any) -> Work[None]:
        film = yield from api.directing(context.scene)
        look_through_film(context)
        count = len(film.shots)
        self.report_result(film.warnings, f"Directed {count} shot{'s' * (count != 1)}")


class AUTODIRECTOR_OT_clear(RemoveOperator):
    """Remove the cameras and markers that Direct made. It asks first if you have edited any"""

    bl_idname = "autodirector.clear"
    bl_label = "Clear"

    @classmethod
    def disabled_reason(cls, context: Any) -> str:
        directed = FILM_KEY in context.scene or sequencer_scene_of(context.scene)
        return "" if directed else "This scene has not been directed"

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


class AUTODIRECTOR_OT_update(ModalOperator):
    """Make again the crowd groups that no longer suit the scene, and film any frames added since"""

    bl_idname = "autodirector.update"
    bl_label = "Update"

    def work(self, context: Any) -> Work[None]:
        faults, warnings = yield from api.updating(context.scene)
        names = dict.fromkeys(f.camera if f.fix == "populate" else "the film" for f in faults)
        success = f"Updated {', '.join(names)}" if names else "Nothing is out of date"
        self.report_result(warnings, success)


def draw_update(layout: Any, context: Any) -> None:
    """Draw the Update button, under what is known to be out of date without sampling the scene."""
    if progress_bar(layout, "autodirector.update") or ModalOperator.progress:
        return
    with suppress(api.UserError):
        if faults := out_of_date_by_settings(context.scene):
            layout = layout.box()
        for fault in faults:
            paragraph(layout, context, fault.words, "ERROR")
        if faults or populated_groups(context.scene):
            text = "Update" if faults else "Update Crowd to Scene"
            layout.operator("autodirector.update", text=text, icon="FILE_REFRESH")


class AUTODIRECTOR_PT_direct(FirstPanel):
    bl_label = "Direct"

    def draw(self, context: Any) -> None:
        layout, chosen = self.form(), sidebar(context.scene)
        layout.prop(chosen, "preset")
        if chosen.preset == OWN_FILE:
            layout.prop(chosen, "preset_file")
        with suppress(api.UserError):
            if left := [PureWindowsPath(name).stem for name in stashed_changes(context.scene)]:
                paragraph(layout, context, f"Unsaved changes wait in: {', '.join(left)}", "INFO")
        row = layout.row(align=True)
        row.scale_y = 1.5
        if not progress_bar(row, "autodirector.direct"):
            split = row.split(factor=0.7, align=True)
            split.operator("autodirector.direct", icon="VIEW_CAMERA")
            split.operator("autodirector.clear")
        draw_update(layout, context)


class AUTODIRECTOR_PT_direction(ClosedPanel):
    bl_label = "Direction"
    bl_parent_id = "AUTODIRECTOR_PT_direct"

    def draw_header_preset(self, context: Any) -> None:
        """Name what changes the whole film, since its own heading is out of sight."""
        chosen, plan = sidebar(context.scene), shown_choices(context.scene).source_of("plan")
        modes = {"Plan": plan, "Live": chosen.live, "One take": chosen.one_take}
        self.form().label(text=", ".join(name for name, on in modes.items() if on) + " ")

    def draw(self, context: Any) -> None:
        """It holds only subpanels."""


class AUTODIRECTOR_PT_style(ClosedPanel):
    bl_label = "Style"
    bl_parent_id = "AUTODIRECTOR_PT_direction"

    def draw(self, context: Any) -> None:
        layout, chosen = self.form(), sidebar(context.scene)
        column = layout.column(align=True)
        for key in ("pace", "closeness", "movement", "handheld"):
            column.prop(chosen, key)
        layout.prop(chosen, "seed")
        layout.prop(chosen, "one_take")


class AUTODIRECTOR_PT_cast(ClosedPanel):
    bl_label = "Cast"
    bl_parent_id = "AUTODIRECTOR_PT_direction"

    def draw(self, context: Any) -> None:
        layout, chosen = self.form(), sidebar(context.scene)
        if context.active_object:
            layout.label(text=context.active_object.name, icon="OBJECT_DATA")
            layout.prop(chosen, "role")
            layout.prop(chosen, "weight")
            layout.operator("autodirector.add_spell", icon="ADD")
            layout.operator("autodirector.hide_actor", icon="HIDE_ON")
        else:
            paragraph(layout, context, "Select an object to set its role and weight.")
        if roles := shown_choices(context.scene).roles:
            column = layout.box().column(align=True)
            for obj, role in roles.items():
                row = column.row()
                row.label(text=obj.name)
                about = ROLES[role.role][0] if role.weight == 1 else f"Weight {role.weight:g}"
                row.label(text=about)
                for number, (first, last, weight) in enumerate(role.spells):
                    row = column.row()
                    row.label(text=f"    {first}-{last}: weight {weight:g}")
                    drop = row.operator(
                        "autodirector.remove_spell", text="", icon="X", emboss=False
                    )
                    drop.name, drop.number = obj.name, number
                draw_hidden(column, obj.name, role)
        if film := stored_film_or_none(context):
            paragraph(layout, context, f"Found: {textwrap.shorten(', '.join(film.actors), 300)}")


class AUTODIRECTOR_PT_cameras(ClosedPanel):
    bl_label = "Cameras and Cuts"
    bl_parent_id = "AUTODIRECTOR_PT_direction"

    def draw(self, context: Any) -> None:
        layout, chosen = self.form(), sidebar(context.scene)
        for keys in (
            ("min_shot_s", "max_shot_s"),
            ("handle_frames", "own_markers"),
            ("cameras", "keep_coverage", "film_crowd"),
            ("lenses_mm", "sensor_mm", "clearance_m", "depth_of_field"),
            ("shot_names", "shot_step"),
        ):
            column = layout.column()
            for key in keys:
                column.prop(chosen, key)
        if editor := context.scene.sequence_editor:
            strips = strips_of(context.scene, nested=True).path_from_id().rpartition(".")[2]
            layout.prop_search(chosen, "music", editor, strips, icon="SOUND")
        else:
            layout.prop(chosen, "music", icon="SOUND")
        layout.operator("autodirector.reframe", text="Make 9:16 Version", icon="SCENE_DATA")


class AUTODIRECTOR_PT_live(ClosedPanel):
    bl_label = "Live"
    bl_parent_id = "AUTODIRECTOR_PT_direction"

    def draw_header(self, context: Any) -> None:
        layout: Any = self.layout
        layout.prop(sidebar(context.scene), "live", text="")

    def draw(self, context: Any) -> None:
        layout, chosen = self.form(), sidebar(context.scene)
        layout.active = chosen.live
        layout.prop(chosen, "live_walk", text="Choice")
        layout.prop(chosen, "live_reset_s", text="Reset")


def stored_film_or_none(context: Any) -> api.Film | None:
    with suppress(api.UserError):
        return api.stored_film(context.scene)
    return None


class AUTODIRECTOR_PT_plan(ClosedPanel):
    bl_label = "Shot Plan"
    bl_parent_id = "AUTODIRECTOR_PT_direction"

    def draw_header_preset(self, context: Any) -> None:
        if shown_choices(context.scene).source_of("plan"):
            self.form().label(text="In use ")

    def draw(self, context: Any) -> None:
        layout = self.form()
        draw_document_picker(layout, context, "plan")
        layout.operator("autodirector.write_plan", icon="TEXT")


class AUTODIRECTOR_PT_replays(ClosedPanel):
    bl_label = "Replays and Highlights"
    bl_parent_id = "AUTODIRECTOR_PT_direction"

    def draw(self, context: Any) -> None:
        layout, chosen = self.form(), sidebar(context.scene)
        layout.prop(chosen, "replays")
        row = layout.row()
        row.active = chosen.replays > 0
        row.prop(chosen, "replay_speed", text="Speed")
        layout.prop(chosen, "highlights_s")
        if (film := stored_film_or_none(context)) and film.screen:
            note = "This edit plays in a sequencer scene of its own."
            paragraph(layout, context, note, "SEQUENCE")
