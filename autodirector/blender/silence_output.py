"""Silences what Blender prints from C, past `sys.stdout`, and words its operators' errors."""

from __future__ import annotations

import ctypes
import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from ..core.errors import UserError

STDOUT, STDERR = 1, 2


@contextmanager
def silence_output(errors: bool = False) -> Iterator[None]:
    """Discard standard output, C's included, and with `errors` standard error too.

    Never yield progress inside the block: the caller's own output would be lost.
    """
    _flush()
    with Path(os.devnull).open("wb") as nowhere, ExitStack() as undo:
        for stream in (STDOUT, STDERR) if errors else (STDOUT,):
            with suppress(OSError):  # started with no console
                saved = os.dup(stream)
                undo.callback(os.close, saved)
                undo.callback(os.dup2, saved, stream)
                os.dup2(nowhere.fileno(), stream)
        undo.callback(_flush)
        yield


def operator_error_cause(error: Exception) -> str:
    """The cause in an operator's error, which may hold a whole traceback."""
    lines = [line.strip() for line in str(error).splitlines()]
    causes = [line for line in lines if line and not line.startswith("Location:")]
    return causes[-1].removeprefix("Error: ").rstrip(".") if causes else "no reason given"


@contextmanager
def operator_errors(failure: str, advice: str = "") -> Iterator[None]:
    """Turn an operator's error into a `UserError`: the failure, its cause, and any advice."""
    try:
        yield
    except RuntimeError as error:
        raise UserError(f"{failure}: {operator_error_cause(error)}. {advice}".rstrip()) from error


def _flush() -> None:
    for stream in (sys.stdout, sys.stderr):
        with suppress(AttributeError, OSError, ValueError):
            stream.flush()
    with suppress(OSError):
        ctypes.CDLL("ucrtbase" if os.name == "nt" else None).fflush(None)
