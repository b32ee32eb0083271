"""Replaces some shots of the edit in the scene, and leaves the rest as they are."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from ...director.edit.timeline import as_screenings, left_after_splice, previous_shot_number
from ...formats.plans.writer import rename_actors
from ...model.played_shot import PlayedShot
from ...model.scene_model import SceneModel
from ...model.settings import Settings
from ...model.shots import Film, Shot
from ..physics import bake_stretched_simulations
from ..read.current_film import as_shot, current_actor_names, read_current_film, timeline_shots
from ..read.timeline import screened_shots
from ..records.film import FilmRecord, pin_camera, pin_of, read_film_record
from ..timing import time_stretch_of
from .cameras import CameraSwap
from .edit import set_marker_aside, store_edit


def splice_shots(
    scene: Any,
    new: Sequence[Shot],
    world: SceneModel,
    settings: Settings,
    pin: str,
    warnings: Sequence[str],
    only: range | None = None,
) -> Film:
    """Put the new shots in place of whatever plays on their frames, and give each the pin.

    If no cut moves, `only` may give their frames, to save looking for edits in the other shots.
    """
    record = read_film_record(scene)
    before, played = read_current_film(scene, record, only), timeline_shots(scene, record)
    screened = screened_shots(scene, record.film, record.cameras) if before.screen else []
    kept = {each.camera for each, shot in zip(played, before.shots, strict=True) if shot.kept}
    pins = {each.camera: "" for each in played}
    pins |= {camera: pin_of(scene, record, camera) for camera in kept}
    remaining = left_after_splice(played, new)
    cuts = {(marker.camera, marker.frame) for marker in scene.timeline_markers}
    _move_markers(scene, record, new, remaining)
    cuts ^= {(marker.camera, marker.frame) for marker in scene.timeline_markers}
    trimmed = {each.camera for each in remaining if each not in played}
    touched = {camera for camera, _ in cuts} | trimmed
    for camera in pins.keys() & {each.camera for each in remaining} & record.cameras.keys():
        if pins[camera] != "edited" and camera in touched:
            pins[camera] = pins[camera] or pin * (camera in trimmed)
            pin_camera(scene, record, camera, pins[camera])
    gone = (pins.keys() & record.cameras.keys()) - {m.camera for m in scene.timeline_markers}
    names = {each.start: each.camera.name for each in played if each.camera in gone}
    swap = CameraSwap(scene, record, gone)

    shots = [replace(as_shot(each), kept=bool(pins[each.camera])) for each in remaining]
    half_step = max(settings.shot_step // 2, 1)
    for shot in new:
        number = previous_shot_number(shot, shots, settings.shot_names) + half_step
        named = replace(shot, camera=shot.camera or names.get(shot.start, ""))
        shots.append(swap.add(settings.shot_names, number, named, world, settings, pin=pin))
    warnings = bake_stretched_simulations(scene, (*warnings, *swap.commit()))
    shots.sort(key=lambda shot: shot.start)
    filmed = [actor.name for actor in world.actors if actor.weight > 0]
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


def _move_markers(
    scene: Any, record: FilmRecord, new: Sequence[Shot], remaining: Sequence[PlayedShot]
) -> None:
    """Free the new shots' frames, and give a marker to each piece of an old one that needs it."""
    markers, stretch = scene.timeline_markers, time_stretch_of(scene)
    for marker in [marker for marker in markers if marker.camera]:
        if any(marker.frame in stretch.markers(shot.start, shot.end) for shot in new):
            set_marker_aside(scene, record, marker)
    for piece in remaining:
        own = [stretch.frame(marker.frame) for marker in markers if marker.camera == piece.camera]
        opens = piece.start == scene.frame_start and any(frame <= piece.end for frame in own)
        if piece.start not in own and not opens:
            name = piece.planned.camera if piece.planned else piece.camera.name
            marker = markers.new(name, frame=stretch.marker(piece.start))
            marker.camera = piece.camera
            if piece.camera not in record.cameras:
                record.borrowed.append((marker.frame, piece.camera))


def extend_shot(scene: Any, first: PlayedShot, second: PlayedShot) -> Film:
    """Extend the first shot over the second, whose camera goes if no other shot uses it."""
    record = read_film_record(scene)
    before = read_current_film(scene, record)
    screened = screened_shots(scene, record.film, record.cameras) if before.screen else []
    _move_markers(scene, record, [as_shot(second)], ())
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
