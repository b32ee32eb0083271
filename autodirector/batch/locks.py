"""Locks between runs that share a folder. The system frees one when its process ends."""

from __future__ import annotations

import errno
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

if sys.platform == "win32":
    import msvcrt
else:
    import fcntl


@contextmanager
def trying_lock(path: Path) -> Iterator[bool]:
    """Says whether it was free. The file stays, since another run may be about to lock it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("ab") as file:
        try:
            if sys.platform == "win32":
                msvcrt.locking(file.fileno(), msvcrt.LK_NBLCK, 1)
            else:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            free = True
        except OSError as error:
            # On a drive with no locks, work may be done twice, but it still appears whole.
            free = error.errno not in (errno.EAGAIN, errno.EACCES)
        yield free
