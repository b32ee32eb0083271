"""The edit as Blender plays it now, whoever made it: on the timeline, and on the screen."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from ...core.errors import UserError
from ...model.played_shot import PlayedShot
from ...model.shots import Film, Shot
from ..timing import time_stretch_of


def played_shots(scene: Any, film: Film | None = None) -> list[PlayedShot]:
    """The shots within the frame range, by the camera markers or else the scene's camera."""
    cuts: dict[int, Any] = {}
    for marker in scene.timeline_markers:
        if marker.camera and not marker.camera.hide_render:
            cuts.setdefault(marker.frame, marker.camera)  # of two on a frame the older wins
    first, last = scene.frame_start, scene.frame_end
    if not cuts:
        if scene.camera is None:
            raise UserError(
                f"The scene '{scene.name}' has no camera. Direct it first, or add a "
                "camera and make it the scene's camera."
            )
        return [PlayedShot(scene.camera, first, last)]
    # The earliest marker also holds for the frames before it.
    stretch = time_stretch_of(scene)
    opening = max((marker for marker in cuts if marker <= stretch.marker(first)), default=min(cuts))
    starts = [(first, cuts[opening])]
    # In quickened time, several markers may fall to one scene frame, and the last of them plays.
    for frame, camera in {stretch.frame(marker): cuts[marker] for marker in sorted(cuts)}.items():
        if first < frame <= last and camera != starts[-1][1]:
            starts.append((frame, camera))
    ends = [frame - 1 for frame, _ in starts[1:]] + [last]
    shots = [PlayedShot(cam, start, end) for (start, cam), end in zip(starts, ends, strict=True)]
    return [replace(shot, planned=_planned(scene, shot, film)) for shot in shots] if film else shots


def screened_shots(scene: Any, film: Film | None, cameras: Iterable[Any] = ()) -> list[PlayedShot]:
    """In screen order. `cameras` are those that were made for the film."""
    played = played_shots(scene, film)
    if not film or not film.screen:
        return played
    # Where a marker has been dragged, the screen edit cuts at its new place.
    moved = {shot.planned.start: shot.start for shot in reversed(played) if shot.planned}
    moved[film.shots[-1].end + 1] = scene.frame_end + 1
    replays = replay_cameras(scene, film, cameras)
    shots: list[PlayedShot] = []
    for _, shot, each in film.screened():
        start, stop = each.story_start, each.story_end + 1
        if each.shot < len(film.shots):
            sources = played
            start = moved.get(start, start) if start == shot.start else start
            stop = moved.get(stop, stop) if stop == shot.end + 1 else stop
        elif camera := replays.get(shot.camera):
            whole = scene.frame_start, scene.frame_end
            sources = [PlayedShot(camera, *whole, replay=True, planned=shot)]
        else:
            continue
        for piece in _within(sources, start, stop, float(each.speed)):
            if shots and replace(shots[-1], start=piece.start, end=piece.end) == piece:
                runs_on = shots[-1].end + 1 == piece.start and piece.speed == 1
                piece = replace(piece, start=shots.pop().start) if runs_on else piece
            shots.append(piece)
    return shots or played


def lens_mm(camera: Any) -> float | None:
    """On the current frame. An orthographic camera has none, nor has an object used as a camera."""
    return camera.data.lens if camera.type == "CAMERA" and camera.data.type != "ORTHO" else None


def _within(shots: list[PlayedShot], start: int, stop: int, speed: float) -> Iterator[PlayedShot]:
    for shot in shots:
        if (first := max(start, shot.start)) <= (last := min(stop - 1, shot.end)):
            yield replace(shot, start=first, end=last, speed=speed)


def _plain(name: str) -> str:
    return re.sub(r"\.\d+$", "", name)  # a full copy of the scene numbers its cameras


def _planned(scene: Any, played: PlayedShot, film: Film) -> Shot | None:
    # The marker keeps the name of a camera that has been renamed.
    marked = {marker.name for marker in scene.timeline_markers if marker.camera == played.camera}
    for names in ({played.camera.name}, marked):
        if shots := [shot for shot in film.shots if shot.camera in names]:
            return min(shots, key=lambda shot: abs(shot.start - played.start))
    return None


def replay_cameras(scene: Any, film: Film, cameras: Iterable[Any]) -> dict[str, Any]:
    """By the names that they were given. One that has been deleted is left out."""
    marked = {marker.camera for marker in scene.timeline_markers}
    here = [camera for camera in cameras if scene in camera.users_scene]
    named = {_plain(camera.name): camera for camera in here} | {c.name: c for c in here}
    found = {shot.camera: named[shot.camera] for shot in film.replays if shot.camera in named}
    known = {named.get(shot.camera) for shot in (*film.shots, *film.coverage, *film.replays)}
    renamed = [camera for camera in here if camera not in known | marked]
    lost = [shot.camera for shot in film.replays if shot.camera not in found]
    return found | dict(zip(lost, renamed, strict=True)) if len(lost) == len(renamed) else found
