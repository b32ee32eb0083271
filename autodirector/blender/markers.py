"""Camera markers that do not play, and mending the timeline by its markers."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from ..model.shots import Film
from .playing import PlayedShot
from .timing import stretch_of


def orphans(scene: Any, film: Film | None, set_aside: set[str]) -> Iterator[tuple[Any, str]]:
    """Each marker that looks like a cut and is not one, and why."""
    ours = {shot.camera for shot in film.shots} - set_aside if film else set()
    taken: dict[int, Any] = {}
    for marker in scene.timeline_markers:
        camera = marker.camera
        if camera is None:
            if marker.name in ours:
                yield marker, "has lost its camera"
        elif scene not in camera.users_scene:
            yield marker, f"points at '{camera.name}', which is not in this scene"
        elif camera.hide_render:
            yield marker, f"is skipped, as '{camera.name}' is disabled in renders"
        elif (older := taken.setdefault(marker.frame, marker)) != marker:
            yield marker, f"never plays, as '{older.name}' is on the same frame"


def merge(scene: Any, shots: list[PlayedShot], number: int) -> None:
    """Give a shot's frames to the one before it, or the first shot's to the second."""
    shot, markers = shots[number], scene.timeline_markers
    stretch = stretch_of(scene)
    # A marker on an earlier frame cuts outside the range too, so it stays.
    for marker in [
        m for m in markers if m.camera and m.frame in stretch.markers(shot.start, shot.end)
    ]:
        markers.remove(marker)
    if number == 0:
        cut = shots[1].start, shots[1].camera
        marker = next(m for m in markers if (stretch.frame(m.frame), m.camera) == cut)
        marker.frame = stretch.marker(shot.start)
