"""Runs many scenes, each in its own Blender process, or writes them or a render as a farm job."""

from __future__ import annotations

import os
import shutil
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import bpy

from ..batch import farm_jobs
from ..batch.farm_jobs import FarmFiles
from ..batch.results import refuse_inputs_in_results
from ..batch.scene_files import find_scenes
from ..batch.scheduler import Scheduler
from ..batch.summary import Outcome, Summary, write_summary
from ..batch.tasks import Task, list_tasks, task_with_crowd
from ..batch.workers import launch_command, worker_pool
from ..blender.assets.importers import IMPORTERS
from ..blender.read.drivers import runs_scripts
from ..core.atomic_write import make_output_folder
from ..core.errors import UserError
from ..core.progress import Work, finish
from .arguments import PathName
from .render_folders import RenderFolder
from .renders import refuse_dead_drivers, renderable_edit

SCENE_ENDINGS = (".blend", *IMPORTERS)


def batch(
    source: PathName,
    out: PathName,
    *,
    workers: int | None = None,
    blender: PathName | None = None,
    again: bool = False,
    trust: bool = False,
    **options: Any,
) -> Summary:
    """Run a folder, a scene or a job file, and write a summary and a page in `out`.

    `options` are a job's keys, and override the job's own. A scene that fails raises nothing: see
    the summary. Results that are current are kept, unless `again`. With `trust`, the scenes run
    their scripts and Python drivers.
    """
    return finish(
        batching(source, out, workers=workers, blender=blender, again=again, trust=trust, **options)
    )


def batching(
    source: PathName,
    out: PathName,
    *,
    workers: int | None = None,
    blender: PathName | None = None,
    again: bool = False,
    task: str | None = None,
    each: Callable[[Outcome, int], None] | None = None,
    trust: bool = False,
    **options: Any,
) -> Work[Summary]:
    """`batch` in steps. Close it to stop the workers; finished tasks stay.

    `each` is called as each task ends, with its outcome and the number of tasks. With `task`, only
    the one of that name is run, after its crowd if that is not there, and no summary is written.
    """
    tasks = _find_tasks(source, options, strict=task is None, trust=trust)
    if task is not None:
        tasks, workers = task_with_crowd(task, tasks), 1
    refuse_inputs_in_results(tasks, Path(out))
    pool = worker_pool(workers, _executable(blender), len(tasks))
    scheduler = Scheduler(tasks, make_output_folder(out), each)
    # On a farm, a crowd that has failed is not tried again by each of its films.
    summary = yield from scheduler.run(pool, again, retry_crowds=task is None or len(tasks) == 1)
    return summary if task is not None else write_summary(summary)


def gather_batch(
    source: PathName, out: PathName, *, trust: bool = False, **options: Any
) -> Summary:
    """Write the summary and the page for the results that are there, and run nothing."""
    tasks = _find_tasks(source, options, strict=False, trust=trust)
    return write_summary(Scheduler(tasks, make_output_folder(out)).gather())


def _find_tasks(
    source: PathName, options: Mapping[str, Any], strict: bool = True, trust: bool = False
) -> list[Task]:
    return list_tasks(find_scenes(Path(source), SCENE_ENDINGS, options, strict), trust)


def _executable(blender: PathName | None) -> str | None:
    """The path of the given Blender, or of the running one. None on the bpy wheel."""
    if blender is None:
        return str(bpy.app.binary_path) or None
    if not (found := shutil.which(blender)):
        raise UserError(f"'{blender}' is not a program. Give the path of Blender's executable.")
    return str(Path(found).absolute())


def farm_batch(
    source: PathName,
    out: PathName,
    *,
    program: Sequence[str] | None = None,
    trust: bool = False,
    **options: Any,
) -> FarmFiles:
    """Write a farm job: a task for each crowd and film, then one for the summary and the page.

    `program` is the command that starts AutoDirector on the farm, if not as it was started here.
    With `trust`, the tasks let the scenes run their scripts and Python drivers.
    """
    tasks = _find_tasks(source, options)
    return farm_jobs.write_batch_job(tasks, Path(source), Path(out), _program(program), trust)


def farm_render(
    scene: bpy.types.Scene | None,
    out: PathName,
    *,
    chunk: int | None = None,
    program: Sequence[str] | None = None,
) -> FarmFiles:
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
    cuts = [span.start for span in edit.spans[1:]]
    stages = farm_jobs.render_stages(list(folder.frames), cuts, chunk)
    options = [farm_jobs.TRUST_FLAG] * runs_scripts(edit.scene)
    command = _program(program)
    job = farm_jobs.FarmJob(source.stem, command, "render", source, folder.path, stages, options)
    return farm_jobs.write_farm_job(job, {})


def _program(program: Sequence[str] | None) -> list[str]:
    if program is None:
        return launch_command(_executable(None))
    if isinstance(program, str) or not program:
        raise UserError("'program' must be a list of words, as in [\"autodirector\"].")
    return [os.fspath(word) for word in program]
