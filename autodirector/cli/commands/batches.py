"""The commands for batches, final renders and farms."""

from __future__ import annotations

import shlex
from argparse import Namespace
from itertools import count
from pathlib import Path
from typing import Any

from ... import api
from ...api.batch_worker import run_task
from ...api.render_folders import RenderFolder
from ...api.renders import assemble_into, render_into, render_warnings, renderable_edit
from ...batch.summary import pluralise
from ...batch.tasks import SUMMARY
from ...core.errors import UserError
from ...formats.jobs import OPTION_FIELDS
from ..progress import run_with_progress, show_status
from .common import input_path, open_input_scene, print_written, warn

FAILED = 1


def batch(options: Namespace) -> int:
    given = {
        key: value for key in OPTION_FIELDS if (value := getattr(options, key, None)) is not None
    }
    given |= {"settings": dict(options.set)} if options.set else {}
    given["trust"] = options.trust
    _only_for_farm(options, "program")
    for flag in ("workers", "blender", "again"):
        if getattr(options, flag) and (options.farm or options.gather):
            raise UserError(f"--{flag} does nothing with --farm or --gather. Leave it out.")
    if options.farm:
        files = api.farm_batch(options.source, options.out, program=options.program, **given)
        _print_farm_job(files)
        return 0
    if options.gather:
        summary = api.gather_batch(options.source, options.out, **given)
    else:
        summary = _run_batch(options, given)
    for task in summary.worst_first:
        if task.status != "passed":
            print(f"\n{_task_line(task)}", *task.error.splitlines(), sep="\n    ")
    if options.task is not None:
        return 0  # or an engine would hold back the step that reports the failure
    print(f"\n{summary.words}")
    print_written(summary.page, summary.folder / SUMMARY)
    return 0 if summary.passed else FAILED


def _run_batch(options: Namespace, given: dict[str, Any]) -> api.Summary:
    numbers = count(1)

    def each(task: api.Outcome, total: int) -> None:
        show_status("")
        print(f"[{next(numbers):>{len(str(total))}}/{total}] {_task_line(task)}", flush=True)

    how = {key: getattr(options, key) for key in ("workers", "blender", "again", "task")}
    return run_with_progress(api.batching(options.source, options.out, each=each, **how, **given))


def _task_line(task: api.Outcome) -> str:
    why = task.failure.replace("_", " ")
    facts = ", ".join(filter(None, (why, task.facts, "up to date" * task.reused)))
    return f"{task.status:<9}{task.name}  {facts}".rstrip()


def render(options: Namespace) -> None:
    _only_for_farm(options, "program", "chunk")
    input_path(options)
    scene = open_input_scene(options)
    if options.farm:
        files = api.farm_render(scene, options.out, chunk=options.chunk, program=options.program)
        warn(render_warnings(renderable_edit(scene)))
        _print_farm_job(files)
        return
    folder = RenderFolder(renderable_edit(scene), options.out, as_saved=bool(options.scene))
    warned: list[str] = []

    def warn_once(warnings: tuple[str, ...]) -> None:
        warn(warning for warning in warnings if warning not in warned)
        warned.extend(warnings)

    if options.assemble:
        made = assemble_into(folder)
    else:
        rendering = render_into(folder, options.frames and tuple(options.frames), warn_once)
        made = run_with_progress(rendering)
        print(f"Rendered {pluralise(made.new, 'frame')}, and kept {len(made.frames) - made.new}.")
    warn_once(made.warnings)
    if made.movie:
        print_written(made.movie)


def work(options: Namespace) -> None:
    run_task(Path(options.scratch))


def _only_for_farm(options: Namespace, *flags: str) -> None:
    for flag in flags:
        if getattr(options, flag) is not None and not options.farm:
            raise UserError(f"--{flag} goes with --farm. Add the one or leave out the other.")


def _print_farm_job(files: api.FarmFiles) -> None:
    print(f"Wrote a job of {pluralise(files.tasks, 'task')}. Start it with one of:")
    print(f"  openjd run {shlex.quote(str(files.template))}")
    print(f"  sh {shlex.quote(str(files.submit))}")
