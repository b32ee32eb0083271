"""Shares one job's tasks between this process and workers on the spare cores.

Calls are pickled to a private folder, and each process claims tasks by creating a file. This one
never waits: with none left to claim, it starts on those that are still out. So a worker that is
slow, dies or never starts costs only the time that it would have saved.
"""

from __future__ import annotations

import io
import pickle
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, closing
from itertools import count
from pathlib import Path
from typing import Any

from ..core.errors import UserError
from ..core.progress import Progress, Work, finish
from ..core.tasks import R, S, T, TaskRunner
from ..core.temp_files import temp_folder
from ..spatial.embree_tree import embree_device
from .workers import WorkerPool, cores, launch_command, start_worker

CALLS_FILE = "calls"
MAX_WORKERS, POLL_S = 3, 0.02
# The most memory for all workers. Each takes a Blender's, and some for each byte that is sent.
MEMORY_BYTES, BLENDER_BYTES, BYTES_PER_BYTE = 1.2e9, 0.3e9, 4
UNPICKLABLE = (pickle.PicklingError, AttributeError, TypeError)
PACKAGE = __name__.rsplit(".", 2)[0]


class _LimitedFile(io.BufferedWriter):
    def write(self, data: Any) -> int:
        if _workers_that_fit(self.tell() + memoryview(data).nbytes) < 1:
            raise OSError("The job is too large to copy.")
        return super().write(data)


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        """As an extension, the package has a longer name than it has in a worker."""
        _, ours, rest = module.rpartition("autodirector.")
        return super().find_class(f"{PACKAGE}.{rest}" if ours else module, name)


def _workers_that_fit(sent_bytes: int) -> int:
    return int(MEMORY_BYTES // (BLENDER_BYTES + BYTES_PER_BYTE * sent_bytes))


def _claim(task: Path) -> bool:
    try:
        task.with_suffix(".claimed").touch(exist_ok=False)
    except OSError:
        return False
    return True


class SharedTasks(TaskRunner):
    """Workers start when first needed, and `close` ends them. `blender` is empty on the wheel."""

    def __init__(self, blender: str | None) -> None:
        self._pool = WorkerPool(launch_command(blender, 1), min(cores() - 1, MAX_WORKERS), 1)
        self._cleanup, self._alone = ExitStack(), self._pool.workers < 1
        self._calls = self._workers = 0

    def start(self) -> None:
        """Start a worker now, since tasks are likely to follow."""
        self._send(None)

    def close(self) -> None:
        self._cleanup.close()

    def warm_up(self, function: Callable[[S], object], state: S) -> None:
        self._send((function, state, None))

    def map(
        self, function: Callable[[S, T], Work[R]], state: S, tasks: Sequence[T]
    ) -> Work[list[R]]:
        self._send((function, state, tasks))
        if self._alone:
            return (yield from super().map(function, state, tasks))
        files = [self._folder / f"{self._calls}-{number}" for number in range(len(tasks))]
        results, done = dict[int, R](), 0.0
        for claiming in (True, False):
            for number, file in enumerate(files):
                if number in results or (claiming and not _claim(file)):
                    continue
                done = max(done, number / len(tasks))
                with closing(work := function(state, tasks[number])):
                    try:
                        while not file.exists():
                            yield Progress(next(work).doing, done)
                    except StopIteration as finished:
                        results[number] = finished.value
                    else:
                        results[number] = _Unpickler(io.BytesIO(file.read_bytes())).load()
        return [results[number] for number in range(len(tasks))]

    def _send(self, call: tuple[Any, ...] | None) -> None:
        """One pickler writes every call, so what an earlier one held is not sent again."""
        if self._alone:
            return
        try:
            if not self._workers:
                self._folder = self._cleanup.enter_context(temp_folder())
                self._file = _LimitedFile(io.FileIO(self._folder / CALLS_FILE, "w"))
                self._cleanup.callback(self._file.raw.close)  # unflushed, as the disk may be full
                self._pickler = pickle.Pickler(self._file, pickle.HIGHEST_PROTOCOL)
                self._start_worker()
            if call:
                self._pickler.dump(call)
                self._file.flush()
                self._calls += 1
                (self._folder / f"{self._calls}.sent").touch()
                while self._workers < min(self._pool.workers, _workers_that_fit(self._file.tell())):
                    self._start_worker()
        except (OSError, UserError, *UNPICKLABLE):
            self._alone = True
            self.close()

    def _start_worker(self) -> None:
        order: dict[str, Any] = {"name": "shared tasks", "calls": self._folder, "path": sys.path}
        order["embree"] = bool(embree_device())
        self._cleanup.enter_context(start_worker(self._pool, order, self._folder, None))
        self._workers += 1


def serve(order: Mapping[str, Any]) -> None:
    """The worker's side: runs what it can claim of each call, until it is killed."""
    sys.path += order["path"]  # for the extension's wheels
    if bool(embree_device()) != order["embree"]:  # its rays would give another film
        return
    folder = Path(order["calls"])
    with (folder / CALLS_FILE).open("rb") as file:
        calls = _Unpickler(file)
        for call in count(1):
            while not (folder / f"{call}.sent").exists():
                time.sleep(POLL_S)
            function, state, tasks = calls.load()
            if tasks is None:
                function(state)
            for number, task in enumerate(tasks or ()):
                if _claim(result := folder / f"{call}-{number}"):
                    draft = result.with_suffix(".draft")
                    draft.write_bytes(pickle.dumps(finish(function(state, task))))
                    draft.rename(result)
