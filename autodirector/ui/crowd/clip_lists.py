"""Draws the lists of clips, labels, bones and transitions, for a group and for a join alike."""

from __future__ import annotations

from typing import Any

from ..widgets import paragraph, progress_bar
from . import props, rows
from .lists import ListView, draw_list_view, list_button
from .transition_operators import has_preview

ROOM_FOR_TIMINGS_PX = 400
HINTS = {"labels": ("Clip", "Label"), "bone_map": ("Body part", "Bone")}


class AUTODIRECTOR_UL_rows(ListView):
    """Any list whose rows are edited in place."""

    def draw_row(self, context: Any, layout: Any, holder: Any, key: str, index: int) -> None:
        item, row = getattr(holder, key)[index], layout.row(align=True)
        row.use_property_split = False
        if key == "steps":
            handle = row.row()  # somewhere to click, to make the row active
            handle.ui_units_x = 0.9
            handle.label(text=str(index + 1))
            split = row.split(factor=0.62, align=True)
            split.prop(item, "name", text="", placeholder="Clip or label")
            split.prop(item, "seconds", text="")
        elif key in HINTS:
            for name, hint in zip(("name", "value"), HINTS[key], strict=True):
                row.prop(item, name, text="", placeholder=hint)
        else:
            row.prop(item, item.kind, text="")
        list_button(row, "remove_row", holder, key, icon="REMOVE", emboss=False).index = index

    def draw_filter(self, context: Any, layout: Any) -> None:
        """Sorting would hide the order, which matters here."""


def draw_list(layout: Any, holder: Any, key: str) -> None:
    if count := len(getattr(holder, key)):
        size = min(max(count, 2), 6)
        draw_list_view(layout, "rows", f"{holder.OWNER}_{key}", holder, key, rows=size)


def draw_sources(layout: Any, context: Any, holder: Any, key: str, otherwise: str) -> None:
    if not getattr(holder, key):
        paragraph(layout, context, f"Using {otherwise}", "INFO")
    draw_list(layout, holder, key)
    row = layout.row(align=True)
    text = "Rig" if key == "characters" else "Action"
    list_button(row, "add_row", holder, key, text=text, icon="ADD")
    list_button(row, "add_files", holder, key, text="Files", icon="FILEBROWSER")


def draw_overrides(layout: Any, holder: Any) -> None:
    for key, text in (("labels", "Label a Clip"), ("bone_map", "Map a Bone")):
        draw_list(layout, holder, key)
        list_button(layout, "add_row", holder, key, text=text, icon="ADD")


def _columns(layout: Any, context: Any, name: str, timings: list[str], gap: str) -> None:
    wide = context.region.width / context.preferences.system.ui_scale > ROOM_FOR_TIMINGS_PX
    split = layout.split(factor=0.45 if wide else 0.72, align=True)
    split.label(text=name)
    row = split.row(align=True)
    for text in (*(timings if wide else ()), gap):
        row.label(text=text)


def _is_current(row: Any) -> bool:
    return bool(row.gap >= 0 and row.edit == row.found_with)


class AUTODIRECTOR_UL_transitions(ListView):
    def draw_row(self, context: Any, layout: Any, holder: Any, key: str, index: int) -> None:
        item, row = getattr(holder, key)[index], layout.row(align=True)
        row.active = not item.ban
        row.label(icon="CANCEL" if item.ban else "GREASEPENCIL" if item.edit else "BLANK1")
        timings = [str(getattr(item, name) or "") for name in rows.TIMINGS]
        gap = f"{100 * item.gap:.1f}" if _is_current(item) else "" if item.ban else "?"
        _columns(row, context, item.name, timings, gap)


def draw_transitions(layout: Any, context: Any, owner: Any) -> None:
    find = f"autodirector.find_{owner.OWNER}_transitions"
    if not progress_bar(layout, find):
        layout.operator(find, icon="VIEWZOOM")
    if row := props.active(owner, "transitions"):
        column = layout.column(align=True)
        heading = column.row(align=True)
        heading.label(icon="BLANK1")
        _columns(heading, context, " From → To", [key.title() for key in rows.TIMINGS], "Gap cm")
        heading.label(icon="BLANK1")
        draw_list_view(column, "transitions", owner.OWNER, owner, "transitions", rows=6)
        _draw_transition(layout, context, owner, row)
    if has_preview(context.scene):
        layout.operator("autodirector.remove_preview", icon="X")


def _draw_transition(layout: Any, context: Any, owner: Any, row: Any) -> None:
    paragraph(layout, context, row.name)
    column, edit = layout.column(align=True), rows.edit_of(row)
    column.active = not row.ban
    for key in rows.TIMINGS:
        line = column.row(align=True)
        line.prop(row, key)
        line.label(icon="GREASEPENCIL" if key in edit else "BLANK1")
    layout.prop(row, "ban")
    if not row.ban and not _is_current(row):
        paragraph(layout, context, "Find again to update the other numbers.", "INFO")
    preview = f"autodirector.preview_{owner.OWNER}_transition"
    if not progress_bar(layout, preview):
        line = layout.row(align=True)
        line.operator(preview, text="Preview", icon="PLAY")
        line.operator(
            f"autodirector.reset_{owner.OWNER}_transition", text="Reset", icon="LOOP_BACK"
        )
