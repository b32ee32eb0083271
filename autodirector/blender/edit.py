"""Writes a film into the scene, round the shots that must stay, and clears it again."""

from __future__ import annotations

import json
import math
from dataclasses import replace
from itertools import pairwise
from typing import Any

import bpy

from ..director.screening import with_kept_replays
from ..model.settings import Settings
from ..model.shots import Film, Shot
from ..model.take import Take
from .camera_swap import CameraSwap
from .choices import read_choices
from .event_markers import add_event_markers, remove_event_markers
from .film_record import (
    KEY,
    Record,
    drop_marker,
    edited_cameras,
    has_edits,
    is_as_made,
    read_record,
    store,
)
from .physics import bake_skipped
from .playing import played_shots, replay_cameras
from .sampling import Watch, frame_range
from .sequence import follow_edit, remove_sequence
from .timing import stretch_of


def sidebar_state(scene: Any) -> str:
    choices = read_choices(scene)
    return json.dumps([choices.preset, choices.as_settings(scene), choices.edits], sort_keys=True)


def cameras_to_keep(scene: Any, settings: Settings) -> list[Watch]:
    """The artist's own shots and those they edited, each up to the next camera marker."""
    record, frames = read_record(scene), frame_range(scene)
    edited = edited_cameras(scene, record)
    playing: dict[int, Any] = {}
    for marker in scene.timeline_markers:  # of two on a frame, the older plays
        if marker.camera and marker.camera.type == "CAMERA" and not marker.camera.hide_render:
            playing.setdefault(marker.frame, marker.camera)
    stretch, watches = stretch_of(scene), []
    starts = [stretch.frame(marker) for marker in sorted(playing)]
    # In slowed time the scene may open between two animation frames, just before its first marker.
    if playing and min(playing) <= math.ceil(stretch.time(frames.start)):
        starts[0] = frames.start
    for marker, (start, stop) in zip(
        sorted(playing), pairwise([*starts, frames.stop]), strict=True
    ):
        camera, span = playing[marker], range(max(start, frames.start), min(stop, frames.stop))
        if span and camera in edited:
            watches.append(Watch(camera, span, "Kept, as you edited it"))
        elif span and camera not in record.cameras and settings.own_markers == "keep":
            watches.append(Watch(camera, span, "Your own camera marker"))
    return watches


def write_edit(scene: Any, film: Film, take: Take, settings: Settings) -> Film:
    """Replace the last edit. Returns the film with its cameras' names."""
    record = read_record(scene)
    untouched, edited = _as_made(scene, record), edited_cameras(scene, record)
    film = with_kept_replays(film, _edited_replays(scene, record, edited))
    swap = CameraSwap(scene, record, set(record.cameras) - edited)
    remove_event_markers(scene, record.film)
    if settings.own_markers == "set_aside":
        for marker in list(scene.timeline_markers):
            if marker.camera and marker.camera not in record.cameras:
                set_aside(scene, record, marker)
    record.sidebar, shots = sidebar_state(scene), []
    for number, shot in enumerate(film.shots, 1):
        if shot.path:
            shot = swap.add(settings.shot_names, number * settings.shot_step, shot, take, settings)
        elif made := untouched.get(shot.camera):
            shot = replace(made, start=shot.start, end=shot.end, camera=shot.camera, kept=True)
        shots.append(shot)
    coverage = [
        swap.add(f"cov{shot.unit}###", 10 * n, shot, take, settings, marked=False)
        for n, shot in enumerate(film.coverage, 1)
    ]
    replays = [
        swap.add("rep###", 10 * n, shot, take, settings, marked=False) if shot.path else shot
        for n, shot in enumerate(film.replays, 1)
    ]
    warnings = bake_skipped(scene, (*film.warnings, *swap.commit()))
    if settings.event_markers:
        add_event_markers(scene, film)
    film = replace(film, shots=tuple(shots), coverage=tuple(coverage), replays=tuple(replays))
    return save(scene, record, replace(film, warnings=warnings))


def save(scene: Any, record: Record, film: Film) -> Film:
    """Store the film, and bring the sequencer and the scene's camera up to date with it."""
    said = follow_edit(scene, film, record.cameras)
    record.film = replace(film, warnings=(*film.warnings, *said))
    store(scene, record)
    scene.frame_set(scene.frame_current, subframe=scene.frame_subframe)  # the markers pick a camera
    return record.film


def _edited_replays(scene: Any, record: Record, edited: set[Any]) -> list[tuple[Shot, float]]:
    """With their speeds."""
    if not (film := record.film):
        return []
    cameras = replay_cameras(scene, film, record.cameras)
    speeds = {shot.camera: screening.speed for _, shot, screening in film.screened()}
    return [
        (replace(shot, camera=cameras[shot.camera].name, kept=True), speeds.get(shot.camera, 1.0))
        for shot in film.replays
        if cameras.get(shot.camera) in edited
    ]


def _as_made(scene: Any, record: Record) -> dict[str, Shot]:
    """By camera: the shots that are only locked or recut, and are still as they were made."""
    return {
        played.camera.name: played.planned
        for played in (played_shots(scene, record.film) if record.film and scene.camera else ())
        if played.planned and is_as_made(record, played.camera)
    }


def set_aside(scene: Any, record: Record, marker: Any) -> None:
    """Take a marker out of the edit: one of ours for good, and the artist's until Clear."""
    if marker.camera in record.cameras or (marker.frame, marker.camera) in record.lent:
        drop_marker(scene, record, marker)
    else:
        record.set_aside.append((marker.name, marker.frame, marker.camera))
        marker.camera = None


def edited_in_film(scene: Any) -> list[str]:
    """The names of our cameras that hold the artist's work."""
    record, here = read_record(scene), set(scene.objects)
    return [c.name for c in record.cameras if c in here and has_edits(scene, record, c)]


def clear_edit(scene: Any) -> int:
    """Remove all that was made, and put back what was set aside. Returns the cameras removed."""
    remove_sequence(scene)
    if KEY not in scene:
        return 0
    record = read_record(scene)
    removed, was_ours = len(record.cameras), scene.camera is None or scene.camera in record.cameras
    CameraSwap(scene, record, set(record.cameras), keep_edits=False).commit()
    remove_event_markers(scene, record.film)
    del scene[KEY]
    if (collection := record.collection) and not collection.objects and not collection.children:
        bpy.data.collections.remove(collection)
    for marker in list(scene.timeline_markers):
        if marker.camera and (marker.frame, marker.camera) in record.lent:
            scene.timeline_markers.remove(marker)
    for name, frame, camera in record.set_aside:
        unbound = [m for m in scene.timeline_markers if m.name == name and not m.camera]
        if unbound:
            min(unbound, key=lambda marker: abs(marker.frame - frame)).camera = camera
    if was_ours:
        scene.camera = record.previous_camera
    return removed
