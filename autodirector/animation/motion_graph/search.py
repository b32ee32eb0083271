"""A* through the motion graph, for a wanted run of actions or for a path on the ground."""

from __future__ import annotations

import heapq
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from itertools import count
from typing import Generic, Protocol, TypeVar

import numpy as np

from ...core.progress import Progress, Work
from ...maths.arrays import Array
from ...maths.filters import smoothstep
from ...model.clips import LABELS
from .graph import MotionGraph
from .library import ClipLibrary, Playback
from .transitions import GOOD_DISTANCE

State = TypeVar("State")

SWITCH = 0.3  # for any transition, so that a take which already holds the change is preferred
# Costs for each second.
PLAYED, SKIPPED, OVERRUN, DETOUR = 0.3, 1.0, 0.8, 2.5
CUT = 4.0  # for each second left out of a take that is to be played through
GUTTED = 40.0  # for the square of the share left out, as a short take has no seconds to spare
MAX_STATES = 400_000
# How many frames are tried for each step towards the goal; the next is for when that finds no way.
BEAMS = (48, 400, MAX_STATES)


class Goal(Protocol, Generic[State]):
    def starts(self) -> Iterator[tuple[int, State, float]]: ...

    def play(self, state: State, frame: int) -> tuple[State, float]: ...

    def allows(self, state: State, source: int, target: int) -> bool: ...

    def key(self, state: State) -> Hashable: ...

    def is_midway(self, state: State) -> bool:
        """Whether it only has to carry on, so that the cheapest few ways there will do."""

    def left(self, state: State) -> float:
        """The least that the rest can cost."""

    def ending(self, state: State) -> float | None:
        """The cost of stopping here, or None if it is too soon."""


@dataclass(frozen=True, eq=False)
class PlayRequest:
    fits: Array  # [frame of the library]
    frames: int
    once: bool  # a take to be played through, and not kept going


class SequenceGoal:
    """Each wish in turn. The state is the wish, and how long it has been met."""

    def __init__(self, library: ClipLibrary, wishes: Sequence[PlayRequest]) -> None:
        self.library, self.wishes, self.second = library, wishes, 1 / library.fps
        self.fits = [wish.fits.tolist() for wish in wishes]
        links = np.isin(
            library.activities, [LABELS.index(label) for label in ("idle", "walk", "run")]
        )
        self.detours = np.where(links, DETOUR, 6 * DETOUR).tolist()
        self.to_come = np.cumsum([0, *(wish.frames for wish in wishes[:0:-1])])[::-1].tolist()

    def starts(self) -> Iterator[tuple[int, tuple[int, int], float]]:
        fits = self.wishes[0].fits
        entered = fits & ~(np.roll(fits, 1) & (np.diff(self.library.clip_of, prepend=-1) == 0))
        for frame in np.flatnonzero(entered).tolist():
            yield frame, (0, 0), 0

    def play(self, state: tuple[int, int], frame: int) -> tuple[tuple[int, int], float]:
        wish, met = state
        missing, fits = self.wishes[wish].frames - met, self.fits[wish][frame]
        if fits and missing > 0:
            return (wish, met + 1), PLAYED * self.second
        if wish + 1 < len(self.wishes) and self.fits[wish + 1][frame] and missing <= 2 * met:
            return (wish + 1, 1), PLAYED * self.second + self._shortfall(state)
        return state, (OVERRUN if fits else self.detours[frame]) * self.second

    def _shortfall(self, state: tuple[int, int]) -> float:
        wish = self.wishes[state[0]]
        missing = wish.frames - state[1]
        if wish.once:
            return CUT * missing * self.second + GUTTED * (missing / wish.frames) ** 2
        return SKIPPED * missing * self.second

    def allows(self, state: tuple[int, int], source: int, target: int) -> bool:
        wish, met = state
        fits = self.fits[wish]
        again = wish + 1 < len(self.wishes) and self.fits[wish + 1][target]
        repeats = self.wishes[wish].once and (met > 0 or fits[source]) and fits[target]
        return not repeats or (again and 2 * met > self.wishes[wish].frames)

    def key(self, state: tuple[int, int]) -> Hashable:
        return state

    def is_midway(self, state: tuple[int, int]) -> bool:
        return state[1] < self.wishes[state[0]].frames

    def left(self, state: tuple[int, int]) -> float:
        wish, met = state
        return float(PLAYED * self.second * (self.wishes[wish].frames - met + self.to_come[wish]))

    def ending(self, state: tuple[int, int]) -> float | None:
        wish, met = state
        missing = self.wishes[wish].frames - met
        done = wish + 1 == len(self.wishes) and missing <= (
            2 * met if self.wishes[wish].once else 0
        )
        return self._shortfall(state) if done else None


class PathGoal:
    """To the end of a path, on takes that turn as it turns. The state is the distance gone."""

    def __init__(
        self, library: ClipLibrary, fits: Array, curvatures: Array, spacing: float
    ) -> None:
        self.library, self.spacing, self.curvatures = library, spacing, curvatures.tolist()
        self.length, self.second = spacing * (len(curvatures) - 1), 1 / library.fps
        self.fits, self.speeds = fits.tolist(), library.speeds.tolist()
        self.turns = (library.steps[:, 3] * library.fps).tolist()
        self.usual = float(np.median(library.speeds[fits]))
        self._first_frames = np.flatnonzero(fits)[:: library.count(0.5)].tolist()

    def starts(self) -> Iterator[tuple[int, float, float]]:
        for frame in self._first_frames:
            yield frame, 0.0, 0

    def play(self, state: float, frame: int) -> tuple[float, float]:
        speed = self.speeds[frame]
        bend = self.curvatures[min(int(state / self.spacing), len(self.curvatures) - 1)] * speed
        cost = (bend - self.turns[frame]) ** 2 + 4 * (speed / self.usual - 1) ** 2
        cost += PLAYED * speed / self.usual + DETOUR * (not self.fits[frame])
        return state + speed * self.second, cost * self.second

    def allows(self, state: float, source: int, target: int) -> bool:
        return bool(self.fits[target])

    def key(self, state: float) -> Hashable:
        return int(state / (0.25 * self.usual))

    def is_midway(self, state: float) -> bool:
        return False

    def left(self, state: float) -> float:
        return PLAYED * max(self.length - state, 0) / self.usual

    def ending(self, state: float) -> float | None:
        return 0 if state >= self.length else None


@dataclass(frozen=True, eq=False)
class _Trail:
    before: _Trail | None
    frame: int
    transition: int  # -1: that one frame plays


def search_graph(graph: MotionGraph, goal: Goal[State]) -> Work[Playback | None]:
    for beam in BEAMS:
        playback, narrowed = yield from _search(graph, goal, beam)
        if playback or not narrowed:
            break
    return playback


def _search(graph: MotionGraph, goal: Goal[State], beam: int) -> Work[tuple[Playback | None, bool]]:
    """Also returns whether a wider beam could do better."""
    library, found = graph.library, graph.transitions
    following = library.later(np.arange(len(library)), 1).astype(int).tolist()
    tolls = (SWITCH + 0.3 * (found.distances / GOOD_DISTANCE) ** 2).tolist()
    sources, targets, ends = found.sources.tolist(), found.targets.tolist(), graph.ends.tolist()
    heap: list[tuple[float, int, float, int, State, _Trail | None]] = []
    order, seen = count(), set[tuple[int, Hashable]]()
    tried, narrowed = Counter[Hashable](), False

    def push(cost: float, frame: int, state: State, trail: _Trail | None) -> None:
        if (last := goal.ending(state)) is not None:
            heapq.heappush(heap, (cost + last, next(order), cost, -1, state, trail))
        if frame >= 0 and (frame, goal.key(state)) not in seen:
            heapq.heappush(heap, (cost + goal.left(state), next(order), cost, frame, state, trail))

    for frame, state, cost in goal.starts():
        push(cost, frame, state, None)
    while heap and len(seen) < MAX_STATES:
        _, _, cost, frame, state, trail = heapq.heappop(heap)
        if frame < 0:
            return _unwind(graph, trail), narrowed
        if (key := (frame, goal.key(state))) in seen:
            continue
        tried[key[1]] += goal.is_midway(state)
        if tried[key[1]] > beam:
            narrowed = True
            continue
        seen.add(key)
        if len(seen) % 2000 == 0:
            yield Progress("Searching the motion graph", len(seen) / MAX_STATES)
        after, price = goal.play(state, frame)
        on = following[frame] if following[frame] != frame else -1
        push(cost + price, on, after, _Trail(trail, frame, -1))
        for row in graph.leaving(frame):
            if goal.allows(state, sources[row], targets[row]):
                after, price = state, tolls[row]
                for shown in (frame, targets[row]):  # the source's half, then the target's
                    for _ in range(found.halves[row]):
                        after, more = goal.play(after, shown)
                        price, shown = price + more, following[shown]
                push(cost + price, ends[row], after, _Trail(trail, frame, row))
    return None, narrowed and not heap


def transition_playback(graph: MotionGraph, row: int, before: int = 0, after: int = 0) -> Playback:
    """One transition as it plays, with that many frames on each side."""
    library, half = graph.library, int(graph.transitions.halves[row])
    offsets = np.arange(-before, 2 * half + after)
    leaving, entering = (
        library.later(ends[[row]], offsets) for ends in (graph.starts, graph.entries)
    )
    return Playback(leaving.astype(float), entering.astype(float), smoothstep(offsets / (2 * half)))


def _unwind(graph: MotionGraph, trail: _Trail | None) -> Playback:
    parts = []
    while trail:
        one = np.array([float(trail.frame)])
        parts.append(
            Playback(one, one, 0 * one)
            if trail.transition < 0
            else transition_playback(graph, trail.transition)
        )
        trail = trail.before
    tables = zip(*((part.leaving, part.entering, part.share) for part in parts[::-1]), strict=True)
    return Playback(*map(np.concatenate, tables))
