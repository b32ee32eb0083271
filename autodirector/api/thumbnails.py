"""Has a second Blender draw thumbnails from a copy of the scene, which is left as it is."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import asdict
from typing import Any

import bpy
import numpy as np
from numpy.typing import NDArray

from ..batch.workers import WorkerPool, cores, launch_command, start_worker
from ..blender.files.dependencies import point_cache_copies
from ..blender.read.drivers import runs_scripts
from ..blender.render.thumbnails import thumbnail_file
from ..core.errors import UserError
from ..core.temp_files import temp_folder
from ..model.view import View

TIME_LIMIT_S = 600


class ThumbnailJob:
    """A worker that is drawing these views. `close` ends it, and removes its files."""

    def __init__(self, scene: Any, views: Sequence[View]) -> None:
        self.waiting = dict(enumerate(views))
        threads = max(cores() // 2, 1)  # the rest are the window's
        pool = WorkerPool(launch_command(str(bpy.app.binary_path), threads), 1, threads)
        with ExitStack() as cleanup:
            folder = cleanup.enter_context(temp_folder())
            copy = folder / "scene.blend"
            order = {
                "name": "thumbnails",
                "steps": ["thumbnails"],
                "scene": copy,
                "scene_name": scene.name,
                "trust": runs_scripts(scene),
                "home": folder,
                "result": folder / "result",
                "bakes": [pair for pair in point_cache_copies(copy).items() if pair[1]],
                "views": list(map(asdict, views)),
            }
            try:
                # Unlike saving a copy, this calls no handler and reports nothing.
                bpy.data.libraries.write(str(copy), {scene}, path_remap="ABSOLUTE")
                self._worker = cleanup.enter_context(
                    start_worker(pool, order, folder, TIME_LIMIT_S)
                )
            except (OSError, RuntimeError) as error:
                raise UserError(f"Cannot copy the scene to '{folder}': {error}") from error
            self._cleanup = cleanup.pop_all()

    def drawn(self) -> Iterator[tuple[int, NDArray[np.uint8]]]:
        """The views finished since the last call, by index. Raises if the rest will never come."""
        result = self._worker.result()
        for number in list(self.waiting):
            if (file := thumbnail_file(self._worker.draft, number)).exists():
                del self.waiting[number]
                yield number, np.load(file)
        if result and self.waiting:
            raise UserError(result.error or "Blender drew nothing.")

    def close(self) -> None:
        self._cleanup.close()
