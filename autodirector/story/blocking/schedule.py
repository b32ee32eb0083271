"""Gives each step its frames, counted from 0, taking them earliest first from a priority queue.

A step starts at its action's start plus an offset or an index, as in FireBolt's first algorithm.
How long a walk takes depends on where it starts, so each step is blocked as soon as it is
scheduled.
"""

from __future__ import annotations

import heapq
from collections import defaultdict
from collections.abc import Iterator, Mapping

from ..expand.steps import StoryStep, TimeRef, descendants, leaves_of
from .verbs import StepFrames, VerbBlocker


class _Unresolved(Exception):
    """A time depends on a step that has no frames yet."""

    def __init__(self, step: StoryStep | None) -> None:
        self.step = step  # None if it waits for itself


class StepSchedule:
    def __init__(
        self, actions: list[StoryStep], state: VerbBlocker, leads: Mapping[StoryStep, int]
    ) -> None:
        """`leads` says how long before its synchronised index each step starts."""
        self.actions, self.state, self.leads, self.fps = actions, state, leads, state.cast.fps
        self.slots: dict[StoryStep, StepFrames] = {}
        self._starts: dict[StoryStep, int] = {}
        self._resolving: set[tuple[StoryStep, str]] = set()

    def fill(self) -> Iterator[float]:
        """Schedule and block every step, yielding the share that is done."""
        leaves = leaves_of(self.actions)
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
            self.slots[step] = self.state.place(step, first, last, limit)
            for other in waiting.pop(step, ()):
                enqueue(other)
            yield len(self.slots) / len(leaves)
        if stuck := {leaves[n]: cause for cause, numbers in waiting.items() for n in numbers}:
            self.state.faults += _cycle_faults(stuck)
        else:
            self._report_overruns()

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
        synced = [step for step in descendants(self.actions) if step.sync != "start"]
        return {step: self.frame(step, step.sync) - self.began(step) for step in synced}

    def began(self, step: StoryStep) -> int:
        """The frame on which a step really starts: later than written, if its actor was busy."""
        return min(self.slots[leaf].first for leaf in leaves_of([step]))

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

    def _report_overruns(self) -> None:
        state, seconds = self.state, self.state.seconds
        for action in self.actions:
            start, written = self._start(action), self._written_end(action)
            if written is not None and written < start:
                state.faults.append(
                    f"{action.where}: '{action.do}' ends ({seconds(written)}) before it starts "
                    f"({seconds(start)}). Make 'end' later, or give a 'duration'."
                )
            elif written is not None and (end := self.frame(action, "end")) > written:
                cause = f"'{action.do}' cannot be done by {seconds(written)}."
                state.warn(action, f"{cause} It ends at {seconds(end)}.")
            if action.sync != "start":
                wanted, found = self._frame_of(action.start), self.frame(action, action.sync)
                if abs(found - wanted) > 1:
                    cause = f"'{action.do}' cannot have its '{action.sync}' at {seconds(wanted)}."
                    state.warn(action, f"{cause} It falls at {seconds(found)}.")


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
