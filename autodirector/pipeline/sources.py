"""What a task's result depends on, so that a stale one can be told from a current one."""

from __future__ import annotations

import hashlib
import json
import os
from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

from .. import __version__
from ..formats.preset_layers import merge, read_layers
from ..formats.recipe_values import ENDINGS
from ..formats.recipes import read_recipe
from ..model.errors import UserError
from .tasks import Task

Stamps = dict[str, list[int] | None]


def stamp(path: Path) -> list[int] | None:
    try:
        status = path.stat()
    except (OSError, ValueError):
        return None
    return [status.st_size, status.st_mtime_ns]


def stamps(paths: Iterable[Path]) -> Stamps:
    """For files that are too many or too large to read through on every run."""
    return {str(path): stamp(path) for path in paths}


def digest(path: Path | None) -> str | None:
    """Of its content, or None if it cannot be read."""
    with suppress(OSError, ValueError):
        if path and path.is_file():
            status = path.stat()
            return _digest(path, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
    return None


@lru_cache(maxsize=4096)  # each of a scene's films asks
def _digest(path: Path, *when: int) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def fingerprint(facts: Any) -> str:
    return hashlib.sha256(json.dumps(facts, sort_keys=True, default=str).encode()).hexdigest()


def key_of(task: Task, crowd: str | None) -> str:
    """Changes with all that is known to matter before the scene is opened.

    `crowd` is the digest of the file with the scene's crowd, if the task starts from one.
    """
    options = task.scene.options
    facts: dict[str, Any] = {"version": __version__, "steps": task.steps}
    facts["scene"] = crowd or digest(task.scene.file)
    if task.is_crowd:
        facts["recipe"] = [
            digest(each) for each in (options.recipe, *recipe_sources(options.recipe))
        ]
    if "direct" in task.steps:
        facts["direct"] = _preset(task.preset), task.seed, options.settings, digest(options.plan)
    if "preview" in task.steps:
        facts["previews"] = options.previews
    if "export" in task.steps:
        facts["exports"] = options.exports
    return fingerprint(facts)


def _preset(preset: str | None) -> Any:
    """With those that it is based on."""
    try:
        return preset and merge(read_layers(preset))
    except UserError:
        return preset


def recipe_sources(recipe: Path | None) -> list[Path]:
    """The brains, characters and clips that a recipe names, in files or in folders."""
    if not recipe:
        return []
    try:
        groups = read_recipe(recipe).groups
    except UserError:  # its own task will say so
        return []
    named = {
        Path(os.path.realpath(each))
        for group in groups
        for each in (group.behaviour, *group.characters, *group.clips, *group.takes)
        if isinstance(each, Path)
    }
    for folder in [path for path in named if path.is_dir()]:
        # Where clips lie round the recipe, the .blend files among them are its scenes and results.
        is_home = Path(os.path.realpath(recipe)).is_relative_to(folder)
        endings = {*ENDINGS} - {".toml", *([".blend"] if is_home else [])}
        named |= {path for path in folder.rglob("*") if path.suffix.lower() in endings}
    return sorted(named)
