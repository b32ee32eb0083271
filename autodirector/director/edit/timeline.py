"""Arithmetic on the edit as it plays: shots from camera markers, screen order and splices."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from ...model.played_shot import PlayedShot
from ...model.shots import Film, Screening, Shot
from ...model.time_stretch import TimeStretch


def shots_from_markers(
    cameras: Mapping[int, Any], frames: range, stretch: TimeStretch
) -> list[PlayedShot]:
    """The shots within the scene's `frames`, given the camera bound on each marker's frame."""
    first, last = frames.start, frames.stop - 1
    # The earliest marker also holds for the frames before it.
    opening = max((m for m in cameras if m <= stretch.marker(first)), default=min(cameras))
    starts = [(first, cameras[opening])]
    # In quickened time, several markers may fall to one scene frame, and the last of them plays.
    for frame, camera in {stretch.frame(m): cameras[m] for m in sorted(cameras)}.items():
        if first < frame <= last and camera != starts[-1][1]:
            starts.append((frame, camera))
    ends = [frame - 1 for frame, _ in starts[1:]] + [last]
    return [PlayedShot(cam, start, end) for (start, cam), end in zip(starts, ends, strict=True)]


def in_screen_order(
    played: Sequence[PlayedShot], film: Film, replay_cameras: Mapping[str, Any]
) -> list[PlayedShot]:
    """The timeline's shots as the film's screen edit orders and retimes them, with its replays."""
    first, last = played[0].start, played[-1].end
    # Where a marker has been dragged, the screen edit cuts at its new place.
    moved = {shot.planned.start: shot.start for shot in reversed(played) if shot.planned}
    moved[film.shots[-1].end + 1] = last + 1
    shots: list[PlayedShot] = []
    for _, shot, screening in film.screened():
        start, stop = screening.story_start, screening.story_end + 1
        if screening.shot < len(film.shots):
            sources = played
            start = moved.get(start, start) if start == shot.start else start
            stop = moved.get(stop, stop) if stop == shot.end + 1 else stop
        elif camera := replay_cameras.get(shot.camera):
            sources = [PlayedShot(camera, first, last, replay=True, planned=shot)]
        else:
            continue
        for source in sources:
            if not (frames := range(max(start, source.start), min(stop, source.end + 1))):
                continue
            piece = replace(source, start=frames[0], end=frames[-1], speed=float(screening.speed))
            if shots and replace(shots[-1], start=piece.start, end=piece.end) == piece:
                runs_on = shots[-1].end + 1 == piece.start and piece.speed == 1
                piece = replace(piece, start=shots.pop().start) if runs_on else piece
            shots.append(piece)
    return shots or list(played)


def as_screenings(
    screened: Sequence[PlayedShot], shots: Sequence[Shot], replays: Sequence[Shot]
) -> tuple[Screening, ...]:
    """The inverse of `in_screen_order`: screenings that index `shots` and then `replays`."""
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


def left_after_splice(played: Sequence[PlayedShot], new: Sequence[Shot]) -> list[PlayedShot]:
    """The pieces of the played shots that the new ones do not cover."""
    left = list(played)
    for shot in new:
        before = [replace(each, end=min(each.end, shot.start - 1)) for each in left]
        after = [replace(each, start=max(each.start, shot.end + 1)) for each in left]
        pairs = zip(before, after, strict=True)
        left = [piece for pair in pairs for piece in pair if piece.start <= piece.end]
    return left


def cut_positions(first: PlayedShot, second: PlayedShot, stretch: TimeStretch) -> list[int]:
    """The frames to which the cut between two shots can move, leaving each at least one."""
    frames = range(first.start + 1, second.end + 1)
    return [frame for frame in frames if stretch.previous_cut(frame) == frame]


def previous_shot_number(shot: Shot, shots: Sequence[Shot], pattern: str) -> int:
    """The number in the name of the last earlier shot that fits the pattern, or else 0."""
    prefix = re.escape(re.split("#+(?!.*#)", pattern, maxsplit=1)[0])
    for each in sorted(shots, key=lambda each: -each.start):
        if each.start < shot.start and (found := re.match(rf"{prefix}(\d+)", each.camera)):
            return int(found[1])
    return 0
