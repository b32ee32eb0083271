"""Job files: which scenes a batch takes, and what it does with each.

python -m autodirector.formats.jobs > schemas/job.schema.json
"""

from __future__ import annotations

import json
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

from ..core.errors import UserError, suggestion
from ..core.limits import MAX_PRESETS, MAX_SEED, MAX_SEEDS, MAX_TASKS, too_many_entries
from ..core.names import fold_key
from ..core.schema import read_list, read_number
from ..model.settings import SETTING_FIELDS, read_value
from .documents import Document, check_header, find_file
from .forms import TEXT, Plain, number, read_text
from .presets import reader as presets
from .presets.library import RECORDED, built_in, locate_preset
from .source_lines import KeyPath
from .tables import read_choices

VERSION = 1
STEPS = ("crowd", "direct", "check", "preview", "export")
PREVIEWS = {"sheet": "sheet.png", "video": "film.mp4", "floor_plan": "floor_plan.svg"}
EXPORTS = {
    **{ending: f"film.{ending}" for ending in ("otio", "edl", "csv")},
    "plan": "film.plan.toml",
}
LONGEST_LIMIT_S = 30 * 24 * 3600
NONE = "none"  # takes back a default


@dataclass(frozen=True)
class JobOptions:
    """What is done with one scene."""

    presets: tuple[str, ...] = ()  # built-in names and absolute paths; none is the scene's own
    seeds: tuple[int, ...] = ()
    steps: tuple[str, ...] = STEPS
    previews: tuple[str, ...] = ("sheet", "video")
    exports: tuple[str, ...] = ("otio", "csv")
    recipe: Path | None = None
    plan: Path | None = None
    settings: Mapping[str, Any] = field(default_factory=dict)
    time_limit_s: float | None = 3600.0
    max_faults: int | None = None


@dataclass(frozen=True)
class JobEntry:
    """A [[scene]] table."""

    file: str  # a path, a folder or a pattern
    name: str
    values: Mapping[str, Any]
    place: str


@dataclass(frozen=True)
class BatchJob:
    folder: Path
    defaults: Mapping[str, Any]
    entries: tuple[JobEntry, ...]
    exclude: tuple[str, ...] = ()


def _whole(value: Any, most: int) -> int:
    if (read := read_number(value, 0, most)) % 1:
        raise ValueError(f"must be a whole number, not {value!r}.")
    return int(read)


def _seeds(value: Any) -> tuple[int, ...]:
    seeds: list[int] = []
    for each in read_list(value):
        span = re.fullmatch(r"\s*(\d+)\s*[-\N{EN DASH}]\s*(\d+)\s*", str(each))
        first, last = (_whole(end, MAX_SEED) for end in (span.groups() if span else (each, each)))
        if last < first:
            raise ValueError(f"ends before it starts: {each!r}.")
        if len(seeds) + last - first >= MAX_SEEDS:
            raise ValueError(f"has more than the limit of {MAX_SEEDS}.")
        seeds += range(first, last + 1)
    return tuple(dict.fromkeys(seeds))


def _texts(value: Any) -> tuple[str, ...]:
    """Commas do not split, since paths may hold them."""
    listed = value if isinstance(value, list | tuple) else [value]
    return tuple(read_text(str(each) if isinstance(each, os.PathLike) else each) for each in listed)


def _list_of(each: Mapping[str, Any]) -> dict[str, Any]:
    return {"anyOf": [each, {"type": "array", "items": each}]}


def _some_of(choices: tuple[str, ...]) -> Plain:
    def read(value: Any) -> tuple[str, ...]:
        chosen = read_choices(value, choices)
        return tuple(choice for choice in choices if choice in chosen)

    return Plain(read, _list_of({"enum": list(choices)}))


def _or_none(form: Plain) -> Plain:
    def read(value: Any) -> Any:
        return None if value is None or str(value).strip().lower() == NONE else form.read(value)

    return Plain(read, {"anyOf": [form.schema, {"const": NONE}]}, form.is_path)


_TEXTS = Plain(_texts, _list_of(TEXT.schema))
_PATH = Plain(lambda value: _texts([value])[0], TEXT.schema, is_path=True)
_COUNT = {"type": "integer", "minimum": 0}
OPTION_FIELDS = {
    "presets": _TEXTS,
    "seeds": Plain(_seeds, _list_of({"anyOf": [_COUNT, TEXT.schema]})),
    "steps": _some_of(STEPS),
    "previews": _some_of(tuple(PREVIEWS)),
    "exports": _some_of(tuple(EXPORTS)),
    "recipe": _or_none(_PATH),
    "plan": _or_none(_PATH),
    "settings": Plain(lambda value: value, {"type": "object"}),
    "time_limit_s": _or_none(number(1, LONGEST_LIMIT_S)),
    "max_faults": _or_none(Plain(lambda value: _whole(value, 10**6), _COUNT)),
}
SCENE_FIELDS = {"file": _PATH, "name": TEXT, **OPTION_FIELDS}
JOB_FIELDS = {"description": Plain(str, {"type": "string"}), "exclude": _TEXTS, **OPTION_FIELDS}
HEADER = {
    "$schema": {"type": "string"},
    "kind": {"const": "job"},
    "version": {"const": VERSION},
}


def load_job(document: Document, folder: Path, faults: list[str], strict: bool = True) -> BatchJob:
    """Unless `strict`, a file that is missing or faulty is left for its own task to find."""
    tables = {fold_key(key): (key, value) for key, value in document.tables.items()}
    check_header({key: v for key, (_, v) in tables.items()}, "job", VERSION, document.source)
    reader = _Reader(document, folder, faults, strict)
    top = reader.table((), document.tables, JOB_FIELDS, (*HEADER, "scene"))
    written, scenes = tables.get("scene", ("scene", []))
    if not isinstance(scenes, list) or not all(isinstance(each, Mapping) for each in scenes):
        reader.fault((written,), "'scene' must be a list of tables, each under [[scene]].")
        scenes = []
    elif not scenes:
        reader.fault((), 'names no scenes. Add a [[scene]] with file = "shots/*.blend".')
    elif len(scenes) > MAX_TASKS:
        reader.fault((written,), too_many_entries("scene", len(scenes), MAX_TASKS))
        scenes = []
    entries = []
    for at, table in enumerate(scenes):
        values = reader.table((written, at), table, SCENE_FIELDS)
        if "file" not in map(fold_key, table):
            reader.fault((written, at), "'file' is missing. Name a scene, a folder or a pattern.")
        elif file := values.pop("file", ""):
            place = document.where(written, at, "file")
            entries.append(JobEntry(file, values.pop("name", ""), values, place))
    defaults = {key: value for key, value in top.items() if key in OPTION_FIELDS}
    return BatchJob(folder, defaults, tuple(entries), top.get("exclude", ()))


def load_options(given: Mapping[str, Any], faults: list[str]) -> dict[str, Any]:
    """A job's keys, from a program. Paths are relative to the current folder."""
    return _Reader(Document(given, "Options"), Path.cwd(), faults).table((), given, OPTION_FIELDS)


def write_job(scenes: Mapping[str, tuple[Path, JobOptions]], description: str) -> str:
    """JSON that names each scene and says all about it, so that it needs no folder read."""

    def table(options: JobOptions) -> dict[str, Any]:
        values = {each.name: getattr(options, each.name) for each in fields(options)}
        return {key: NONE if value is None else value for key, value in values.items()}

    listed = [{"file": file, "name": name, **table(how)} for name, (file, how) in scenes.items()]
    document = {"kind": "job", "version": VERSION, "description": description, "scene": listed}
    return json.dumps(document, indent=1, default=str) + "\n"


class _Reader:
    def __init__(
        self, document: Document, folder: Path, faults: list[str], strict: bool = True
    ) -> None:
        self.document, self.folder, self.faults, self.strict = document, folder, faults, strict
        self.checked: set[str] = set()

    def fault(self, path: KeyPath, cause: str) -> None:
        place = self.document.where(*path) if self.document.lines else self.document.source
        self.faults.append(f"{place}: {cause}")

    def table(
        self,
        path: KeyPath,
        table: Mapping[str, Any],
        forms: Mapping[str, Plain],
        others: tuple[str, ...] = (),
    ) -> dict[str, Any]:
        values: dict[str, Any] = {}
        for written, value in table.items():
            key, at = fold_key(written), (*path, written)
            if key in values:
                self.fault(at, f"'{key}' is given twice. Remove one.")
            elif key in forms:
                try:
                    values[key] = self.followed(at, key, forms[key].read(value))
                except ValueError as fault:
                    self.fault(at, f"'{key}' {fault}")
            elif key not in others:
                hint = suggestion(key, (*forms, *others))
                if key in SETTING_FIELDS and key != "seed":
                    hint = f"It is a setting: write settings.{key}."
                elif key in JOB_FIELDS:
                    hint = "Move it above the first [[scene]]."
                self.fault(at, f"unknown key '{written}'. {hint}")
        return values

    def followed(self, path: KeyPath, key: str, value: Any) -> Any:
        """With what it names found and checked."""
        if key == "settings":
            return self.settings(path, value)
        if key == "presets":
            if len(value) > MAX_PRESETS:
                raise ValueError(f"has more than the limit of {MAX_PRESETS}.")
            return tuple(dict.fromkeys(self.preset(path, name) for name in value))
        if key in ("recipe", "plan") and value:
            exact = self.folder / value
            found = exact if os.path.isfile(exact) else find_file(value, self.folder)  # noqa: PTH113
            if not found and self.strict:
                raise ValueError(f"names '{exact}', which is not there. Check the path.")
            return found or exact
        return value

    def preset(self, path: KeyPath, name: str) -> str:
        if (word := name.strip().lower()) in (*built_in(), RECORDED):
            return word
        try:
            name = str(locate_preset(name, self.folder).absolute())
            if self.strict and name not in self.checked:
                self.checked.add(name)
                presets.load_preset(name)
        except UserError as fault:
            for line in str(fault).splitlines() if self.strict else ():
                self.fault(path, f"'presets': {line}")
        return name

    def settings(self, path: KeyPath, table: Any) -> dict[str, Any]:
        """With each weight under a key of its own, so that layers merge key by key."""
        if not isinstance(table, Mapping):
            raise ValueError("must be a table, as in settings = { pace = 0.8 }.")
        values: dict[str, Any] = {}
        for written, value in table.items():
            first, dot, name = str(written).partition(".")
            if (key := fold_key(first)) not in SETTING_FIELDS or (dot and key != "weights"):
                hint = suggestion(key, SETTING_FIELDS)
                self.fault((*path, written), f"unknown setting '{written}'. {hint}")
                continue
            try:
                read = read_value(SETTING_FIELDS[key], {name: value} if dot else value)
            except ValueError as fault:
                self.fault((*path, written), f"'{key}' {fault}")
                continue
            if key == "weights":
                values |= {f"weights.{name}": weight for name, weight in read.items()}
            else:  # text may yet turn out to be one name with a comma in it
                values[key] = value if isinstance(value, str) and type(read) is tuple else read
        return values


def job_schema() -> dict[str, Any]:
    def table(forms: Mapping[str, Plain], required: list[str], **more: Any) -> dict[str, Any]:
        shared = {key: {"$ref": f"#/$defs/{key}"} for key in OPTION_FIELDS}
        properties = more | {key: shared.get(key, form.schema) for key, form in forms.items()}
        closed = {"additionalProperties": False, "required": required}
        return {"type": "object", "properties": properties, **closed}

    scenes = {"type": "array", "items": table(SCENE_FIELDS, ["file"]), "minItems": 1}
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "AutoDirector job",
        **table(JOB_FIELDS, ["kind", "version", "scene"], **HEADER, scene=scenes),
        "$defs": {key: form.schema for key, form in OPTION_FIELDS.items()},
    }


if __name__ == "__main__":
    print(json.dumps(job_schema(), indent=1))
