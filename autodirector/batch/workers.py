"""Runs one task in a Blender process of its own, so that a crash or a hang harms nothing else."""

from __future__ import annotations

import json
import os
import signal
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ..core.errors import UserError
from ..core.limits import MAX_WORKERS
from ..core.progress import Progress
from ..core.temp_files import temp_folder, temp_path
from .results import LOG, TaskResult

LAUNCHER = Path(__file__).resolve().parents[1] / "launch.py"
WATCHDOG = Path(__file__).resolve().with_name("watchdog.py")
WORKER_FLAG = "--work-in"  # in place of a command, before a worker's scratch folder
ORDER_FILE, ANSWER_FILE = "order.json", "answer.json"
PROGRESS_FILE, EXIT_FILE = "progress.txt", "exit.txt"
KILL_TIMEOUT_S = 30  # a process that waits on a drive may outlast a kill
EXIT_POLL_S = 0.02
DEFAULT_MAX_WORKERS = 4
CORES_VARIABLE = "AUTODIRECTOR_CORES"
THREAD_LIMITS = (
    *("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"),
    CORES_VARIABLE,
    "LP_NUM_THREADS",  # Mesa's, which draws previews where there is no graphics card
)


def launch_command(blender: str | None, threads: int = 0) -> list[str]:
    """The command that starts this copy of the package, in Blender or else on the bpy wheel."""
    if not blender:
        return [sys.executable, "-P", str(LAUNCHER)]
    limit = ["--threads", str(threads)] if threads else []
    return [blender, "--background", *limit, "--python", str(LAUNCHER), "--"]


def cores() -> int:
    allowed = getattr(os, "sched_getaffinity", None)  # a farm's engine may grant only some
    count = len(allowed(0)) if allowed else os.cpu_count() or 1
    limit = os.environ.get(CORES_VARIABLE, "").strip() or str(count)
    if not limit.isdecimal() or not int(limit):
        raise UserError(f"{CORES_VARIABLE} must be a whole number from 1 up, not '{limit}'.")
    return min(count, int(limit))


@dataclass(frozen=True)
class WorkerPool:
    command: Sequence[str]
    workers: int
    threads: int  # for each


def worker_pool(workers: int | None, blender: str | None, tasks: int) -> WorkerPool:
    """Check the number of workers, and share the cores among those that will have a task."""
    if workers is None:
        workers = min(cores(), DEFAULT_MAX_WORKERS)
    if not isinstance(workers, int) or not 1 <= workers <= MAX_WORKERS:
        raise UserError(f"'workers' must be from 1 to {MAX_WORKERS}, not {workers!r}.")
    threads = max(1, cores() // min(workers, tasks))
    return WorkerPool(launch_command(blender, threads), workers, threads)


@dataclass
class Worker:
    draft: Path  # becomes the task's folder
    scratch: Path
    watchdog: subprocess.Popen[bytes]
    time_limit_s: float | None
    started: float

    def progress(self) -> Progress:
        with suppress(OSError, ValueError):
            done, doing = (self.scratch / PROGRESS_FILE).read_text(encoding="utf-8").split(" ", 1)
            return Progress(doing, float(done))
        return Progress("Starting Blender", 0)

    def result(self) -> TaskResult | None:
        """The task's result, or None while it is running and within its time limit."""
        seconds, code = time.monotonic() - self.started, self._exit_code()
        late = self.time_limit_s is not None and seconds > self.time_limit_s
        if code is None and not late:
            return None
        try:  # it may have got stuck or crashed only on its way out
            answer = json.loads((self.scratch / ANSWER_FILE).read_text(encoding="utf-8"))
            result = TaskResult(**answer)
        except (OSError, ValueError):
            result = self._failure(code)
        return replace(result, seconds=round(seconds, 1))

    def stop(self) -> None:
        """Kill the process if it is running, and keep its draft."""
        assert self.watchdog.stdin
        with suppress(OSError):
            os.write(self.watchdog.stdin.fileno(), b"\n")
        given_up = time.monotonic() + KILL_TIMEOUT_S
        while self._exit_code() is None and time.monotonic() < given_up:
            time.sleep(EXIT_POLL_S)

    def _exit_code(self) -> int | None:
        with suppress(OSError, ValueError):
            return int((self.scratch / EXIT_FILE).read_text())
        return self.watchdog.poll()

    def _failure(self, code: int | None) -> TaskResult:
        last = f"Its last step was: {self.progress().doing}."
        if code is None:
            cause = f"It passed the time limit of {self.time_limit_s:g} s. {last}"
            result = TaskResult(failure="time_limit", error=cause)
        else:
            how = signal.strsignal(-code) if code < 0 else f"exit code {code}"
            result = TaskResult(failure="crash", error=f"Blender stopped ({how}). {last}")
        with suppress(OSError), (self.draft / LOG).open("ab") as log:
            for report in self.scratch.glob("*.crash.txt"):
                log.write(report.read_bytes())
            log.write(f"\n{result.error}\n".encode())
        return result


@contextmanager
def start_worker(
    pool: WorkerPool, order: Mapping[str, Any], beside: Path, time_limit_s: float | None
) -> Iterator[Worker]:
    """Start a worker under a watchdog. On exit it is killed, and its draft removed if not moved."""
    with ExitStack() as cleanup:
        # As deep as its folder will be, so that relative paths in a .blend stay true.
        draft = cleanup.enter_context(temp_path(beside))
        scratch = cleanup.enter_context(temp_folder())
        draft.mkdir()
        text = json.dumps({**order, "folder": draft}, default=str)
        (scratch / ORDER_FILE).write_text(text, encoding="utf-8")
        temp_paths = [f"{path}{ending}" for path in (draft, scratch) for ending in ("", ".lock")]
        watchdog_args = [WATCHDOG, scratch / EXIT_FILE, draft / LOG, len(temp_paths), *temp_paths]
        environment = dict.fromkeys(THREAD_LIMITS, str(pool.threads)) | dict(os.environ)
        environment |= dict.fromkeys(("TMPDIR", "TEMP", "TMP"), str(scratch))
        arguments = map(str, (*watchdog_args, *pool.command, WORKER_FLAG, scratch))
        command = [sys.executable, "-I", "-S", *arguments]
        watchdog = subprocess.Popen(
            command, stdin=subprocess.PIPE, env=environment, start_new_session=True
        )
        try:
            yield Worker(draft, scratch, watchdog, time_limit_s, time.monotonic())
        finally:
            with suppress(subprocess.TimeoutExpired):
                watchdog.communicate(timeout=KILL_TIMEOUT_S)  # which closes its input
