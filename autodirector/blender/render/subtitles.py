"""Prints subtitles on a playblast, as text strips over its frames."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import groupby
from typing import Any

import numpy as np

from ..compat import anchor_text, new_text_strip, strips_of, trim_strip

Caption = tuple[range, str]  # scene frames, and the text that is shown on them
CHANNEL, SPARE_CHANNEL = 5, 6  # above the picture and the sound; a strip is trimmed on the last
SIZE_SHARE, MIN_SIZE_PX = 0.04, 8  # of the picture's shorter side
PLACE, WRAP_SHARE = (0.5, 0.06), 0.9
BACKGROUND = (0.0, 0.0, 0.0, 0.7)


def add_subtitles(scene: Any, captions: Sequence[Caption], times: Sequence[float]) -> None:
    """`times` has the story's frame for each of the scene's, so the text follows any edit."""
    starts, stops = np.array([(span.start, span.stop) for span, _ in captions]).reshape(-1, 2).T
    shown = (np.flatnonzero((starts <= time) & (time < stops)).tolist() for time in times)
    frame, side = scene.frame_start, min(scene.render.resolution_x, scene.render.resolution_y)
    for rows, run in groupby(shown):
        span = range(frame, frame + len(list(run)))
        frame = span.stop
        if not rows:
            continue
        strip = new_text_strip(strips_of(scene), SPARE_CHANNEL)
        trim_strip(strip, range(min(span.start, 1), max(span.stop, 3)))  # handles cannot cross
        trim_strip(strip, span)
        strip.channel, strip.blend_type = CHANNEL, "ALPHA_OVER"
        strip.text = "\n".join(captions[row][1] for row in rows)
        strip.font_size = max(MIN_SIZE_PX, round(SIZE_SHARE * side))
        strip.location, strip.wrap_width = PLACE, WRAP_SHARE
        strip.use_box, strip.box_color = True, BACKGROUND
        anchor_text(strip, "CENTER", "BOTTOM")
