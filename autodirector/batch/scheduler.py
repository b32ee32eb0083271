"""Runs a batch's tasks side by side, and passes over those whose results are current."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ..core.atomic_write import write_error
from ..core.progress import Progress, Work
from ..formats.jobs import EXPORTS, PREVIEWS
from .dependencies import located, task_key
from .locks import trying_lock
from .results import CROWD_FILE, TaskResult, commit, current_result, holds_input, lock_of
from .summary import Outcome, check_ours, outcome_of, withdraw_summary
from .tasks import Task
from .workers import Worker, working

POLL_S = 0.1


@dataclass(frozen=True)
class WorkerPool:
    command: Sequence[str]
    workers: int
    threads: int  # for each


@dataclass(frozen=True)
class _Running:
    task: Task
    key: str
    worker: Worker
    tidy: ExitStack


class Scheduler:
    def __init__(self, tasks: Sequence[Task], out: Path) -> None:
        check_ours(out)
        self.tasks, self.out = tasks, out
        self.results: dict[str, TaskResult | None] = {}  # of the tasks that are settled
        self.outcomes: dict[str, Outcome] = {}
        self.running: list[_Running] = []
        self.each: Callable[[Outcome], None] = lambda _: None

    def gather(self) -> list[Outcome]:
        """Take the results as they are, and start nothing."""
        for task in self.tasks:
            if not self._settled_by_crowd(task):
                self._settle(task, current_result(self.out / task.name, self._key(task), task.home))
        return [self.outcomes[task.name] for task in self.tasks]

    def work(
        self, crew: WorkerPool, again: bool = False, retry_crowds: bool = True
    ) -> Work[list[Outcome]]:
        # Crowds go first, so that no worker is left to wait for one at the end.
        waiting = sorted(self.tasks, key=lambda task: not task.is_crowd)
        try:
            while waiting or self.running:
                settled = len(self.outcomes)
                self.running = [each for each in self.running if not self._finish(each)]
                for task in list(waiting):
                    if len(self.running) >= crew.workers:
                        break
                    retry = retry_crowds or not task.is_crowd
                    if self._begin(task, crew, again and retry, retry):
                        waiting.remove(task)
                yield self._progress()
                if len(self.outcomes) == settled:
                    time.sleep(POLL_S)
        finally:
            for each in self.running:
                each.tidy.close()
        return [self.outcomes[task.name] for task in self.tasks]

    def _begin(self, task: Task, crew: WorkerPool, again: bool, retry: bool) -> bool:
        """False if it has to wait, for its crowd or for another run that is at work on it."""
        if task.crowd and task.crowd.name not in self.results:
            return False
        if self._settled_by_crowd(task):
            return True
        folder = self.out / task.name
        try:
            with ExitStack() as tidy:
                if not tidy.enter_context(trying_lock(lock_of(folder))):
                    return False
                key = self._key(task)
                found = None if again else current_result(folder, key, task.home)
                if found and not (found.failure and retry):
                    self._settle(task, found, reused=True)
                    return True
                withdraw_summary(self.out)
                folder.parent.mkdir(exist_ok=True)
                limit = task.scene.options.time_limit_s
                job = working(crew.command, self._order(task), folder.parent, crew.threads, limit)
                worker = tidy.enter_context(job)
                self.running.append(_Running(task, key, worker, tidy.pop_all()))
        except OSError as error:
            self._settle(task, _unwritten(folder, error))
        return True

    def _finish(self, running: _Running) -> bool:
        if (result := running.worker.result()) is None:
            return False
        draft, folder = running.worker.draft, self.out / running.task.name
        with running.tidy:
            try:
                running.worker.stop()
                error = result.error.replace(str(draft), str(folder))
                result = replace(result, key=running.key, error=error)
                needed = (located(name, running.task.home) for name in result.linked)
                if cause := holds_input(folder, needed):
                    result = TaskResult(failure="output", error=cause)
                else:
                    result = commit(draft, folder, result)
            except OSError as fault:
                result = _unwritten(folder, fault)
        self._settle(running.task, result)
        return True

    def _settled_by_crowd(self, task: Task) -> bool:
        if not task.crowd:
            return False
        crowd = self.results[task.crowd.name]
        if crowd and not crowd.failure:
            return False
        self._settle(
            task, crowd and TaskResult(failure="crowd", error="Its crowd could not be made.")
        )
        return True

    def _settle(self, task: Task, result: TaskResult | None, reused: bool = False) -> None:
        self.results[task.name] = result
        self.outcomes[task.name] = outcome_of(task, result, reused)
        self.each(self.outcomes[task.name])

    def _key(self, task: Task) -> str:
        crowd = task.crowd and self.results[task.crowd.name]
        return task_key(task, crowd.files.get(CROWD_FILE) if crowd else None)

    def _order(self, task: Task) -> dict[str, Any]:
        options = task.scene.options
        return {
            "name": task.name,
            "scene": self.out / task.crowd.name / CROWD_FILE if task.crowd else task.scene.file,
            "home": task.home,
            "result": self.out / task.name,
            "trust": task.trust,
            "steps": task.steps,
            "recipe": options.recipe,
            "preset": task.preset,
            "settings": {**options.settings, **({} if task.seed is None else {"seed": task.seed})},
            "plan": options.plan,
            "previews": {kind: PREVIEWS[kind] for kind in options.previews},
            "exports": [EXPORTS[kind] for kind in options.exports],
        }

    def _progress(self) -> Progress:
        steps = [(each.task.name, each.worker.progress()) for each in self.running]
        done = len(self.outcomes) + sum(step.done for _, step in steps)
        doing = "; ".join(f"{name}: {step.doing}" for name, step in steps)
        idle = "Waiting for another run" * (len(self.outcomes) < len(self.tasks))
        return Progress(doing or idle, done / len(self.tasks))


def _unwritten(folder: Path, error: OSError) -> TaskResult:
    return TaskResult(failure="output", error=str(write_error(folder, error)))
