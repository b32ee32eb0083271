"""Finds the scene files of a folder or a job file, and merges the options for each."""

from __future__ import annotations

import glob
import os
import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from ..core.errors import UserError, raise_faults
from ..formats.documents import read_document, read_text_file
from ..formats.jobs import BatchJob, JobEntry, JobOptions, load_job, load_options
from ..formats.paths import ESCAPES, find_file, fold_file_name
from .dependencies import recipe_sources
from .results import is_result
from .tasks import BatchScene, folder_names

SIDECAR_KINDS = {"recipe": "crowd", "plan": "plan"}  # by the key, the kind of file
SUBTITLE_ENDINGS = (".srt", ".vtt")


@dataclass
class _FoundScene:
    file: Path
    name: str
    layers: list[Mapping[str, Any]] = field(default_factory=list)
    named_directly: bool = False  # by its own path, and not by a pattern or a folder


def find_scenes(
    source: Path, endings: Collection[str], given: Mapping[str, Any], strict: bool = True
) -> list[BatchScene]:
    """The scenes. `given` overrides the job's options. Unless `strict`, files may be missing."""
    faults: list[str] = []
    overrides = load_options(given, faults)
    job = _read_job(source, endings, faults, strict)
    found: dict[tuple[Path, str], _FoundScene] = {}
    for entry in job.entries:
        files, named_directly = _entry_files(entry, job, endings, strict)
        if not files:
            where = "here" if entry.file == "." else f"at '{entry.file}' from '{job.folder}'"
            advice = f"Check the path. A scene ends in {', '.join(endings)}."
            faults.append(f"{entry.place}: there is no scene {where}. {advice}")
        elif entry.name and len(files) > 1:
            faults.append(f"{entry.place}: 'name' is for one scene, and there are {len(files)}.")
        for file in files:
            key = Path(os.path.realpath(file.parent), file.name), entry.name
            each = found.setdefault(key, _FoundScene(file, entry.name))
            each.layers.append(entry.values)
            each.named_directly |= named_directly
    raise_faults(faults)
    merged = [(each, _merged_options(each, job, overrides)) for each in found.values()]
    recipes = {options.recipe for _, options in merged}
    assets = {path for recipe in recipes for path in recipe_sources(recipe)}
    kept, titles, identities = [], [], []
    for each, options in merged:
        if each.named_directly or each.file.resolve() not in assets:
            relative = _relative_name(each.file, job.folder)
            kept.append((each.file, options))
            titles.append(re.sub(r"(?i)\.blend$", "", each.name or relative))
            identities.append(f"{relative}\n{each.name}")
    if not kept:
        raise UserError(f"{source}: every scene file is a character or a clip of a recipe.")
    names = folder_names(titles, identities)
    scenes = [BatchScene(name, *scene) for name, scene in zip(names, kept, strict=True)]
    fault = f"{source}: 'max_faults' needs the step 'check'. Add the one or remove the other."
    limited = [scene.options for scene in scenes if scene.options.max_faults is not None]
    raise_faults([fault for options in limited if "check" not in options.steps])
    return scenes


def _read_job(source: Path, endings: Collection[str], faults: list[str], strict: bool) -> BatchJob:
    place = Path(os.path.realpath(source.parent), source.name)
    if os.path.isdir(source):  # noqa: PTH112 (Path's raises for a name that is too long)
        return BatchJob(Path(os.path.realpath(source)), {}, (JobEntry(".", "", {}, str(source)),))
    if source.suffix.lower() in endings:
        return BatchJob(place.parent, {}, (JobEntry(source.name, "", {}, str(source)),))
    return load_job(read_document(source), place.parent, faults, strict)


def _entry_files(
    entry: JobEntry, job: BatchJob, endings: Collection[str], strict: bool
) -> tuple[list[Path], bool]:
    """The scene files that a job's entry matches, and whether it names one file directly."""
    exact = job.folder / entry.file
    if one := exact if os.path.isfile(exact) else find_file(entry.file, job.folder):  # noqa: PTH113
        return [one], True
    pattern = os.path.expanduser(_with_slashes(entry.file))  # noqa: PTH111
    if os.path.isdir(job.folder / pattern):  # noqa: PTH112
        pattern = glob.escape(pattern)
    # Path.glob would take neither an absolute pattern nor a folder with brackets in its name.
    matches = glob.glob(pattern, root_dir=job.folder, recursive=True)  # noqa: PTH207
    files = [
        file
        for file in sorted({file for match in matches for file in _walk_files(job.folder / match)})
        if file.suffix.lower() in endings and not is_result(file.parent)
        if not _excluded(_relative_name(file, job.folder), job.exclude)
    ]
    return (files, False) if files or strict else ([exact], True)


def _with_slashes(written: str) -> str:
    return written.translate(ESCAPES).strip().replace("\\", "/")


def _walk_files(path: Path) -> Iterator[Path]:
    if not path.is_dir():
        yield path
    for folder, folders, names in os.walk(path):
        folders[:] = [name for name in folders if not name.startswith(".")]
        yield from (Path(folder, name) for name in names if not name.startswith("."))


def _excluded(title: str, patterns: Collection[str]) -> bool:
    """Whether a pattern matches the file or a folder above it, by path or by name."""
    path = Path(title)
    names = [*path.parts, *(each.as_posix() for each in (path, *path.parents[:-1]))]
    plain = [
        fold_file_name(_with_slashes(each)).removeprefix("./").rstrip("/") for each in patterns
    ]
    return any(fnmatchcase(fold_file_name(name), pattern) for name in names for pattern in plain)


def _relative_name(file: Path, folder: Path) -> str:
    plain = Path(os.path.normpath(file))
    return plain.relative_to(folder).as_posix() if plain.is_relative_to(folder) else plain.name


def _merged_options(found: _FoundScene, job: BatchJob, overrides: Mapping[str, Any]) -> JobOptions:
    sidecars = {key: _sidecar_file(found.file, kind) for key, kind in SIDECAR_KINDS.items()}
    beside = (found.file.with_suffix(ending) for ending in SUBTITLE_ENDINGS)
    sidecars["subtitles"] = next(filter(os.path.isfile, beside), None)
    # A default file is for the scenes that have none beside them; "none" is for all.
    sidecars = {key: path for key, path in sidecars.items() if path and job.defaults.get(key, path)}
    options = JobOptions()
    for layer in (job.defaults, sidecars, *found.layers, overrides):
        settings = {**options.settings, **layer.get("settings", {})}
        options = replace(options, **{**layer, "settings": settings})
    return options


def _sidecar_file(scene: Path, kind: str) -> Path | None:
    """The recipe or plan that lies beside a scene and has its name."""
    for ending in (".toml", ".json"):
        if os.path.isfile(path := scene.with_name(f"{scene.stem}.{kind}{ending}")):  # noqa: PTH113
            return path
    # Not parsed, so that one with a syntax error fails its scene and is not ignored.
    with suppress(UserError):
        text = read_text_file(path := scene.with_name(f"{scene.stem}.toml"))
        if re.search(rf"""(?im)^\s*kind\s*=\s*\W?{kind}\b""", text):
            return path
    return None
