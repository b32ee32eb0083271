"""The stored film, brought up to date with what the artist has since done on the timeline."""

from __future__ import annotations

import math
import re
from dataclasses import replace
from itertools import pairwise
from typing import Any

from ...director.edit.timeline import as_screenings
from ...model.played_shot import PlayedShot
from ...model.settings import Settings
from ...model.shots import Film, Shot
from ..names import name_stem
from ..records.film import FilmRecord, edited_cameras, has_solved_framing, pin_of, read_film_record
from ..timing import frame_range, time_stretch_of
from .camera_recording import WatchedCamera
from .objects import known_names
from .timeline import lens_mm, marker_cameras, played_shots, screened_shots

OWN_CAMERA_REASON = "Your own camera marker"


def cameras_to_keep(scene: Any, settings: Settings) -> list[WatchedCamera]:
    """The artist's own cameras and those they edited, each with the frames on which it plays."""
    record, frames = read_film_record(scene), frame_range(scene)
    edited = edited_cameras(scene, record)
    markers = (m for m in scene.timeline_markers if m.camera and m.camera.type == "CAMERA")
    playing = marker_cameras(markers)
    stretch, watches = time_stretch_of(scene), []
    starts = [stretch.frame(marker) for marker in sorted(playing)]
    # In slowed time the scene may open between two animation frames, just before its first marker.
    if playing and min(playing) <= math.ceil(stretch.time(frames.start)):
        starts[0] = frames.start
    spans = pairwise([*starts, frames.stop])
    for marker, (start, stop) in zip(sorted(playing), spans, strict=True):
        camera, span = playing[marker], range(max(start, frames.start), min(stop, frames.stop))
        if span and camera in edited:
            watches.append(WatchedCamera(camera, span, "Kept, as you edited it"))
        elif span and camera not in record.cameras and settings.own_markers == "keep":
            watches.append(WatchedCamera(camera, span, OWN_CAMERA_REASON))
    return watches


def timeline_shots(scene: Any, record: FilmRecord) -> list[PlayedShot]:
    """Like `played_shots`, but empty if the scene has no camera."""
    has_camera = scene.camera or any(marker.camera for marker in scene.timeline_markers)
    return played_shots(scene, record.film) if has_camera else []


def current_actor_names(scene: Any, film: Film | None) -> dict[str, str]:
    """The present name of each of the film's actors that is still here. Copies are numbered."""
    names = film.actors if film else ()
    if all(name in scene.objects for name in names):
        return {name: name for name in names}
    known, found = known_names(scene.objects), {}
    for name in names:
        stem = re.escape(name_stem(name))
        copies = [each for each in known - {*names} if re.fullmatch(rf"{stem}\.\d+", each)]
        if name in known or len(copies) == 1:
            found[name] = name if name in known else copies[0]
    return found


def as_shot(played: PlayedShot) -> Shot:
    """The played shot as a `Shot`: what was planned, with its present frames, camera and lens."""
    shot = played.planned or Shot(0, 0, (), "long", OWN_CAMERA_REASON, kept=True)
    shot = replace(shot, start=played.start, end=played.end, camera=played.camera.name)
    return replace(shot, lens_mm=lens_mm(played.camera) or shot.lens_mm)


def plays_past_keys(played: PlayedShot, record: FilmRecord, spare: int = 0) -> bool:
    """Whether a cut has been dragged past the keys of a camera that the director made.

    With `spare`, the keys must run that many frames beyond each end.
    """
    if not (played.planned and has_solved_framing(record, played.camera)):
        return False
    keys = keyed_frames(played.camera, record)
    return bool(keys) and not (played.start - spare in keys and played.end + spare in keys)


def keyed_frames(camera: Any, record: FilmRecord) -> range:
    """The scene frames from the camera's first key to its last. Empty if it has none."""
    if not (camera.animation_data and (action := camera.animation_data.action)):
        return range(0)
    first, last = (round(time / record.stretch.speed) for time in action.frame_range)
    return range(first, last + 1)


def read_current_film(scene: Any, record: FilmRecord, only: range | None = None) -> Film:
    """The stored film with its shots and its screen edit as the markers have them now.

    Finding edits is slow. With `only`, shots that start on other frames are `kept` as stored.
    """
    film, played = record.film or Film((), (), (), ()), timeline_shots(scene, record)
    shots = tuple(
        replace(as_shot(each), kept=bool(pin_of(scene, record, each.camera)))
        if only is None or each.start in only
        else as_shot(each)
        for each in played
    )
    screened = screened_shots(scene, film, record.cameras) if film.screen and played else []
    return replace(film, shots=shots, screen=as_screenings(screened, shots, film.replays))
