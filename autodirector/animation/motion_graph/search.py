"""A* with a beam through the motion graph, for a sequence of actions or a path on the ground."""

from __future__ import annotations

import heapq
from collections import Counter
from collections.abc import Hashable, Sequence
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

# For any transition, so that a clip which already holds the change is preferred; and for the square
# of its distance over a good one's.
TRANSITION_COST, POSE_GAP_COST = 0.3, 0.3
# Costs for each second.
PLAY_COST, SKIP_COST, OVERRUN_COST, DETOUR_COST = 0.3, 1.0, 0.8, 2.5
ODD_DETOUR_COST = 6 * DETOUR_COST  # through anything but an idle, a walk or a run
SPEED_COST = 4  # along a path, for the square of the share off the usual speed
TRIM_COST = 4.0  # for each second left out of a clip that is to be played through
TRIM_SHARE_COST = 40.0  # for the square of the share left out: a short clip has no seconds to spare
START_EVERY_S, PATH_BIN_S = 0.5, 0.25  # along a path: between first frames, and between states
MAX_STATES = 400_000
# How many frames are tried for each step towards the goal; the next is for when that finds no way.
BEAMS = (48, 400, MAX_STATES)


class SearchGoal(Protocol, Generic[State]):
    first_frames: list[int]  # where the search may begin
    first_state: State

    def play(self, state: State, frame: int) -> tuple[State, float]:
        """The state after one more frame, and that frame's cost."""

    def allows(self, state: State, source: int, target: int) -> bool:
        """Whether the transition between these frames may be taken."""

    def key(self, state: State) -> Hashable:
        """States with equal keys count as one."""

    def is_midway(self, state: State) -> bool:
        """Whether it only has to carry on, so that the beam may limit the ways there."""

    def heuristic(self, state: State) -> float:
        """A lower bound on the cost of the rest."""

    def final_cost(self, state: State) -> float | None:
        """The cost of stopping here, or None if it is too soon."""


@dataclass(frozen=True, eq=False)
class PlayRequest:
    """A wanted action: the frames that show it, and how many to play."""

    fits: Array  # [frame of the library]
    frames: int
    once: bool  # a clip to be played through, and not kept going


class SequenceGoal:
    """Each request in turn. The state is its index, and the frames of it that have played."""

    def __init__(self, library: ClipLibrary, requests: Sequence[PlayRequest]) -> None:
        self.requests, self.frame_s = requests, 1 / library.fps
        self.fits = [request.fits.tolist() for request in requests]
        links = np.isin(library.activities, [*map(LABELS.index, ("idle", "walk", "run"))])
        self.detours = np.where(links, DETOUR_COST, ODD_DETOUR_COST).tolist()
        lengths = [request.frames for request in requests]
        self.to_come = [sum(lengths[index + 1 :]) for index in range(len(lengths))]
        fits = requests[0].fits
        entered = fits & ~(np.roll(fits, 1) & (np.diff(library.clip_of, prepend=-1) == 0))
        self.first_frames, self.first_state = np.flatnonzero(entered).tolist(), (0, 0)

    def play(self, state: tuple[int, int], frame: int) -> tuple[tuple[int, int], float]:
        request, met = state
        missing, fits = self.requests[request].frames - met, self.fits[request][frame]
        if fits and missing > 0:
            return (request, met + 1), PLAY_COST * self.frame_s
        starts_next = request + 1 < len(self.requests) and self.fits[request + 1][frame]
        if starts_next and missing <= 2 * met:
            return (request + 1, 1), PLAY_COST * self.frame_s + self._shortfall(state)
        return state, (OVERRUN_COST if fits else self.detours[frame]) * self.frame_s

    def _shortfall(self, state: tuple[int, int]) -> float:
        request = self.requests[state[0]]
        missing = request.frames - state[1]
        if request.once:
            share = missing / request.frames
            return TRIM_COST * missing * self.frame_s + TRIM_SHARE_COST * share**2
        return SKIP_COST * missing * self.frame_s

    def allows(self, state: tuple[int, int], source: int, target: int) -> bool:
        request, met = state
        fits = self.fits[request]
        again = request + 1 < len(self.requests) and self.fits[request + 1][target]
        repeats = self.requests[request].once and (met > 0 or fits[source]) and fits[target]
        return not repeats or (again and 2 * met > self.requests[request].frames)

    def key(self, state: tuple[int, int]) -> Hashable:
        return state

    def is_midway(self, state: tuple[int, int]) -> bool:
        return state[1] < self.requests[state[0]].frames

    def heuristic(self, state: tuple[int, int]) -> float:
        request, met = state
        missing = self.requests[request].frames - met + self.to_come[request]
        return float(PLAY_COST * self.frame_s * missing)

    def final_cost(self, state: tuple[int, int]) -> float | None:
        request, met = state
        missing = self.requests[request].frames - met
        may_miss = 2 * met if self.requests[request].once else 0
        done = request + 1 == len(self.requests) and missing <= may_miss
        return self._shortfall(state) if done else None


class PathGoal:
    """The end of a path, on clips that turn as it does. The state is the metres gone."""

    def __init__(
        self, library: ClipLibrary, fits: Array, curvatures: Array, spacing: float
    ) -> None:
        self.spacing, self.curvatures = spacing, curvatures.tolist()
        self.length, self.frame_s = spacing * (len(curvatures) - 1), 1 / library.fps
        self.fits, self.speeds = fits.tolist(), library.speeds.tolist()
        self.turns = (library.steps[:, 3] * library.fps).tolist()
        self.usual = float(np.median(library.speeds[fits]))
        self.first_frames = np.flatnonzero(fits)[:: library.count(START_EVERY_S)].tolist()
        self.first_state = 0.0

    def play(self, state: float, frame: int) -> tuple[float, float]:
        speed = self.speeds[frame]
        bend = self.curvatures[min(int(state / self.spacing), len(self.curvatures) - 1)] * speed
        cost = (bend - self.turns[frame]) ** 2 + SPEED_COST * (speed / self.usual - 1) ** 2
        cost += PLAY_COST * speed / self.usual + DETOUR_COST * (not self.fits[frame])
        return state + speed * self.frame_s, cost * self.frame_s

    def allows(self, state: float, source: int, target: int) -> bool:
        return bool(self.fits[target])

    def key(self, state: float) -> Hashable:
        return int(state / (PATH_BIN_S * self.usual))

    def is_midway(self, state: float) -> bool:
        return False

    def heuristic(self, state: float) -> float:
        return PLAY_COST * max(self.length - state, 0) / self.usual

    def final_cost(self, state: float) -> float | None:
        return 0 if state >= self.length else None


@dataclass(frozen=True, eq=False)
class _PathNode:
    before: _PathNode | None
    frame: int
    transition: int  # -1: that one frame plays


def search_graph(graph: MotionGraph, goal: SearchGoal[State]) -> Work[Playback | None]:
    """The cheapest playback that meets the goal, or None. The beam widens until one is found."""
    for beam in BEAMS:
        playback, narrowed = yield from _search(graph, goal, beam)
        if playback or not narrowed:
            break
    return playback


def _search(
    graph: MotionGraph, goal: SearchGoal[State], beam: int
) -> Work[tuple[Playback | None, bool]]:
    """The playback, and whether a wider beam could do better."""
    library, found = graph.library, graph.transitions
    following = library.later(np.arange(len(library)), 1).astype(int).tolist()
    gaps = (found.distances / GOOD_DISTANCE) ** 2
    blend_costs = (TRANSITION_COST + POSE_GAP_COST * gaps).tolist()
    sources, targets, ends = found.sources.tolist(), found.targets.tolist(), graph.ends.tolist()
    heap: list[tuple[float, int, float, int, State, _PathNode | None]] = []
    order, seen = count(), set[tuple[int, Hashable]]()
    tried, narrowed = Counter[Hashable](), False

    def push(cost: float, frame: int, state: State, node: _PathNode | None) -> None:
        if (last := goal.final_cost(state)) is not None:
            heapq.heappush(heap, (cost + last, next(order), cost, -1, state, node))
        if frame >= 0 and (frame, goal.key(state)) not in seen:
            bound = cost + goal.heuristic(state)
            heapq.heappush(heap, (bound, next(order), cost, frame, state, node))

    for frame in goal.first_frames:
        push(0, frame, goal.first_state, None)
    while heap and len(seen) < MAX_STATES:
        _, _, cost, frame, state, node = heapq.heappop(heap)
        if frame < 0:
            return _backtrack(graph, node), narrowed
        if (key := (frame, goal.key(state))) in seen:
            continue
        tried[key[1]] += goal.is_midway(state)
        if tried[key[1]] > beam:
            narrowed = True
            continue
        seen.add(key)
        if len(seen) % 2000 == 0:
            yield Progress("Searching the motion graph", len(seen) / MAX_STATES)
        after, step_cost = goal.play(state, frame)
        on = following[frame] if following[frame] != frame else -1
        push(cost + step_cost, on, after, _PathNode(node, frame, -1))
        for row in graph.leaving(frame):
            if goal.allows(state, sources[row], targets[row]):
                after, step_cost = state, blend_costs[row]
                for shown in (frame, targets[row]):  # the source's half, then the target's
                    for _ in range(found.halves[row]):
                        after, more = goal.play(after, shown)
                        step_cost, shown = step_cost + more, following[shown]
                push(cost + step_cost, ends[row], after, _PathNode(node, frame, row))
    return None, narrowed and not heap


def transition_playback(graph: MotionGraph, row: int, before: int = 0, after: int = 0) -> Playback:
    """One transition, with `before` and `after` more frames on each side of its blend."""
    library, half = graph.library, int(graph.transitions.halves[row])
    offsets = np.arange(-before, 2 * half + after)
    leaving, entering = (library.later(at[[row]], offsets) for at in (graph.starts, graph.entries))
    return Playback(leaving.astype(float), entering.astype(float), smoothstep(offsets / (2 * half)))


def _backtrack(graph: MotionGraph, node: _PathNode | None) -> Playback:
    parts = []
    while node:
        one, row = np.array([float(node.frame)]), node.transition
        parts.append(Playback(one, one, 0 * one) if row < 0 else transition_playback(graph, row))
        node = node.before
    tables = zip(*((part.leaving, part.entering, part.share) for part in parts[::-1]), strict=True)
    return Playback(*map(np.concatenate, tables))
