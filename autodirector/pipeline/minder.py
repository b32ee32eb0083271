"""Runs one worker, and outlives the batch for just long enough to end it and clear up.

python minder.py EXIT_FILE COUNT LITTER... COMMAND...

A line on standard input ends the worker. The end of that input, which comes however the batch
ends, also removes the litter. A worker could not see to this: it may be stuck in Blender's code.
"""

import os
import shutil
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path


def mind(exit_file: Path, litter: list[str], command: list[str]) -> None:
    for name in ("SIGINT", "SIGTERM", "SIGHUP"):  # a farm's engine signals all of a job's processes
        if hasattr(signal, name):
            signal.signal(getattr(signal, name), lambda *_: None)
    worker = subprocess.Popen(command, stdin=subprocess.DEVNULL, start_new_session=True)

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
    for path in litter:
        shutil.rmtree(path, ignore_errors=True)
        with suppress(OSError):
            Path(path).unlink()


if __name__ == "__main__":
    end = 3 + int(sys.argv[2])
    mind(Path(sys.argv[1]), sys.argv[3:end], sys.argv[end:])
