"""From clips to a motion graph, ready to be walked or searched."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from ..maths.arrays import Array
from ..model.clips import Clip, Skeleton
from ..model.progress import Progress, Work, stage
from .cache import cached_transitions
from .edits import Transition, apply_edits
from .feet import CLEARANCE, lock_clip
from .gaits import fill_gaits
from .library import Library
from .transitions import Transitions


def gather(
    skeleton: Skeleton,
    clips: Sequence[Clip],
    edits: Sequence[Transition] = (),
    cache: Path | None = None,
    blends: bool = True,
) -> Work[tuple[Library, Transitions, Array]]:
    """The library with its feet locked, its transitions, and which of those the artist set.

    With `blends`, the library gains gaits between the clips' own.
    """
    every, locked = [*clips, *(fill_gaits(skeleton, clips) if blends else ())], []
    for number, clip in enumerate(every):
        yield Progress("Cleaning the clips", 0.4 * number / len(every))
        locked.append(lock_clip(skeleton, clip, clearance=CLEARANCE * (number >= len(clips))))
    library = Library(skeleton, locked, len(every) - len(clips))
    found = yield from stage(cached_transitions(library, cache), 0.4, 1)
    return library, *apply_edits(library, found, edits)
