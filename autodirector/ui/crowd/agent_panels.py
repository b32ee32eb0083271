"""The subpanels for a group's cues and its edits of single agents."""

from __future__ import annotations

from typing import Any

from ...core.schema import fields_of
from ..widgets import (
    progress_bar,
)
from . import props, recipe_tables
from .agent_edits import CHANGES
from .crowd_panel import GroupSubpanel, draw_picker
from .lists import ListView, list_button
from .properties import active_group


def draw_keys(layout: Any, row: Any, keys: Any) -> None:
    for key in keys:
        if (spec := fields_of(row.KIND)[key]).form == "object":
            draw_picker(layout, row, key, spec.label)
        else:
            layout.prop(row, key)


def draw_list(layout: Any, group: Any, key: str) -> Any:
    """Draw a group's list of cues or edits. Returns the active row."""
    row = layout.row()
    row.template_list("AUTODIRECTOR_UL_notes", key, group, key, group, f"{key}_index", rows=2)
    side = row.column(align=True)
    list_button(side, "add_row", group, key, icon="ADD")
    if getattr(group, key):
        button = list_button(side, "remove_row", group, key, icon="REMOVE")
        button.index = min(getattr(group, f"{key}_index"), len(getattr(group, key)) - 1)
    return props.active(group, key)


class AUTODIRECTOR_UL_notes(ListView):
    def draw_row(self, context: Any, layout: Any, holder: Any, key: str, index: int) -> None:
        layout.label(text=recipe_tables.row_summary(getattr(holder, key)[index]))


class AUTODIRECTOR_PT_crowd_cues(GroupSubpanel):
    bl_label = "Cues"

    def draw(self, context: Any) -> None:
        layout = self.form()
        if (cue := draw_list(layout, active_group(context), "cues")) is not None:
            unused = "frame" if cue.event or cue.zone else ""
            draw_keys(layout.column(), cue, [key for key in fields_of(cue.KIND) if key != unused])


class AUTODIRECTOR_PT_crowd_edits(GroupSubpanel):
    bl_label = "Edit One Agent"

    def draw(self, context: Any) -> None:
        layout = self.form()
        layout.operator("autodirector.pick_agent", icon="EYEDROPPER")
        if (edit := draw_list(layout, active_group(context), "edits")) is None:
            return
        buttons = layout.grid_flow(columns=2, align=True, row_major=True)
        for change, (label, _) in CHANGES.items():
            buttons.operator("autodirector.edit_agent", text=label).change = change
        draw_keys(layout.column(), edit, fields_of(edit.KIND))
        if not progress_bar(layout, "autodirector.edit_agent"):
            layout.operator("autodirector.edit_agent").change = "apply"
