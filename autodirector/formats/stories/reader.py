"""Reads a story, with the models that it includes. Faults are gathered and not raised."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping
from dataclasses import MISSING, fields, replace
from functools import cache, partial
from os import PathLike, fspath
from pathlib import Path
from typing import Any, TypeVar

from ...core.errors import UserError, suggestion
from ...core.limits import MAX_ACTIONS, MAX_INCLUDES, MAX_ROLES
from ...model.story import Story, StoryAction, StoryClip, StoryPart
from ...model.story_verbs import is_file
from ..documents import (
    Document,
    as_path,
    check_header,
    find_file,
    names_beside,
    read_document,
    with_slashes,
)
from ..forms import Plain
from .fields import FIELDS, KEYS, MODEL_KEYS, NEEDED, Fixed, Form, Listed, Named, Part, frozen

VERSION = 1
HEADER = ("kind", "version", "$schema")

Where = Callable[..., str]
T = TypeVar("T", bound=StoryPart)


def load_story(
    source: Document | Story, folder: Path, faults: list[str], files: list[Path] | None = None
) -> Story:
    """What is sound of the story, with its includes merged in and its paths made whole.

    Every file that it or its includes name is added to `files`.
    """
    files = [] if files is None else files
    if isinstance(source, Story):
        where = source.origin or Document({}, "Story").where
        story = _Reader(folder, faults, files).story(source, where)
    else:
        story = _read(source, "story", folder, faults, files)
    story = _with_includes(story, folder, (), [], faults, files)
    counts = (
        (len(story.actors) + len(story.props), MAX_ROLES, "'actors' and 'props'", "actors"),
        (len(story.set.blocks) + len(story.places), MAX_ACTIONS, "'blocks' and 'places'", "set"),
        (len(story.actions), MAX_ACTIONS, "entries under 'action'", "action"),
    )
    for count, most, things, key in counts:
        if count > most:
            raise UserError(f"{story.where(key)}: has {count} {things}. The limit is {most}.")
    return story


@cache
def story_library() -> Story:
    """The clips and actions that every story has."""
    package = Path(__file__).resolve().parents[2]
    # Inside the package once installed, and beside it in a checkout.
    folder = package / "presets" if (package / "presets").is_dir() else package.parent / "presets"
    faults: list[str] = []
    model = Story()
    for path in sorted((folder / "story").glob("*.toml")):
        document = replace(read_document(path), source=f"presets/story/{path.name}")
        model = merge_stories(model, _read(document, "model", path.parent, faults, []))
    if faults:
        raise UserError("\n".join(faults))
    return model


def merge_stories(model: Story, story: Story) -> Story:
    """The story, with whatever it leaves unsaid taken from the model."""

    def both(below: Mapping[str, T], above: Mapping[str, T]) -> dict[str, T]:
        return {**below, **{name: _over(below.get(name), part) for name, part in above.items()}}

    return replace(
        story,
        actors=both(model.actors, story.actors),
        props=both(model.props, story.props),
        clips=both(model.clips, story.clips),
        definitions={**model.definitions, **story.definitions},
    )


def _over(below: T | None, above: T) -> T:
    if isinstance(above, StoryClip) and isinstance(below, StoryClip):
        return above.over(below)  # type: ignore[return-value]
    return replace(below, **_given(above), origin=above.origin) if below else above


def _given(part: StoryPart) -> dict[str, Any]:
    """The fields that are not at their defaults."""
    given = {}
    for each in fields(part):
        default = each.default if each.default_factory is MISSING else each.default_factory()
        value = getattr(part, each.name)
        if each.name != "origin" and (type(value) is not type(default) or value != default):
            given[each.name] = value
    return given


def _read(
    document: Document, kind: str, folder: Path, faults: list[str], files: list[Path]
) -> Story:
    check_header(document.tables, kind, VERSION, document.source)
    tables = {key: value for key, value in document.tables.items() if key not in HEADER}
    for key in [key for key in tables if kind == "model" and key not in MODEL_KEYS]:
        hint = "Put it in the story." if key in KEYS[Story] else suggestion(key, MODEL_KEYS)
        faults.append(f"{document.where(key)}: a model has no key '{key}'. {hint}")
        del tables[key]
    return _Reader(folder, faults, files).story(tables, document.where)


def _with_includes(
    story: Story,
    folder: Path,
    within: tuple[Path, ...],
    seen: list[str],
    faults: list[str],
    files: list[Path],
) -> Story:
    models = Story()
    for number, name in enumerate(story.include):
        path, where = _path(folder, name), story.where("include", number)
        seen.append(name)
        if path is None:
            faults.append(f"{where}: {_missing(folder, name)}")
        elif path in within:
            faults.append(f"{where}: '{name}' includes itself. Remove this line.")
        elif len(seen) > MAX_INCLUDES:
            raise UserError(
                f"{where}: '{name}' is one 'include' too many. The limit is {MAX_INCLUDES} in all."
            )
        else:
            files.append(path)
            try:
                model = _read(read_document(path), "model", path.parent, faults, files)
            except UserError as fault:
                faults.append(str(fault))
                continue
            models = merge_stories(
                models, _with_includes(model, path.parent, (*within, path), seen, faults, files)
            )
    return replace(merge_stories(models, story), include=())


def _path(folder: Path, name: str) -> Path | None:
    found = find_file(with_slashes(name).removeprefix("//"), folder)
    return found and found.resolve()


def _missing(folder: Path, name: str) -> str:
    path = as_path(with_slashes(name).removeprefix("//"), folder)
    hint = suggestion(path.name, names_beside(path)) or "Check the path."
    return f"there is no file '{os.path.normpath(path)}'. {hint}"


class _Reader:
    """Takes tables, or the dataclasses themselves, so that a program's story is checked too."""

    def __init__(self, folder: Path, faults: list[str], files: list[Path]) -> None:
        self.folder, self.faults, self.files = folder, faults, files

    def story(self, source: Mapping[str, Any] | Story, where: Where) -> Story:
        story: Story = self._value(Part(Story), source, "story", where)
        return story

    def _value(self, form: Form, value: Any, key: str, where: Where) -> Any:
        """None if it is not sound."""
        try:
            match form:
                case Plain():
                    return self._plain(form, value)
                case Part():
                    return self._part(form, value, key, where)
                case Listed(each):
                    if isinstance(value, str):
                        value = [value]
                    if not isinstance(value, list | tuple):
                        hint = f" Write [[{key}]], with two brackets." * isinstance(each, Part)
                        raise ValueError(f"must be a list.{hint}")
                    items = (
                        self._value(each, item, key, partial(where, number))
                        for number, item in enumerate(value)
                    )
                    return tuple(item for item in items if item is not None)
                case Named(each):
                    return self._keys(dict.fromkeys(_table(value), each), value, where)
                case Fixed(keys):
                    return self._keys(keys, _table(value), where)
        except ValueError as fault:
            self.faults.append(f"{where()}: '{key}' {fault}")
        return None

    def _plain(self, form: Plain, value: Any) -> Any:
        value = form.read(fspath(value) if isinstance(value, PathLike) else value)
        if not (form.is_path and is_file(value)):
            return value
        if (path := _path(self.folder, value)) is None:
            raise ValueError(f"cannot be read: {_missing(self.folder, value)}")
        self.files.append(path)
        return str(path)

    def _keys(self, keys: Mapping[str, Form], table: Mapping[str, Any], where: Where) -> Any:
        values = {}
        for key, value in table.items():
            if key not in keys:
                self.faults.append(f"{where(key)}: unknown key '{key}'. {suggestion(key, keys)}")
            elif (read := self._value(keys[key], value, key, partial(where, key))) is not None:
                values[key] = read
            elif isinstance(form := keys[key], Part) and form.kind not in NEEDED:
                values[key] = form.kind(origin=partial(where, key))  # its name is still known
        return values

    def _part(self, form: Part, value: Any, key: str, where: Where) -> Any:
        kind, keys = form.kind, KEYS[form.kind]
        extra: dict[str, Any] = {}
        if isinstance(value, kind):
            where = value.origin or where
            names = {name: key for key, name in FIELDS.items()}
            value = {names.get(name, name): each for name, each in _given(value).items()}
            value = {**_table(value.pop("arguments", {})), **value}
        elif form.bare and not isinstance(value, Mapping):
            value = {next(iter(keys)): value}
        table = dict(_table(value))
        if kind is StoryAction:
            extra["arguments"] = {k: frozen(table.pop(k)) for k in list(table) if k not in keys}
        values = self._keys(keys, table, where)
        if (needed := NEEDED.get(kind)) and needed not in values:
            if needed not in table:
                raise ValueError(f"needs the key '{needed}'.")
            return None
        return kind(**{FIELDS.get(k, k): each for k, each in values.items()}, **extra, origin=where)


def _table(value: Any) -> Mapping[str, Any]:
    if not isinstance(value, Mapping) or not all(isinstance(key, str) for key in value):
        raise ValueError(f"must be a table of keys and values, not {value!r}.")
    return value
