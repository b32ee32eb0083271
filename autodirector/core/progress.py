"""Long work is a generator of `Progress`. Closing the generator cancels the work."""

from __future__ import annotations

from collections.abc import Callable, Generator
from contextlib import closing
from dataclasses import dataclass
from typing import TypeAlias, TypeVar

T = TypeVar("T")


@dataclass(frozen=True)
class Progress:
    doing: str
    done: float  # 0 to 1


Work: TypeAlias = Generator[Progress, None, T]


def scale_progress(work: Work[T], start: float, end: float) -> Work[T]:
    """Run part of a larger job, with its progress mapped from 0..1 to `start`..`end`."""
    with closing(work):
        while True:
            try:
                step = next(work)
            except StopIteration as finished:
                result: T = finished.value
                return result
            yield Progress(step.doing, start + (end - start) * step.done)


def finish(work: Work[T], watch: Callable[[Progress], None] | None = None) -> T:
    """Run the work to its end and return its result. `watch` is called with each step."""
    with closing(work):
        while True:
            try:
                step = next(work)
            except StopIteration as finished:
                result: T = finished.value
                return result
            if watch:
                watch(step)
