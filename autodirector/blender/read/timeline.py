"""The edit as Blender plays it now, whoever made it: on the timeline, and on the screen."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from ...core.errors import UserError
from ...director.edit.timeline import in_screen_order, shots_from_markers
from ...model.played_shot import PlayedShot
from ...model.shots import Film
from ..names import name_stem
from ..timing import frame_range, time_stretch_of


def marker_cameras(markers: Iterable[Any]) -> dict[int, Any]:
    """The camera that plays from each marker's frame. Of two markers on a frame, the older wins."""
    cameras: dict[int, Any] = {}
    for marker in markers:
        if marker.camera and not marker.camera.hide_render:
            cameras.setdefault(marker.frame, marker.camera)
    return cameras


def played_shots(scene: Any, film: Film | None = None) -> list[PlayedShot]:
    """The shots within the frame range, by the camera markers or else the scene's camera."""
    if not (cameras := marker_cameras(scene.timeline_markers)):
        if scene.camera is None:
            raise UserError(
                f"The scene '{scene.name}' has no camera. Direct it first, or add a "
                "camera and make it the scene's camera."
            )
        return [PlayedShot(scene.camera, scene.frame_start, scene.frame_end)]
    shots = shots_from_markers(cameras, frame_range(scene), time_stretch_of(scene))
    if not film:
        return shots
    planned, marked = defaultdict(list), defaultdict(list)
    for each in film.shots:
        planned[each.camera].append(each)
    for marker in scene.timeline_markers:
        marked[marker.camera].append(marker.name)

    def with_plan(shot: PlayedShot) -> PlayedShot:
        # The marker keeps the name of a camera that has been renamed.
        names = [shot.camera.name] if planned[shot.camera.name] else marked[shot.camera]
        plans = (each for name in dict.fromkeys(names) for each in planned[name])
        nearest = min(plans, key=lambda p: (abs(p.start - shot.start), p.start), default=None)
        return replace(shot, planned=nearest)

    return [with_plan(shot) for shot in shots]


def screened_shots(scene: Any, film: Film | None, cameras: Iterable[Any] = ()) -> list[PlayedShot]:
    """The shots in screen order, with replays. `cameras` are those generated for the film."""
    played = played_shots(scene, film)
    if not film or not film.screen:
        return played
    return in_screen_order(played, film, replay_cameras(scene, film, cameras))


def lens_mm(camera: Any) -> float | None:
    """The focal length on the current frame. None if it is orthographic, or not a camera."""
    return camera.data.lens if camera.type == "CAMERA" and camera.data.type != "ORTHO" else None


def replay_cameras(scene: Any, film: Film, cameras: Iterable[Any]) -> dict[str, Any]:
    """The replays' cameras, by their generated names. One that has been deleted is left out."""
    marked = {marker.camera for marker in scene.timeline_markers}
    here = [camera for camera in cameras if scene in camera.users_scene]
    named = {name_stem(camera.name): camera for camera in here} | {c.name: c for c in here}
    found = {shot.camera: named[shot.camera] for shot in film.replays if shot.camera in named}
    known = {named.get(shot.camera) for shot in (*film.shots, *film.coverage, *film.replays)}
    renamed = [camera for camera in here if camera not in known | marked]
    lost = [shot.camera for shot in film.replays if shot.camera not in found]
    return found | dict(zip(lost, renamed, strict=True)) if len(lost) == len(renamed) else found


def picture_aspect(scene: Any) -> float:
    """Width over height as the picture is shown, so with pixels made square."""
    render = scene.render
    width = render.resolution_x * render.pixel_aspect_x
    return float(width / (render.resolution_y * render.pixel_aspect_y))
