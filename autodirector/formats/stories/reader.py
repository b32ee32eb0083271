"""Reads a story, with the models that it includes. Faults are appended to a list, not raised."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping
from dataclasses import MISSING, dataclass, fields, replace
from functools import cache, partial
from pathlib import Path
from typing import Any, TypeVar

from ...core import schema
from ...core.errors import UserError, suggestion
from ...core.limits import MAX_ACTIONS, MAX_INCLUDES, MAX_ROLES
from ...core.schema import Field, KeyFault, KeyPath, canonical_key, read_table
from ...model.story import Story, StoryAction, StoryClip, StoryPart
from ...model.story_verbs import is_file
from ..documents import Document, check_header, read_document
from ..paths import as_path, find_file, names_beside, with_slashes
from ..presets.library import PRESET_FOLDER
from .fields import ARGUMENT, ATTRIBUTES, HEADER_FIELDS, MODEL_KEYS, STORY, VERSION, NestedField

Where = Callable[..., str]
T = TypeVar("T", bound=StoryPart)


def load_story(
    source: Document | Story, folder: Path, faults: list[str], files: list[Path] | None = None
) -> Story:
    """The valid part of a story, with its includes merged in and its paths made absolute.

    Every file that it or its includes name is added to `files`.
    """
    reader = _StoryReader(folder, faults, [] if files is None else files)
    if isinstance(source, Story):
        story = reader.story(source, source.origin or Document({}, "Story").where)
    else:
        story = reader.read(source, "story")
    story = reader.with_includes(story, (), [])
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
    """The built-in clips and action definitions, which every story has."""
    faults: list[str] = []
    model = Story()
    for path in sorted((PRESET_FOLDER / "story").glob("*.toml")):
        document = replace(read_document(path), source=f"presets/story/{path.name}")
        model = merge_stories(model, _StoryReader(path.parent, faults, []).read(document, "model"))
    if faults:
        raise UserError("\n".join(faults))
    return model


def merge_stories(model: Story, story: Story) -> Story:
    """The story, with the model's actors, props, clips and definitions as its defaults."""

    def merge_parts(below: Mapping[str, T], above: Mapping[str, T]) -> dict[str, T]:
        return {**below, **{name: _override(below.get(name), part) for name, part in above.items()}}

    return replace(
        story,
        actors=merge_parts(model.actors, story.actors),
        props=merge_parts(model.props, story.props),
        clips=merge_parts(model.clips, story.clips),
        definitions={**model.definitions, **story.definitions},
    )


def _override(below: T | None, above: T) -> T:
    if isinstance(above, StoryClip) and isinstance(below, StoryClip):
        return above.over(below)  # type: ignore[return-value]
    return replace(below, **_non_default_fields(above), origin=above.origin) if below else above


def _non_default_fields(part: StoryPart) -> dict[str, Any]:
    given = {}
    for each in fields(part):
        default = each.default if each.default_factory is MISSING else each.default_factory()
        value = getattr(part, each.name)
        if each.name != "origin" and (type(value) is not type(default) or value != default):
            given[each.name] = value
    return given


def _find(folder: Path, name: str) -> Path | None:
    found = find_file(with_slashes(name).removeprefix("//"), folder)
    return found and found.resolve()


def _not_found(folder: Path, name: str) -> str:
    path = as_path(with_slashes(name).removeprefix("//"), folder)
    hint = suggestion(path.name, names_beside(path)) or "Check the path."
    return f"there is no file '{os.path.normpath(path)}'. {hint}"


@dataclass
class _StoryReader:
    """Walks the nested fields of a story. It takes dataclasses as well as tables, to check both."""

    folder: Path
    faults: list[str]
    files: list[Path]

    def read(self, document: Document, kind: str) -> Story:
        check_header(document.tables, kind, VERSION, document.source)
        tables = {k: v for k, v in document.tables.items() if canonical_key(k) not in HEADER_FIELDS}
        for key in [k for k in tables if kind == "model" and canonical_key(k) not in MODEL_KEYS]:
            hint = "Put it in the story." if key in STORY.keys else suggestion(key, MODEL_KEYS)
            self.faults.append(f"{document.where(key)}: a model has no key '{key}'. {hint}")
            del tables[key]
        return self.story(tables, document.where)

    def with_includes(self, story: Story, within: tuple[Path, ...], seen: list[str]) -> Story:
        """Merge in the included models. `within` is the chain of includes that led here."""
        models = Story()
        for number, name in enumerate(story.include):
            path, where = _find(self.folder, name), story.where("include", number)
            seen.append(name)
            if path is None:
                self.faults.append(f"{where}: {_not_found(self.folder, name)}")
            elif path in within:
                self.faults.append(f"{where}: '{name}' includes itself. Remove this line.")
            elif len(seen) > MAX_INCLUDES:
                limit = f"The limit is {MAX_INCLUDES} in all."
                raise UserError(f"{where}: '{name}' is one 'include' too many. {limit}")
            else:
                self.files.append(path)
                reader = replace(self, folder=path.parent)
                try:
                    model = reader.read(read_document(path), "model")
                except UserError as fault:
                    self.faults.append(str(fault))
                    continue
                models = merge_stories(models, reader.with_includes(model, (*within, path), seen))
        return replace(merge_stories(models, story), include=())

    def story(self, source: Mapping[str, Any] | Story, where: Where) -> Story:
        story: Story = self._value(STORY, source, "story", where)
        return story

    def _value(self, field: Field, value: Any, key: str, where: Where) -> Any:
        """The parsed value; or None, with its faults listed."""
        try:
            if not isinstance(field, NestedField):
                return self._leaf(field, value)
            if field.form == "list":
                return self._list(field.item, value, key, where)
            if field.form == "map":
                return self._keys(dict.fromkeys(_as_table(value), field.item), value, where)
            if field.builds:
                return self._part(field, value, where)
            return self._keys(field.keys, _as_table(value), where)
        except ValueError as fault:
            self.faults.append(f"{where()}: '{key}' {fault}")
        return None

    def _leaf(self, field: Field, value: Any) -> Any:
        value = field.read(os.fspath(value) if isinstance(value, os.PathLike) else value)
        if not (field.form == "source" and is_file(value)):
            return value
        if (path := _find(self.folder, value)) is None:
            raise ValueError(f"cannot be read: {_not_found(self.folder, value)}")
        self.files.append(path)
        return str(path)

    def _list(self, item: Field, value: Any, key: str, where: Where) -> tuple[Any, ...]:
        if not isinstance(value, list | tuple | str):
            hint = f" Write [[{key}]], with two brackets." if item.form == "table" else ""
            raise ValueError(f"must be a list.{hint}")
        listed = enumerate(schema.as_list(value))
        items = (self._value(item, each, key, partial(where, index)) for index, each in listed)
        return tuple(each for each in items if each is not None)

    def _keys(self, keys: Mapping[str, Field], table: Mapping[str, Any], where: Where) -> Any:
        def read(key: str, value: Any, path: KeyPath) -> Any:
            field, place = keys[key], partial(where, *path)
            if (parsed := self._value(field, value, key, place)) is not None:
                return parsed
            if isinstance(field, NestedField) and field.builds and not field.required:
                return field.builds(origin=place)  # so that its name is still known
            raise schema.AlreadyReported

        faults: list[KeyFault] = []
        values = dict(read_table(table, keys, (), faults, read))
        self.faults += [f"{where(*path)}: {cause}" for path, cause in faults]
        return values

    def _part(self, field: NestedField, value: Any, where: Where) -> Any:
        if isinstance(value, field.builds):
            where = value.origin or where
            keys = {attribute: key for key, attribute in ATTRIBUTES.items()}
            given = _non_default_fields(value)
            value = {keys.get(name, name): each for name, each in given.items()}
            value = {**_as_table(value.pop("arguments", {})), **value}
        elif field.bare and not isinstance(value, Mapping):
            value = {next(iter(field.keys)): value}
        table, extra = dict(_as_table(value)), {}
        if field.builds is StoryAction:
            names = [key for key in table if key not in field.keys]
            extra["arguments"] = {name: ARGUMENT.read(table.pop(name)) for name in names}
        values = self._keys(field.keys, table, where)
        if field.required and field.required not in values:
            if field.required not in map(canonical_key, table):
                raise ValueError(f"needs the key '{field.required}'.")
            return None
        attributes = {ATTRIBUTES.get(key, key): each for key, each in values.items()}
        return field.builds(**attributes, **extra, origin=where)


def _as_table(value: Any) -> Mapping[str, Any]:
    if not isinstance(value, Mapping) or not all(isinstance(key, str) for key in value):
        raise ValueError(f"must be a table of keys and values, not {value!r}.")
    return value
