"""Draws the shots along the timeline, coloured by subject.

It is in animation time, as Blender's markers, keys and playhead line are.
"""

from __future__ import annotations

import colorsys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import bpy
import numpy as np

from ...blender.records.film import FilmRecord
from ...blender.timing import time_stretch_of
from ...model.played_shot import PlayedShot
from ...model.time_stretch import TimeStretch
from ..director.shots_panel import shown_pin, timeline_edit
from . import drawing
from .switches import switches

# At a UI scale of 1. The first three are what Blender has along the top and the bottom.
NUMBERS_PX, MARKERS_PX, SCROLL_BAR_PX = 20, 42, 10
HEIGHT_PX, LEAST_HEIGHT_PX, MARGIN_PX, GRIP_PX, GRAB_PX, NOTE_PX = 18, 10, 6, 2, 5, 4
PADLOCK_PX = 8
PADLOCK = ((0, -5, 8, 1), (1, 1, 2.5, 4), (5.5, 1, 7, 4), (2, 4, 6, 5.5))  # from its left middle
FIRST_HUE, HUE_STEP, SATURATION, VALUE = 0.58, 0.382, 0.55, 0.62  # the step keeps hues apart
NO_SUBJECT, TEXT, EDGE = (0.4, 0.4, 0.4, 1), (1, 1, 1, 1), (0.08, 0.08, 0.08, 1)
GRIP, LIT = (0.9, 0.9, 0.9, 1), (1, 0.7, 0.2, 1)

dragged: dict[int, int] = {}  # the frame of a cut that is being dragged, and where it has got to
_handlers: list[Any] = []


@dataclass(frozen=True)
class Track:
    """The track as it lies in one region, in that region's pixels."""

    record: FilmRecord
    shots: list[PlayedShot]
    stretch: TimeStretch
    first_time: float  # at the region's left edge
    frame_px: float  # for each animation frame
    bottom: float
    top: float

    def x_of(self, frame: int) -> float:
        """Where the scene frame starts; or, if it has a cut, where that cut's marker is."""
        is_cut = self.shots[0].start < frame <= self.shots[-1].end
        time = self.stretch.marker(frame) if is_cut else self.stretch.time(frame)
        return (time - self.first_time) * self.frame_px

    def cut_at(self, x: float, y: float) -> int | None:
        """The number of the shot whose opening cut is under this point."""
        reach = GRAB_PX * drawing.ui_scale()
        gaps = {n: abs(self.x_of(shot.start) - x) for n, shot in enumerate(self.shots) if n}
        near = [number for number, gap in gaps.items() if gap <= reach]
        return min(near, key=gaps.__getitem__) if near and self.bottom <= y <= self.top else None


def find_track(context: Any) -> Track | None:
    """None unless the region is a timeline's, and has a track to show."""
    area, region, scene = context.area, context.region, context.scene
    if not (area and area.ui_type == "TIMELINE" and region and region.type == "WINDOW"):
        return None
    record, shots = timeline_edit(context)
    if not (switches(scene).shot_track and record.film and shots):
        return None
    scale = drawing.ui_scale()
    # It sits on the markers' lane, and sinks into it if the timeline is too low for both.
    has_lane = context.space_data.show_markers
    floor = MARKERS_PX if has_lane else SCROLL_BAR_PX
    top = round(min((floor + HEIGHT_PX) * scale, region.height - NUMBERS_PX * scale))
    bottom = round(max(top - HEIGHT_PX * scale, SCROLL_BAR_PX * scale))
    left, right = (region.view2d.region_to_view(x, 0)[0] for x in (0, region.width))
    if top - bottom < LEAST_HEIGHT_PX * scale or right <= left:
        return None
    frame_px = region.width / (right - left)
    return Track(record, shots, time_stretch_of(scene), left, frame_px, bottom, top)


def subject_colour(subject: str, actors: Sequence[str]) -> drawing.Colour:
    if subject not in actors:
        return NO_SUBJECT
    hue = (FIRST_HUE + HUE_STEP * actors.index(subject)) % 1
    return (*colorsys.hsv_to_rgb(hue, SATURATION, VALUE), 1)


def _draw() -> None:
    context: Any = bpy.context
    if not (track := find_track(context)):
        return
    for shot in track.shots:
        start, stop = (dragged.get(frame, frame) for frame in (shot.start, shot.end + 1))
        if track.x_of(stop) > 0 and track.x_of(start) < context.region.width:
            _draw_shot(context, track, replace(shot, start=start, end=stop - 1))
    grip = GRIP_PX * drawing.ui_scale()
    for shot in track.shots[1:]:
        x = round(track.x_of(dragged.get(shot.start, shot.start)))
        drawing.boxes([(x - grip, track.bottom, x + grip, track.top)], EDGE)
        held = shot.start in dragged
        bottom, top = (0, context.region.height) if held else (track.bottom, track.top)
        drawing.boxes([(x - grip / 2, bottom, x + grip / 2, top)], LIT if held else GRIP)
    if context.space_data.show_markers and track.bottom < MARKERS_PX * drawing.ui_scale() - 1:
        _draw_covered_markers(context.scene, track)


def _draw_covered_markers(scene: Any, track: Track) -> None:
    """Those that are no cuts, which the track would hide."""
    for marker in (marker for marker in scene.timeline_markers if not marker.camera):
        x = (marker.frame - track.first_time) * track.frame_px
        drawing.pointer(
            x, track.bottom, NOTE_PX * drawing.ui_scale(), LIT if marker.select else GRIP
        )


def _draw_shot(context: Any, track: Track, shot: PlayedShot) -> None:
    """One bar; or for a travelling shot, one for each passage."""
    actors = track.record.film.actors if track.record.film else ()
    subjects = shot.planned.subjects if shot.planned else ()
    starts = {shot.start: subjects}
    for passage in shot.planned.passages if shot.planned else ():
        if passage.start <= shot.end:
            starts[max(passage.start, shot.start)] = (passage.subject,)
    for (start, shown), stop in zip(starts.items(), [*starts, shot.end + 1][1:], strict=True):
        left, right, lead = track.x_of(start), track.x_of(stop), "".join(shown[:1])
        drawing.boxes([(left, track.bottom, right, track.top)], subject_colour(lead, actors))
        opens = start == shot.start
        name = shot.camera.name if opens else ""
        texts = [f"{name}  {', '.join(shown)}".strip(), f"{name}  {lead}".strip(), name]
        locked = opens and bool(shown_pin(context.scene, track.record, shot.camera))
        _draw_caption(track, max(left, 0), min(right, context.region.width), texts, locked)


def _draw_caption(track: Track, left: float, right: float, texts: list[str], locked: bool) -> None:
    scale = drawing.ui_scale()
    x, y, right = left + MARGIN_PX * scale, (track.bottom + track.top) / 2, right - GRIP_PX * scale
    if locked and x + PADLOCK_PX * scale <= right:
        drawing.boxes((np.array(PADLOCK) * scale + (x, y, x, y)).tolist(), TEXT)
        x += (PADLOCK_PX + MARGIN_PX / 2) * scale
    drawing.label(texts, x, y, right - x, TEXT)


def show() -> None:
    editor = bpy.types.SpaceDopeSheetEditor
    _handlers.append(editor.draw_handler_add(_draw, (), "WINDOW", "POST_PIXEL"))


def hide() -> None:
    bpy.types.SpaceDopeSheetEditor.draw_handler_remove(_handlers.pop(), "WINDOW")
