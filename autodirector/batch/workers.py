"""One task in a Blender process of its own, which may crash or hang without harm."""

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

from ..core.progress import Progress
from ..core.temp_files import temp_folder, temp_path
from .results import LOG, TaskResult

LAUNCHER = Path(__file__).resolve().parents[1] / "launch.py"
MINDER = Path(__file__).resolve().with_name("watchdog.py")
WORK = "--work-in"  # in place of a command, before a worker's scratch folder
ORDER, PROGRESS, ANSWER, EXIT = "order.json", "progress.txt", "answer.json", "exit.txt"
DYING_S = 30  # a process that waits on a drive may outlast a kill
THREAD_LIMITS = (
    *("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"),
    "LP_NUM_THREADS",  # Mesa's, which draws previews where there is no graphics card
)


def program(blender: str | None, threads: int = 0) -> list[str]:
    """What runs a command of this very copy of the package, in an executable or on the wheel."""
    if not blender:
        return [sys.executable, "-P", str(LAUNCHER)]
    limit = ["--threads", str(threads)] if threads else []
    return [blender, "--background", *limit, "--python", str(LAUNCHER), "--"]


def cores() -> int:
    allowed = getattr(os, "sched_getaffinity", None)  # a farm's engine may grant only some
    return len(allowed(0)) if allowed else os.cpu_count() or 1


@dataclass
class Worker:
    draft: Path  # becomes the task's folder
    scratch: Path
    minder: subprocess.Popen[bytes]
    time_limit_s: float | None
    started: float

    def progress(self) -> Progress:
        with suppress(OSError, ValueError):
            done, doing = (self.scratch / PROGRESS).read_text(encoding="utf-8").split(" ", 1)
            return Progress(doing, float(done))
        return Progress("Starting Blender", 0)

    def result(self) -> TaskResult | None:
        """None while it is still at work, and within its time."""
        seconds, code = time.monotonic() - self.started, self._exit_code()
        late = self.time_limit_s is not None and seconds > self.time_limit_s
        if code is None and not late:
            return None
        try:  # it may have got stuck or crashed only on its way out
            result = TaskResult(**json.loads((self.scratch / ANSWER).read_text(encoding="utf-8")))
        except (OSError, ValueError):
            result = self._failure(code)
        return replace(result, seconds=round(seconds, 1))

    def stop(self) -> None:
        """End it if it has not ended, and leave its draft."""
        assert self.minder.stdin
        with suppress(OSError):
            os.write(self.minder.stdin.fileno(), b"\n")
        given_up = time.monotonic() + DYING_S
        while self._exit_code() is None and time.monotonic() < given_up:
            time.sleep(0.02)

    def _exit_code(self) -> int | None:
        with suppress(OSError, ValueError):
            return int((self.scratch / EXIT).read_text())
        return self.minder.poll()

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
def working(
    command: Sequence[str],
    order: Mapping[str, Any],
    beside: Path,
    threads: int,
    time_limit_s: float | None,
) -> Iterator[Worker]:
    """Afterwards the process is gone, and so is its draft unless that has been moved."""
    with ExitStack() as tidy:
        # As deep as its folder will be, so that relative paths in a .blend stay true.
        draft, scratch = tidy.enter_context(temp_path(beside)), tidy.enter_context(temp_folder())
        draft.mkdir()
        text = json.dumps({**order, "folder": draft}, default=str)
        (scratch / ORDER).write_text(text, encoding="utf-8")
        litter = [f"{path}{ending}" for path in (draft, scratch) for ending in ("", ".lock")]
        minding = [MINDER, scratch / EXIT, draft / LOG, len(litter), *litter]
        environment = dict.fromkeys(THREAD_LIMITS, str(threads)) | dict(os.environ)
        environment |= dict.fromkeys(("TMPDIR", "TEMP", "TMP"), str(scratch))
        minder = subprocess.Popen(
            [sys.executable, "-I", "-S", *map(str, (*minding, *command, WORK, scratch))],
            stdin=subprocess.PIPE,
            env=environment,
            start_new_session=True,
        )
        tidy.callback(_dismiss, minder)
        yield Worker(draft, scratch, minder, time_limit_s, time.monotonic())


def _dismiss(minder: subprocess.Popen[bytes]) -> None:
    with suppress(subprocess.TimeoutExpired):
        minder.communicate(timeout=DYING_S)  # which closes its input
