"""The overlays' switches, in the viewport's Overlays popover and the timeline's View menu."""

from __future__ import annotations

from contextlib import suppress
from typing import Any

import bpy

from ...blender.records.film import FILM_KEY
from ...blender.write.guides import GUIDES, chosen_guides, show_guide
from ...core.errors import UserError
from ...core.schema import title

NAME = "autodirector_overlays"
VIEW_MENUS = ("TIME_MT_view", "DOPESHEET_MT_view")  # not every Blender has the first


def switches(scene: Any) -> Any:
    return getattr(scene, NAME)


def _guide_property(guide: str) -> Any:
    def put(self: Any, shown: bool) -> None:
        with suppress(UserError):  # the panels report a damaged record
            show_guide(self.id_data, guide, shown)

    return bpy.props.BoolProperty(
        name=title(guide),
        description="Show this guide in all the director's cameras. It does not count as an edit",
        options=set(),
        get=lambda self: guide in chosen_guides(self.id_data),
        set=put,
    )


class Switches(bpy.types.PropertyGroup):
    __annotations__ = {
        "subject_handle": bpy.props.BoolProperty(
            name="Subject Handle",
            description="In the camera view, show a ring by which to drag the subject to a place",
            default=True,
            options=set(),
        ),
        "shot_track": bpy.props.BoolProperty(
            name="Show Shot Track",
            description="Show the shots, coloured by subject, with cuts that can be dragged",
            default=True,
            options=set(),
        ),
        **{guide: _guide_property(guide) for guide in GUIDES},
    }


class AUTODIRECTOR_PT_overlays(bpy.types.Panel):
    bl_space_type = "VIEW_3D"
    bl_region_type = "HEADER"
    bl_parent_id = "VIEW3D_PT_overlay"
    bl_label = "AutoDirector"

    @classmethod
    def poll(cls, context: Any) -> bool:
        return FILM_KEY in context.scene

    def draw(self, context: Any) -> None:
        layout: Any = self.layout
        layout.active = context.space_data.overlay.show_overlays
        grid = layout.grid_flow(row_major=True, columns=2, even_columns=True, align=True)
        for key in (*GUIDES, "subject_handle"):
            grid.prop(switches(context.scene), key)


def _draw_in_menu(menu: Any, context: Any) -> None:
    if context.area.ui_type == "TIMELINE":
        menu.layout.separator()
        menu.layout.prop(switches(context.scene), "shot_track")


def _view_menus() -> list[Any]:
    return [getattr(bpy.types, name) for name in VIEW_MENUS if hasattr(bpy.types, name)]


def add_to_menu() -> None:
    for menu in _view_menus():
        menu.append(_draw_in_menu)


def remove_from_menu() -> None:
    for menu in _view_menus():
        menu.remove(_draw_in_menu)
