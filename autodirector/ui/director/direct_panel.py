"""The Direct panel and its subpanels."""

from __future__ import annotations

import textwrap
from contextlib import suppress
from pathlib import PureWindowsPath
from typing import Any

from ... import api
from ...api.updates import out_of_date_by_settings
from ...blender.compat import strips_of
from ...blender.crowd.agents import populated_groups
from ..base_operators import ModalOperator
from ..preset_menu import OWN_FILE
from ..sidebar_properties import ROLES, shown_choices, sidebar
from ..unsaved_presets import stashed_changes
from ..widgets import (
    ClosedPanel,
    SidebarPanel,
    draw_document_picker,
    paragraph,
    progress_bar,
)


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


class AUTODIRECTOR_PT_direct(SidebarPanel):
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


class AUTODIRECTOR_PT_style(ClosedPanel):
    bl_label = "Style"
    bl_parent_id = "AUTODIRECTOR_PT_direct"

    def draw(self, context: Any) -> None:
        layout, chosen = self.form(), sidebar(context.scene)
        column = layout.column(align=True)
        for key in ("pace", "closeness", "movement", "handheld"):
            column.prop(chosen, key)
        layout.prop(chosen, "seed")


class AUTODIRECTOR_PT_cast(ClosedPanel):
    bl_label = "Cast"
    bl_parent_id = "AUTODIRECTOR_PT_direct"

    def draw(self, context: Any) -> None:
        layout, chosen = self.form(), sidebar(context.scene)
        if context.active_object:
            layout.label(text=context.active_object.name, icon="OBJECT_DATA")
            layout.prop(chosen, "role")
            layout.prop(chosen, "weight")
            layout.operator("autodirector.add_spell", icon="ADD")
        else:
            paragraph(layout, context, "Select an object to set its role and weight.")
        if roles := shown_choices(context.scene).roles:
            column = layout.box().column(align=True)
            for obj, role in roles.items():
                row = column.row()
                row.label(text=obj.name)
                row.label(
                    text=ROLES[role.role][0] if role.weight == 1 else f"Weight {role.weight:g}"
                )
                for number, (first, last, weight) in enumerate(role.spells):
                    row = column.row()
                    row.label(text=f"    {first}-{last}: weight {weight:g}")
                    drop = row.operator(
                        "autodirector.remove_spell", text="", icon="X", emboss=False
                    )
                    drop.name, drop.number = obj.name, number
        if film := stored_film_or_none(context):
            paragraph(layout, context, f"Found: {textwrap.shorten(', '.join(film.actors), 300)}")


class AUTODIRECTOR_PT_cameras(ClosedPanel):
    bl_label = "Cameras and Cuts"
    bl_parent_id = "AUTODIRECTOR_PT_direct"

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
    bl_parent_id = "AUTODIRECTOR_PT_direct"

    def draw_header(self, context: Any) -> None:
        layout: Any = self.layout
        layout.prop(sidebar(context.scene), "live", text="")

    def draw(self, context: Any) -> None:
        layout, chosen = self.form(), sidebar(context.scene)
        layout.active = chosen.live
        layout.prop(chosen, "live_walk", text="Choice")
        layout.prop(chosen, "live_reset_s", text="Reset")


def stored_film_or_none(context: Any) -> api.Film | None:
    try:
        return api.stored_film(context.scene)
    except api.UserError:
        return None


class AUTODIRECTOR_PT_plan(ClosedPanel):
    bl_label = "Shot Plan"
    bl_parent_id = "AUTODIRECTOR_PT_direct"

    def draw_header_preset(self, context: Any) -> None:
        if shown_choices(context.scene).source_of("plan"):
            self.form().label(text="In use ")

    def draw(self, context: Any) -> None:
        layout = self.form()
        draw_document_picker(layout, context, "plan")
        layout.operator("autodirector.write_plan", icon="TEXT")


class AUTODIRECTOR_PT_replays(ClosedPanel):
    bl_label = "Replays and Highlights"
    bl_parent_id = "AUTODIRECTOR_PT_direct"

    def draw(self, context: Any) -> None:
        layout, chosen = self.form(), sidebar(context.scene)
        layout.prop(chosen, "replays")
        row = layout.row()
        row.active = chosen.replays > 0
        row.prop(chosen, "replay_speed", text="Speed")
        layout.prop(chosen, "highlights_s")
        if (film := stored_film_or_none(context)) and film.screen:
            paragraph(
                layout, context, "This edit plays in a sequencer scene of its own.", "SEQUENCE"
            )
