"""The buttons that find, preview and reset transitions.

`poll` cannot see an operator's properties, so a group and a join each have their own operators.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, ClassVar

import bpy

from ... import api
from ...api.clips import PREVIEW
from ...blender.crowd.store import stored_groups
from ...core.progress import Work
from ..base_operators import InstantOperator, ModalOperator
from . import props, rows
from .properties import OWNERS
from .recipe_tables import clip_set

NO_OWNER = {"group": "Add a group first", "join": "Select an armature, and press Set Up"}


def has_preview(scene: Any) -> bool:
    try:
        return PREVIEW in stored_groups(scene)
    except api.UserError:
        return False


def _fill_rows(owner: Any, found: Sequence[api.Transition]) -> None:
    """Replace the owner's rows with the found transitions, and keep any that were edited."""
    chosen = getattr(props.active(owner, "transitions"), "name", "")
    by_pair = {(each.source, each.target): each for each in found}
    items = owner.transitions
    for index in reversed(range(len(items))):
        if not items[index].edit:
            items.remove(index)
    for pair in sorted(by_pair.keys() - {(row.source, row.target) for row in items}):
        rows.add_transition(owner, *pair)
    for place, name in enumerate(sorted(items.keys(), key=str.casefold)):
        items.move(items.keys().index(name, place), place)
    for row in items:
        if (each := by_pair.get((row.source, row.target))) and not each.ban:
            for key in rows.TIMINGS:
                setattr(row, f"found_{key}", getattr(each, key))
            row.gap, row.found_with = each.gap, row.edit
    owner.transitions_index = max(items.find(chosen), 0)


def _no_row_reason(kind: str, context: Any) -> str:
    if (owner := OWNERS[kind](context)) is None:
        return NO_OWNER[kind]
    return "" if owner.transitions else "Find the transitions first"


class FindTransitionsOperator(ModalOperator):
    OWNER: ClassVar[str]
    bl_label = "Find Transitions"
    bl_description = "List the best way from each clip to each other. Your edits are kept"

    @classmethod
    def disabled_reason(cls, context: Any) -> str:
        return "" if OWNERS[cls.OWNER](context) else NO_OWNER[cls.OWNER]

    def work(self, context: Any) -> Work[None]:
        owner = OWNERS[self.OWNER](context)
        _fill_rows(owner, (yield from api.listing_transitions(context.scene, clip_set(owner))))
        self.report({"INFO"}, f"Found {len(owner.transitions)} transitions")


class PreviewTransitionOperator(ModalOperator):
    OWNER: ClassVar[str]
    bl_label = "Preview Transition"
    bl_description = "Play this transition on a copy of the character, at the 3D cursor"

    @classmethod
    def disabled_reason(cls, context: Any) -> str:
        if reason := _no_row_reason(cls.OWNER, context):
            return reason
        banned = props.active(OWNERS[cls.OWNER](context), "transitions").ban
        return "This transition is banned" if banned else ""

    def work(self, context: Any) -> Work[None]:
        scene, owner = context.scene, OWNERS[self.OWNER](context)
        row = props.active(owner, "transitions")
        frames = yield from api.previewing_transition(
            scene, clip_set(owner), row.source, row.target
        )
        scene.frame_set(frames.start)
        self.report({"INFO"}, f"The preview is at the 3D cursor, frames {frames[0]}-{frames[-1]}")
        screen = None if bpy.app.background else bpy.context.screen
        if screen and not screen.is_animation_playing:
            bpy.ops.screen.animation_play()


class ResetTransitionOperator(InstantOperator):
    OWNER: ClassVar[str]
    bl_label = "Reset Transition"
    bl_description = "Forget your edits to this transition"

    @classmethod
    def disabled_reason(cls, context: Any) -> str:
        if reason := _no_row_reason(cls.OWNER, context):
            return reason
        edited = props.active(OWNERS[cls.OWNER](context), "transitions").edit
        return "" if edited else "This transition has not been edited"

    def act(self, context: Any) -> None:
        props.active(OWNERS[self.OWNER](context), "transitions").edit = ""


class AUTODIRECTOR_OT_find_group_transitions(FindTransitionsOperator):
    bl_idname, OWNER = "autodirector.find_group_transitions", "group"


class AUTODIRECTOR_OT_find_join_transitions(FindTransitionsOperator):
    bl_idname, OWNER = "autodirector.find_join_transitions", "join"


class AUTODIRECTOR_OT_preview_group_transition(PreviewTransitionOperator):
    bl_idname, OWNER = "autodirector.preview_group_transition", "group"


class AUTODIRECTOR_OT_preview_join_transition(PreviewTransitionOperator):
    bl_idname, OWNER = "autodirector.preview_join_transition", "join"


class AUTODIRECTOR_OT_reset_group_transition(ResetTransitionOperator):
    bl_idname, OWNER = "autodirector.reset_group_transition", "group"


class AUTODIRECTOR_OT_reset_join_transition(ResetTransitionOperator):
    bl_idname, OWNER = "autodirector.reset_join_transition", "join"


class AUTODIRECTOR_OT_remove_preview(InstantOperator):
    """Remove the figure that plays the previewed transition. Until then it renders"""

    bl_idname = "autodirector.remove_preview"
    bl_label = "Remove Preview"

    @classmethod
    def disabled_reason(cls, context: Any) -> str:
        return "" if has_preview(context.scene) else "No transition is being previewed"

    def act(self, context: Any) -> None:
        api.clear_crowd(context.scene, [PREVIEW])
