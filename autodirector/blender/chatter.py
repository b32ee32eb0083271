"""Blender prints from C for every frame and file, past `sys.stdout`."""

from __future__ import annotations

import ctypes
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

STDOUT = 1


@contextmanager
def quiet() -> Iterator[None]:
    """Discard standard output, C's included. Never yield progress inside the block."""
    _flush()
    try:
        saved = os.dup(STDOUT)
    except OSError:  # started with no console
        saved = None
    if saved is None:
        yield
        return
    try:
        with open(os.devnull, "wb") as nowhere:  # noqa: PTH123
            os.dup2(nowhere.fileno(), STDOUT)
        yield
    finally:
        _flush()
        os.dup2(saved, STDOUT)
        os.close(saved)


def _flush() -> None:
    with suppress(AttributeError, OSError, ValueError):
        sys.stdout.flush()
    with suppress(OSError):
        ctypes.CDLL("ucrtbase" if os.name == "nt" else None).fflush(None)
