"""Independent tasks, run one after another. `batch.shared_tasks` shares them among processes."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TypeVar

from .progress import Work, scale_progress

S = TypeVar("S")
T = TypeVar("T")
R = TypeVar("R")


class TaskRunner:
    def warm_up(self, function: Callable[[S], object], state: S) -> None:
        """Tasks will follow: any other process may call this on its copy of the state meanwhile."""

    def map(
        self, function: Callable[[S, T], Work[R]], state: S, tasks: Sequence[T]
    ) -> Work[list[R]]:
        """Each task's result, which must not depend on the tasks that were run before it."""
        results = []
        for number, task in enumerate(tasks):
            span = number / len(tasks), (number + 1) / len(tasks)
            results.append((yield from scale_progress(function(state, task), *span)))
        return results
