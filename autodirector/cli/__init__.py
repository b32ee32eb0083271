"""The command line. Exit codes: 0 done, 1 an internal fault or a failed check, 2 bad input."""

from __future__ import annotations

import io
import os
import signal
import sys
import traceback
from argparse import Namespace
from collections.abc import Sequence
from typing import NoReturn

from ..batch.workers import WORKER_FLAG
from ..core.errors import UserError
from .arguments import parser

INTERRUPTED = 130
RESUMABLE_COMMANDS = ("batch", "render")


def run(arguments: Sequence[str], opened: bool = False) -> int:
    """Run a command and return its exit code. With `opened`, IN defaults to the open file."""
    for stream in (sys.stdout, sys.stderr):  # a pipe's encoding may lack a name's letters
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    try:
        if len(arguments) == 2 and arguments[0] == WORKER_FLAG:  # a batch has started its worker
            options = Namespace(command="work", scratch=arguments[1])
        else:
            options = parser(opened).parse_args(arguments)
    except SystemExit as stop:
        return int(stop.code or 0)
    if opened and options.command != "work":  # Blender would keep Ctrl-C to itself
        signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        from . import commands  # loading Blender takes a second, which --help can do without

        return getattr(commands, options.command)(options) or 0
    except UserError as fault:
        for line in str(fault).splitlines():
            print(f"autodirector: error: {line}", file=sys.stderr)
        return 2
    except KeyboardInterrupt as stop:
        resumes = options.command in RESUMABLE_COMMANDS
        left = "run it again to go on from here" if resumes else "nothing was written"
        print(f"autodirector: interrupted; {str(stop) or left}.", file=sys.stderr)
        return INTERRUPTED
    except Exception:
        traceback.print_exc()
        return 1
    finally:
        sys.stdout.flush()
        sys.stderr.flush()


def run_in_blender(arguments: Sequence[str]) -> int:
    import bpy

    # After `blender FILE -c` the context has no window, and removing a scene then crashes 4.3.
    windows = [window for manager in bpy.data.window_managers for window in manager.windows]
    if bpy.context.window or not windows:
        return run(arguments, opened=True)
    with bpy.context.temp_override(window=windows[0]):
        return run(arguments, opened=True)


def main() -> NoReturn:
    code = run(sys.argv[1:])
    sys.stdout.flush()
    os._exit(code)  # the bpy module can crash or hang in a normal exit
