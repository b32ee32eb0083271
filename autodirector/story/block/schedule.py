"""Gives each step its frames, counted from 0, taking them earliest first from a priority queue.

A step starts at its action's start plus an offset or an index, as in FireBolt's first algorithm.
How long a walk takes depends on where it starts, so each step is blocked as soon as it is
scheduled.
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
    last: int  # the frame on which the next step can start
    indices: Mapping[str, int] = field(default_factory=dict)


class Blocker(Protocol):
    faults: list[str]
    warnings: list[str]

    def place(self, step: StoryStep, first: int, last: int | None, limit: int | None) -> StepFrames:
        """Book a step. `last` is its written end, and `limit` that of the action round it."""


class _Unresolved(Exception):
    """A time depends on a step that has no frames yet."""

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
        self._resolving: set[tuple[StoryStep, str]] = set()

    def fill(self, blocker: Blocker) -> Iterator[float]:
        """Schedule and block every step, yielding the share that is done."""
        leaves = [step for action in self.actions for step in action.leaves()]
        ready: list[tuple[int, int, int | None, int | None]] = []
        waiting = defaultdict[StoryStep | None, list[int]](list)

        def enqueue(number: int) -> None:
            step = leaves[number]
            try:
                times = self._written_end(step), self._enclosing_end(step.parent)
                heapq.heappush(ready, (self._start(step), number, *times))
            except _Unresolved as blocked:
                waiting[blocked.step].append(number)
            except RecursionError:
                waiting[None].append(number)

        for number in range(len(leaves)):
            enqueue(number)
        while ready:
            first, number, last, limit = heapq.heappop(ready)
            step = leaves[number]
            self.slots[step] = blocker.place(step, first, last, limit)
            for other in waiting.pop(step, ()):
                enqueue(other)
            yield len(self.slots) / len(leaves)
        if stuck := {leaves[n]: cause for cause, numbers in waiting.items() for n in numbers}:
            blocker.faults += _cycle_faults(stuck)
        else:
            self._report_overruns(blocker)

    def frame(self, step: StoryStep, index: str) -> int:
        """The frame of a step's index, once the steps that it depends on are scheduled."""
        if index == "start":
            return self.slots[step].first if step in self.slots else self._start(step)
        if (step, index) in self._resolving:
            raise _Unresolved(None)
        self._resolving.add((step, index))
        try:
            if step.steps and index != "end":
                return self._frame_of(step.indices[index])
            if step.steps:
                ends = [self.frame(each, "end") for each in step.steps]
                return max([*ends, self._written_end(step) or 0])
            if (booked := self.slots.get(step)) is None:
                raise _Unresolved(step)
            return booked.last if index == "end" else booked.indices.get(index, booked.first)
        finally:
            self._resolving.remove((step, index))

    def measured_leads(self) -> dict[StoryStep, int]:
        """For each step with `sync`, the frames from its start to that index."""

        def descendants(steps: list[StoryStep]) -> Iterator[StoryStep]:
            for step in steps:
                yield step
                yield from descendants(step.steps)

        return {
            step: self.frame(step, step.sync) - self.began(step)
            for step in descendants(self.actions)
            if step.sync != "start"
        }

    def began(self, step: StoryStep) -> int:
        """The frame on which a step really starts: later than written, if its actor was busy."""
        return min(self.slots[leaf].first for leaf in step.leaves())

    def _frame_of(self, ref: TimeRef) -> int:
        if ref.step and not ref.step.steps and ref.step not in self.slots:
            raise _Unresolved(ref.step)  # it may yet start late
        return (self.frame(ref.step, ref.index) if ref.step else 0) + round(ref.seconds * self.fps)

    def _start(self, step: StoryStep) -> int:
        if step not in self._starts:
            if (step, "start") in self._resolving:
                raise _Unresolved(None)
            self._resolving.add((step, "start"))
            try:
                self._starts[step] = max(0, self._frame_of(step.start) - self.leads.get(step, 0))
            finally:
                self._resolving.remove((step, "start"))
        return self._starts[step]

    def _written_end(self, step: StoryStep) -> int | None:
        """The frame of the step's own `end` or `duration`, if it has one."""
        if (end := step.end) and end.index != "deadline":
            return self._frame_of(end)
        if end and end.step and (deadline := self._written_end(end.step)) is not None:
            return deadline + round(end.seconds * self.fps)
        if step.duration is None:
            return None
        return self._start(step) + max(1, round(step.duration * self.fps))

    def _enclosing_end(self, step: StoryStep | None) -> int | None:
        written = self._written_end(step) if step else None
        return self._enclosing_end(step.parent) if step and written is None else written

    def _report_overruns(self, blocker: Blocker) -> None:
        for action in self.actions:
            start, written = self._start(action), self._written_end(action)
            prefix = f"{action.where}: '{action.do}'"
            if written is not None and written < start:
                blocker.faults.append(
                    f"{prefix} ends ({written / self.fps:.2f} s) before it starts "
                    f"({start / self.fps:.2f} s). Make 'end' later, or give a 'duration'."
                )
            elif written is not None and (end := self.frame(action, "end")) > written:
                blocker.warnings.append(
                    f"{prefix} cannot be done by {written / self.fps:.2f} s. "
                    f"It ends at {end / self.fps:.2f} s."
                )
            if action.sync != "start":
                wanted, found = self._frame_of(action.start), self.frame(action, action.sync)
                if abs(found - wanted) > 1:
                    blocker.warnings.append(
                        f"{prefix} cannot have its '{action.sync}' at {wanted / self.fps:.2f} s. "
                        f"It falls at {found / self.fps:.2f} s."
                    )


def _cycle_faults(stuck: Mapping[StoryStep, StoryStep | None]) -> list[str]:
    """A fault for each action on a cycle of time dependencies, and none for those behind it."""
    cyclic: dict[StoryStep, None] = {}
    seen: set[StoryStep] = set()
    for first in stuck:
        chain = [first]
        while chain[-1] not in seen:
            seen.add(chain[-1])
            chain.append(stuck.get(chain[-1]) or chain[-1])
        cyclic |= dict.fromkeys(step.action for step in chain[chain.index(chain[-1]) : -1])
    return [
        f"{action.where}: the time of '{action.name or action.do}' depends on itself. "
        "Give it, or an action that it waits for, a 'start' in seconds."
        for action in cyclic
    ]
