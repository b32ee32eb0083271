"""The command line. Exit codes: 0 done, 1 an internal fault or a failed check, 2 bad input."""

from __future__ import annotations

import io
import os
import sys
import traceback
from collections.abc import Sequence
from typing import NoReturn

from ..model.errors import UserError
from .arguments import parser

INTERRUPTED = 130


def run(arguments: Sequence[str], opened: bool = False) -> int:
    """With `opened`, Blender already has a file open, and IN may be left out."""
    for stream in (sys.stdout, sys.stderr):  # a pipe's encoding may lack a name's letters
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    try:
        options = parser(opened).parse_args(arguments)
    except SystemExit as stop:
        return int(stop.code or 0)
    try:
        from . import commands  # loading Blender takes a second, which --help can do without

        return getattr(commands, options.command)(options) or 0
    except UserError as fault:
        for line in str(fault).splitlines():
            print(f"autodirector: error: {line}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("autodirector: interrupted; nothing was written.", file=sys.stderr)
        return INTERRUPTED
    except Exception:
        traceback.print_exc()
        return 1
    finally:
        sys.stdout.flush()
        sys.stderr.flush()


def run_in_blender(arguments: Sequence[str]) -> int:
    return run(arguments, opened=True)


def main() -> NoReturn:
    code = run(sys.argv[1:])
    sys.stdout.flush()
    os._exit(code)  # the bpy module can crash or hang in a normal exit
