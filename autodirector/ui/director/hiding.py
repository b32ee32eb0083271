"""The Cast panel's controls for who is kept out of the picture when."""

from __future__ import annotations

from typing import Any

import bpy

from ... import api
from ...blender.records.sidebar_choices import ObjectRole, read_choices, write_choices
from ...core.schema import title
from ...model.events import KINDS
from ...model.hiding import SPEAKS, read_hide_note
from ..base_operators import InstantOperator

UNTIL = [
    ("frame", "A Frame", "Up to and including the last frame"),
    (SPEAKS, "It Speaks", "Until its first line"),
    *(
        (kind, title(kind), "Until the first such event: its own, or else anyone's")
        for kind in sorted(KINDS)
        if kind != "talk"
    ),
]


class AUTODIRECTOR_OT_hide_actor(InstantOperator):
    """Keep the active object out of the picture for a while, and then reveal it"""

    bl_idname = "autodirector.hide_actor"
    bl_label = "Don't Show Until..."

    first: bpy.props.IntProperty(name="From", description="The first frame on which it is hidden")
    until: bpy.props.EnumProperty(name="Until", description="What ends it", items=UNTIL)
    last: bpy.props.IntProperty(name="Last", description="The last frame on which it is hidden")

    @classmethod
    def disabled_reason(cls, context: Any) -> str:
        return "" if context.active_object else "Select an actor first"

    def invoke(self, context: Any, event: Any) -> Any:
        scene = context.scene
        self.first, self.last = scene.frame_start, max(scene.frame_current - 1, scene.frame_start)
        if scene.use_preview_range:
            self.first, self.last = scene.frame_preview_start, scene.frame_preview_end
        return context.window_manager.invoke_props_dialog(self)

    def draw(self, context: Any) -> None:
        layout: Any = self.layout
        layout.use_property_split = True
        for key in ("first", "until", "last")[: 2 + (self.until == "frame")]:
            layout.prop(self, key)

    def act(self, context: Any) -> None:
        until = str(self.last) if self.until == "frame" else self.until
        try:
            read_hide_note(f"{context.active_object.name}@{self.first}-{until}")
        except ValueError as fault:
            raise api.UserError(f"The note {fault}") from None
        choices = read_choices(context.scene)
        role = choices.roles.setdefault(context.active_object, ObjectRole())
        role.hidden = tuple(dict.fromkeys((*role.hidden, (self.first, until))))
        write_choices(context.scene, choices)


class AUTODIRECTOR_OT_unhide_actor(InstantOperator):
    """Let it be shown on these frames"""

    bl_idname = "autodirector.unhide_actor"
    bl_label = "Remove"

    name: bpy.props.StringProperty(name="Actor", description="The object")
    number: bpy.props.IntProperty(name="Number", description="Which of its spans, from 0")

    def act(self, context: Any) -> None:
        choices = read_choices(context.scene)
        for role in (role for obj, role in choices.roles.items() if obj.name == self.name):
            role.hidden = role.hidden[: self.number] + role.hidden[self.number + 1 :]
        write_choices(context.scene, choices)


def draw_hidden(layout: Any, name: str, role: ObjectRole) -> None:
    """A row for each span in which the object is hidden."""
    for number, (first, until) in enumerate(role.hidden):
        row = layout.row()
        row.label(text=f"    Hidden: {first}-{until}")
        drop = row.operator("autodirector.unhide_actor", text="", icon="X", emboss=False)
        drop.name, drop.number = name, number
