"""The search for transitions, and how they compare with a fixed cross-fade."""

from __future__ import annotations

import tracemalloc
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from .measuring import SHARED, Measurement, call_in_subprocess, cpu_time, reference

FRAMES = 10_000


def search(folder: Path) -> Iterator[Measurement]:
    reference("speed.py")
    for row in call_in_subprocess(_measure, SHARED / "data" / "mocap", folder).answer:
        yield Measurement(*row)


def _load(clips: str, fps: float) -> tuple[Any, Any]:
    import bpy

    from autodirector.blender.assets.character_loader import CharacterLoader
    from autodirector.core.progress import finish

    with CharacterLoader(bpy.context.scene) as loader:
        figure = loader.character(None)
        return figure.skeleton, finish(loader.clips([Path(clips)], figure, fps))[0]


def _measure(captures: str, cache: str) -> list[tuple[str, float, float, str]]:
    from gait_measures import against_cross_fade

    from autodirector.animation.motion_graph.cache import cached_transitions
    from autodirector.animation.motion_graph.library import ClipLibrary
    from autodirector.core.progress import finish

    rows = []
    for fps in (120, 24):
        skeleton, clips = _load(captures, fps)
        for name, (fixed, found) in against_cross_fade(skeleton, clips).items():
            rows.append((f"{fps} fps: {name}, over a fade's", float(found), float(fixed), ""))
    # The same takes at a higher rate make a library of the wanted size.
    library = ClipLibrary(*_load(captures, 24 * FRAMES / sum(map(len, clips))))
    table = np.random.default_rng(1).random((len(library), 200), np.float32)
    product = cpu_time(lambda: [table[i : i + 500] @ table.T for i in range(0, len(table), 500)])
    first, again = (
        cpu_time(lambda: finish(cached_transitions(library, Path(cache)))) for _ in range(2)
    )
    tracemalloc.start()  # in a run of its own, as tracing slows it
    finish(cached_transitions(library, None))
    peak, every_pair = tracemalloc.get_traced_memory()[1], 4 * len(library) ** 2
    return [
        *rows,
        (f"search {len(library)} frames, over a matrix product", first, product, "s"),
        ("search once cached, over the first", again, first, "s"),
        ("search memory, over a table of all pairs", peak / 1e6, every_pair / 1e6, "MB"),
    ]
