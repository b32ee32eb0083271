"""Runs things in fresh processes, and formats their time and memory. It needs Linux or macOS."""

from __future__ import annotations

import importlib
import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

CHECKOUT = Path(__file__).resolve().parents[1]
SHARED = CHECKOUT.parent / "shared"
GB = 1e9 if sys.platform == "darwin" else 1e9 / 1024  # in the units of ru_maxrss


@dataclass(frozen=True)
class Measurement:
    what: str
    measured: float
    yardstick: float
    unit: str
    max_ratio: float | None = None  # the target for the ratio

    @property
    def missed(self) -> bool:
        return self.max_ratio is not None and self.measured > self.max_ratio * self.yardstick

    def __str__(self) -> str:
        amounts = (f"{f'{x:.4g} {self.unit}':>12}" for x in (self.measured, self.yardstick))
        verdict = (
            f"  {'MISSED' if self.missed else 'ok'}: at most {self.max_ratio}"
            if self.max_ratio
            else ""
        )
        return f"{self.what:44}{''.join(amounts)}{self.measured / self.yardstick:9.3g}{verdict}"


Benchmark = Callable[[Path], Iterator[Measurement]]  # given a scratch folder


@dataclass(frozen=True)
class Run:
    clock_s: float
    cpu_s: float  # over all threads
    peak_gb: float
    output_lines: list[str]

    @property
    def answer(self) -> Any:
        return json.loads(self.output_lines[-1])


def run(*arguments: object) -> Run:
    """Python, with these arguments and an empty cache."""
    with tempfile.TemporaryDirectory() as cache, tempfile.TemporaryFile("w+") as output:
        start = time.perf_counter()
        child = subprocess.Popen(
            [sys.executable, *map(str, arguments)],
            cwd=CHECKOUT,
            env=os.environ | {"XDG_CACHE_HOME": cache, "BLENDER_USER_RESOURCES": cache},
            stdout=output,
            stderr=output,
        )
        _, status, usage = os.wait4(child.pid, 0)
        clock = time.perf_counter() - start
        output.seek(0)
        output_lines = output.read().splitlines()
    if status:
        sys.exit("\n".join(output_lines))
    return Run(clock, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / GB, output_lines)


def call_in_subprocess(function: Callable[..., Any], *arguments: object) -> Run:
    """Call a function in a fresh process. Its arguments and answer go as JSON."""
    call = json.dumps([function.__module__, function.__name__, arguments], default=str)
    return run("-m", __name__, call)


def yardstick(*arguments: object) -> Run:
    return run("-B", reference("speed.py"), *arguments)


def reference(script: str) -> Path:
    if not (path := SHARED / "reference" / script).is_file():
        sys.exit("This part needs the reference material, which is not in ../shared.")
    return path


def reference_scene(name: str, builder: str = "scenes.py") -> Path:
    if not (path := CHECKOUT / "build" / "scenes" / f"{name}.blend").exists():
        run("-B", reference(builder), path.parent, name)
    return path


def cpu_time(work: Callable[[], object]) -> float:
    os.environ["AUTODIRECTOR_CORES"] = "1"  # a worker's share would not be counted
    start = time.process_time()
    work()
    return time.process_time() - start


def peak_gb() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / GB


if __name__ == "__main__":
    module, name, given = json.loads(sys.argv[1])
    answer = getattr(importlib.import_module(module), name)(*given)
    print(f"\n{json.dumps(answer)}", flush=True)
    os._exit(0)  # the bpy module can crash or hang in a normal exit
