"""Writes a batch or a render as an Open Job Description template and as Slurm job arrays."""

from __future__ import annotations

import json
import math
import re
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any

from ..core.atomic_write import make_output_folder, refuse_overwriting, write_texts
from ..core.errors import UserError
from ..core.file_digests import digests_in, file_digest, refuse_foreign, with_digests
from ..formats.jobs import write_job
from .results import refuse_inputs_in_results
from .summary import refuse_foreign_headers
from .tasks import FARM, Task

TEMPLATE, SUBMIT, LOGS = "template.json", "submit.sh", "logs"
JOB, DIGESTS, TRUST_FLAG = "job.json", "digests.json", "--trust"
MARK = "Written by AutoDirector."
MAX_IN_ARRAY = 1000  # Slurm's MaxArraySize is 1001 as it comes, and a template's list takes 1024
# Slurm holds 10,000 jobs as it comes (MaxJobCount), and each element of an array is one. A batch's
# two stages stay well under that.
MAX_JOBS_IN_STAGE = 3000
MAX_VALUE_LENGTH = 1024  # of a template's parameter
MAX_JOB_NAME = 60


@dataclass(frozen=True)
class FarmStage:
    """Tasks that may run side by side. Each adds its values to the farm's command."""

    name: str
    flag: str
    values: Mapping[str, Sequence[str | int]]  # a row for each task; with none, there is one task

    @property
    def rows(self) -> list[tuple[str | int, ...]]:
        return list(zip(*self.values.values(), strict=True))

    def parts(self, size: int) -> list[FarmStage]:
        """The stage in pieces of at most `size` tasks."""
        if len(self.rows) <= size:
            return [self]
        parts = []
        for number, start in enumerate(range(0, len(self.rows), size), 1):
            values = {key: row[start : start + size] for key, row in self.values.items()}
            parts.append(FarmStage(f"{self.name}{number}", self.flag, values))
        return parts


@dataclass(frozen=True)
class FarmJob:
    """Each task runs: PROGRAM SUBCOMMAND SOURCE --out OUT OPTIONS FLAG VALUES, stage by stage."""

    name: str
    program: Sequence[str]
    subcommand: str
    source: Path
    out: Path
    stages: Sequence[FarmStage]
    options: Sequence[str] = ()

    @property
    def job_name(self) -> str:
        name = re.sub(r"[^\w.-]+", "_", f"{self.subcommand}-{self.name}", flags=re.ASCII)
        return name[:MAX_JOB_NAME]


@dataclass(frozen=True)
class FarmFiles:
    template: Path  # for `openjd run`, or any engine that takes Open Job Description
    submit: Path  # a shell script that submits to Slurm
    tasks: int


def write_batch_job(
    tasks: Sequence[Task], source: Path, out: Path, program: Sequence[str], trust: bool
) -> FarmFiles:
    """Write a batch as three stages, with a job file that fixes its scenes and options."""
    refuse_inputs_in_results(tasks, out)
    refuse_overwriting([out / FARM / JOB], [source])
    refuse_foreign_headers(out := make_output_folder(out))
    stages = [
        FarmStage("Crowds", "--task", {"Task": [task.name for task in tasks if task.is_crowd]}),
        FarmStage("Films", "--task", {"Task": [task.name for task in tasks if not task.is_crowd]}),
        FarmStage("Gather", "--gather", {}),
    ]
    scenes = {task.scene.name: (task.scene.file, task.scene.options) for task in tasks}
    farm = FarmJob(out.name, program, "batch", out / FARM / JOB, out, stages, [TRUST_FLAG] * trust)
    return write_farm_job(farm, {JOB: write_job(scenes, MARK)})


def render_stages(frames: list[int], cuts: list[int], chunk: int | None) -> list[FarmStage]:
    """Split the frames at the cuts, then into tasks of at most `chunk`; and add the assembly."""
    bounds, size = pairwise([frames[0], *cuts, frames[-1] + 1]), chunk or len(frames)
    shots = [[frame for frame in frames if start <= frame < stop] for start, stop in bounds]
    pieces = [shot[at : at + size] for shot in shots for at in range(0, len(shot), size)]
    ends = {"First": [piece[0] for piece in pieces], "Last": [piece[-1] for piece in pieces]}
    return [FarmStage("Shots", "--frames", ends), FarmStage("Assemble", "--assemble", {})]


def write_farm_job(farm: FarmJob, extra_files: Mapping[str, str]) -> FarmFiles:
    """Write the job's files in OUT/farm, unless one there is the user's or was edited."""
    folder = farm.out / FARM
    texts = {**farm_files(farm, folder), **extra_files}
    refuse_foreign_headers(folder, dict.fromkeys(texts, MARK))
    if made := digests_in(folder / DIGESTS):  # people tune these files for their own farm
        refuse_foreign((folder / name for name in texts), made)
    write_texts(folder, texts)
    digests = {name: file_digest(folder / name) for name in texts}
    write_texts(folder, {DIGESTS: with_digests("{}", DIGESTS, digests)})
    tasks = sum(len(stage.rows) if stage.values else 1 for stage in farm.stages)
    return FarmFiles(folder / TEMPLATE, folder / SUBMIT, tasks)


def farm_files(farm: FarmJob, folder: Path) -> dict[str, str]:
    """The text of each file, by its name in `folder`."""
    steps, arrays, scripts = [], [], dict[str, str]()
    for stage in farm.stages:
        if stage.rows or not stage.values:
            per_job = max(1, math.ceil(len(stage.rows) / MAX_JOBS_IN_STAGE))
            steps.append(stage.parts(MAX_IN_ARRAY))
            arrays.append(stage.parts(MAX_IN_ARRAY * per_job))
            scripts |= {
                _script_name(part): _sbatch_script(farm, part, per_job) for part in arrays[-1]
            }
    template, submit = _openjd_template(farm, steps), _submit_script(farm, arrays, folder)
    return {TEMPLATE: template, SUBMIT: submit, **scripts}


def _openjd_template(farm: FarmJob, stages: list[list[FarmStage]]) -> str:
    # A template has no escape for {{, but it never looks inside the value of a parameter.
    words = {f"Program{at or ''}": word for at, word in enumerate(farm.program)}
    texts = words | {"Source": str(farm.source), "Out": str(farm.out)}
    if long := [text for text in texts.values() if len(text) > MAX_VALUE_LENGTH]:
        raise UserError(f"'{long[0]}' is over a template's {MAX_VALUE_LENGTH} letters. Shorten it.")
    program, *start = (f"{{{{Param.{name}}}}}" for name in words)
    start += [farm.subcommand, "{{Param.Source}}", "--out", "{{Param.Out}}", *farm.options]
    steps = [
        _openjd_step(part, before, program, start)
        for before, parts in zip([[], *stages], stages, strict=False)
        for part in parts
    ]
    template = {
        "specificationVersion": "jobtemplate-2023-09",
        "description": MARK,
        "name": farm.job_name,
        "parameterDefinitions": [
            {"name": name, "type": "STRING", "default": text} for name, text in texts.items()
        ],
        "steps": steps,
    }
    return json.dumps(template, indent=1) + "\n"


def _openjd_step(
    stage: FarmStage, before: list[FarmStage], program: str, start: list[str]
) -> dict[str, Any]:
    step: dict[str, Any] = {"name": stage.name}
    if before:
        step["dependencies"] = [{"dependsOn": each.name} for each in before]
    if stage.values:
        definitions = [
            {"name": name, "type": "INT" if isinstance(row[0], int) else "STRING", "range": row}
            for name, row in stage.values.items()
        ]
        paired = {"combination": f"({','.join(stage.values)})"} if len(definitions) > 1 else {}
        step["parameterSpace"] = {"taskParameterDefinitions": definitions, **paired}
    arguments = [*start, stage.flag, *(f"{{{{Task.Param.{name}}}}}" for name in stage.values)]
    return step | {"script": {"actions": {"onRun": {"command": program, "args": arguments}}}}


def _script_name(stage: FarmStage) -> str:
    return f"{stage.name.lower()}.sbatch"


def _sbatch_script(farm: FarmJob, stage: FarmStage, per_job: int) -> str:
    """An array whose elements each run `per_job` tasks in turn, and fail if any of them did."""
    command = [*farm.program, farm.subcommand, str(farm.source), "--out", str(farm.out)]
    command += [*farm.options, stage.flag]
    lines = ["#!/bin/sh", f"# {MARK}", f"#SBATCH --job-name={farm.job_name}-{stage.name.lower()}"]
    if not stage.values:
        return "\n".join((*lines, f"exec {shlex.join(command)}\n"))
    calls = [f"task {shlex.join(map(str, row))}" for row in stage.rows]
    jobs = ["; ".join(calls[at : at + per_job]) for at in range(0, len(calls), per_job)]
    lines += [
        f"#SBATCH --array=1-{len(jobs)}",
        "code=0",
        f'task() {{ {shlex.join(command)} "$@" || code=$?; }}',
        'case "$SLURM_ARRAY_TASK_ID" in',
        *(f"{at}) {job} ;;" for at, job in enumerate(jobs, 1)),
        '*) echo "There is no such task." >&2; exit 2 ;;',
        "esac",
        'exit "$code"',
    ]
    return "\n".join(lines) + "\n"


def _submit_script(farm: FarmJob, stages: list[list[FarmStage]], folder: Path) -> str:
    # Slurm reads each % in a log's whole path, and has no way to keep a backslash in it.
    logs = str(folder / LOGS).replace("%", "%%")
    lines = [
        "#!/bin/sh",
        f"# {MARK} Arguments go to sbatch, as in: sh {SUBMIT} --partition=render",
        "set -eu",
        f"cd {shlex.quote(str(folder))}",
        f"mkdir -p {LOGS}",
        "before=",
    ]
    for parts in stages:
        lines.append("ids=")
        for part in parts:
            # After any ending, so that the last job runs and says what is missing.
            wait = '${before:+"--dependency=afterany$before"}'
            log = f"{logs}/{part.name.lower()}-{'%A_%a' if part.values else '%j'}.log"
            output = shlex.quote("--output=" + ("/dev/null" if "\\" in log else log))
            lines += [
                f'id=$(sbatch --parsable {output} "$@" {wait} {_script_name(part)})',
                f'echo "{part.name} ${{id%%;*}}"',
                "ids=$ids:${id%%;*}",
            ]
        lines.append("before=$ids")
    return "\n".join(lines) + "\n"
