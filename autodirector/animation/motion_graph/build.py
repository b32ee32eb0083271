"""Prepares clips for the motion graph: blends gaits, locks feet and finds transitions."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from ...core.progress import Progress, Work, scale_progress
from ...maths.arrays import Array
from ...model.clips import Clip, Skeleton
from ..foot_lock import SWING_CLEARANCE, lock_clip
from .cache import cached_transitions
from .gait_blending import fill_gaits
from .library import ClipLibrary
from .transition_edits import Transition, apply_transition_edits
from .transitions import Transitions


def build_clip_library(
    skeleton: Skeleton,
    clips: Sequence[Clip],
    edits: Sequence[Transition] = (),
    cache: Path | None = None,
    blends: bool = True,
) -> Work[tuple[ClipLibrary, Transitions, Array]]:
    """The library, its transitions, and a flag for each that is one of the user's `edits`.

    With `blends`, the library gains gaits between the clips' own.
    """
    every, locked = [*clips, *(fill_gaits(skeleton, clips) if blends else ())], []
    for number, clip in enumerate(every):
        yield Progress("Cleaning the clips", 0.4 * number / len(every))
        locked.append(lock_clip(skeleton, clip, clearance=SWING_CLEARANCE * (number >= len(clips))))
    library = ClipLibrary(skeleton, locked, len(every) - len(clips))
    found = yield from scale_progress(cached_transitions(library, cache), 0.4, 1)
    return library, *apply_transition_edits(library, found, edits)
