"""Sorts a plan's shots into those of the timeline and those shown besides, and checks its cuts."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from ...model.plan import Slate
from ...model.shots import KeptCamera, Shot
from ..continuity import Continuity
from ..editing import Clip
from ..rushes import Rush
from ..situations import Situations
from .realising import Reel


def overlap(one: range, other: range) -> bool:
    return one.start < other.stop and other.start < one.stop


def sort_slates(
    slates: Sequence[Slate], kept: Sequence[KeptCamera], first: int, warnings: list[str]
) -> tuple[list[Slate], list[Slate]]:
    """A frame has one marker. Of two shots of it, that goes to the earlier one at full speed."""
    timeline: list[Slate] = []
    inserts: list[Slate] = []
    for slate in sorted(slates, key=lambda slate: slate.shot.speed != 1):
        frames = range(first + slate.frames.start, first + slate.frames.stop)
        if slate.shot.replay or any(overlap(slate.frames, other.frames) for other in timeline):
            inserts.append(slate)
        elif camera := next((each for each in kept if overlap(frames, each.frames)), None):
            warnings.append(
                f"{slate.shot.place_of('')}: the shot is left out, as '{camera.name}' is kept on "
                f"frames {camera.frames[0]}-{camera.frames[-1]}. Remove its marker to free them."
            )
        else:
            timeline.append(slate)
    return timeline, inserts


def as_shot(reel: Reel) -> Shot:
    planned, shot = reel.slate.shot, reel.footage.shot
    return replace(
        shot, camera=planned.name, reason=planned.note or shot.reason, written=reel.slate.written
    )


def broken_cuts(
    clips: Sequence[Clip], reels: dict[Rush, Reel], situations: Situations
) -> list[str]:
    """Where the plan leaves no way round a jump cut or a crossed line."""
    warnings = []
    for before, after in pairwise(clips):
        if reel := reels.get(after.rush) or reels.get(before.rush):
            out, into = before.rush, after.rush
            rows = np.array(
                [[after.start - out.first], [len(out.sizes) + after.start - into.first]]
            )
            pair = Continuity([out, into], situations)
            _, jumps, crosses = pair.judge(
                after.start, np.array([0]), rows[0], np.array([1]), rows[1]
            )
            way = "into" if reel.rush is into else "out of"
            cut = f"{reel.slate.shot.place_of('')}: the cut {way} this shot"
            if crosses.any():
                warnings.append(
                    f"{cut} crosses the 180-degree line, as the plan leaves no other way."
                )
            if jumps.any():
                warnings.append(f"{cut} jumps: the two are too alike in size and direction.")
    return warnings
