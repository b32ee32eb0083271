"""Directing the reference scene `rubble`, in which 2,000 rigid bodies fall, and a tenth of it."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

from .measuring import Measurement, call_in_subprocess, reference_scene, run, yardstick
from .scaling import direct_cost

TENTH_CORNER = (0.1, 4.1, 2.4)  # the bricks below this are 10 by 4 by 5


def rubble(folder: Path) -> Iterator[Measurement]:
    scene, tenth = reference_scene("rubble", "scenes_load.py"), folder / "tenth.blend"
    step = yardstick("step", scene).answer
    whole = run("-m", "autodirector", "direct", scene, "--out", folder / "rubble.blend")
    yield Measurement("rubble: direct, over speed.py step", whole.clock_s, step, "s", 3)
    yield Measurement("rubble: peak memory, over 2 GB", whole.peak_gb, 2, "GB", 1)
    call_in_subprocess(_save_tenth, scene, tenth)
    small, large = (call_in_subprocess(direct_cost, file).answer for file in (tenth, scene))
    yield Measurement("10x the rigid bodies: time", large[0], small[0], "s", 12)
    yield Measurement("10x the rigid bodies: memory", large[1], small[1], "GB", 12)


def _save_tenth(file: str, copy: str) -> None:
    import bpy
    import numpy as np

    bpy.ops.wm.open_mainfile(filepath=file)
    bricks = [obj for obj in bpy.data.objects if obj.name.startswith("Cell")]
    beyond = [obj for obj in bricks if np.greater(obj.location, TENTH_CORNER).any()]
    assert 10 * (len(bricks) - len(beyond)) == len(bricks)
    bpy.data.batch_remove(beyond)
    bpy.ops.wm.save_as_mainfile(filepath=copy)
