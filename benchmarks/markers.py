"""What ten times the camera markers cost Check, and a Direct that keeps them."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

from .measuring import Measurement, call_in_subprocess, cpu_time

MARKERS, SHOT_FRAMES, SHARED_CAMERAS = 50, 12, 4
# The command, whether the frames grow with the markers, a camera for each marker, and physics.
CASES = {
    "check, same frames": ("check", False, True, False),
    "check, same frames, 4 cameras": ("check", False, False, False),
    "check, 10x frames": ("check", True, True, False),
    "check, 10x frames, 4 cameras": ("check", True, False, False),
    "check, 10x frames, physics": ("check", True, True, True),
    "direct, 10x frames": ("direct", True, True, False),
}


def tenfold(folder: Path) -> Iterator[Measurement]:
    for what, (command, longer, own_cameras, physics) in CASES.items():
        times = []
        for markers in (10 * MARKERS, MARKERS):
            frames = SHOT_FRAMES * (markers if longer else 2 * MARKERS)
            cameras = markers if own_cameras else SHARED_CAMERAS
            times.append(call_in_subprocess(_time, command, markers, frames, cameras, physics))
        yield Measurement(f"10x markers: {what}", times[0].answer, times[1].answer, "s", 12)


def _time(command: str, markers: int, frames: int, cameras: int, physics: bool) -> float:
    import bpy
    import sets
    from many_markers import marked_scene

    from autodirector import api

    work = getattr(api, command)
    work(marked_scene(2, 24, 2))  # what is done once in a process would flatter the ratio
    marked_scene(markers, frames, cameras, moving=True)
    if physics:
        bpy.context.view_layer.objects.active = sets.box("Crate", (9, 9, 3), (1, 1, 1))
        bpy.ops.rigidbody.object_add()
    return cpu_time(work)
