"""A task's folder, which appears whole, with a record of what it was made from."""

from __future__ import annotations

import json
import os
import shutil
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import asdict, dataclass, field, fields, replace
from itertools import count
from pathlib import Path
from typing import Any

from ..core.errors import UserError
from ..core.temp_files import defer_signals, temp_path
from ..formats.documents import check_header
from .dependencies import Signatures, changed_files, digest, stamp

VERSION = 1
RECORD, LOG = "result.json", "log.txt"
CROWD_FILE, FILM_FILE = "crowd.blend", "film.blend"
LOCKS = ".autodirector-locks"
LITTER = {".DS_Store", "Thumbs.db", "desktop.ini"}


@dataclass(frozen=True)
class TaskResult:
    key: str = ""
    failure: str = ""  # input, internal, crash, time_limit, crowd or output
    error: str = ""
    seconds: float = 0.0
    shots: int | None = None
    agents: int | None = None
    faults: list[dict[str, Any]] | None = None  # None if it was not checked
    warnings: list[str] = field(default_factory=list)
    linked: Signatures = field(default_factory=dict)  # the other files that were read
    files: dict[str, str | None] = field(default_factory=dict)  # a digest of each, by name


def read_result(folder: Path) -> TaskResult | None:
    """None if there is none, or it is damaged. One from a later version is refused."""
    try:
        document = json.loads((folder / RECORD).read_text(encoding="utf-8"))
        if document["kind"] != "result":
            return None
        check_header(document, "result", VERSION, str(folder / RECORD))
        result = TaskResult(**{each.name: document[each.name] for each in fields(TaskResult)})
        return replace(result, linked=dict(result.linked), files=dict(result.files))
    except (OSError, ValueError, KeyError, TypeError, RecursionError):
        return None


def lock_of(folder: Path) -> Path:
    return folder.parent.parent / LOCKS / folder.parent.name / folder.name


def is_result(folder: Path) -> bool:
    """Of any batch. One whose record is damaged is known by its lock."""
    try:
        return stamp(lock_of(folder)) is not None or read_result(folder) is not None
    except UserError:
        return True


def current_result(folder: Path, key: str, home: Path) -> TaskResult | None:
    """The one that is there, good or failed, unless it is stale or has lost a file.

    `home` is the folder of its scene.
    """
    result = read_result(folder)
    if not result or result.key != key or changed_files(result.linked, home):
        return None
    sizes = [(stamp(folder / name) or [0])[0] for name in result.files if name != LOG]
    return result if all(sizes) else None


def holds_input(folder: Path, inputs: Iterable[Path]) -> str:
    """Why the folder must not be replaced by a result, if one of these files is in it."""
    if stamp(folder) is not None:
        real = os.path.realpath(folder)
        for path in inputs:
            if Path(os.path.realpath(path)).is_relative_to(real):
                return (
                    f"The batch reads '{path}', and a result would take the place of '{folder}'. "
                    "Move that file, or choose another folder for the results."
                )
    return ""


def commit(draft: Path, folder: Path, result: TaskResult) -> TaskResult:
    """Put the draft in the folder's place. Of a failure, only the log is kept."""
    for path in list(draft.iterdir()):
        if path.name.startswith(".") or (result.failure and path.name != LOG):
            shutil.rmtree(path) if path.is_dir() else path.unlink()
    result = replace(result, files={path.name: digest(path) for path in sorted(draft.iterdir())})
    with temp_path(folder.parent) as old:
        if folder.exists() and not _is_as_made(folder):
            places = (folder.with_name(f"{folder.name}.kept{n}") for n in count(1))
            old = next(place for place in places if not place.exists())
            moved = f"The last result had been changed by hand, so it was kept as '{old.name}'."
            result = replace(result, warnings=[*result.warnings, moved])
        document = {"kind": "result", "version": VERSION, **asdict(result)}
        (draft / RECORD).write_text(json.dumps(document, indent=1) + "\n", encoding="utf-8")
        with defer_signals():
            with suppress(FileNotFoundError):
                folder.rename(old)
            draft.rename(folder)
    return result


def _is_as_made(folder: Path) -> bool:
    made = (read_result(folder) or TaskResult()).files
    return not folder.is_symlink() and all(
        path.name in LITTER
        or (made and path.name == RECORD)
        or made.get(path.name, "") == digest(path)
        for path in folder.iterdir()
    )
