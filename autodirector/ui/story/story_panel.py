"""The Story panel and its operators."""

from __future__ import annotations

from typing import Any

from ... import api
from ...blender.records.sidebar_choices import read_choices
from ...blender.story.record import edited_in_story
from ...core.progress import Work
from ..base_operators import ModalOperator, RemoveOperator
from ..sidebar_properties import shown_choices
from ..widgets import FirstPanel, draw_document_picker, paragraph, progress_bar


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
    def disabled_reason(cls, context: Any) -> str:
        chosen = shown_choices(context.scene).source_of("story")
        return "" if chosen else "Choose a file or a Text block first"

    def work(self, context: Any) -> Work[None]:
        story = read_choices(context.scene).source_of("story")
        staged = yield from api.staging_story(context.scene, story)
        success = f"Staged {len(staged.actions)} actions. Now press Direct, under Film"
        self.report_result(staged.warnings, success)


class AUTODIRECTOR_OT_clear_story(RemoveOperator):
    """Remove what Stage made, and put back what it changed"""

    bl_idname = "autodirector.clear_story"
    bl_label = "Clear"

    @classmethod
    def disabled_reason(cls, context: Any) -> str:
        return "" if _staged(context) else "No story has been staged in this scene"

    def edited(self, context: Any) -> list[str]:
        return edited_in_story(context.scene)

    def act(self, context: Any) -> None:
        api.clear_story(context.scene)


class AUTODIRECTOR_PT_story(FirstPanel):
    bl_label = "Story"
    page = "STORY"

    def draw(self, context: Any) -> None:
        layout = self.form()
        draw_document_picker(layout, context, "story")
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
