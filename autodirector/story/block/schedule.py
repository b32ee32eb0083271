"""Puts every step on the timeline, earliest first. Frames count from 0.

A step starts at its action's start plus an offset or an index, as in FireBolt's first algorithm.
How long a walk takes depends on where it starts, so each is blocked as soon as it is scheduled.
"""

from __future__ import annotations

import heapq
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Protocol

from ..expand.steps import StoryStep, TimeRef


@dataclass(frozen=True)
class StepFrames:
    first: int
    last: int  # on which the next can start
    indices: Mapping[str, int] = field(default_factory=dict)


class Blocker(Protocol):
    faults: list[str]
    warnings: list[str]

    def place(self, step: StoryStep, first: int, last: int | None, limit: int | None) -> StepFrames:
        """`last` is the step's own end, and `limit` that of the action round it."""


class _Waiting(Exception):
    def __init__(self, step: StoryStep | None) -> None:
        self.step = step  # None if it waits for itself


class StepSchedule:
    def __init__(
        self, actions: list[StoryStep], fps: float, leads: Mapping[StoryStep, int]
    ) -> None:
        """`leads` says how long before its synchronised index each step starts."""
        self.actions, self.fps, self.leads = actions, fps, leads
        self.slots: dict[StoryStep, StepFrames] = {}
        self._starts: dict[StoryStep, int] = {}
        self._asking: set[tuple[StoryStep, str]] = set()

    def fill(self, blocker: Blocker) -> Iterator[float]:
        """Yields the share that is done."""
        leaves = [step for action in self.actions for step in action.leaves()]
        ready: list[tuple[int, int, int | None, int | None]] = []
        waiting = defaultdict[StoryStep | None, list[int]](list)

        def offer(number: int) -> None:
            step = leaves[number]
            try:
                times = self._asked(step), self._limit(step.parent)
                heapq.heappush(ready, (self._start(step), number, *times))
            except _Waiting as blocked:
                waiting[blocked.step].append(number)
            except RecursionError:
                waiting[None].append(number)

        for number in range(len(leaves)):
            offer(number)
        while ready:
            first, number, last, limit = heapq.heappop(ready)
            step = leaves[number]
            self.slots[step] = blocker.place(step, first, last, limit)
            for other in waiting.pop(step, ()):
                offer(other)
            yield len(self.slots) / len(leaves)
        if stuck := {leaves[n]: cause for cause, numbers in waiting.items() for n in numbers}:
            blocker.faults += _circles(stuck)
        else:
            self._review(blocker)

    def frame(self, step: StoryStep, index: str) -> int:
        """Once the schedule is filled, when that index of a step falls."""
        if index == "start":
            return self.slots[step].first if step in self.slots else self._start(step)
        if (step, index) in self._asking:
            raise _Waiting(None)
        self._asking.add((step, index))
        try:
            if step.steps and index != "end":
                return self._cue(step.indices[index])
            if step.steps:
                ends = [self.frame(each, "end") for each in step.steps]
                return max([*ends, self._asked(step) or 0])
            if (slot := self.slots.get(step)) is None:
                raise _Waiting(step)
            return slot.last if index == "end" else slot.indices.get(index, slot.first)
        finally:
            self._asking.remove((step, index))

    def measured_leads(self) -> dict[StoryStep, int]:
        def below(steps: list[StoryStep]) -> Iterator[StoryStep]:
            for step in steps:
                yield step
                yield from below(step.steps)

        return {
            step: self.frame(step, step.sync) - self.began(step)
            for step in below(self.actions)
            if step.sync != "start"
        }

    def began(self, step: StoryStep) -> int:
        """When it did start, which is later than asked if its actor was busy."""
        return min(self.slots[leaf].first for leaf in step.leaves())

    def _cue(self, cue: TimeRef) -> int:
        if cue.step and not cue.step.steps and cue.step not in self.slots:
            raise _Waiting(cue.step)  # it may yet start late
        return (self.frame(cue.step, cue.index) if cue.step else 0) + round(cue.seconds * self.fps)

    def _start(self, step: StoryStep) -> int:
        if step not in self._starts:
            if (step, "start") in self._asking:
                raise _Waiting(None)
            self._asking.add((step, "start"))
            try:
                self._starts[step] = max(0, self._cue(step.start) - self.leads.get(step, 0))
            finally:
                self._asking.remove((step, "start"))
        return self._starts[step]

    def _asked(self, step: StoryStep) -> int | None:
        """The end that was written for it, if any."""
        if (end := step.end) and end.index != "deadline":
            return self._cue(end)
        if end and end.step and (deadline := self._asked(end.step)) is not None:
            return deadline + round(end.seconds * self.fps)
        if step.duration is None:
            return None
        return self._start(step) + max(1, round(step.duration * self.fps))

    def _limit(self, step: StoryStep | None) -> int | None:
        asked = self._asked(step) if step else None
        return self._limit(step.parent) if step and asked is None else asked

    def _review(self, blocker: Blocker) -> None:
        for action in self.actions:
            start, asked = self._start(action), self._asked(action)
            said = f"{action.where}: '{action.do}'"
            if asked is not None and asked < start:
                blocker.faults.append(
                    f"{said} ends ({asked / self.fps:.2f} s) before it starts "
                    f"({start / self.fps:.2f} s). Make 'end' later, or give a 'duration'."
                )
            elif asked is not None and (end := self.frame(action, "end")) > asked:
                blocker.warnings.append(
                    f"{said} cannot be done by {asked / self.fps:.2f} s. "
                    f"It ends at {end / self.fps:.2f} s."
                )
            if action.sync != "start":
                wanted, found = self._cue(action.start), self.frame(action, action.sync)
                if abs(found - wanted) > 1:
                    blocker.warnings.append(
                        f"{said} cannot have its '{action.sync}' at {wanted / self.fps:.2f} s. "
                        f"It falls at {found / self.fps:.2f} s."
                    )


def _circles(stuck: Mapping[StoryStep, StoryStep | None]) -> list[str]:
    """Only the steps that wait for each other, and not all that wait for those."""
    guilty: dict[StoryStep, None] = {}
    seen: set[StoryStep] = set()
    for first in stuck:
        chain = [first]
        while chain[-1] not in seen:
            seen.add(chain[-1])
            chain.append(stuck.get(chain[-1]) or chain[-1])
        guilty |= dict.fromkeys(step.action for step in chain[chain.index(chain[-1]) : -1])
    return [
        f"{action.where}: the time of '{action.name or action.do}' depends on itself. "
        "Give it, or an action that it waits for, a 'start' in seconds."
        for action in guilty
    ]
