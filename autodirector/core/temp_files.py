"""Temporary files that are removed even if the process is killed.

A run takes a name in a folder and holds a lock file for it. SIGTERM removes all that starts with
that name. After SIGKILL the system frees the lock, so the next run knows that the files are
abandoned.
"""

from __future__ import annotations

import os
import re
import secrets
import shutil
import signal
import socket
import sys
import tempfile
import threading
import time
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO, Any

from .errors import UserError

if sys.platform != "win32":
    import fcntl

LOCK_NAME = re.compile(r"\.autodirector-([0-9a-f]{8})-[0-9a-f]{12}\.lock")
MACHINE = f"{zlib.crc32(os.fsencode(socket.gethostname())):08x}"
# Some network drives do not show one machine's locks to another.
FOREIGN_LOCK_EXPIRY_S = 7 * 24 * 3600
ENDING_SIGNALS = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]

_held_locks: dict[Path, ExitStack] = {}  # by their locks


@contextmanager
def temp_path(folder: Path) -> Iterator[Path]:
    """A unique path in the folder, made if need be. All that starts with it is removed on exit."""
    stem = folder / f".autodirector-{MACHINE}-{secrets.token_hex(6)}"
    lock = stem.with_name(f"{stem.name}.lock")
    try:
        with defer_signals():
            cleanup = _held_locks[lock] = ExitStack()
            _make_folders(folder, cleanup)
            cleanup.callback(_remove, lock)
            cleanup.enter_context(_open_locked(lock))
            cleanup.callback(_remove_drafts, lock)
        _remove_abandoned(folder)
        yield stem
    finally:
        with defer_signals():
            _held_locks.pop(lock, ExitStack()).close()


@contextmanager
def temp_folder() -> Iterator[Path]:
    """A private folder in the system's temporary one, cleaned up as `temp_path` is."""
    with ExitStack() as cleanup:
        try:
            folder = cleanup.enter_context(temp_path(Path(tempfile.gettempdir())))
            folder.mkdir(mode=0o700)
        except OSError as error:
            raise UserError(
                f"Cannot make a temporary folder: {error.strerror}. Make room, or set TMPDIR."
            ) from error
        yield folder


@contextmanager
def defer_signals() -> Iterator[None]:
    """Hold signals back until the block ends. After it, they first remove the temporary files."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    caught: list[int] = []
    before = {number: signal.getsignal(number) for number in (signal.SIGINT, *ENDING_SIGNALS)}
    # None stands for a handler of Blender's own, which Python could not put back.
    before = {n: each for n, each in before.items() if each not in (None, signal.SIG_IGN)}
    for number in before:
        signal.signal(number, lambda number, _: caught.append(number))
    try:
        yield
    finally:
        for number, handler in before.items():
            if number in ENDING_SIGNALS and handler in (signal.SIG_DFL, _clean_up_and_exit):
                handler = _clean_up_and_exit if _held_locks else signal.SIG_DFL
            signal.signal(number, handler)
        for number in caught:
            signal.raise_signal(number)


def _clean_up_and_exit(number: int, _: Any) -> None:
    """Signal handler. It cannot raise: Blender swallows an exception inside an operator."""
    with defer_signals():
        while _held_locks:
            _held_locks.popitem()[1].close()
    signal.raise_signal(number)
    os._exit(128 + number)  # a container's first process is spared the signal


def _make_folders(folder: Path, cleanup: ExitStack) -> None:
    for each in (*reversed(folder.parents), folder):
        if not each.exists():
            each.mkdir(exist_ok=True)
            cleanup.callback(_ignoring_errors, each.rmdir)


def _open_locked(lock: Path) -> IO[bytes]:
    while True:
        file = lock.open("wb")
        if sys.platform != "win32":  # where a file that is open cannot be removed
            with suppress(OSError):  # a drive with no locks, on which nothing is swept either
                fcntl.flock(file, fcntl.LOCK_EX)
        if lock.exists():  # or another run swept it away before it was locked
            return file
        file.close()


def _remove_abandoned(folder: Path) -> None:
    for lock in _starting_with(folder, ".autodirector-"):
        if (named := LOCK_NAME.fullmatch(lock.name)) and lock not in _held_locks:
            with suppress(OSError):
                is_local = named[1] == MACHINE
                if is_local or time.time() - lock.stat().st_mtime > FOREIGN_LOCK_EXPIRY_S:
                    _remove_if_free(lock)


def _remove_if_free(lock: Path) -> None:
    if sys.platform == "win32":
        lock.unlink()
        _remove_drafts(lock)
    else:
        with lock.open("r+b") as file:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            _remove_drafts(lock)
            lock.unlink()


def _remove_drafts(lock: Path) -> None:
    """Remove the files of a lock, with those that Blender's writers put beside them."""
    for path in _starting_with(lock.parent, lock.stem):
        if path != lock:
            _remove(path)


def _starting_with(folder: Path, start: str) -> list[Path]:
    try:
        with os.scandir(folder) as entries:
            return [folder / entry.name for entry in entries if entry.name.startswith(start)]
    except OSError:
        return []


def _remove(path: Path) -> None:
    _ignoring_errors(path.unlink)
    shutil.rmtree(path, ignore_errors=True)  # which follows no link


def _ignoring_errors(removal: Callable[[], None]) -> None:
    with suppress(OSError):
        removal()
