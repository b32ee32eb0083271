"""A batch's units of work: a scene's crowd, and a film for each of its presets and seeds."""

from __future__ import annotations

import re
import unicodedata
import zlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ..core.errors import UserError, suggestion
from ..core.limits import MAX_TASKS
from ..formats.jobs import JobOptions
from ..formats.paths import fold_file_name
from ..formats.presets.library import UNPORTABLE_FILE_NAME

CROWD, FILM = "crowd", "film"
SUMMARY, PAGE, FARM = "summary.json", "index.html", "farm"
RESERVED_NAMES = (SUMMARY, PAGE, FARM, CROWD, FILM)
MAX_FOLDER_NAME = 57  # letters, of up to four bytes each
SUFFIX_LENGTH = 9  # a hyphen and a checksum


@dataclass(frozen=True)
class BatchScene:
    name: str  # of its folder among the results
    file: Path
    options: JobOptions


@dataclass(frozen=True)
class Task:
    name: str  # its folder, as in alley/action-seed2
    scene: BatchScene
    steps: tuple[str, ...]
    preset: str | None = None
    seed: int | None = None
    crowd: Task | None = None  # whose result it starts from
    trust: bool = False  # whether the scene may run its scripts

    @property
    def home(self) -> Path:
        """The files that the scene reads are recorded relative to this."""
        return self.scene.file.parent

    @property
    def is_crowd(self) -> bool:
        return self.steps == (CROWD,)


def list_tasks(scenes: Sequence[BatchScene], trust: bool = False) -> list[Task]:
    tasks: list[Task] = []
    for scene in scenes:
        options, crowd = scene.options, None
        if CROWD in options.steps and options.recipe:
            tasks.append(crowd := Task(f"{scene.name}/{CROWD}", scene, (CROWD,), trust=trust))
        if steps := tuple(step for step in options.steps if step != CROWD):
            tasks += [
                Task(f"{scene.name}/{name}", scene, steps, preset, seed, crowd, trust)
                for name, preset, seed in _film_variants(options)
            ]
        if len(tasks) > MAX_TASKS:
            raise UserError(
                f"The scenes times 'presets' times 'seeds' are over the limit of {MAX_TASKS} "
                "tasks. Split the job."
            )
    if not tasks:
        raise UserError("There is nothing to do: the only step is 'crowd', and there is no recipe.")
    return tasks


def _film_variants(options: JobOptions) -> list[tuple[str, str | None, int | None]]:
    """The folder name, preset and seed of each film of a scene."""
    if "direct" not in options.steps:
        return [(FILM, None, None)]
    names = folder_names([Path(preset).stem for preset in options.presets], options.presets)
    presets: list[tuple[str, str | None]] = list(zip(names, options.presets, strict=True))
    return [
        (name if seed is None else f"{name}-seed{seed}", preset, seed)
        for name, preset in presets or [(FILM, None)]
        for seed in options.seeds or (None,)
    ]


def folder_names(wanted: Sequence[str], identities: Sequence[str]) -> list[str]:
    """Portable, distinct folder names. Those that clash or are too long end in a checksum."""
    names = [_safe_name(each) for each in wanted]
    counts = Counter(map(fold_file_name, (*names, *RESERVED_NAMES)))
    return [
        f"{name[: MAX_FOLDER_NAME - SUFFIX_LENGTH].replace('.', '_')}-{_checksum(identity)}"
        if counts[fold_file_name(name)] > 1
        or len(name) > MAX_FOLDER_NAME
        or UNPORTABLE_FILE_NAME.search(name.partition(".")[0])
        else name
        for name, identity in zip(names, identities, strict=True)
    ]


def _safe_name(name: str) -> str:
    name = re.sub(r"[^\w.-]+", "_", unicodedata.normalize("NFC", name).replace("/", "-"))
    return name.lstrip(".-").rstrip(".") or "scene"


def _checksum(text: str) -> str:
    return f"{zlib.crc32(text.encode(errors='backslashreplace')):08x}"


def task_with_crowd(name: str, tasks: list[Task]) -> list[Task]:
    """The task of this name, after the crowd task that it starts from, if any."""
    named = {task.name: task for task in tasks}
    if not (task := named.get(name)):
        raise UserError(f"The batch has no task '{name}'. {suggestion(name, named)}")
    return [task.crowd, task] if task.crowd else [task]
