"""Watchdog process: runs one worker, and kills it and removes its files when the batch ends.

python watchdog.py EXIT_FILE LOG COUNT TEMP_PATH... COMMAND...

A line on standard input ends the worker. The end of that input, which comes however the batch
ends, also removes the temporary paths. A worker cannot do this: it may be stuck in Blender's code.
"""

import os
import shutil
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path

CANNOT_START = 127


def supervise(exit_file: Path, log: Path, temp_paths: list[str], command: list[str]) -> None:
    for name in ("SIGINT", "SIGTERM", "SIGHUP"):  # a farm's engine signals all of a job's processes
        if hasattr(signal, name):
            signal.signal(getattr(signal, name), lambda *_: None)
    with log.open("a") as out:  # not kept open, or Windows would not let its folder be renamed
        try:
            worker = subprocess.Popen(
                command, stdin=subprocess.DEVNULL, stdout=out, stderr=out, start_new_session=True
            )
        except OSError as error:
            print(f"Cannot start Blender: {error}", file=out)
            sys.exit(CANNOT_START)

    def report() -> None:
        with suppress(OSError):
            exit_file.write_text(f"{worker.wait()}\n")

    reporter = threading.Thread(target=report)
    reporter.start()
    sys.stdin.buffer.readline()
    with suppress(OSError):
        if sys.platform == "win32":
            worker.kill()
        else:
            os.killpg(worker.pid, signal.SIGKILL)
    reporter.join()
    sys.stdin.buffer.read()
    for path in temp_paths:
        shutil.rmtree(path, ignore_errors=True)
        with suppress(OSError):
            Path(path).unlink()


if __name__ == "__main__":
    end = 4 + int(sys.argv[3])
    supervise(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[4:end], sys.argv[end:])
