"""Runs a batch's tasks in parallel workers, and skips those whose results are current."""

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
from .dependencies import resolve_relative, task_key
from .results import (
    CROWD_FILE,
    TaskResult,
    commit_result,
    current_result,
    input_conflict,
    lock_path,
    try_lock,
)
from .summary import Outcome, Summary, outcome_of, refuse_foreign_headers
from .tasks import PAGE, SUMMARY, Task
from .workers import Worker, WorkerPool, start_worker

POLL_S = 0.1


@dataclass(frozen=True)
class _RunningTask:
    task: Task
    key: str
    worker: Worker
    cleanup: ExitStack


class Scheduler:
    def __init__(
        self,
        tasks: Sequence[Task],
        out: Path,
        on_task_end: Callable[[Outcome, int], None] | None = None,
    ) -> None:
        refuse_foreign_headers(out)
        self.tasks, self.out, self.on_task_end = tasks, out, on_task_end
        self.results: dict[str, TaskResult | None] = {}  # of the tasks that have ended
        self.outcomes: dict[str, Outcome] = {}
        self.running: list[_RunningTask] = []

    def gather(self) -> Summary:
        """Summarise the results that exist, and start nothing."""
        for task in self.tasks:
            if not self._fail_if_crowd_failed(task):
                self._record(task, current_result(self.out / task.name, self._key(task), task.home))
        return Summary(tuple(self.outcomes[task.name] for task in self.tasks), self.out)

    def run(self, pool: WorkerPool, again: bool, retry_crowds: bool) -> Work[Summary]:
        """Run every task that has no current result, or with `again` all of them."""
        # Crowds go first, so that no worker is left to wait for one at the end.
        waiting = sorted(self.tasks, key=lambda task: not task.is_crowd)
        try:
            while waiting or self.running:
                ended = len(self.outcomes)
                self.running = [each for each in self.running if not self._try_collect(each)]
                for task in list(waiting):
                    if len(self.running) >= pool.workers:
                        break
                    retry = retry_crowds or not task.is_crowd
                    if self._try_start(task, pool, again and retry, retry):
                        waiting.remove(task)
                yield self._progress()
                if len(self.outcomes) == ended:
                    time.sleep(POLL_S)
        finally:
            for each in self.running:
                each.cleanup.close()
        return Summary(tuple(self.outcomes[task.name] for task in self.tasks), self.out)

    def _try_start(self, task: Task, pool: WorkerPool, again: bool, retry: bool) -> bool:
        """Start or reuse a task. False if it must wait for its crowd, or for another run's lock."""
        if task.crowd and task.crowd.name not in self.results:
            return False
        if self._fail_if_crowd_failed(task):
            return True
        folder = self.out / task.name
        try:
            with ExitStack() as cleanup:
                if not cleanup.enter_context(try_lock(lock_path(folder))):
                    return False
                key = self._key(task)
                found = None if again else current_result(folder, key, task.home)
                if found and not (found.failure and retry):
                    self._record(task, found, reused=True)
                    return True
                for name in (SUMMARY, PAGE):  # so that the last run's cannot pass for this run's
                    (self.out / name).unlink(missing_ok=True)
                folder.parent.mkdir(exist_ok=True)
                limit = task.scene.options.time_limit_s
                job = start_worker(pool, self._order(task), folder.parent, limit)
                worker = cleanup.enter_context(job)
                self.running.append(_RunningTask(task, key, worker, cleanup.pop_all()))
        except OSError as error:
            self._record(task, _output_failure(folder, error))
        return True

    def _try_collect(self, running: _RunningTask) -> bool:
        """Commit a worker's result. False if it is still running."""
        if (result := running.worker.result()) is None:
            return False
        draft, folder = running.worker.draft, self.out / running.task.name
        with running.cleanup:
            try:
                running.worker.stop()
                error = result.error.replace(str(draft), str(folder))
                result = replace(result, key=running.key, error=error)
                needed = (resolve_relative(name, running.task.home) for name in result.linked)
                if cause := input_conflict(folder, needed):
                    result = TaskResult(failure="output", error=cause)
                else:
                    result = commit_result(draft, folder, result)
            except OSError as fault:
                result = _output_failure(folder, fault)
        self._record(running.task, result)
        return True

    def _fail_if_crowd_failed(self, task: Task) -> bool:
        if not task.crowd:
            return False
        crowd = self.results[task.crowd.name]
        if crowd and not crowd.failure:
            return False
        failure = TaskResult(failure="crowd", error="Its crowd could not be made.")
        self._record(task, crowd and failure)
        return True

    def _record(self, task: Task, result: TaskResult | None, reused: bool = False) -> None:
        self.results[task.name] = result
        self.outcomes[task.name] = outcome_of(task, result, reused)
        if self.on_task_end:
            self.on_task_end(self.outcomes[task.name], len(self.tasks))

    def _key(self, task: Task) -> str:
        crowd = task.crowd and self.results[task.crowd.name]
        return task_key(task, crowd.files.get(CROWD_FILE) if crowd else None)

    def _order(self, task: Task) -> dict[str, Any]:
        """The instructions that the worker reads as JSON."""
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
            "subtitles": options.subtitles,
            "previews": {kind: PREVIEWS[kind] for kind in options.previews},
            "exports": [EXPORTS[kind] for kind in options.exports],
        }

    def _progress(self) -> Progress:
        steps = [(each.task.name, each.worker.progress()) for each in self.running]
        done = len(self.outcomes) + sum(step.done for _, step in steps)
        doing = "; ".join(f"{name}: {step.doing}" for name, step in steps)
        idle = "Waiting for another run" * (len(self.outcomes) < len(self.tasks))
        return Progress(doing or idle, done / len(self.tasks))


def _output_failure(folder: Path, error: OSError) -> TaskResult:
    return TaskResult(failure="output", error=str(write_error(folder, error)))
