"""The AutoDirector tab in the 3D viewport's sidebar."""

from __future__ import annotations

import textwrap
from typing import Any

import bpy

from .. import api
from ..model.shots import SIZE_LABELS
from .jobs import Job
from .properties import OWN_FILE, ROLES, shown_choices, sidebar

SHOTS_LISTED = 12
CHARACTER_PX = 6.3


def paragraph(layout: Any, context: Any, text: str, icon: str = "NONE") -> None:
    """Labels do not wrap by themselves."""
    room = context.region.width / context.preferences.system.ui_scale - 65 - 20 * (icon != "NONE")
    column = layout.column(align=True)
    column.scale_y = 0.85
    for line in textwrap.wrap(text, max(12, int(room / CHARACTER_PX))):
        column.label(text=line, icon=icon)
        icon = "NONE" if icon == "NONE" else "BLANK1"


def progress_bar(layout: Any, *operators: str) -> bool:
    """Draws the bar if one of these operators is at work, and says whether it did."""
    if Job.progress is None or Job.running not in operators:
        return False
    layout.progress(factor=Job.progress.done, text=f"{Job.progress.doing} (Esc)")
    return True


class Tab(bpy.types.Panel):
    bl_space_type = "VIEW_3D"
    bl_region_type = "UI"
    bl_category = "AutoDirector"

    def form(self) -> Any:
        layout: Any = self.layout
        layout.use_property_split, layout.use_property_decorate = True, False
        return layout


class AUTODIRECTOR_PT_direct(Tab):
    bl_label = "Direct"

    def draw(self, context: Any) -> None:
        layout, chosen = self.form(), sidebar(context.scene)
        layout.prop(chosen, "preset")
        if chosen.preset == OWN_FILE:
            layout.prop(chosen, "preset_file")
        row = layout.row(align=True)
        row.scale_y = 1.5
        if not progress_bar(row, "autodirector.direct"):
            split = row.split(factor=0.7, align=True)
            split.operator("autodirector.direct", icon="VIEW_CAMERA")
            split.operator("autodirector.clear")


class AUTODIRECTOR_PT_style(Tab):
    bl_label = "Style"
    bl_parent_id = "AUTODIRECTOR_PT_direct"

    def draw(self, context: Any) -> None:
        layout, chosen = self.form(), sidebar(context.scene)
        column = layout.column(align=True)
        for key in ("pace", "closeness", "movement", "handheld"):
            column.prop(chosen, key)
        layout.prop(chosen, "seed")


class AUTODIRECTOR_PT_cast(Tab):
    bl_label = "Cast"
    bl_parent_id = "AUTODIRECTOR_PT_direct"
    bl_options = {"DEFAULT_CLOSED"}  # noqa: RUF012

    def draw(self, context: Any) -> None:
        layout, chosen = self.form(), sidebar(context.scene)
        if context.active_object:
            layout.label(text=context.active_object.name, icon="OBJECT_DATA")
            layout.prop(chosen, "role")
            layout.prop(chosen, "weight")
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
        if film := _film(context):
            paragraph(layout, context, f"Found: {textwrap.shorten(', '.join(film.actors), 300)}")


class AUTODIRECTOR_PT_cameras(Tab):
    bl_label = "Cameras and Cuts"
    bl_parent_id = "AUTODIRECTOR_PT_direct"
    bl_options = {"DEFAULT_CLOSED"}  # noqa: RUF012

    def draw(self, context: Any) -> None:
        layout, chosen = self.form(), sidebar(context.scene)
        for keys in (
            ("min_shot_s", "max_shot_s"),
            ("handle_frames", "own_markers"),
            ("sensor_mm", "clearance_m", "depth_of_field"),
        ):
            column = layout.column()
            for key in keys:
                column.prop(chosen, key)


class AUTODIRECTOR_PT_shots(Tab):
    bl_label = "Shots"

    @classmethod
    def poll(cls, context: Any) -> bool:
        return _film(context) is not None

    def draw(self, context: Any) -> None:
        layout, film = self.form(), _film(context)
        assert film
        begun = sum(shot.start <= context.scene.frame_current for shot in film.shots)
        current = max(begun - 1, 0)
        # A long film shows the shots round the playhead.
        first = max(0, min(current - SHOTS_LISTED // 2, len(film.shots) - SHOTS_LISTED))
        column = layout.column(align=True)
        for number, shot in enumerate(film.shots[first : first + SHOTS_LISTED], first):
            row = column.split(factor=0.36, align=True)
            icon = "LOCKED" if shot.kept else "NONE"
            button = row.operator(
                "autodirector.go_to_shot", text=shot.camera, icon=icon, depress=number == current
            )
            button.frame = shot.start
            row.label(text=" " + SIZE_LABELS[shot.size].capitalize())
        shot, box = film.shots[current], layout.box()
        box.label(text=f"{shot.start}-{shot.end}, {shot.lens_mm:g} mm, {shot.move}")
        paragraph(box, context, shot.reason)
        for warning in film.warnings:
            paragraph(layout, context, warning, "ERROR")


def _film(context: Any) -> api.Film | None:
    try:
        return api.stored_film(context.scene)
    except api.UserError:
        return None


CLASSES = (
    AUTODIRECTOR_PT_direct,
    AUTODIRECTOR_PT_style,
    AUTODIRECTOR_PT_cast,
    AUTODIRECTOR_PT_cameras,
    AUTODIRECTOR_PT_shots,
)
