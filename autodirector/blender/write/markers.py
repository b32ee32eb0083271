"""Timeline markers: finding camera markers that do not play, merging shots, and marking events."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from ...model.marks import OWN_MARKER_PREFIX
from ...model.played_shot import PlayedShot
from ...model.shots import Film
from ..names import shorten_name
from ..timing import time_stretch_of


def inactive_markers(
    scene: Any, film: Film | None, set_aside: set[str]
) -> Iterator[tuple[Any, str]]:
    """Each marker that looks like a cut but does not play, with the reason."""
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


def merge_into_neighbour(scene: Any, shots: list[PlayedShot], number: int) -> None:
    """Give a shot's frames to the one before it, or the first shot's to the second."""
    shot, markers = shots[number], scene.timeline_markers
    stretch = time_stretch_of(scene)
    # A marker on an earlier frame cuts outside the range too, so it stays.
    own_frames = stretch.markers(shot.start, shot.end)
    for marker in [m for m in markers if m.camera and m.frame in own_frames]:
        markers.remove(marker)
    if number == 0:
        cut = shots[1].start, shots[1].camera
        marker = next(m for m in markers if (stretch.frame(m.frame), m.camera) == cut)
        marker.frame = stretch.marker(shot.start)


def _event_markers(film: Film) -> set[tuple[int, str]]:
    return {
        (event.cue, shorten_name(OWN_MARKER_PREFIX + event.words))
        for event in film.events
        if event.matters and not event.by_hand
    }


def add_event_markers(scene: Any, film: Film) -> None:
    stretch = time_stretch_of(scene)
    for frame, name in sorted(_event_markers(film)):
        scene.timeline_markers.new(name, frame=stretch.marker(frame)).select = False


def remove_event_markers(scene: Any, film: Film | None) -> None:
    """Remove the film's event markers, except any that the artist renamed or bound to a camera."""
    if not film or not film.settings.get("event_markers"):
        return
    names = {name for _, name in _event_markers(film)}
    for marker in list(scene.timeline_markers):
        if marker.name in names and not marker.camera:
            scene.timeline_markers.remove(marker)
