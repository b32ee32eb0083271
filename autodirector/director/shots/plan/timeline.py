"""Decides which of a plan's shots go on the timeline, and which are inserts such as replays."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from ....model.plan import TimedShot
from ....model.scene_model import SceneModel
from ....model.shots import KeptCamera


def overlap(one: range, other: range) -> bool:
    return one.start < other.stop and other.start < one.stop


def split_timeline_and_inserts(
    timed_shots: Sequence[TimedShot], kept: Sequence[KeptCamera], first: int, warnings: list[str]
) -> tuple[list[TimedShot], list[TimedShot]]:
    """A frame has one marker. Of two shots that overlap, the first at full speed gets it."""
    timeline: list[TimedShot] = []
    inserts: list[TimedShot] = []
    for timed in sorted(timed_shots, key=lambda timed: timed.shot.speed != 1):
        frames = range(first + timed.frames.start, first + timed.frames.stop)
        if timed.shot.replay or any(overlap(timed.frames, other.frames) for other in timeline):
            inserts.append(timed)
        elif camera := next((each for each in kept if overlap(frames, each.frames)), None):
            warnings.append(
                f"{timed.shot.place_of('')}: the shot is left out, as '{camera.name}' is kept on "
                f"frames {camera.frames[0]}-{camera.frames[-1]}. "
                "Unlock that shot, or remove its marker."
            )
        else:
            timeline.append(timed)
    return timeline, inserts


def close_short_gaps(
    timeline: list[TimedShot], kept: Sequence[KeptCamera], world: SceneModel, least: int
) -> list[TimedShot]:
    """Extend written shots over gaps of under `least` frames: the earlier shot, if there is one."""
    first = world.frames.start
    taken = [timed.frames for timed in timeline]
    taken += [range(each.frames.start - first, each.frames.stop - first) for each in kept]
    ends = {timed.frames.stop for timed in timeline}
    found = []
    for timed in timeline:
        spans, frames = list(timed.spans), timed.frames
        before = max((each.stop for each in taken if each.stop <= frames.start), default=0)
        after = min(
            (each.start for each in taken if each.start >= frames.stop), default=len(world.frames)
        )
        if after - frames.stop < least:
            spans[-1] = range(spans[-1].start, after)
        if frames.start - before < least and before not in ends:
            spans[0] = range(before, spans[0].stop)
        found.append(replace(timed, spans=tuple(spans)))
    return found
