"""Draws predicted paths in the viewport."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from ...maths.arrays import Array, length
from ...model.shots import Film
from ..sidebar_properties import sidebar
from ..viewport_lines import Lines
from .events_panel import shown_film

COLOUR = (0.2, 0.75, 1.0)
CROSS_SHARE = 0.03  # the arm of the cross at a path's end, as a share of its length
MIN_ALPHA = 0.3


def predicted_lines(film: Film, frame: int) -> list[tuple[Array, float]]:
    """For each thing in flight, its latest prediction: [segment, 2, 3], and its probability."""
    latest = {
        event.objects[0]: event
        for event in sorted(film.events, key=lambda event: event.cue)
        if event.path and event.cue <= frame <= event.frame
    }
    lines = []
    for event in latest.values():
        path = np.array(event.path)
        arms = CROSS_SHARE * float(length(np.diff(path, axis=0)).sum()) * np.eye(3)
        cross = np.stack([path[-1] - arms, path[-1] + arms], axis=1)
        lines.append(
            (np.r_[np.stack([path[:-1], path[1:]], axis=1), cross], event.probability or 0)
        )
    return lines


def predicted_paths(context: Any) -> Iterator[Lines]:
    if sidebar(context.scene).show_paths and (film := shown_film(context)):
        for segments, probability in predicted_lines(film, context.scene.frame_current):
            yield segments, (*COLOUR, MIN_ALPHA + (1 - MIN_ALPHA) * probability)
