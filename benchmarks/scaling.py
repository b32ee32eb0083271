"""What ten times the frames, the actors or the triangles costs."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

from .measuring import Measurement, call_in_subprocess, cpu_time, peak_gb

# Long enough to get as few candidates as a long film does, which would otherwise flatter the ratio.
BASE = {"seconds": 96, "actors": 4, "triangles": 200_000}


def tenfold(folder: Path) -> Iterator[Measurement]:
    file = folder / "town.blend"

    def measure(sizes: dict[str, int]) -> list[float]:
        call_in_subprocess(build, file, sizes)
        answer: list[float] = call_in_subprocess(direct_cost, file).answer
        return answer

    base = measure(BASE)
    for size, name in zip(BASE, ("frames", "actors", "triangles"), strict=True):
        large = measure(BASE | {size: 10 * BASE[size]})
        yield Measurement(f"10x the {name}: time", large[0], base[0], "s", 12)
        yield Measurement(f"10x the {name}: memory", large[1], base[1], "GB", 12)


def build(file: str, sizes: dict[str, int]) -> None:
    import bpy

    from . import town

    town.build(**sizes)
    bpy.ops.wm.save_as_mainfile(filepath=file)


def direct_cost(file: str) -> tuple[float, float]:
    """Seconds and GB, without what an empty Blender takes, which would flatter the ratio too."""
    import bpy

    from autodirector import api

    idle = peak_gb()
    bpy.ops.wm.open_mainfile(filepath=file)
    return cpu_time(api.direct), peak_gb() - idle
