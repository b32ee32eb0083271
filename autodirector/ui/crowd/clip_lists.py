"""The lists of clips, labels, bones and transitions, and their buttons, for a group or a join."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any, ClassVar

import bpy

from ... import api
from ...api.clips import PREVIEW
from ...blender.crowd.store import stored_groups
from ...core.progress import Work
from ..base_operators import InstantOperator, ModalOperator
from ..widgets import paragraph, progress_bar
from . import property_helpers, row_properties
from .lists import ListView, draw_list_view, list_button
from .properties import OWNERS
from .recipe_tables import clip_set

NO_OWNER = {"group": "Add a group first", "join": "Select an armature, and press Set Up"}
ROOM_FOR_TIMINGS_PX = 400
HINTS = {"labels": ("Clip", "Label"), "bone_map": ("Body part", "Bone")}


def _has_preview(scene: Any) -> bool:
    with suppress(api.UserError):
        return PREVIEW in stored_groups(scene)
    return False


def _fill_rows(owner: Any, found: Sequence[api.Transition]) -> None:
    """Replace the owner's rows with the found transitions, and keep any that were edited."""
    chosen = getattr(property_helpers.active(owner, "transitions"), "name", "")
    by_pair = {(each.source, each.target): each for each in found}
    items = owner.transitions
    for index in reversed(range(len(items))):
        if not items[index].edit:
            items.remove(index)
    for pair in sorted(by_pair.keys() - {(row.source, row.target) for row in items}):
        row_properties.add_transition(owner, *pair)
    for place, name in enumerate(sorted(items.keys(), key=str.casefold)):
        items.move(items.keys().index(name, place), place)
    for row in items:
        if (each := by_pair.get((row.source, row.target))) and not each.ban:
            for key in row_properties.TIMINGS:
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
        banned = property_helpers.active(OWNERS[cls.OWNER](context), "transitions").ban
        return "This transition is banned" if banned else ""

    def work(self, context: Any) -> Work[None]:
        scene, owner = context.scene, OWNERS[self.OWNER](context)
        row = property_helpers.active(owner, "transitions")
        clips = clip_set(owner)
        frames = yield from api.previewing_transition(scene, clips, row.source, row.target)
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
        edited = property_helpers.active(OWNERS[cls.OWNER](context), "transitions").edit
        return "" if edited else "This transition has not been edited"

    def act(self, context: Any) -> None:
        property_helpers.active(OWNERS[self.OWNER](context), "transitions").edit = ""


def _for_each_owner(base: type, name: str) -> Iterator[type]:
    """`poll` cannot see an operator's properties, so a group and a join each have their own."""
    for owner in OWNERS:
        idname = name.format(owner)
        members = {"bl_idname": f"autodirector.{idname}", "OWNER": owner}
        yield type(f"AUTODIRECTOR_OT_{idname}", (base,), members)


CLASSES = (
    *_for_each_owner(FindTransitionsOperator, "find_{}_transitions"),
    *_for_each_owner(PreviewTransitionOperator, "preview_{}_transition"),
    *_for_each_owner(ResetTransitionOperator, "reset_{}_transition"),
)


class AUTODIRECTOR_OT_remove_preview(InstantOperator):
    """Remove the figure that plays the previewed transition. Until then it renders"""

    bl_idname = "autodirector.remove_preview"
    bl_label = "Remove Preview"

    @classmethod
    def disabled_reason(cls, context: Any) -> str:
        return "" if _has_preview(context.scene) else "No transition is being previewed"

    def act(self, context: Any) -> None:
        api.clear_crowd(context.scene, [PREVIEW])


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
        timings = [str(getattr(item, name) or "") for name in row_properties.TIMINGS]
        gap = f"{100 * item.gap:.1f}" if _is_current(item) else "" if item.ban else "?"
        _columns(row, context, item.name, timings, gap)


def draw_transitions(layout: Any, context: Any, owner: Any) -> None:
    find = f"autodirector.find_{owner.OWNER}_transitions"
    if not progress_bar(layout, find):
        layout.operator(find, icon="VIEWZOOM")
    if row := property_helpers.active(owner, "transitions"):
        column = layout.column(align=True)
        heading = column.row(align=True)
        heading.label(icon="BLANK1")
        _columns(
            heading,
            context,
            " From → To",
            [key.title() for key in row_properties.TIMINGS],
            "Gap cm",
        )
        heading.label(icon="BLANK1")
        draw_list_view(column, "transitions", owner.OWNER, owner, "transitions", rows=6)
        _draw_transition(layout, context, owner, row)
    if _has_preview(context.scene):
        layout.operator("autodirector.remove_preview", icon="X")


def _draw_transition(layout: Any, context: Any, owner: Any, row: Any) -> None:
    paragraph(layout, context, row.name)
    column, edit = layout.column(align=True), row_properties.edit_of(row)
    column.active = not row.ban
    for key in row_properties.TIMINGS:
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
        reset = f"autodirector.reset_{owner.OWNER}_transition"
        line.operator(reset, text="Reset", icon="LOOP_BACK")
