"""Changes a part of the edit that is in the scene, and leaves the rest as it is."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from ...formats.plans.writer import rename_actors
from ...model.played_shot import PlayedShot
from ...model.scene_model import SceneModel
from ...model.settings import Settings
from ...model.shots import Film, Shot
from ..physics import bake_stretched_simulations
from ..read.current_film import (
    as_screenings,
    as_shot,
    current_actor_names,
    read_current_film,
    timeline_shots,
)
from ..read.timeline import screened_shots
from ..records.film import FilmRecord, pin_camera, pin_of, read_film_record
from ..timing import time_stretch_of
from .camera_swap import CameraSwap
from .edit import set_marker_aside, store_edit


def splice_shots(
    scene: Any,
    new: Sequence[Shot],
    take: SceneModel,
    settings: Settings,
    word: str,
    warnings: Sequence[str],
) -> Film:
    """Put these shots in place of whatever plays on their frames, each pinned with `word`."""
    record = read_film_record(scene)
    before, played = read_current_film(scene, record), timeline_shots(scene, record)
    screened = screened_shots(scene, record.film, record.cameras) if before.screen else []
    pins = {each.camera: pin_of(scene, record, each.camera) for each in played}
    left = _what_is_left(played, new)
    cuts = {(marker.camera, marker.frame) for marker in scene.timeline_markers}
    _move_markers(scene, record, new, left)
    cuts ^= {(marker.camera, marker.frame) for marker in scene.timeline_markers}
    touched = {camera for camera, _ in cuts} | {each.camera for each in left if each not in played}
    for camera in pins.keys() & {each.camera for each in left} & record.cameras.keys():
        if pins[camera] != "edited" and camera in touched:
            trimmed = any(each.camera == camera and each not in played for each in left)
            pins[camera] = pins[camera] or word * trimmed
            pin_camera(scene, record, camera, pins[camera])
    gone = (pins.keys() & record.cameras.keys()) - {m.camera for m in scene.timeline_markers}
    names = {each.start: each.camera.name for each in played if each.camera in gone}
    swap = CameraSwap(scene, record, gone)

    shots = [replace(as_shot(each, record), kept=bool(pins[each.camera])) for each in left]
    for shot in new:
        number = _number_before(shot, shots, settings.shot_names) + max(settings.shot_step // 2, 1)
        named = replace(shot, camera=shot.camera or names.get(shot.start, ""))
        shots.append(swap.add(settings.shot_names, number, named, take, settings, pin=word))
    warnings = bake_stretched_simulations(scene, (*warnings, *swap.commit()))
    shots.sort(key=lambda shot: shot.start)
    filmed = [actor.name for actor in take.actors if actor.weight > 0]
    present = current_actor_names(scene, before)
    film = replace(
        before,
        actors=tuple(dict.fromkeys((*present.values(), *filmed))),
        shots=tuple(rename_actors(shot, present) for shot in shots),
        replays=tuple(rename_actors(shot, present) for shot in before.replays),
        screen=as_screenings(screened, shots, before.replays),
        warnings=tuple(warnings),
    )
    return store_edit(scene, record, film)


def _number_before(shot: Shot, shots: Sequence[Shot], pattern: str) -> int:
    """Of the last shot before it that is named by the pattern, as the artist's own need not be."""
    prefix = re.escape(re.split("#+(?!.*#)", pattern, maxsplit=1)[0])
    for each in sorted(shots, key=lambda each: -each.start):
        if each.start < shot.start and (found := re.match(rf"{prefix}(\d+)", each.camera)):
            return int(found[1])
    return 0


def _what_is_left(played: Sequence[PlayedShot], new: Sequence[Shot]) -> list[PlayedShot]:
    left = list(played)
    for shot in new:
        pieces = [
            (
                replace(each, end=min(each.end, shot.start - 1)),
                replace(each, start=max(each.start, shot.end + 1)),
            )
            for each in left
        ]
        left = [piece for pair in pieces for piece in pair if piece.start <= piece.end]
    return left


def _move_markers(
    scene: Any, record: FilmRecord, new: Sequence[Shot], left: Sequence[PlayedShot]
) -> None:
    """Free the new shots' frames, and give a marker to each piece of an old one that needs it."""
    markers, stretch = scene.timeline_markers, time_stretch_of(scene)
    for marker in [marker for marker in markers if marker.camera]:
        if any(marker.frame in stretch.markers(shot.start, shot.end) for shot in new):
            set_marker_aside(scene, record, marker)
    for piece in left:
        own = [stretch.frame(marker.frame) for marker in markers if marker.camera == piece.camera]
        opens = piece.start == scene.frame_start and any(frame <= piece.end for frame in own)
        if piece.start not in own and not opens:
            name = piece.planned.camera if piece.planned else piece.camera.name
            marker = markers.new(name, frame=stretch.marker(piece.start))
            marker.camera = piece.camera
            if piece.camera not in record.cameras:
                record.lent.append((marker.frame, piece.camera))


def extend_shot(scene: Any, first: PlayedShot, second: PlayedShot) -> Film:
    """Let a camera that is the artist's work run on over the next shot."""
    record = read_film_record(scene)
    before = read_current_film(scene, record)
    screened = screened_shots(scene, record.film, record.cameras) if before.screen else []
    _move_markers(scene, record, [as_shot(second, record)], ())
    still_used = {marker.camera for marker in scene.timeline_markers}
    gone = ({second.camera} & record.cameras.keys()) - still_used
    warnings = tuple(CameraSwap(scene, record, gone).commit())
    shots = tuple(
        replace(shot, end=second.end) if shot.start == first.start else shot
        for shot in before.shots
        if shot.start != second.start
    )
    screen = as_screenings(screened, shots, before.replays)
    return store_edit(scene, record, replace(before, shots=shots, screen=screen, warnings=warnings))
