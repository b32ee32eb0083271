"""Directing the reference scene `epic`: whole, a shot at a time, and with heavy characters."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from statistics import median
from time import perf_counter

from .measuring import Measurement, call_in_subprocess, cpu_time, reference_scene, run, yardstick

HEAVY_FRAMES, HEAVY_LEVELS = 1440, 2


def epic(folder: Path) -> Iterator[Measurement]:
    scene = reference_scene("epic")
    step = yardstick("step", scene).answer
    whole = run("-m", "autodirector", "direct", scene, "--out", folder / "epic.blend")
    yield Measurement("epic: direct, over speed.py step", whole.clock_s, step, "s", 1)
    yield Measurement("epic: peak memory, over 2 GB", whole.peak_gb, 2, "GB", 1)


def again(folder: Path) -> Iterator[Measurement]:
    scene = reference_scene("epic")
    step, second = yardstick("step", scene).answer, call_in_subprocess(_again, scene).answer
    yield Measurement("epic: direct again, over speed.py step", second, step, "s", 0.4)


def redo(folder: Path) -> Iterator[Measurement]:
    whole, *shots = call_in_subprocess(_redo, reference_scene("epic")).answer
    yield Measurement("epic: redo a shot, over direct (median)", median(shots), whole, "s", 0.05)
    yield Measurement("epic: redo a shot, over direct (slowest)", max(shots), whole, "s")


def subdivided(folder: Path) -> Iterator[Measurement]:
    scene = reference_scene("epic")
    plain, heavy = (call_in_subprocess(_read, scene, levels).answer for levels in (0, HEAVY_LEVELS))
    yield Measurement("subdivided: analyse, over plain characters", heavy, plain, "s", 1.5)


def _again(file: str) -> float:
    import bpy

    from autodirector import api

    bpy.ops.wm.open_mainfile(filepath=file)
    api.direct()
    start = perf_counter()
    api.direct(seed=2)
    return perf_counter() - start


def _redo(file: str) -> list[float]:
    import bpy

    from autodirector import api

    bpy.ops.wm.open_mainfile(filepath=file)
    whole, shots = cpu_time(api.direct), api.shots()
    spans = [(shot.start, shot.end) for shot in shots[len(shots) // 10 :: len(shots) // 5]]
    return [whole, *(cpu_time(partial(api.reshoot, None, span)) for span in spans)]


def _read(file: str, levels: int) -> float:
    import bpy

    from autodirector import api

    bpy.ops.wm.open_mainfile(filepath=file)
    scene = bpy.context.scene
    scene.frame_end = HEAVY_FRAMES
    for obj in scene.objects:
        if levels and obj.find_armature():
            modifier = obj.modifiers.new("Subdivision", "SUBSURF")
            modifier.levels = modifier.render_levels = levels
    scene.frame_set(1)
    return cpu_time(api.analyse)
