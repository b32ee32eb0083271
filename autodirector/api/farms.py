"""Writes a batch or a render as a job for a render farm. Nothing is run or submitted."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import bpy

from ..batch import farm_jobs
from ..batch.workers import launch_command
from ..blender.read.drivers import runs_scripts
from ..core.errors import UserError
from .arguments import PathName
from .batches import executable, find_tasks
from .render_folders import RenderFolder
from .renders import refuse_dead_drivers, renderable_edit


def farm_batch(
    source: PathName,
    out: PathName,
    *,
    program: Sequence[str] | None = None,
    trust: bool = False,
    **options: Any,
) -> farm_jobs.FarmFiles:
    """Write a farm job: a task for each crowd and film, then one for the summary and the page.

    `program` is the command that starts AutoDirector on the farm, if not as it was started here.
    With `trust`, the tasks let the scenes run their scripts and Python drivers.
    """
    tasks = find_tasks(source, options)
    return farm_jobs.write_batch_job(tasks, Path(source), Path(out), _program(program), trust)


def farm_render(
    scene: bpy.types.Scene | None,
    out: PathName,
    *,
    chunk: int | None = None,
    program: Sequence[str] | None = None,
) -> farm_jobs.FarmFiles:
    """Write a farm job for the saved file: a task for each shot, then one to assemble the movie.

    A shot of more than `chunk` frames is split. The tasks trust the file if this Blender does.
    """
    if not bpy.data.filepath:
        raise UserError("A farm renders a saved file. Save the scene as a .blend first.")
    if chunk is not None and chunk < 1:
        raise UserError(f"'chunk' must be at least 1, not {chunk}.")
    edit, source = renderable_edit(scene), Path(bpy.data.filepath)
    if edit.story != renderable_edit(None).story:
        raise UserError(
            f"A farm renders the scene that the file opens on. Switch to '{edit.story.name}', "
            "and save the file."
        )
    refuse_dead_drivers(edit)
    folder = RenderFolder(edit, out, as_saved=True)
    folder.check(folder.frames.values(), movie=True)
    stages = farm_jobs.render_stages(
        list(folder.frames), [span.start for span in edit.spans[1:]], chunk
    )
    options = [farm_jobs.TRUST_FLAG] * runs_scripts(edit.scene)
    job = farm_jobs.FarmJob(
        source.stem, _program(program), "render", source, folder.path, stages, options
    )
    return farm_jobs.write_farm_job(job, {})


def _program(program: Sequence[str] | None) -> list[str]:
    if program is None:
        return launch_command(executable(None))
    if isinstance(program, str) or not program:
        raise UserError("'program' must be a list of words, as in [\"autodirector\"].")
    return [os.fspath(word) for word in program]
