"""The panels for a written story, a shot plan, and replays."""

from __future__ import annotations

from typing import Any

import bpy

from ... import api
from ...blender.records.choices import read_choices
from ...blender.story.record import edited_in_story
from ...core.progress import Work
from ..base_operators import InstantOperator, ModalOperator, RemoveOperator
from ..director.direct_panel import SidebarPanel, film_of, paragraph, progress_bar
from ..sidebar_properties import choose_document, shown_choices, sidebar


def _staged(context: Any) -> api.StagedStory | None:
    try:
        return api.stored_story(context.scene)
    except api.UserError:
        return None


class AUTODIRECTOR_OT_stage(ModalOperator):
    """Build and animate the story, in place of the last one"""

    bl_idname = "autodirector.stage"
    bl_label = "Stage"

    @classmethod
    def objection(cls, context: Any) -> str:
        chosen = shown_choices(context.scene).source_of("story")
        return "" if chosen else "Choose a file or a Text block first"

    def work(self, context: Any) -> Work[api.StagedStory]:
        return api.staging_story(context.scene, read_choices(context.scene).source_of("story"))

    def done(self, result: api.StagedStory) -> None:
        self.tell(result.warnings, f"Staged {len(result.actions)} actions. Now press Direct")


class AUTODIRECTOR_OT_clear_story(RemoveOperator):
    """Remove what Stage made, and put back what it changed"""

    bl_idname = "autodirector.clear_story"
    bl_label = "Clear"

    @classmethod
    def objection(cls, context: Any) -> str:
        return "" if _staged(context) else "No story has been staged in this scene"

    def edited(self, context: Any) -> list[str]:
        return edited_in_story(context.scene)

    def act(self, context: Any) -> None:
        api.clear_story(context.scene)


class AUTODIRECTOR_OT_write_plan(InstantOperator):
    """Write the edit as a plan in a new Text block. Change it there, and press Direct"""

    bl_idname = "autodirector.write_plan"
    bl_label = "Edit as Plan"

    @classmethod
    def objection(cls, context: Any) -> str:
        return "" if film_of(context) else "This scene has not been directed"

    def act(self, context: Any) -> None:
        words = api.plan_text(api.stored_plan(context.scene))
        text = bpy.data.texts.new("plan.toml")
        text.from_string(words)
        text.cursor_set(0)
        choose_document(context.scene, "plan", text)
        self.report({"INFO"}, f"Open '{text.name}' in the Text Editor")


def _source(layout: Any, context: Any, kind: str) -> None:
    chosen = sidebar(context.scene)
    layout.prop(chosen, f"{kind}_file")
    layout.prop_search(chosen, f"{kind}_text", bpy.data, "texts")


class AUTODIRECTOR_PT_plan(SidebarPanel):
    bl_label = "Shot Plan"
    bl_parent_id = "AUTODIRECTOR_PT_direct"
    bl_options = {"DEFAULT_CLOSED"}  # noqa: RUF012

    def draw_header_preset(self, context: Any) -> None:
        if shown_choices(context.scene).source_of("plan"):
            self.form().label(text="In use ")

    def draw(self, context: Any) -> None:
        layout = self.form()
        _source(layout, context, "plan")
        layout.operator("autodirector.write_plan", icon="TEXT")


class AUTODIRECTOR_PT_replays(SidebarPanel):
    bl_label = "Replays and Highlights"
    bl_parent_id = "AUTODIRECTOR_PT_direct"
    bl_options = {"DEFAULT_CLOSED"}  # noqa: RUF012

    def draw(self, context: Any) -> None:
        layout, chosen = self.form(), sidebar(context.scene)
        layout.prop(chosen, "replays")
        row = layout.row()
        row.active = chosen.replays > 0
        row.prop(chosen, "replay_speed", text="Speed")
        layout.prop(chosen, "highlights_s")
        if (film := film_of(context)) and film.screen:
            paragraph(
                layout, context, "This edit plays in a sequencer scene of its own.", "SEQUENCE"
            )


class AUTODIRECTOR_PT_story(SidebarPanel):
    bl_label = "Story"
    bl_options = {"DEFAULT_CLOSED"}  # noqa: RUF012
    bl_order = 10

    def draw(self, context: Any) -> None:
        layout = self.form()
        _source(layout, context, "story")
        row = layout.row(align=True)
        if not progress_bar(row, "autodirector.stage"):
            split = row.split(factor=0.7, align=True)
            split.operator("autodirector.stage", icon="OUTLINER_OB_ARMATURE")
            split.operator("autodirector.clear_story")
        if staged := _staged(context):
            seconds = len(staged.frames) / staged.fps
            paragraph(layout, context, f"{', '.join(staged.roles)}; {seconds:.1f} s")
            for warning in staged.warnings:
                paragraph(layout, context, warning, "ERROR")


CLASSES = (
    AUTODIRECTOR_OT_stage,
    AUTODIRECTOR_OT_clear_story,
    AUTODIRECTOR_OT_write_plan,
    AUTODIRECTOR_PT_plan,
    AUTODIRECTOR_PT_replays,
    AUTODIRECTOR_PT_story,
)
