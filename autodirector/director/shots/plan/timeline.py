"""Sorts a plan's shots into those of the timeline and those shown besides, and checks its cuts."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

from ....model.plan import TimedShot
from ....model.scene_model import SceneModel
from ....model.shots import KeptCamera, Shot
from ...edit.continuity import judge_cut
from ...edit.cut_search import EditSegment
from ...events.situations import Situations
from ..candidates import ShotCandidate
from .takes import PlanTake


def overlap(one: range, other: range) -> bool:
    return one.start < other.stop and other.start < one.stop


def split_timeline_and_inserts(
    timed_shots: Sequence[TimedShot], kept: Sequence[KeptCamera], first: int, warnings: list[str]
) -> tuple[list[TimedShot], list[TimedShot]]:
    """A frame has one marker. Of two shots of it, that goes to the earlier one at full speed."""
    timeline: list[TimedShot] = []
    inserts: list[TimedShot] = []
    for slate in sorted(timed_shots, key=lambda slate: slate.shot.speed != 1):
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


def close_short_gaps(
    timeline: list[TimedShot], kept: Sequence[KeptCamera], take: SceneModel, least: int
) -> list[TimedShot]:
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


def as_shot(reel: PlanTake) -> Shot:
    planned, shot = reel.slate.shot, reel.footage.shot
    return replace(
        shot, camera=planned.name, reason=planned.note or shot.reason, written=reel.slate.written
    )


def broken_cuts(
    clips: Sequence[EditSegment], reels: dict[ShotCandidate, PlanTake], situations: Situations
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
