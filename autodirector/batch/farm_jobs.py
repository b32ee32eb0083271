"""Work for a farm, as an Open Job Description template and as Slurm arrays."""

from __future__ import annotations

import json
import math
import re
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..core.errors import UserError

TEMPLATE, SUBMIT, LOGS = "template.json", "submit.sh", "logs"
MARK = "Written by AutoDirector."
MAX_IN_ARRAY = 1000  # Slurm's MaxArraySize is 1001 as it comes, and a template's list takes 1024
# Slurm holds 10,000 jobs as it comes (MaxJobCount), and each element of an array is one. A batch's
# two stages stay well under that.
MAX_JOBS_IN_STAGE = 3000
LONGEST_VALUE = 1024  # of a template's parameter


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
        return [
            FarmStage(
                f"{self.name}{number}",
                self.flag,
                {key: row[start : start + size] for key, row in self.values.items()},
            )
            for number, start in enumerate(range(0, len(self.rows), size), 1)
        ]


@dataclass(frozen=True)
class FarmJob:
    """Each task runs: PROGRAM VERB SOURCE --out OUT OPTIONS FLAG VALUES. Stages run in order."""

    name: str
    program: Sequence[str]
    verb: str
    source: Path
    out: Path
    stages: Sequence[FarmStage]
    options: Sequence[str] = ()

    @property
    def job_name(self) -> str:
        return re.sub(r"[^\w.-]+", "_", f"{self.verb}-{self.name}", flags=re.ASCII)[:60]


@dataclass(frozen=True)
class FarmFiles:
    template: Path  # for `openjd run`, or any engine that takes Open Job Description
    submit: Path  # a shell script that submits to Slurm
    tasks: int


def farm_files(farm: FarmJob, folder: Path) -> dict[str, str]:
    """The text of each file, by its name in `folder`."""
    steps, arrays, scripts = [], [], dict[str, str]()
    for stage in farm.stages:
        if stage.rows or not stage.values:
            per_job = max(1, math.ceil(len(stage.rows) / MAX_JOBS_IN_STAGE))
            steps.append(stage.parts(MAX_IN_ARRAY))
            arrays.append(stage.parts(MAX_IN_ARRAY * per_job))
            scripts |= {_script_name(part): _script(farm, part, per_job) for part in arrays[-1]}
    return {TEMPLATE: _template(farm, steps), SUBMIT: _submit(farm, arrays, folder), **scripts}


def _template(farm: FarmJob, stages: list[list[FarmStage]]) -> str:
    # A template has no escape for {{, but it never looks inside the value of a parameter.
    words = {f"Program{at or ''}": word for at, word in enumerate(farm.program)}
    texts = words | {"Source": str(farm.source), "Out": str(farm.out)}
    if long := [text for text in texts.values() if len(text) > LONGEST_VALUE]:
        raise UserError(f"'{long[0]}' is over a template's {LONGEST_VALUE} letters. Shorten it.")
    program, *start = (f"{{{{Param.{name}}}}}" for name in words)
    start += [farm.verb, "{{Param.Source}}", "--out", "{{Param.Out}}", *farm.options]
    steps = [
        _step(part, before, program, start)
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


def _step(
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


def _script(farm: FarmJob, stage: FarmStage, per_job: int) -> str:
    """An array whose elements each run `per_job` tasks in turn, and fail if any of them did."""
    command = [*farm.program, farm.verb, str(farm.source), "--out", str(farm.out)]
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


def _submit(farm: FarmJob, stages: list[list[FarmStage]], folder: Path) -> str:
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
