"""Sorts a plan's shots into those of the timeline and those shown besides, and checks its cuts."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

from ...model.plan import Slate
from ...model.shots import KeptCamera, Shot
from ...model.take import Take
from ..continuity import judge_cut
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
                f"frames {camera.frames[0]}-{camera.frames[-1]}. "
                "Unlock that shot, or remove its marker."
            )
        else:
            timeline.append(slate)
    return timeline, inserts


def without_flashes(
    timeline: list[Slate], kept: Sequence[KeptCamera], take: Take, least: int
) -> list[Slate]:
    """A gap too short for a shot of its own goes to the written shot before it, or else after."""
    first = take.frames.start
    taken = [slate.frames for slate in timeline]
    taken += [range(each.frames.start - first, each.frames.stop - first) for each in kept]
    ends = {slate.frames.stop for slate in timeline}
    found = []
    for slate in timeline:
        spans, frames = list(slate.spans), slate.frames
        before = max((each.stop for each in taken if each.stop <= frames.start), default=0)
        after = min(
            (each.start for each in taken if each.start >= frames.stop), default=len(take.frames)
        )
        if after - frames.stop < least:
            spans[-1] = range(spans[-1].start, after)
        if frames.start - before < least and before not in ends:
            spans[0] = range(before, spans[0].stop)
        found.append(replace(slate, spans=tuple(spans)))
    return found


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
            _, jumps, crosses = judge_cut(before.rush, after.rush, after.start, situations)
            way = "into" if reel.rush is after.rush else "out of"
            cut = f"{reel.slate.shot.place_of('')}: the cut {way} this shot"
            if crosses:
                warnings.append(
                    f"{cut} crosses the 180-degree line, as the plan leaves no other way."
                )
            if jumps:
                warnings.append(f"{cut} jumps: the two are too alike in size and direction.")
    return warnings
