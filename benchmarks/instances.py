"""Directing a walker among 200,000 instanced trees, over directing a small scene."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

from .measuring import Measurement, Run, call_in_subprocess, reference_scene, run

TREES = 200_000
OTHER_WOODS = {  # the way, the count and the detail, as in tests/support/forests.py
    "on faces": ("faces", TREES, 2),
    "from nodes": ("nodes", TREES, 2),
    "that sway": ("swaying", TREES, 2),
    "as hair": ("hair", TREES, 2),
    "of 80,000 triangles": ("nodes", TREES, 7),
    "as 5,000 collections": ("collections", 5000, 2),
}


def forest(folder: Path) -> Iterator[Measurement]:
    def direct(scene: Path) -> Run:
        return run("-m", "autodirector", "direct", scene, "--out", folder / "film.blend")

    def grown(way: str, count: int, detail: int = 2) -> Run:
        call_in_subprocess(_build, file := folder / "wood.blend", way, count, detail)
        return direct(file)

    small = direct(reference_scene("twos", "scenes_reported.py")).cpu_s
    whole = direct(reference_scene("forest", "scenes_load.py"))
    yield Measurement("forest: direct, over twos", whole.cpu_s, small, "s", 3)
    yield Measurement("forest: peak memory, over 2 GB", whole.peak_gb, 2, "GB", 1)
    base, large = grown("vertices", TREES), grown("vertices", 10 * TREES)
    yield Measurement("10x the instances: time", large.cpu_s, base.cpu_s, "s", 12)
    yield Measurement("10x the instances: peak memory, over 2 GB", large.peak_gb, 2, "GB", 1)
    for what, (way, count, detail) in OTHER_WOODS.items():
        taken = grown(way, count, detail).cpu_s
        yield Measurement(f"trees {what}, over twos", taken, small, "s", 3)


def _build(file: str, way: str, count: int, detail: int) -> None:
    import bpy
    import forests

    forests.forest(way, count, detail)
    bpy.ops.wm.save_as_mainfile(filepath=file)
