"""The switch at the top of the tab, which shows the film's panels, the crowd's or the story's."""

from __future__ import annotations

from typing import Any

import bpy

PROPERTY = "autodirector_page"  # of the window manager, so that it is neither saved nor undone
PAGES = (
    ("FILM", "Film", "Direct the scene, work on its shots, check it and hand it on"),
    ("CROWD", "Crowd", "Populate the scene, and join clips on a rig"),
    ("STORY", "Story", "Animate a written story"),
)
SWITCH_UNITS = 7.5


def shown_page(context: Any) -> str:
    return str(getattr(context.window_manager, PROPERTY))


def draw_switch(layout: Any, context: Any) -> None:
    row = layout.row(align=True)
    row.ui_units_x = SWITCH_UNITS
    row.prop(context.window_manager, PROPERTY, expand=True)
    layout.separator(factor=0.5)


def register() -> None:
    page = bpy.props.EnumProperty(
        name="Page", description="What to work on", items=PAGES, options={"SKIP_SAVE"}
    )
    setattr(bpy.types.WindowManager, PROPERTY, page)


def unregister() -> None:
    delattr(bpy.types.WindowManager, PROPERTY)
