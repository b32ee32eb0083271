"""Writing a batch or a render as a job for a farm's own engine. Nothing is run or submitted."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

import bpy

from ..batch import workers
from ..batch.farm_jobs import MARK, SUBMIT, TEMPLATE, FarmFiles, FarmJob, FarmStage, farm_files
from ..batch.summary import check_ours
from ..batch.tasks import FARM
from ..blender.read.drivers import runs_scripts
from ..core.atomic_write import refuse_overwriting
from ..core.errors import UserError
from ..core.file_digests import digests_in, file_digest, refuse_foreign, with_digests
from ..formats.jobs import write_job
from .arguments import PathName
from .batches import executable, output_folder, refuse_inputs_in_results, tasks_of, write_texts
from .render_folders import RenderFolder
from .renders import reel_of, refuse_dead_drivers

JOB, DIGESTS, TRUST = "job.json", ".digests.json", "--trust"


def farm_batch(
    source: PathName,
    out: PathName,
    *,
    program: Sequence[str] | None = None,
    trust: bool = False,
    **options: Any,
) -> FarmFiles:
    """A task for each crowd and each film, and a last one that writes the summary and the page.

    `program` is the words that start AutoDirector on the farm, if not as it was started here.
    With `trust`, the tasks let the scenes run their scripts and Python drivers.
    """
    tasks = tasks_of(source, options)
    refuse_inputs_in_results(tasks, out)
    refuse_overwriting([Path(out, FARM, JOB)], [Path(source)])
    check_ours(folder := output_folder(out))
    stages = [
        FarmStage("Crowds", "--task", {"Task": [task.name for task in tasks if task.is_crowd]}),
        FarmStage("Films", "--task", {"Task": [task.name for task in tasks if not task.is_crowd]}),
        FarmStage("Gather", "--gather", {}),
    ]
    job = write_job(
        {task.scene.name: (task.scene.file, task.scene.options) for task in tasks}, MARK
    )
    farm = FarmJob(
        folder.name,
        _program(program),
        "batch",
        folder / FARM / JOB,
        folder,
        stages,
        [TRUST] * trust,
    )
    return _write(farm, {JOB: job})


def farm_render(
    scene: bpy.types.Scene | None,
    out: PathName,
    *,
    chunk: int | None = None,
    program: Sequence[str] | None = None,
) -> FarmFiles:
    """A task for each shot, and a last one that assembles the movie. They read the saved file.

    A shot of more than `chunk` frames is split. The tasks trust the file if this Blender does.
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
    refuse_dead_drivers(reel)
    folder = RenderFolder(reel, out, as_saved=True)
    folder.check(folder.frames.values(), movie=True)
    frames = list(folder.frames)
    cuts = [frames[0], *(span.start for span in reel.spans[1:]), frames[-1] + 1]
    shots = [[frame for frame in frames if start <= frame < stop] for start, stop in pairwise(cuts)]
    size = chunk or len(frames)
    pieces = [shot[at : at + size] for shot in shots for at in range(0, len(shot), size)]
    ends = {"First": [piece[0] for piece in pieces], "Last": [piece[-1] for piece in pieces]}
    stages = [FarmStage("Shots", "--frames", ends), FarmStage("Assemble", "--assemble", {})]
    options = [TRUST] * runs_scripts(reel.scene)
    farm = FarmJob(source.stem, _program(program), "render", source, folder.path, stages, options)
    return _write(farm, {})


def _program(program: Sequence[str] | None) -> list[str]:
    if program is None:
        return workers.program(executable(None))
    if isinstance(program, str) or not program:
        raise UserError("'program' must be a list of words, as in [\"autodirector\"].")
    return [os.fspath(word) for word in program]


def _write(farm: FarmJob, more: Mapping[str, str]) -> FarmFiles:
    folder = farm.out / FARM
    texts = {**farm_files(farm, folder), **more}
    check_ours(folder, dict.fromkeys(texts, MARK))
    if made := digests_in(folder / DIGESTS):  # people tune these files for their own farm
        refuse_foreign((folder / name for name in texts), made)
    write_texts(folder, texts)
    digests = {name: file_digest(folder / name) for name in texts}
    write_texts(folder, {DIGESTS: with_digests("{}", DIGESTS, digests)})
    tasks = sum(len(stage.rows) if stage.values else 1 for stage in farm.stages)
    return FarmFiles(folder / TEMPLATE, folder / SUBMIT, tasks)
