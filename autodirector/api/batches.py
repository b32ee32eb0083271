"""Runs many scenes, each in a Blender process of its own. The open scene is left alone."""

from __future__ import annotations

import shutil
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import bpy

from ..batch.results import refuse_inputs_in_results
from ..batch.scene_search import find_scenes
from ..batch.scheduler import Scheduler, write_summary
from ..batch.summary import Outcome, Summary
from ..batch.tasks import Task, list_tasks, task_with_crowd
from ..batch.workers import worker_pool
from ..blender.assets.importers import IMPORTERS
from ..core.atomic_write import make_output_folder
from ..core.errors import UserError
from ..core.progress import Work, finish
from .arguments import PathName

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
    tasks = find_tasks(source, options, strict=task is None, trust=trust)
    if task is not None:
        tasks, workers = task_with_crowd(task, tasks), 1
    refuse_inputs_in_results(tasks, Path(out))
    pool = worker_pool(workers, executable(blender), len(tasks))
    scheduler = Scheduler(tasks, make_output_folder(out), each)
    # On a farm, a crowd that has failed is not tried again by each of its films.
    summary = yield from scheduler.run(pool, again, retry_crowds=task is None or len(tasks) == 1)
    return summary if task is not None else write_summary(summary)


def gather_batch(
    source: PathName, out: PathName, *, trust: bool = False, **options: Any
) -> Summary:
    """Write the summary and the page for the results that are there, and run nothing."""
    tasks = find_tasks(source, options, strict=False, trust=trust)
    return write_summary(Scheduler(tasks, make_output_folder(out)).gather())


def find_tasks(
    source: PathName, options: Mapping[str, Any], strict: bool = True, trust: bool = False
) -> list[Task]:
    return list_tasks(find_scenes(Path(source), SCENE_ENDINGS, options, strict), trust)


def executable(blender: PathName | None) -> str | None:
    """The path of the given Blender, or of the running one. None on the bpy wheel."""
    if blender is None:
        return str(bpy.app.binary_path) or None
    if not (found := shutil.which(blender)):
        raise UserError(f"'{blender}' is not a program. Give the path of Blender's executable.")
    return str(Path(found).absolute())
