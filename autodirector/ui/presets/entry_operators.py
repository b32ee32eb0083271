"""The buttons that add and drop shots, patterns, meanings and steps."""

from __future__ import annotations

import re
from typing import Any

import bpy

from ...core.errors import UserError
from ...core.limits import MAX_PATTERN_STEPS
from ...core.names import fold_key
from ..base_operators import HIDDEN, DialogOperator, InstantOperator
from .editor_state import (
    pattern_steps,
    revert_entry,
    select_entry,
    selected_entry,
    set_pattern_steps,
    set_value,
    value_at,
)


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
        if value_at(scene, (self.table, name)) is not None:
            raise UserError(f"There is a {self.table} called '{name}' already.")
        set_value(
            scene,
            (self.table, name),
            value_at(scene, (self.table, selected_entry(scene, self.table))),
        )
        select_entry(scene, self.table, name)
        if self.table == "shot":
            self.report({"INFO"}, f'To use it, put {{ shot = "{name}" }} in a tree')


class AUTODIRECTOR_OT_revert_entry(EntryOperatorMixin, InstantOperator):
    """Drop the unsaved changes to this one, or all of it if it is new"""

    bl_idname = "autodirector.revert_entry"
    bl_label = "Revert"

    def act(self, context: Any) -> None:
        revert_entry(context.scene, self.table, selected_entry(context.scene, self.table))


class AUTODIRECTOR_OT_add_step(InstantOperator):
    """Add a step to the end of the pattern"""

    bl_idname = "autodirector.add_pattern_step"
    bl_label = "Add Step"

    @classmethod
    def disabled_reason(cls, context: Any) -> str:
        full = len(pattern_steps(context.scene)) >= MAX_PATTERN_STEPS
        return f"A pattern has at most {MAX_PATTERN_STEPS} steps" if full else ""

    def act(self, context: Any) -> None:
        set_pattern_steps(
            context.scene, [*pattern_steps(context.scene), {"state": ["still"], "seconds": 1}]
        )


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
        set_pattern_steps(
            context.scene, [step for at, step in enumerate(steps) if at != self.number]
        )
