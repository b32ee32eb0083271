"""Times each written shot, checks its names, and puts it on the timeline or among the inserts."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import accumulate, compress, pairwise

from ....core.errors import suggestion
from ....core.names import NameMatcher, to_nfc
from ....model.plan import DASHES, INVALID_TIME, Plan, PlannedShot, Time, TimedShot
from ....model.scene_model import SceneModel
from ....model.shots import KeptCamera
from ....model.story_verbs import read_moment
from ....model.time_stretch import TimeStretch
from .event_times import EventsUnknown, EventTimes

_OFFSET = re.compile(r"(.+?) ?([-+\u2013\u2014\u2212]\s*(?:\d++\.?\d*+|\.\d++))\s*", re.DOTALL)
Span = tuple[float, float]  # a start and a stop, as fractional indices into the frames


class PlanClock:
    """Converts a plan's times to indices into `frames`. `moments` are scene frames, and their
    names come before those of `events`."""

    def __init__(
        self,
        frames: range,
        fps: float,
        moments: Mapping[str, int],
        stretch: TimeStretch,
        events: EventTimes | None = None,
    ) -> None:
        self.frames, self.fps, self.moments, self._stretch = frames, fps, moments, stretch
        self._names, self._events = NameMatcher(moments), events
        self.awaits_events = False  # a time was asked for that only they can tell

    def at(self, time: Time) -> float:
        """Raises ValueError with the cause, or `EventsUnknown`."""
        name, seconds = self._named(time)
        frame = self.moments.get(name) if name else self.frames.start
        if frame is None and self._events:
            frame = self._events.frame(name)
        if frame is None:
            raise ValueError(
                f"names '{name}', which is no moment of the story, no marker and no event. "
                f"{self._hint(name)}"
            )
        return frame - self.frames.start + seconds * self.fps

    def _hint(self, name: str) -> str:
        known = [*self.moments, *(self._events.words() if self._events else ())]
        if (nearest := suggestion(name, known)).endswith("?"):
            return nearest
        forms = "An event is named as in fall, Ben.fall, line.2 or 'some words of a line'."
        return f"{suggestion(name, self.moments)} {forms}".strip()

    def _named(self, time: Time) -> tuple[str, float]:
        """A name, if any, and the seconds after it. A marker's name may be any text."""
        if not isinstance(time, str):
            return "", time
        if time in self._names:
            return self._names.find(time), 0
        found = _OFFSET.fullmatch(time)
        if not (found and found[1] in self._names):
            with suppress(ValueError):
                moment = read_moment(to_nfc(time).translate(DASHES))
                name = ".".join(filter(None, (moment.name, moment.index)))
                return self._names.find(name), moment.seconds
        if not found:
            return time, 0
        offset = read_moment(f"moment {found[2].translate(DASHES)}")
        return self._names.find(found[1]), offset.seconds

    def next_cut(self, index: int) -> int:
        """The first index from this one on which a shot can start."""
        first, count = self.frames.start, len(self.frames)
        if not 0 < index < count:
            return index
        return min(self._stretch.next_cut(first + index) - first, count)

    def words(self, index: float) -> str:
        return f"frame {self.frames.start + round(index)} ({index / self.fps:.4g} s)"


def schedule_plan(
    plan: Plan, clock: PlanClock, faults: list[str], warnings: list[str]
) -> list[TimedShot]:
    """Time each shot, appending to `faults` and `warnings` for those that cannot be."""
    timed_shots: list[TimedShot] = []
    cursor: float | None = 0  # None after a fault, as the next shot's start is then unknown
    for shot in plan.shots:
        span = _span(shot, cursor, clock, faults)
        if not shot.replay:
            cursor = span and span[1]
        if span and (spans := _fragment_frames(shot, span, clock, faults, warnings)):
            kept = tuple(compress(shot.fragments, spans))  # those that have any frames
            timed_shots.append(TimedShot(replace(shot, fragments=kept), tuple(filter(None, spans))))
    return timed_shots


def _span(
    shot: PlannedShot, cursor: float | None, clock: PlanClock, faults: list[str]
) -> Span | None:
    """None after a fault, or until the events are known."""
    if shot.frames:
        return shot.frames[0] - clock.frames.start, shot.frames[1] + 1 - clock.frames.start
    if shot.end == INVALID_TIME:
        return None
    times: dict[str, float] = {}
    said = {key: time for key in ("start", "end") if (time := getattr(shot, key)) is not None}
    for key, time in said.items():
        try:
            times[key] = clock.at(time)
        except EventsUnknown:
            clock.awaits_events = True
        except ValueError as fault:
            faults.append(f"{shot.place_of(key)}: '{key}' {fault}")
    durations = [fragment.duration for fragment in shot.fragments]
    if "end" not in said and None in durations:
        faults.append(f"{shot.place_of('')}: the shot needs an 'end', a 'duration' or 'frames'.")
        return None
    if (start := times.get("start", cursor)) is None or len(times) < len(said):
        return None
    end = times.get("end", start + clock.fps * sum(filter(None, durations)))
    if end <= start:
        faults.append(
            f"{shot.place_of('end')}: the shot ends at {clock.words(end)}, "
            f"before it starts at {clock.words(start)}."
        )
        return None
    return start, end


def _fragment_frames(
    shot: PlannedShot, span: Span, clock: PlanClock, faults: list[str], warnings: list[str]
) -> list[range]:
    """Each fragment's frames within the scene, which for some may be none."""
    (start, end), where, count = span, shot.place_of(""), len(clock.frames)
    given = [None if f.duration is None else f.duration * clock.fps for f in shot.fragments]
    spare = end - start - sum(filter(None, given))
    if spare < -0.5 or (None in given and spare <= 0):
        faults.append(
            f"{where}: its fragments last longer than the shot's {(end - start) / clock.fps:.4g} s."
        )
        return []
    lengths = [spare / given.count(None) if length is None else length for length in given]
    edges = [round(edge) for edge in (*accumulate(lengths[:-1], initial=start), end)]
    scene = f"the scene's frames, {clock.frames[0]} to {clock.frames[-1]}"
    if edges[0] == edges[-1]:
        warnings.append(f"{where}: the shot is shorter than a frame, so it gets one.")
        edges[-1] += 1
    if not shot.replay and edges[0] < count:
        edges = _snap_to_cuts(shot, edges, clock, warnings)
    if edges[0] >= count or edges[-1] <= 0:
        faults.append(f"{where}: the shot at {clock.words(start)} is outside {scene}.")
        return []
    if edges[0] < 0 or edges[-1] > count:
        warnings.append(f"{where}: the shot is cut short to fit {scene}.")
    return [range(max(first, 0), min(stop, count)) for first, stop in pairwise(edges)]


def _snap_to_cuts(
    shot: PlannedShot, edges: list[int], clock: PlanClock, warnings: list[str]
) -> list[int]:
    """Move both ends to frames where a marker can cut, which in slowed time not all are."""
    start, stop = clock.next_cut(edges[0]), clock.next_cut(edges[-1])
    if (start, stop) == (edges[0], edges[-1]):
        return edges
    if start == len(clock.frames):  # no cut can fall this late
        start = max(i for i in range(edges[0]) if clock.next_cut(i) == i)
    stop = max(stop, clock.next_cut(start + 1))
    if shot.frames:
        first = clock.frames.start
        warnings.append(
            f"{shot.place_of('')}: the shot is on frames {first + start}-{first + stop - 1}, "
            "since with this Time Stretching a marker cannot cut on every frame."
        )
    return [start, *(min(max(edge, start), stop) for edge in edges[1:-1]), stop]


def check_plan_names(
    plan: Plan, objects: Collection[str], places: Collection[str], faults: list[str]
) -> None:
    find = NameMatcher({*objects, *places}).find
    for fragment in (fragment for shot in plan.shots for fragment in shot.fragments):
        for key, name, is_actor in fragment.renamed(find).names():
            if name not in objects and (is_actor or name not in places):
                known = objects if is_actor else {*objects, *places}
                what = "a place, and not an actor" if name in places else "not in the scene"
                faults.append(
                    f"{fragment.place_of(key)}: '{key}' names '{name}', which is {what}. "
                    f"{suggestion(name, known)}"
                )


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
    first, count = world.frames.start, len(world.frames)
    taken = [timed.frames for timed in timeline]
    taken += [range(each.frames.start - first, each.frames.stop - first) for each in kept]
    ends = {timed.frames.stop for timed in timeline}
    found = []
    for timed in timeline:
        spans, frames = list(timed.spans), timed.frames
        before = max((each.stop for each in taken if each.stop <= frames.start), default=0)
        after = min((each.start for each in taken if each.start >= frames.stop), default=count)
        if after - frames.stop < least:
            spans[-1] = range(spans[-1].start, after)
        if frames.start - before < least and before not in ends:
            spans[0] = range(before, spans[0].stop)
        found.append(replace(timed, spans=tuple(spans)))
    return found
