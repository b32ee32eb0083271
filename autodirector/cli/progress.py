"""Shows progress on standard error: one changing line in a terminal, and a few lines in a log."""

from __future__ import annotations

import shutil
import sys
from time import monotonic
from typing import TypeVar

from ..core.progress import Progress, Work, finish

T = TypeVar("T")
# Between the lines of a log: a share of the time so far, within these limits.
LOG_GAP_SHARE, MIN_LOG_GAP_S, MAX_LOG_GAP_S = 0.2, 5.0, 60.0


def run_with_progress(work: Work[T]) -> T:
    """Run the work to its end. Work that is soon over leaves nothing in a log."""
    began = logged = monotonic()
    verbs: set[str] = set()  # the first words of the stages that have been logged

    def show(step: Progress) -> None:
        nonlocal logged
        show_status(text := f"{step.done:4.0%} {step.doing}")
        gap = min(max(LOG_GAP_SHARE * (logged - began), MIN_LOG_GAP_S), MAX_LOG_GAP_S)
        # A new stage may be one long step, such as encoding, so it does not wait for its turn.
        is_new = (verb := step.doing.partition(" ")[0]).isalpha() and verb not in verbs
        if not sys.stderr.isatty() and (monotonic() - logged >= gap or (verbs and is_new)):
            announce(text)
            verbs.add(verb)
            logged = monotonic()

    try:
        return finish(work, show)
    finally:
        show_status("")


def announce(text: str) -> None:
    """Print a line of progress now, after any results that are waiting in a pipe's buffer."""
    sys.stdout.flush()
    print(text, file=sys.stderr, flush=True)


def show_status(text: str) -> None:
    """Replace the terminal's last line. With no terminal, it does nothing."""
    if sys.stderr.isatty():
        width = shutil.get_terminal_size().columns - 1
        print(f"\r{text[:width]:<{width}}\r", end="", file=sys.stderr, flush=True)
