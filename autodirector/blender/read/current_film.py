from __future__ import annotations

import math
import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

from ...model.played_shot import PlayedShot
from ...model.settings import Settings
from ...model.shots import Film, Screening, Shot
from ..records.film import FilmRecord, edited_cameras, has_solved_framing, pin_of, read_film_record
from ..timing import frame_range, time_stretch_of
from .objects import known_names
from .sampling import WatchedCamera
from .timeline import lens_mm, played_shots, screened_shots

OWN_CAMERA_REASON = "Your own camera marker"


def cameras_to_keep(scene: Any, settings: Settings) -> list[WatchedCamera]:
    """The artist's own shots and those they edited, each up to the next camera marker."""
    record, frames = read_film_record(scene), frame_range(scene)
    edited = edited_cameras(scene, record)
    playing: dict[int, Any] = {}
    for marker in scene.timeline_markers:  # of two on a frame, the older plays
        if marker.camera and marker.camera.type == "CAMERA" and not marker.camera.hide_render:
            playing.setdefault(marker.frame, marker.camera)
    stretch, watches = time_stretch_of(scene), []
    starts = [stretch.frame(marker) for marker in sorted(playing)]
    # In slowed time the scene may open between two animation frames, just before its first marker.
    if playing and min(playing) <= math.ceil(stretch.time(frames.start)):
        starts[0] = frames.start
    for marker, (start, stop) in zip(
        sorted(playing), pairwise([*starts, frames.stop]), strict=True
    ):
        camera, span = playing[marker], range(max(start, frames.start), min(stop, frames.stop))
        if span and camera in edited:
            watches.append(WatchedCamera(camera, span, "Kept, as you edited it"))
        elif span and camera not in record.cameras and settings.own_markers == "keep":
            watches.append(WatchedCamera(camera, span, "Your own camera marker"))
    return watches


def timeline_shots(scene: Any, record: FilmRecord) -> list[PlayedShot]:
    has_camera = scene.camera or any(marker.camera for marker in scene.timeline_markers)
    return played_shots(scene, record.film) if has_camera else []


def current_actor_names(scene: Any, film: Film | None) -> dict[str, str]:
    """What each actor of the film that is still here is called: a full copy numbers them."""
    names = film.actors if film else ()
    if all(name in scene.objects for name in names):
        return {name: name for name in names}
    known, found = known_names(scene.objects), {}
    for name in names:
        stem = re.escape(re.sub(r"\.\d+$", "", name))
        copies = [each for each in known - {*names} if re.fullmatch(rf"{stem}\.\d+", each)]
        if name in known or len(copies) == 1:
            found[name] = name if name in known else copies[0]
    return found


def as_shot(played: PlayedShot, record: FilmRecord) -> Shot:
    """What is known of it, on the frames that its marker gives it now."""
    made = played.planned if played.camera in record.cameras else None
    shot = made or played.planned or Shot(0, 0, (), "long", OWN_CAMERA_REASON, kept=True)
    lens = lens_mm(played.camera) or shot.lens_mm
    return replace(
        shot, start=played.start, end=played.end, camera=played.camera.name, lens_mm=lens
    )


def plays_past_keys(played: PlayedShot, record: FilmRecord) -> bool:
    """Whether a cut has been dragged past the keys of a camera that the director made."""
    animation = played.camera.animation_data
    if not (played.planned and has_solved_framing(record, played.camera) and animation.action):
        return False
    first, last = (round(time / record.stretch.speed) for time in animation.action.frame_range)
    return bool(played.start < first or played.end > last)


def read_current_film(scene: Any, record: FilmRecord) -> Film:
    """The stored film with its shots and its screen edit as the markers have them now."""
    film, played = record.film or Film((), (), (), ()), timeline_shots(scene, record)
    shots = tuple(
        replace(as_shot(each, record), kept=bool(pin_of(scene, record, each.camera)))
        for each in played
    )
    screened = screened_shots(scene, film, record.cameras) if film.screen and played else []
    return replace(film, shots=shots, screen=as_screenings(screened, shots, film.replays))


def as_screenings(
    screened: Sequence[PlayedShot], shots: Sequence[Shot], replays: Sequence[Shot]
) -> tuple[Screening, ...]:
    screen = []
    for each in screened:
        if each.replay and each.planned:
            number = len(shots) + list(replays).index(each.planned)
            screen.append(Screening(number, each.start, each.end, each.speed))
            continue
        for number, shot in enumerate(shots):
            if (first := max(each.start, shot.start)) <= (last := min(each.end, shot.end)):
                screen.append(Screening(number, first, last, each.speed))
    return tuple(screen)
