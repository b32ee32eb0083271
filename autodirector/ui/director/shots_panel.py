"""The shot list, and the tools that work on the shot under the playhead."""

from __future__ import annotations

from typing import Any

import bpy

from ... import api
from ...blender.read.current_film import as_shot, plays_past_keys, timeline_shots
from ...blender.read.timeline import picture_aspect
from ...blender.records.film import FilmRecord, pin_of, read_film_record
from ...blender.timing import frame_rate
from ...director.camera.directed_moves import DEFAULT_PACE
from ...formats.plans.shot_changes import shot_request
from ...model.plan import ANGULAR_MOVES, DIRECTED_MOVES
from ...model.played_shot import PlayedShot
from ...model.shots import SIZE_LABELS
from ..dragging import DragOperator
from ..picture_buttons import PictureBox, fixed_column, gap, panel_units
from ..sidebar_properties import sidebar
from ..widgets import (
    ROWS_LISTED,
    TEXT_SCALE_Y,
    ClosedPanel,
    SidebarPanel,
    paragraph,
    progress_bar,
    rows_near_playhead,
)
from . import pictures
from .take_grid import draw_grid, grid_at_playhead

PICTURES_LISTED, PICTURE_SHARE = 5, 0.42  # the second is of the panel's width
MIN_ROW_UNITS, MAX_PICTURE_UNITS = 2.8, 4  # heights, in buttons
HIGH_DEG, RAISED_DEG, LOW_DEG = 20, 8, -6  # of looking down, past which the panel says so
RETAKE_OPERATORS = (
    *(f"set_shot_{key}" for key in ("subject", "size", "angle", "lens", "move")),
    *(f"set_shot_{key}" for key in ("pace", "ease", "shoulder", "side", "nudge")),
    *("step_take", "split_shot", "merge_shots", "reshoot", "refit_shot"),
)
EASE_LABELS = {"in_out": "In and out", "in": "In", "out": "Out", "linear": "None"}
NUDGE_ICONS = {
    "further_left": "TRIA_LEFT",
    "further_right": "TRIA_RIGHT",
    "less_headroom": "TRIA_UP",
    "more_headroom": "TRIA_DOWN",
}
# By why a shot is kept: its icon, and a note.
PINS = {
    "": ("UNLOCKED", ""),
    "locked": ("LOCKED", ""),
    "redone": ("LOCKED", ""),
    "edited": ("GREASEPENCIL", "Kept, as you edited it."),
    "own": ("USER", ""),
}


def timeline_edit(context: Any) -> tuple[FilmRecord, list[PlayedShot]]:
    """The film record and the shots that markers cut. It never raises, since it is for drawing."""
    scene = context.scene
    try:
        record = read_film_record(scene)
    except api.UserError:
        return FilmRecord(), []
    has_cuts = any(marker.camera for marker in scene.timeline_markers)
    return record, timeline_shots(scene, record) if has_cuts else []


_pins: dict[tuple[Any, ...], str] = {}


def shown_pin(scene: Any, record: FilmRecord, camera: Any) -> str:
    """Why a camera is kept, cached until the depsgraph changes: finding edits is slow."""
    if _forget_pins not in (handlers := bpy.app.handlers.depsgraph_update_post):
        _forget_pins()  # opening a file drops the handler
        handlers.append(_forget_pins)
    cuts = [(m.name, m.frame) for m in scene.timeline_markers if m.camera == camera]
    key = (scene.session_uid, camera.session_uid, camera.name, record.cameras.get(camera), *cuts)
    if key not in _pins:
        _pins[key] = pin_of(scene, record, camera)
    return _pins[key]


def _forget_pins(*_: Any) -> None:
    if not DragOperator.active:
        _pins.clear()


def shot_at_playhead(context: Any) -> tuple[FilmRecord, PlayedShot | None]:
    record, played = timeline_edit(context)
    frame = context.scene.frame_current
    return record, next((each for each in played if each.start <= frame <= each.end), None)


def angle_word(shot: api.Shot) -> str:
    down = shot.angle_deg
    if down > RAISED_DEG:
        return "high" if down > HIGH_DEG else "raised"
    return "low" if down < LOW_DEG else "eye"


def as_label(word: str) -> str:
    return word.replace("_", " ").capitalize()


def notes_of(scene: Any, shot: api.Shot) -> api.Fragment:
    """What has been asked of a shot. It never raises, since it is for drawing."""
    try:
        return shot_request(shot, frame_rate(scene)).fragments[0]
    except api.UserError:
        return api.Fragment()


def _draw_framing(column: Any, shot: api.Shot, asked: api.Fragment) -> None:
    """A row for each thing that can be asked of a shot."""

    def row(label: str) -> Any:
        split = column.split(factor=0.3, align=True)
        split.label(text=label)
        return split.row(align=True)

    def menu(cell: Any, key: str, text: str) -> None:
        cell.operator_menu_enum(f"autodirector.set_shot_{key}", "value", text=text, translate=False)

    menu(row("Subject"), "subject", ", ".join(shot.subjects) or "None")
    menu(row("Size"), "size", SIZE_LABELS[shot.size].capitalize())
    menu(row("Angle"), "angle", angle_word(shot).capitalize())
    menu(row("Lens"), "lens", f"{shot.lens_mm:.4g} mm")
    directed = asked.move in DIRECTED_MOVES
    menu(row("Move"), "move", as_label(str(asked.move) if directed else shot.move))
    if directed:
        amount, cell = asked.amount or DEFAULT_PACE, row("Amount")
        units = "\N{DEGREE SIGN}" if asked.move_kind in ANGULAR_MOVES else " m"
        menu(cell, "pace", as_label(amount) if isinstance(amount, str) else f"{amount:g}{units}")
        cell.operator("autodirector.measure_move", text="", icon="DRIVER_DISTANCE")
        menu(row("Ease"), "ease", EASE_LABELS[asked.ease or "in_out"])
    menu(row("Over"), "shoulder", shot.over or "Nobody")
    menu(row("Side"), "side", as_label(asked.side or "either"))
    place = "{:.2f}, {:.2f}".format(*shot.screen) if shot.screen else "Place..."
    places, nudges = row("Screen"), row("")
    places.operator("autodirector.place_subject", text=place)
    places.enabled = nudges.enabled = bool(shot.subjects)
    for nudge, icon in NUDGE_ICONS.items():
        nudges.column(align=True).operator(
            "autodirector.set_shot_nudge", text=" ", icon=icon
        ).value = nudge
    row("Roll").operator("autodirector.roll_shot", text=f"{asked.roll or 0:g}\N{DEGREE SIGN}")


def _draw_pictures(layout: Any, context: Any, shots: list[PlayedShot]) -> list[Any]:
    """The shots' pictures, one above another. Returns the cell beside each."""
    aspect, width = picture_aspect(context.scene), panel_units(context)
    box = PictureBox(min(PICTURE_SHARE * width, MAX_PICTURE_UNITS * max(aspect, 1)), aspect)
    split, pitch = layout.split(factor=box.side / width), max(box.height, MIN_ROW_UNITS)
    left, right = split.column(align=True), split.column(align=True)
    gap(right, box.margin)
    for shot in shots:
        place = fixed_column(left, pitch)
        icon, place.active = pictures.shot_picture(context.scene, shot)
        box.hang(place, icon)
        gap(place, box.margin)
        box.button(place, icon, "autodirector.go_to_shot").frame = shot.start
    return [fixed_column(right, pitch) for _ in shots]


def _draw_row(
    lines: Any, scene: Any, record: FilmRecord, played: PlayedShot, playing: bool, pictured: bool
) -> None:
    """A shot's name, length, subject and padlock; and beside a picture, its size."""
    shot, top = as_shot(played), lines.row(align=True)
    split = top.split(factor=0.55 if pictured else 0.35, align=True)
    go = split.operator(
        "autodirector.go_to_shot", text=shot.camera, depress=playing, translate=False
    )
    go.frame = played.start
    seconds = f" {played.length / frame_rate(scene):.1f} s"
    subject = ", ".join(shot.subjects) or ("The crowd" if shot.agents else "The set")
    subject = subject if played.planned else "Your camera"
    split.label(text=seconds if pictured else f"{seconds}  {subject}", translate=False)
    pin = shown_pin(scene, record, played.camera)
    lock = top.operator("autodirector.lock_shot", text="", icon=PINS[pin][0], emboss=False)
    lock.frame, lock.locked = played.start, not pin
    if pictured:
        words = lines.column(align=True)
        words.scale_y = TEXT_SCALE_Y
        words.label(text=subject, translate=False)
        words.label(text=SIZE_LABELS[shot.size].capitalize() if played.planned else "")


def _draw_paging(layout: Any, played: list[PlayedShot], listed: range) -> None:
    """Which shots are listed, between buttons that go to the next ones out of sight."""
    row = layout.row(align=True)

    def button(number: int, icon: str) -> None:
        cell = row.row(align=True)
        cell.enabled = 0 <= number < len(played)
        go = cell.operator("autodirector.go_to_shot", text="", icon=icon)
        go.frame = played[number % len(played)].start

    button(listed.start - 1, "TRIA_UP")
    button(listed.stop, "TRIA_DOWN")
    row.label(text=f"  Shots {listed.start + 1}-{listed.stop} of {len(played)}")


class AUTODIRECTOR_PT_shots(SidebarPanel):
    bl_label = "Shots"

    @classmethod
    def poll(cls, context: Any) -> bool:
        return super().poll(context) and bool(timeline_edit(context)[1])

    @classmethod
    def unregister(cls) -> None:
        if _forget_pins in bpy.app.handlers.depsgraph_update_post:
            bpy.app.handlers.depsgraph_update_post.remove(_forget_pins)

    def draw_header_preset(self, context: Any) -> None:
        layout: Any = self.layout
        layout.prop(sidebar(context.scene), "show_pictures", text="", icon="IMAGE_DATA")
        layout.separator(factor=0.5)

    def draw(self, context: Any) -> None:
        layout, (record, played) = self.form(), timeline_edit(context)
        pictured, grid = sidebar(context.scene).show_pictures, grid_at_playhead(context)
        rows = 1 if grid else PICTURES_LISTED if pictured else ROWS_LISTED
        playing, listed = rows_near_playhead(context, [each.start for each in played], rows)
        column = layout.column(align=True)
        shots, cells = [played[number] for number in listed], [column] * len(listed)
        if pictured := pictured and not grid:
            cells = _draw_pictures(column, context, shots)
        for shot, place in zip(shots, cells, strict=True):
            _draw_row(place, context.scene, record, shot, shot is played[playing], pictured)
        if len(listed) < len(played) and not grid:
            _draw_paging(column, played, listed)
        if pictures.fault():
            paragraph(layout, context, f"No pictures: {pictures.fault()}", "ERROR")
        if not progress_bar(layout, "autodirector.find_takes"):
            if grid:
                draw_grid(layout, context, grid)
            else:
                layout.operator("autodirector.find_takes", icon="IMGDISPLAY")
        self._draw_details(context, record, played[playing])
        for warning in record.film.warnings if record.film else ():
            paragraph(layout, context, warning, "ERROR")

    def _draw_details(self, context: Any, record: FilmRecord, played: PlayedShot) -> None:
        shot, box = as_shot(played), self.form().box()
        pin = shown_pin(context.scene, record, played.camera)
        if progress_bar(box, *(f"autodirector.{name}" for name in RETAKE_OPERATORS)):
            return
        if plays_past_keys(played, record):
            box.operator("autodirector.refit_shot", icon="ERROR")
        _draw_framing(box.column(align=True), shot, notes_of(context.scene, shot))
        column = box.column(align=True)
        row = column.row(align=True)
        row.operator("autodirector.split_shot")
        row.operator("autodirector.merge_shots")
        row = column.row(align=True)
        redo = row.operator("autodirector.reshoot", text="Redo")
        redo.first, redo.last = shot.start, shot.end
        row.operator("autodirector.redo_range")
        paragraph(box, context, f"{shot.start}-{shot.end}: {shot.reason}. {PINS[pin][1]}")


class AUTODIRECTOR_PT_reasons(ClosedPanel):
    bl_label = "Why This Shot"
    bl_parent_id = "AUTODIRECTOR_PT_shots"

    def draw(self, context: Any) -> None:
        """It holds only subpanels."""


class AUTODIRECTOR_PT_why(ClosedPanel):
    bl_label = "Event Tree"
    bl_parent_id = "AUTODIRECTOR_PT_reasons"

    def draw(self, context: Any) -> None:
        _, played = shot_at_playhead(context)
        tree = played.planned.tree if played and played.planned else ()
        column = self.form().column(align=True)
        column.scale_y = TEXT_SCALE_Y
        for line in tree or ("The director did not choose this shot.",):
            column.label(text=line.replace("  ", "    "), translate=False)


class AUTODIRECTOR_PT_score(ClosedPanel):
    bl_label = "Score"
    bl_parent_id = "AUTODIRECTOR_PT_reasons"

    def draw(self, context: Any) -> None:
        layout, (_, played) = self.form(), shot_at_playhead(context)
        if not (played and played.planned and played.planned.scores):
            paragraph(layout, context, "The director did not score this shot.")
            return
        paragraph(layout, context, "Cost per second. Lower is better.")
        column = layout.column(align=True)
        column.scale_y = TEXT_SCALE_Y
        for term, cost in played.planned.scores.items():
            row = column.split(factor=0.7)
            row.label(text=term.replace("_", " ").capitalize())
            row.label(text=f"{cost:.2f}")
