"""Faults of an edit that has gone out of date, and which frames the fix of a fault redoes."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from typing import Any

from ...model.played_shot import PlayedShot
from ...model.shots import Film
from .check import Fault

MIN_REDO_S = 1.0  # a fix neither makes nor leaves a shot that is shorter


def unfilmed_faults(
    film: Film, shots: Sequence[PlayedShot], generated: Collection[Any], frames: range, fps: float
) -> Iterator[Fault]:
    """The frames before and after the directed film that one of the `generated` cameras plays."""
    first, last = film.shots[0].start, film.shots[-1].end
    for shot, span in (
        (shots[0], (frames[0], min(first - 1, shots[0].end))),
        (shots[-1], (max(last + 1, shots[-1].start), frames[-1])),
    ):
        if span[0] <= span[1] and shot.camera in generated:
            words = (
                f"The film is out of date: it was directed for frames {first}-{last}, so "
                f"'{shot.camera.name}' does not follow the action on {span[0]}-{span[1]}."
            )
            remedy = "Press Update, or direct again."
            redo = (shot.start, shot.end) if span[1] - span[0] < MIN_REDO_S * fps else span
            yield Fault("stale_film", *span, shot.camera.name, words, remedy, "reshoot", redo)


def stale_crowd_fault(group: str, causes: Sequence[str], frames: range) -> Fault:
    span, remedy = (frames[0], frames[-1]), "Press Update, or run `crowd` again."
    words = f"The crowd group '{group}' is out of date: {'; '.join(causes)}."
    return Fault("stale_crowd", *span, group, words, remedy, "populate", span)


def has_faulty_shot(shots: Sequence[PlayedShot], fault: Fault) -> bool:
    """Whether the shot or cut that a fault is about is among these."""
    spans = [(shot.start, shot.end) for shot in shots if shot.camera.name == fault.camera]
    if fault.kind == "flash":
        return len(shots) > 1 and (fault.start, fault.end) in spans
    if fault.kind in ("jump_cut", "crossed_line"):
        return any(start == fault.start for start, _ in spans)
    return any(start <= fault.start and fault.end <= end for start, end in spans)


def widen_fix(shots: Sequence[PlayedShot], fault: Fault, fps: float) -> tuple[int, int]:
    """The fault's `fix_frames`, extended to an end of its shot that is under MIN_REDO_S away."""
    shot = next(shot for shot in shots if shot.start <= fault.start <= shot.end)
    (first, last), least = fault.fix_frames, round(MIN_REDO_S * fps)
    first = shot.start if first - shot.start < least else first
    last = shot.end if shot.end - last < least else last
    return first, last
