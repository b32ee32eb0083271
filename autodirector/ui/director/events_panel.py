"""The Events panel, and the overlay of predicted paths: what the director sees, and where."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import bpy
import numpy as np

from ... import api
from ...core.atomic_write import write_text
from ...core.progress import Work
from ...maths.arrays import Array, length
from ..base_operators import ModalOperator, SaveFileOperator, browse
from ..field_properties import file_property
from ..sidebar_properties import shown_choices, sidebar
from ..viewport_lines import Lines
from ..widgets import ClosedPanel, paragraph, progress_bar, rows_near_playhead
from .direct_panel import stored_film_or_none

ICONS = {
    "observed": "HIDE_OFF",
    "recognised": "LIGHT",
    "predicted": "TRACKING_FORWARDS",
    "marked": "MARKER_HLT",
}
# The last analysis, and the stored film that it is newer than. It is never saved. The key is the
# scene with its corrections of speakers, so that undoing one brings back the list before it.
_analyses: dict[tuple[int, str], tuple[api.Film, api.Film | None]] = {}
PATH_COLOUR = (0.2, 0.75, 1.0)
CROSS_SHARE = 0.03  # the arm of the cross at a path's end, as a share of its length
MIN_ALPHA = 0.3


def shown_film(context: Any) -> api.Film | None:
    stored = stored_film_or_none(context)
    analysis, older = _analyses.get(_analysis_key(context.scene), (stored, stored))
    return analysis if older is stored or older == stored else stored


def keep_analysis(scene: Any, film: api.Film) -> None:
    _analyses[_analysis_key(scene)] = film, stored_film_or_none(bpy.context)


def _analysis_key(scene: Any) -> tuple[int, str]:
    return scene.session_uid, repr(shown_choices(scene).speakers)


class AUTODIRECTOR_OT_analyse(ModalOperator):
    """List what happens in the scene, and what can be predicted, without changing it"""

    bl_idname = "autodirector.analyse"
    bl_label = "Analyse"
    bl_options = set()  # noqa: RUF012

    def work(self, context: Any) -> Work[None]:
        film = yield from api.analysing(scene := context.scene)
        keep_analysis(scene, film)
        self.report_result(film.warnings, f"Found {len(film.events)} events")


class AUTODIRECTOR_OT_go_to_event(bpy.types.Operator):
    """Go to the event's frame"""

    bl_idname = "autodirector.go_to_event"
    bl_label = "Go to Event"
    bl_options = {"INTERNAL"}  # noqa: RUF012

    frame: bpy.props.IntProperty(name="Frame", description="The event's frame")
    about: bpy.props.StringProperty(name="About", description="What the tooltip says")

    @classmethod
    def description(cls, context: Any, properties: Any) -> str:
        return str(properties.about)

    def execute(self, context: Any) -> Any:
        context.scene.frame_set(self.frame)
        return {"FINISHED"}


class AUTODIRECTOR_OT_save_timeline(SaveFileOperator):
    """Save a picture of the shots and the events on one timeline"""

    bl_idname = "autodirector.save_timeline"
    bl_label = "Save Timeline"
    ENDING = ".svg"

    filepath: file_property("The picture")

    @classmethod
    def disabled_reason(cls, context: Any) -> str:
        return "" if shown_film(context) else "Analyse or direct the scene first"

    def invoke(self, context: Any, event: Any) -> Any:
        self.filepath = self.filepath or "timeline.svg"
        return browse(self, context)

    def act(self, context: Any) -> None:
        film, path = shown_film(context), self.target()
        assert film
        write_text(path, api.timeline(film, context.scene))
        self.report({"INFO"}, f"Saved {path.name}")


class AUTODIRECTOR_PT_events(ClosedPanel):
    bl_label = "Events"

    def draw(self, context: Any) -> None:
        layout, chosen = self.form(), sidebar(context.scene)
        row = layout.row(align=True)
        if not progress_bar(row, "autodirector.analyse"):
            row.operator("autodirector.analyse", icon="VIEWZOOM")
            row.operator("autodirector.save_timeline", text="", icon="EXPORT")
        if film := shown_film(context):
            events = (e for e in film.events if e.kind != "talk")  # those are under Lines
            self._draw_list(context, [e for e in events if chosen.all_events or e.matters])
        layout.use_property_split = False
        column = layout.column(align=True)
        for key in ("all_events", "show_paths", "event_markers"):
            column.prop(chosen, key)

    def _draw_list(self, context: Any, events: list[api.Happening]) -> None:
        layout: Any = self.layout
        if not events:
            paragraph(layout, context, "Nothing stands out.")
            return
        events.sort(key=lambda event: event.cue)
        current, listed = rows_near_playhead(context, [event.cue for event in events])
        column = layout.column(align=True)
        for number in listed:
            event, row = events[number], column.split(factor=0.24, align=True)
            button = row.operator(
                "autodirector.go_to_event", text=str(event.cue), depress=number == current
            )
            button.frame, button.about = event.cue, _event_tooltip(event)
            row.label(text=event.words, icon=ICONS[event.source], translate=False)
        paragraph(layout.box(), context, _event_tooltip(events[current]))


def _event_tooltip(event: api.Happening) -> str:
    if event.probability is not None:
        return f"{event.words}. Predicted for frame {event.frame}, at {event.probability:.0%}"
    meaning = f", meaning {event.meaning}" * bool(event.meaning)
    return f"{event.words}. {event.source.capitalize()} on {event.start}-{event.end}{meaning}"


def predicted_lines(film: api.Film, frame: int) -> list[tuple[Array, float]]:
    """For each thing in flight, its latest prediction: [segment, 2, 3], and its probability."""
    latest = {
        event.objects[0]: event
        for event in sorted(film.events, key=lambda event: event.cue)
        if event.path and event.cue <= frame <= event.frame
    }
    lines = []
    for event in latest.values():
        path = np.array(event.path)
        arms = CROSS_SHARE * float(length(np.diff(path, axis=0)).sum()) * np.eye(3)
        cross = np.stack([path[-1] - arms, path[-1] + arms], axis=1)
        segments = np.r_[np.stack([path[:-1], path[1:]], axis=1), cross]
        lines.append((segments, event.probability or 0))
    return lines


def predicted_paths(context: Any) -> Iterator[Lines]:
    if sidebar(context.scene).show_paths and (film := shown_film(context)):
        for segments, probability in predicted_lines(film, context.scene.frame_current):
            yield segments, (*PATH_COLOUR, MIN_ALPHA + (1 - MIN_ALPHA) * probability)
