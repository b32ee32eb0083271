"""Writing a batch or a render as a job for a farm's own engine. Nothing is run or submitted."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

import bpy

from ..formats.jobs import write_job
from ..model.errors import UserError
from ..pipeline import workers
from ..pipeline.farms import MARK, SUBMIT, TEMPLATE, Farm, FarmFiles, Stage, farm_files
from ..pipeline.summary import check_ours
from ..pipeline.tasks import FARM
from .batches import executable, output_folder, tasks_of, write_texts
from .renders import frame_paths, reel_of
from .scenes import PathName

JOB = "job.json"


def farm_batch(
    source: PathName, out: PathName, *, program: Sequence[str] | None = None, **options: Any
) -> FarmFiles:
    """A task for each crowd and each film, and a last one that writes the summary and the page.

    `program` is the words that start AutoDirector on the farm, if not as it was started here.
    """
    tasks = tasks_of(source, options)
    check_ours(folder := output_folder(out))
    stages = [
        Stage("Crowds", "--task", {"Task": [task.name for task in tasks if task.is_crowd]}),
        Stage("Films", "--task", {"Task": [task.name for task in tasks if not task.is_crowd]}),
        Stage("Gather", "--gather", {}),
    ]
    job = write_job(
        {task.scene.name: (task.scene.file, task.scene.options) for task in tasks}, MARK
    )
    farm = Farm(folder.name, _program(program), "batch", folder / FARM / JOB, folder, stages)
    return _write(farm, {JOB: job})


def farm_render(
    scene: bpy.types.Scene | None,
    out: PathName,
    *,
    chunk: int | None = None,
    program: Sequence[str] | None = None,
) -> FarmFiles:
    """A task for each shot, and a last one that assembles the movie. They read the saved file.

    A shot of more than `chunk` frames is split.
    """
    if not bpy.data.filepath:
        raise UserError("A farm renders a saved file. Save the scene as a .blend first.")
    if chunk is not None and chunk < 1:
        raise UserError(f"'chunk' must be at least 1, not {chunk}.")
    reel, source = reel_of(scene), Path(bpy.data.filepath)
    if reel.story != reel_of(None).story:
        raise UserError(
            f"A farm renders the scene that the file opens on. Switch to '{reel.story.name}', "
            "and save the file."
        )
    frames = list(frame_paths(reel, out))
    cuts = [frames[0], *(span.start for span in reel.spans[1:]), frames[-1] + 1]
    shots = [[frame for frame in frames if start <= frame < stop] for start, stop in pairwise(cuts)]
    size = chunk or len(frames)
    pieces = [shot[at : at + size] for shot in shots for at in range(0, len(shot), size)]
    ends = {"First": [piece[0] for piece in pieces], "Last": [piece[-1] for piece in pieces]}
    stages = [Stage("Shots", "--frames", ends), Stage("Assemble", "--assemble", {})]
    folder = Path(os.path.realpath(out))
    return _write(Farm(source.stem, _program(program), "render", source, folder, stages), {})


def _program(program: Sequence[str] | None) -> list[str]:
    if program is None:
        return workers.program(executable(None))
    if isinstance(program, str) or not program:
        raise UserError("'program' must be a list of words, as in [\"autodirector\"].")
    return [os.fspath(word) for word in program]


def _write(farm: Farm, more: Mapping[str, str]) -> FarmFiles:
    folder = farm.out / FARM
    texts = {**farm_files(farm, folder), **more}
    check_ours(folder, dict.fromkeys(texts, MARK))
    write_texts(folder, texts)
    tasks = sum(len(stage.rows) if stage.values else 1 for stage in farm.stages)
    return FarmFiles(folder / TEMPLATE, folder / SUBMIT, tasks)
