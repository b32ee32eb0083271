"""Running many scenes, each in a Blender process of its own. The open scene is left alone."""

from __future__ import annotations

import os
import shutil
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import bpy

from ..batch.dependencies import named_inputs
from ..batch.html_page import draw_page
from ..batch.results import holds_input
from ..batch.scene_search import find_scenes
from ..batch.scheduler import Scheduler, WorkerPool
from ..batch.summary import Outcome, Summary
from ..batch.tasks import PAGE, SUMMARY, Task, list_tasks
from ..batch.workers import cores, program
from ..blender.assets.importers import IMPORTERS
from ..core.atomic_write import atomic_outputs, write_bytes, write_error
from ..core.errors import UserError, suggestion
from ..core.limits import MAX_WORKERS
from ..core.progress import Work, finish
from ..core.temp_files import temp_path
from .arguments import PathName

ENDINGS = (".blend", *IMPORTERS)
USUAL_WORKERS = 4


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
    tasks = tasks_of(source, options, strict=task is None, trust=trust)
    if task is not None:
        tasks, workers = _with_its_crowd(task, tasks), 1
    refuse_inputs_in_results(tasks, out)
    crew = _crew(workers, blender, len(tasks))
    run = Scheduler(tasks, folder := output_folder(out))
    if each:
        run.each = lambda outcome: each(outcome, len(tasks))
    # On a farm, a crowd that has failed is not tried again by each of its films.
    outcomes = yield from run.work(crew, again, retry_crowds=task is None or len(tasks) == 1)
    summary = Summary(tuple(outcomes), folder)
    return summary if task is not None else _written(summary)


def gather_batch(
    source: PathName, out: PathName, *, trust: bool = False, **options: Any
) -> Summary:
    """Write the summary and the page for the results that are there, and run nothing."""
    run = Scheduler(
        tasks_of(source, options, strict=False, trust=trust), folder := output_folder(out)
    )
    return _written(Summary(tuple(run.gather()), folder))


def tasks_of(
    source: PathName, options: Mapping[str, Any], strict: bool = True, trust: bool = False
) -> list[Task]:
    return list_tasks(find_scenes(Path(source), ENDINGS, options, strict), trust)


def refuse_inputs_in_results(tasks: Sequence[Task], out: PathName) -> None:
    """A task's folder is replaced whole, so none may hold a file that the job names."""
    root = Path(os.path.realpath(out))
    folders = {root / task.name for task in tasks}
    for path in named_inputs(tasks):
        for folder in folders.intersection(Path(os.path.realpath(path)).parents):
            if cause := holds_input(folder, [path]):
                raise UserError(cause)


def output_folder(out: PathName) -> Path:
    """Made, and proved to take files."""
    folder = Path(os.path.realpath(out))
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with temp_path(folder):
            return folder
    except OSError as error:
        raise write_error(Path(out), error) from None


def write_texts(folder: Path, texts: Mapping[str, str]) -> None:
    with atomic_outputs(None, *(folder / name for name in texts)) as drafts:
        for name, text in texts.items():
            # A script has to name a file by its very bytes, even those that are no text.
            write_bytes(drafts[folder / name], text.encode(errors="surrogateescape"))


def executable(blender: PathName | None) -> str | None:
    """The Blender that is asked for, or else this one. The wheel has none."""
    if blender is None:
        return str(bpy.app.binary_path) or None
    if not (found := shutil.which(blender)):
        raise UserError(f"'{blender}' is not a program. Give the path of Blender's executable.")
    return str(Path(found).absolute())


def _crew(workers: int | None, blender: PathName | None, tasks: int) -> WorkerPool:
    if workers is None:
        workers = min(cores(), USUAL_WORKERS)
    if not isinstance(workers, int) or not 1 <= workers <= MAX_WORKERS:
        raise UserError(f"'workers' must be from 1 to {MAX_WORKERS}, not {workers!r}.")
    threads = max(1, cores() // min(workers, tasks))
    return WorkerPool(program(executable(blender), threads), workers, threads)


def _with_its_crowd(name: str, tasks: list[Task]) -> list[Task]:
    named = {task.name: task for task in tasks}
    if not (task := named.get(name)):
        raise UserError(f"The batch has no task '{name}'. {suggestion(name, named)}")
    return [task.crowd, task] if task.crowd else [task]


def _written(summary: Summary) -> Summary:
    write_texts(summary.folder, {SUMMARY: summary.as_json(), PAGE: draw_page(summary)})
    return summary
