"""The whole `demo` command, with its video and with nothing cached."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

from .measuring import Measurement, reference_scene, run, yardstick


def whole(folder: Path) -> Iterator[Measurement]:
    step = yardstick("step", reference_scene("epic")).answer
    demo = run("-m", "autodirector", "demo", "--out", folder / "demo")
    yield Measurement("demo: over speed.py step of epic", demo.clock_s, step, "s", 2)
    yield Measurement("demo: peak memory, over 2 GB", demo.peak_gb, 2, "GB", 1)
