"""The Preset Editor's panels, and the buttons that add and drop their entries and steps."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Iterable
from typing import Any

import bpy

from ...api.presets import unsaved_changes
from ...blender.records.sidebar_choices import NON_PRESET_SETTINGS, read_choices, write_choices
from ...core.errors import UserError
from ...core.limits import MAX_PATTERN_STEPS
from ...core.names import fold_key
from ...core.schema import title
from ...model.events import KINDS
from ...model.settings import SETTING_FIELDS
from ...model.shots import DIRECTIONS, MOVES
from ..base_operators import HIDDEN, DialogOperator, InstantOperator
from ..sidebar_properties import shown_choices, sidebar
from ..widgets import ClosedPanel, paragraph
from . import properties
from .file_operators import has_unsaved_text
from .properties import EXPECTED, edited_preset, fields, pattern_steps, selected_entry

FAULTS_SHOWN = 3


class EntryOperatorMixin:
    table: bpy.props.StringProperty(
        description="shot, pattern or meaning", default="shot", options=HIDDEN
    )


class AUTODIRECTOR_OT_copy_entry(EntryOperatorMixin, DialogOperator):
    """Add a copy of this one to the preset"""

    bl_idname = "autodirector.copy_entry"
    bl_label = "Add a Copy"

    name: bpy.props.StringProperty(
        name="Name", description="By which trees refer to it", options={"SKIP_SAVE"}
    )

    def act(self, context: Any) -> None:
        scene, name = context.scene, fold_key(self.name)
        if not re.fullmatch(r"\w+", name):
            raise UserError("Give it a name of letters, digits and spaces.")
        if properties.value_at(scene, (self.table, name)) is not None:
            raise UserError(f"There is a {self.table} called '{name}' already.")
        original = properties.value_at(scene, (self.table, selected_entry(scene, self.table)))
        properties.set_value(scene, (self.table, name), original)
        properties.select_entry(scene, self.table, name)
        if self.table == "shot":
            self.report({"INFO"}, f'To use it, put {{ shot = "{name}" }} in a tree')


class AUTODIRECTOR_OT_revert_entry(EntryOperatorMixin, InstantOperator):
    """Drop the unsaved changes to this one, or all of it if it is new"""

    bl_idname = "autodirector.revert_entry"
    bl_label = "Revert"

    def act(self, context: Any) -> None:
        choices = read_choices(context.scene)
        choices.edits.get(self.table, {}).pop(selected_entry(context.scene, self.table), None)
        choices.edits = {key: each for key, each in choices.edits.items() if each}
        write_choices(context.scene, choices)


class AUTODIRECTOR_OT_add_step(InstantOperator):
    """Add a step to the end of the pattern"""

    bl_idname = "autodirector.add_pattern_step"
    bl_label = "Add Step"

    @classmethod
    def disabled_reason(cls, context: Any) -> str:
        full = len(pattern_steps(context.scene)) >= MAX_PATTERN_STEPS
        return f"A pattern has at most {MAX_PATTERN_STEPS} steps" if full else ""

    def act(self, context: Any) -> None:
        steps = [*pattern_steps(context.scene), {"state": ["still"], "seconds": 1}]
        properties.set_pattern_steps(context.scene, steps)


class AUTODIRECTOR_OT_remove_step(InstantOperator):
    """Remove this step from the pattern"""

    bl_idname = "autodirector.remove_pattern_step"
    bl_label = "Remove Step"

    number: bpy.props.IntProperty(description="The step, counted from 0", options=HIDDEN)

    @classmethod
    def disabled_reason(cls, context: Any) -> str:
        return "" if len(pattern_steps(context.scene)) > 1 else "A pattern needs one step"

    def act(self, context: Any) -> None:
        steps = pattern_steps(context.scene)
        kept = [step for at, step in enumerate(steps) if at != self.number]
        properties.set_pattern_steps(context.scene, kept)


class AUTODIRECTOR_PT_preset(ClosedPanel):
    bl_label = "Preset Editor"
    bl_parent_id = "AUTODIRECTOR_PT_direction"

    def draw_header_preset(self, context: Any) -> None:
        if edited_preset(context.scene).fault:
            self.form().label(text="", icon="ERROR")
        elif unsaved_changes(shown_choices(context.scene)) or has_unsaved_text(context.scene):
            self.form().label(text="Unsaved ")

    def draw(self, context: Any) -> None:
        layout, scene = self.form(), context.scene
        preset = edited_preset(scene)
        if chosen := preset.chosen:
            bases = [each.file.stem for each in reversed(chosen.saved[:-1]) if each.file]
            lineage = [chosen.name, *bases] if chosen.file else [f"{chosen.name}, as recorded"]
            paragraph(layout, context, ", based on ".join(lineage[:2]), "PRESET")
            for warning in chosen.warnings:
                paragraph(layout, context, warning, "INFO")
        for fault in preset.fault.splitlines()[:FAULTS_SHOWN]:
            paragraph(layout, context, fault, "ERROR")
        if changed := unsaved_changes(shown_choices(scene)):
            names = ", ".join(
                SETTING_FIELDS[name].label
                if table == "settings" and name in SETTING_FIELDS
                else title(name)
                for table, entries in changed.items()
                for name in entries
            )
            paragraph(layout, context, f"Changed: {textwrap.shorten(names, 120)}")
        if has_unsaved_text(scene):
            paragraph(layout, context, "The Text Editor's changes count once saved.", "TEXT")
        column = layout.column(align=True)
        row = column.row(align=True)
        for operator in ("save_preset", "save_preset_as", "revert_preset"):
            row.operator(f"autodirector.{operator}")
        row = column.row(align=True)
        row.operator("autodirector.share_preset", icon="EXPORT")
        row.operator("autodirector.add_preset", icon="IMPORT")
        row.operator("autodirector.open_presets", text="", icon="FILE_FOLDER")


class PresetSubpanel(ClosedPanel):
    bl_parent_id = "AUTODIRECTOR_PT_preset"

    def entry(self, context: Any, table: str) -> Any:
        """Draws the menu of a table's entries, and gives the layout for the one on show."""
        layout, scene = self.form(), context.scene
        row = layout.row(align=True)
        row.prop(fields(scene), table, text="")
        row.operator("autodirector.copy_entry", text="", icon="DUPLICATE").table = table
        if selected_entry(scene, table) in shown_choices(scene).edits.get(table, ()):
            row.operator("autodirector.revert_entry", text="", icon="LOOP_BACK").table = table
        return layout.column()


def _toggles(layout: Any, owner: Any, name: str, names: Iterable[str]) -> None:
    layout.label(text=owner.bl_rna.properties[name].name)
    grid = layout.grid_flow(row_major=True, columns=2, even_columns=True, align=True)
    grid.use_property_split = False
    for index, each in enumerate(names):
        grid.prop(owner, name, index=index, text=title(each), toggle=True)


class AUTODIRECTOR_PT_preset_settings(PresetSubpanel):
    bl_label = "Settings"

    def draw(self, context: Any) -> None:
        column, owner = self.form().column(), sidebar(context.scene)
        for key in SETTING_FIELDS:
            if key not in NON_PRESET_SETTINGS and key in owner.bl_rna.properties:
                column.prop(owner, key)


class AUTODIRECTOR_PT_preset_interest(PresetSubpanel):
    bl_label = "Interest"

    def draw(self, context: Any) -> None:
        column, owner = self.form().column(align=True), fields(context.scene)
        for kind in sorted(KINDS):
            column.prop(owner, f"interest_{kind}", slider=True)


class AUTODIRECTOR_PT_preset_shots(PresetSubpanel):
    bl_label = "Kinds of Shot"

    def draw(self, context: Any) -> None:
        column, owner = self.entry(context, "shot"), fields(context.scene)
        for key in ("size", "cast", "angle", "lens_mm", "fstop", "waits", "silhouette"):
            column.prop(owner, f"shot_{key}")
        _toggles(column, owner, "shot_directions", DIRECTIONS)
        _toggles(column, owner, "shot_moves", MOVES)


class AUTODIRECTOR_PT_preset_patterns(PresetSubpanel):
    bl_label = "Patterns"

    def draw(self, context: Any) -> None:
        layout, owner = self.entry(context, "pattern"), fields(context.scene)
        layout.prop(owner, "pattern_enabled")
        column = layout.column()
        column.active = owner.pattern_enabled
        for key in ("phrase", "meaning", "interest", "similarity"):
            column.prop(owner, f"pattern_{key}")
        for number in range(min(len(pattern_steps(context.scene)), EXPECTED)):
            step = column.column(align=True)
            step.use_property_split = False
            step.prop(owner, f"state_{number}", text="")
            row = step.row(align=True)
            row.prop(owner, f"seconds_{number}")
            row.operator("autodirector.remove_pattern_step", text="", icon="X").number = number
            column.separator(factor=0.5)
        column.operator("autodirector.add_pattern_step", icon="ADD")
        column.prop(owner, f"state_{EXPECTED}", text="Expect")
        if getattr(owner, f"state_{EXPECTED}"):
            column.prop(owner, f"seconds_{EXPECTED}", text="Within")
            column.prop(owner, "pattern_chance")


class AUTODIRECTOR_PT_preset_meanings(PresetSubpanel):
    bl_label = "Meanings"

    def draw(self, context: Any) -> None:
        column, owner = self.entry(context, "meaning"), fields(context.scene)
        for key in ("length", "closer", "angle"):
            column.prop(owner, f"meaning_{key}")
        _toggles(column, owner, "meaning_moves", MOVES)


class AUTODIRECTOR_PT_preset_trees(PresetSubpanel):
    bl_label = "Trees"

    def draw(self, context: Any) -> None:
        column = self.form().column()
        column.operator_menu_enum("autodirector.edit_tree", "tree", icon="NODETREE")
        column.operator("autodirector.open_preset", icon="TEXT")
