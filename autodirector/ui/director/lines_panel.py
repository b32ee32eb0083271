"""The Lines panel, under Events: the subtitles, who speaks when, and correcting that."""

from __future__ import annotations

from typing import Any

import bpy

from ... import api
from ...api.speech import with_speaker
from ...blender.records.sidebar_choices import read_choices, write_choices
from ...model.speech import CORRECTED, LIP_SYNC, SOUND, SUBTITLES
from ..base_operators import HIDDEN, InstantOperator
from ..sidebar_properties import shown_choices, sidebar
from ..widgets import SidebarPanel, paragraph, rows_near_playhead
from .events_panel import keep_analysis, shown_film

ORIGINS = {
    LIP_SYNC: ("SHAPEKEY_DATA", "Found in the lip sync"),
    SOUND: ("SOUND", "Found in the sound"),
    SUBTITLES: ("FILE_TEXT", "Found in the subtitles"),
    CORRECTED: ("CHECKMARK", "Corrected by you"),
    "": ("MARKER_HLT", "Marked, or from the story"),
}


def _shown_lines(context: Any) -> list[api.Happening]:
    events = film.events if (film := shown_film(context)) else ()
    return sorted((event for event in events if event.kind == "talk"), key=lambda e: e.start)


def _about(line: api.Happening) -> str:
    said = f": \u201c{line.said}\u201d" if line.said else ""
    return f"{line.words}{said}. {ORIGINS[line.evidence][1]}, on {line.start}-{line.end}"


class LineOperator(InstantOperator):
    """The base of operators on one line, which its first frame and its speaker identify."""

    frame: bpy.props.IntProperty(name="Frame", description="The line's first frame", options=HIDDEN)
    was: bpy.props.StringProperty(name="Was", description="Its speaker so far", options=HIDDEN)


class AUTODIRECTOR_OT_choose_speaker(LineOperator):
    """Say who really speaks this line"""

    bl_idname = "autodirector.choose_speaker"
    bl_label = "Who Speaks?"
    bl_options = {"INTERNAL"}  # noqa: RUF012

    def invoke(self, context: Any, event: Any) -> Any:
        frame, was, film = self.frame, self.was, shown_film(context)

        def draw(menu: Any, context: Any) -> None:
            for name in (*(film.actors if film else ()), ""):
                icon = "RADIOBUT_ON" if name == was else "RADIOBUT_OFF"
                look = {"text": name or "Nobody", "icon": icon if name else "X", "translate": False}
                button = menu.layout.operator("autodirector.correct_speaker", **look)
                button.frame, button.was, button.speaker = frame, was, name

        context.window_manager.popup_menu(draw, title=self.bl_label)
        return {"INTERFACE"}

    def act(self, context: Any) -> None:
        raise api.UserError("This only opens a menu. Use autodirector.correct_speaker.")


class AUTODIRECTOR_OT_correct_speaker(LineOperator):
    """Give the line to this actor, or to nobody if it is no speech. Then direct again"""

    bl_idname = "autodirector.correct_speaker"
    bl_label = "Correct Speaker"

    speaker: bpy.props.StringProperty(
        name="Speaker", description="An actor, or empty for nobody", options=HIDDEN
    )

    def act(self, context: Any) -> None:
        film, wanted = shown_film(context), (self.frame, self.was)
        lines = [line for line in _shown_lines(context) if (line.start, line.objects[0]) == wanted]
        if not (film and lines):
            raise api.UserError(f"No line of '{self.was}' starts on frame {self.frame}.")
        if self.speaker != self.was:
            is_analysis = not film.shots
            api.correct_speaker(context.scene, lines[0], self.speaker or None)
            if is_analysis:
                keep_analysis(context.scene, with_speaker(film, lines[0], self.speaker))
            self.report({"INFO"}, "The cameras will follow this from the next Direct")


class AUTODIRECTOR_OT_forget_speakers(InstantOperator):
    """Drop all corrections of who speaks. Then analyse or direct again"""

    bl_idname = "autodirector.forget_speakers"
    bl_label = "Forget Corrections"

    def act(self, context: Any) -> None:
        choices = read_choices(context.scene)
        choices.speakers = []
        write_choices(context.scene, choices)


class AUTODIRECTOR_PT_lines(SidebarPanel):
    bl_label = "Lines"
    bl_parent_id = "AUTODIRECTOR_PT_events"

    def draw(self, context: Any) -> None:
        layout, chosen = self.form(), sidebar(context.scene)
        layout.prop(chosen, "subtitles_file", text="Subtitles")
        layout.prop_search(chosen, "subtitles_text", bpy.data, "texts")
        if lines := _shown_lines(context):
            self._draw_list(context, lines)
        elif shown_film(context):
            paragraph(layout, context, "No lip sync, named sound or subtitles say who speaks.")
        if shown_choices(context.scene).speakers:
            layout.operator("autodirector.forget_speakers", icon="LOOP_BACK")

    def _draw_list(self, context: Any, lines: list[api.Happening]) -> None:
        layout: Any = self.layout
        current, listed = rows_near_playhead(context, [line.start for line in lines])
        column = layout.column(align=True)
        for number in listed:
            line, row = lines[number], column.split(factor=0.2, align=True)
            button = row.operator(
                "autodirector.go_to_event", text=str(line.start), depress=number == current
            )
            button.frame, button.about = line.start, _about(line)
            row = row.split(factor=0.5, align=True) if any(each.said for each in lines) else row
            look = {"text": line.objects[0], "icon": ORIGINS[line.evidence][0], "translate": False}
            if line.evidence:
                button = row.operator("autodirector.choose_speaker", **look)
                button.frame, button.was = line.start, line.objects[0]
            else:
                row.label(**look)
            if line.said:
                row.label(text=f" {line.said}", translate=False)
        paragraph(layout.box(), context, _about(lines[current]))
