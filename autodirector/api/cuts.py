"""Moves one cut, and fits the shots on either side of it to their new frames."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import bpy

from ..blender.read.current_film import (
    as_shot,
    keyed_frames,
    plays_past_keys,
    read_current_film,
    timeline_shots,
)
from ..blender.records.film import LOCKED, has_solved_framing, pin_camera, pin_of, read_film_record
from ..blender.timing import frame_rate, time_stretch_of
from ..blender.write.edit import store_edit
from ..core.errors import UserError
from ..core.progress import Work, finish
from ..director.edit.timeline import cut_positions
from ..formats.plans.shot_changes import shot_request
from ..model.plan import DIRECTED_MOVES
from ..model.played_shot import PlayedShot
from ..model.shots import Film
from .arguments import editable_scene
from .shot_edits import changing_shot


def move_cut(scene: bpy.types.Scene | None, frame: int, to: int) -> Film:
    """Move the cut on `frame`, so that the shot which starts there starts on `to`.

    Both shots are locked. One is fitted again if it outgrows its keys, or if it has a timed move.
    """
    return finish(moving_cut(scene, frame, to))


def moving_cut(scene: bpy.types.Scene | None, frame: int, to: int) -> Work[Film]:
    """`move_cut` in steps."""
    scene = editable_scene(scene)
    record, stretch = read_film_record(scene), time_stretch_of(scene)
    played = timeline_shots(scene, record)
    number = next((n for n, each in enumerate(played) if n and each.start == frame), None)
    if number is None:
        raise UserError(f"There is no cut on frame {frame}. Give the first frame of a later shot.")
    first, second = played[number - 1 : number + 1]
    if not (cuts := cut_positions(first, second, stretch))[0] <= to <= cuts[-1]:
        raise UserError(
            f"The cut to '{second.camera.name}' can go on frames {cuts[0]}-{cuts[-1]}, "
            f"not on {to}. To be rid of a shot, merge it."
        )
    if (to := stretch.previous_cut(to)) == frame:
        return read_current_film(scene, record)
    moved = replace(first, end=to - 1), replace(second, start=to)
    pins = {each.camera: pin_of(scene, record, each.camera) for each in moved}
    cut = frame, second.camera
    marker = next(m for m in scene.timeline_markers if (stretch.frame(m.frame), m.camera) == cut)
    was, marker.frame = marker.frame, stretch.marker(to)
    borrowed = (was, second.camera), (marker.frame, second.camera)
    warnings: list[str] = []
    try:
        _require_edit(scene, [*played[: number - 1], *moved, *played[number + 1 :]], frame, to)
        unfit = [each for each in moved if _needs_fitting(scene, each)]
        for each in unfit[:1]:
            warnings += (yield from changing_shot(scene, each.start, {})).warnings
    except BaseException:  # cancelling too
        marker.frame = was
        scene.frame_set(scene.frame_current, subframe=scene.frame_subframe)
        raise
    for each in unfit[1:]:  # in one step, as it is too late to cancel
        try:
            warnings += finish(changing_shot(scene, each.start, {})).warnings
        except UserError as fault:
            warnings.append(str(fault))
    record = read_film_record(scene)
    record.borrowed = [borrowed[1] if row == borrowed[0] else row for row in record.borrowed]
    for camera in (camera for camera in record.cameras if pins.get(camera, "edited") != "edited"):
        pin_camera(scene, record, camera, LOCKED)
    film = read_current_film(scene, record)
    if not record.film:  # an edit of the artist's own, of which nothing is kept on record
        scene.frame_set(scene.frame_current, subframe=scene.frame_subframe)
        return film
    for each in timeline_shots(scene, record)[number - 1 : number + 1]:
        keys = keyed_frames(each.camera, record)
        if pins.get(each.camera) == "edited" and keys and not {each.start, each.end} <= {*keys}:
            warnings.append(
                f"{each.camera.name}: you have edited its camera, so it is left as it is. "
                f"It has keys only on frames {keys[0]}-{keys[-1]}."
            )
    return store_edit(scene, record, replace(film, warnings=tuple(dict.fromkeys(warnings))))


def _require_edit(scene: Any, wanted: list[PlayedShot], frame: int, to: int) -> None:
    """Raise unless these shots play. A marker that cut to nothing new may now do so."""
    now = timeline_shots(scene, read_film_record(scene))
    if [(s.camera, s.start) for s in now] != [(s.camera, s.start) for s in wanted]:
        raise UserError(
            f"Another camera marker on frames {min(frame, to)}-{max(frame, to)} is in the way of "
            "this cut. Move or delete it first."
        )


def _needs_fitting(scene: Any, played: PlayedShot) -> bool:
    record = read_film_record(scene)
    if not (played.planned and has_solved_framing(record, played.camera)):
        return False
    if plays_past_keys(played, record, spare=1):  # motion blur needs a key beyond each end
        return True
    first, *rest = shot_request(as_shot(played), frame_rate(scene)).fragments
    return bool(rest or first.movements or first.move in DIRECTED_MOVES)
