"""The base classes of panels, and layout helpers."""

from __future__ import annotations

import textwrap
from typing import Any

import bpy

from .base_operators import ModalOperator
from .pages import draw_switch, shown_page
from .sidebar_properties import sidebar

ROWS_LISTED = 9
CHARACTER_PX = 6.3  # the mean width of a letter, at a UI scale of 1
MARGINS_PX, ICON_PX = 65, 20
MIN_LINE_LETTERS = 12
TEXT_SCALE_Y = 0.85


class SidebarPanel(bpy.types.Panel):
    bl_space_type = "VIEW_3D"
    bl_region_type = "UI"
    bl_category = "AutoDirector"
    page = "FILM"  # a subpanel is on its parent's

    @classmethod
    def poll(cls, context: Any) -> bool:
        return bool(getattr(cls, "bl_parent_id", "")) or shown_page(context) == cls.page

    def form(self) -> Any:
        layout: Any = self.layout
        layout.use_property_split, layout.use_property_decorate = True, False
        return layout


class FirstPanel(SidebarPanel):
    """The top of a page. A panel with no header, for the switch alone, would put the tab first."""

    def draw_header_preset(self, context: Any) -> None:
        draw_switch(self.layout, context)


class ClosedPanel(SidebarPanel):
    bl_options = {"DEFAULT_CLOSED"}  # noqa: RUF012


def paragraph(layout: Any, context: Any, text: str, icon: str = "NONE") -> None:
    """Draw text as labels, wrapped to the region's width."""
    width = context.region.width / context.preferences.system.ui_scale
    room = width - MARGINS_PX - ICON_PX * (icon != "NONE")
    column = layout.column(align=True)
    column.scale_y = TEXT_SCALE_Y
    for line in textwrap.wrap(text, max(MIN_LINE_LETTERS, int(room / CHARACTER_PX))):
        column.label(text=line, icon=icon)
        icon = "NONE" if icon == "NONE" else "BLANK1"


def progress_bar(layout: Any, *operators: str) -> bool:
    """Draw the bar if one of these operators is running. Returns whether it did."""
    if ModalOperator.progress is None or ModalOperator.running not in operators:
        return False
    text = f"{ModalOperator.progress.doing} (Esc)"
    layout.progress(factor=ModalOperator.progress.done, text=text)
    return True


def rows_near_playhead(
    context: Any, frames: list[int], rows: int = ROWS_LISTED
) -> tuple[int, range]:
    """Of rows that start on these frames: the one that is playing, and those to show round it."""
    current = max(sum(frame <= context.scene.frame_current for frame in frames) - 1, 0)
    first = max(0, min(current - rows // 2, len(frames) - rows))
    return current, range(len(frames))[first : first + rows]


def draw_document_picker(layout: Any, context: Any, kind: str) -> None:
    """The file and Text block fields of a plan or a story."""
    layout.prop(sidebar(context.scene), f"{kind}_file")
    layout.prop_search(sidebar(context.scene), f"{kind}_text", bpy.data, "texts")
