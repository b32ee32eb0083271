"""Reads exported cut lists back with OpenTimelineIO."""

import opentimelineio as otio
import pytest


def clips_of(path, fps):
    """Name, screen start, length, story start and speed, as OpenTimelineIO reads them."""
    options = {"rate": float(fps)} if path.suffix == ".edl" else {}
    timeline = otio.adapters.read_from_file(str(path), **options)
    (track,) = timeline.tracks
    assert not [item for item in track if not isinstance(item, otio.schema.Clip)]
    # The EDL reader puts the first record time on the track.
    frame = -track.source_range.start_time.value if track.source_range else 0
    frame = timeline.global_start_time.value if path.suffix == ".otio" else frame
    clips = []
    for clip in track:
        span, speed = clip.source_range, clip.effects[0].time_scalar if clip.effects else 1
        assert span.duration.rate == pytest.approx(float(fps))
        clips.append((clip.name, frame, span.duration.value, span.start_time.value, speed))
        frame += span.duration.value
    return clips
