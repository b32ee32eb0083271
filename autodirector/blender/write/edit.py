"""Writes a film into the scene, round the shots that must stay, and clears it again."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import bpy

from ...director.edit.replays import with_kept_replays
from ...model.scene_model import SceneModel
from ...model.settings import Settings
from ...model.shots import Film, Shot
from ..physics import bake_stretched_simulations
from ..read.timeline import played_shots, replay_cameras
from ..records import film as film_records
from ..records.film import FILM_KEY, FilmRecord, read_film_record, store_film_record
from ..records.sidebar_choices import sidebar_state
from .cameras import CameraSwap
from .markers import add_event_markers, remove_event_markers
from .sequencer.scene import remove_sequence, update_sequence
from .stand_ins.links import release_dependents, serve_dependents

EXTRA_CAMERA_STEP = 10  # between the numbers of coverage cameras, and of replay cameras


def write_edit(scene: Any, film: Film, world: SceneModel, settings: Settings) -> Film:
    """Replace the last edit. Returns the film with its cameras' names."""
    record = read_film_record(scene)
    untouched, edited = _unedited_shots(scene, record), film_records.edited_cameras(scene, record)
    film = with_kept_replays(film, _edited_replays(scene, record, edited))
    swap = CameraSwap(scene, record, set(record.cameras) - edited)
    remove_event_markers(scene, record.film)
    if settings.own_markers == "set_aside":
        for marker in list(scene.timeline_markers):
            if marker.camera and marker.camera not in record.cameras:
                set_marker_aside(scene, record, marker)
    record.sidebar, shots = sidebar_state(scene), []
    for number, shot in enumerate(film.shots, 1):
        if shot.path:
            shot = swap.add(settings.shot_names, number * settings.shot_step, shot, world, settings)
        elif made := untouched.get(shot.camera):
            shot = replace(made, start=shot.start, end=shot.end, camera=shot.camera, kept=True)
        shots.append(shot)
    coverage = [
        swap.add(f"cov{shot.unit}###", EXTRA_CAMERA_STEP * n, shot, world, settings, marked=False)
        for n, shot in enumerate(film.coverage, 1)
    ]
    replays = [
        swap.add("rep###", EXTRA_CAMERA_STEP * n, shot, world, settings, marked=False)
        if shot.path
        else shot
        for n, shot in enumerate(film.replays, 1)
    ]
    warnings = bake_stretched_simulations(scene, (*film.warnings, *swap.commit()))
    if settings.event_markers:
        add_event_markers(scene, film)
    film = replace(film, shots=tuple(shots), coverage=tuple(coverage), replays=tuple(replays))
    return store_edit(scene, record, replace(film, warnings=warnings))


def store_edit(scene: Any, record: FilmRecord, film: Film) -> Film:
    """Store the film, and bring the sequencer, stand-ins and scene's camera up to date with it."""
    warnings = update_sequence(scene, film, record.cameras)
    unserved = (each for each in serve_dependents(scene, record, film) if each not in film.warnings)
    record.film = replace(film, warnings=(*film.warnings, *warnings, *unserved))
    store_film_record(scene, record)
    scene.frame_set(scene.frame_current, subframe=scene.frame_subframe)  # the markers pick a camera
    return record.film


def _edited_replays(scene: Any, record: FilmRecord, edited: set[Any]) -> list[tuple[Shot, float]]:
    """The replays whose cameras the artist has edited, each with its speed."""
    if not (film := record.film):
        return []
    cameras = replay_cameras(scene, film, record.cameras)
    speeds = {shot.camera: screening.speed for _, shot, screening in film.screened()}
    return [
        (replace(shot, camera=cameras[shot.camera].name, kept=True), speeds.get(shot.camera, 1.0))
        for shot in film.replays
        if cameras.get(shot.camera) in edited
    ]


def _unedited_shots(scene: Any, record: FilmRecord) -> dict[str, Shot]:
    """The planned shots whose cameras still frame what was solved, by camera name."""
    return {
        played.camera.name: played.planned
        for played in (played_shots(scene, record.film) if record.film and scene.camera else ())
        if played.planned and film_records.has_solved_framing(record, played.camera)
    }


def set_marker_aside(scene: Any, record: FilmRecord, marker: Any) -> None:
    """Take a marker out of the edit: delete one of ours, and unbind the artist's until Clear."""
    if marker.camera in record.cameras or (marker.frame, marker.camera) in record.borrowed:
        film_records.remove_marker(scene, record, marker)
    else:
        record.set_aside.append((marker.name, marker.frame, marker.camera))
        marker.camera = None


def clear_edit(scene: Any) -> int:
    """Remove the generated edit, and restore what was set aside. Returns how many cameras went."""
    remove_sequence(scene)
    release_dependents(scene)
    if FILM_KEY not in scene:
        return 0
    record = read_film_record(scene)
    removed, was_ours = len(record.cameras), scene.camera is None or scene.camera in record.cameras
    CameraSwap(scene, record, set(record.cameras), keep_edits=False).commit()
    remove_event_markers(scene, record.film)
    del scene[FILM_KEY]
    if (collection := record.collection) and not collection.objects and not collection.children:
        bpy.data.collections.remove(collection)
    for marker in list(scene.timeline_markers):
        if marker.camera and (marker.frame, marker.camera) in record.borrowed:
            scene.timeline_markers.remove(marker)
    for name, frame, camera in record.set_aside:
        unbound = [m for m in scene.timeline_markers if m.name == name and not m.camera]
        if unbound:
            min(unbound, key=lambda marker: abs(marker.frame - frame)).camera = camera
    if was_ours:
        scene.camera = record.previous_camera
    return removed
