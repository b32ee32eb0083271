"""The outcome of a batch, as lines for people and as summary.json for programs."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from .. import __version__
from ..core.errors import UserError
from .results import TaskResult
from .tasks import PAGE, SUMMARY, Task

VERSION = 1
STATUSES = {  # the worst first
    "failed": "failed",
    "rejected": "over the fault limit",
    "missing": "not done",
    "passed": "passed",
}
HEADER_BYTES = 1000
# By file name: the text in its first bytes that shows that we wrote it.
HEADER_MARKS = {
    SUMMARY: '"kind": "summary"',
    PAGE: '<meta name="generator" content="AutoDirector">',
}


@dataclass(frozen=True)
class Outcome:
    """One task of a batch. `files` are relative to the batch's folder."""

    name: str
    scene: str
    preset: str | None
    seed: int | None
    status: str  # one of STATUSES
    failure: str
    error: str
    reused: bool
    seconds: float
    shots: int | None
    agents: int | None
    faults: tuple[Mapping[str, Any], ...] | None
    max_faults: int | None
    warnings: tuple[str, ...]
    files: tuple[str, ...]

    @property
    def facts(self) -> str:
        faults = None if self.faults is None else len(self.faults)
        numbers = ((self.agents, "agent"), (self.shots, "shot"), (faults, "fault"))
        said = [pluralise(number, noun) for number, noun in numbers if number is not None]
        if self.status == "rejected":
            said[-1] += f" (the limit is {self.max_faults})"
        said += [pluralise(len(self.warnings), "warning")] if self.warnings else []
        return ", ".join(said + [duration(self.seconds)] * bool(self.seconds))


@dataclass(frozen=True)
class Summary:
    tasks: tuple[Outcome, ...]
    folder: Path

    @property
    def passed(self) -> bool:
        return all(task.status == "passed" for task in self.tasks)

    @property
    def page(self) -> Path:
        return self.folder / PAGE

    @property
    def counts(self) -> dict[str, int]:
        found = Counter(task.status for task in self.tasks)
        return {status: found[status] for status in STATUSES}

    @property
    def worst_first(self) -> list[Outcome]:
        order = list(STATUSES)
        return sorted(self.tasks, key=lambda task: order.index(task.status))

    @property
    def words(self) -> str:
        parts = [f"{count} {STATUSES[status]}" for status, count in self.counts.items() if count]
        return f"{pluralise(len(self.tasks), 'task')}: {', '.join(reversed(parts))}."

    def as_json(self) -> str:
        header = {"kind": "summary", "version": VERSION, "autodirector": __version__}
        tasks = [asdict(task) for task in self.tasks]
        body = {"passed": self.passed, "counts": self.counts, "tasks": tasks}
        return json.dumps(header | body, indent=1) + "\n"


def outcome_of(task: Task, result: TaskResult | None, reused: bool = False) -> Outcome:
    found, most = result or TaskResult(), task.scene.options.max_faults
    status = "missing" if result is None else "failed" if found.failure else "passed"
    if most is not None and len(found.faults or ()) > most:
        status = "rejected"
    return Outcome(
        name=task.name,
        scene=str(task.scene.file),
        preset=task.preset,
        seed=task.seed,
        status=status,
        failure=found.failure,
        error=found.error,
        reused=reused,
        seconds=found.seconds,
        shots=found.shots,
        agents=found.agents,
        faults=None if found.faults is None else tuple(found.faults),
        max_faults=most,
        warnings=tuple(found.warnings),
        files=tuple(f"{task.name}/{name}" for name in found.files),
    )


def pluralise(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def duration(seconds: float) -> str:
    if seconds < 100:
        return f"{max(seconds, 1):.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 6000 else f"{seconds / 3600:.1f} h"


def refuse_foreign_headers(folder: Path, marks: Mapping[str, str] = HEADER_MARKS) -> None:
    """Refuse to replace a file whose first bytes lack our mark."""
    for name, mark in marks.items():
        with suppress(OSError), (folder / name).open("rb") as file:
            if mark.encode() not in file.read(HEADER_BYTES):
                raise UserError(
                    f"'{folder / name}' was not written by AutoDirector, and would be replaced. "
                    "Move it, or choose another folder."
                )
