"""A timeline marker on each event that matters."""

from __future__ import annotations

from typing import Any

from ..model.marks import OWN_MARKER
from ..model.shots import Film
from .timing import stretch_of

LONGEST_NAME = 63  # bytes


def _wanted(film: Film) -> set[tuple[int, str]]:
    return {
        (event.cue, (OWN_MARKER + event.words).encode()[:LONGEST_NAME].decode(errors="ignore"))
        for event in film.events
        if event.matters and event.source != "marked"
    }


def add_event_markers(scene: Any, film: Film) -> None:
    stretch = stretch_of(scene)
    for frame, name in sorted(_wanted(film)):
        scene.timeline_markers.new(name, frame=stretch.marker(frame)).select = False


def remove_event_markers(scene: Any, film: Film | None) -> None:
    """One that the artist has renamed or bound to a camera is theirs."""
    if not film or not film.settings.get("event_markers"):
        return
    names = {name for _, name in _wanted(film)}
    for marker in list(scene.timeline_markers):
        if marker.name in names and not marker.camera:
            scene.timeline_markers.remove(marker)
