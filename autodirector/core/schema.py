"""Field declarations for settings, presets, plans, stories, recipes, brains and jobs.

A `Field` is one key's parser and JSON Schema, with the label, help and range from which its panel
property and its row in the manual are made. Every format builds its fields from the constructors
here and reads them with `read_table`, so they all accept the same spellings.
"""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cache
from typing import Any

from .errors import suggestion
from .names import fold_key

KeyPath = tuple[str | int, ...]  # the keys and list indices that lead to a value in a document
KeyFault = tuple[KeyPath, str]  # where a fault is, and its cause
JsonSchema = Mapping[str, Any]

FLAG_WORDS = dict.fromkeys(("true", "on", "yes", "1"), True)
FLAG_WORDS |= dict.fromkeys(("false", "off", "no", "0"), False)
KEY_ALIASES = {"behavior": "behaviour", "color": "colour", "color_variation": "colour_variation"}
NOT_TEXT = re.compile("[\0\ud800-\udfff]")  # Blender cannot store a null or a lone surrogate


@dataclass(frozen=True, eq=False)
class Field:
    """The type of one key's value, and how it is presented."""

    form: str  # names the type, such as "number" or "objects", for panels and the manual
    read: Callable[[Any], Any]  # the parser; raises ValueError with what was wanted
    json_schema: JsonSchema
    low: float = 0  # the range of a number, or of each number in a list
    high: float = 1
    choices: tuple[str, ...] = ()
    unset: str = ""  # the word that stands for no value, since TOML has no null
    label: str = ""
    help: str = ""
    default: Any = None

    def named(self, key: str) -> Field:
        """Labelled after its key, unless it has a label."""
        return replace(self, label=self.label or title(key))


def title(word: str) -> str:
    return word.replace("_", " ").title()


def declare(default: Any, value_type: Field, help: str, label: str = "") -> Any:
    """A dataclass field that is also a key in a document. `fields_of` lists them."""
    metadata = {"field": replace(value_type, label=label, help=help, default=default)}
    if isinstance(default, dict):
        return field(default_factory=default.copy, metadata=metadata)
    return field(default=default, metadata=metadata)


@cache
def fields_of(declared: type) -> dict[str, Field]:
    """The fields that a dataclass made with `declare`, by key."""
    return {f.name: f.metadata["field"].named(f.name) for f in fields(declared) if f.metadata}


# Parsers. Each raises ValueError with words that follow the key's name: "must be a number ...".


def is_number(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def is_text(value: object) -> bool:
    return isinstance(value, str) and not NOT_TEXT.search(value)


def is_list_of(value: object, item_type: Any) -> bool:
    return isinstance(value, list | tuple) and all(isinstance(each, item_type) for each in value)


def read_number(value: Any, low: float, high: float) -> float:
    """A number in range, from a number or its text."""
    try:
        number = math.nan if isinstance(value, bool) else float(value)
    except (TypeError, ValueError, OverflowError):
        number = math.nan
    if not low <= number <= high:
        raise ValueError(f"must be a number from {low:.10g} to {high:.10g}, not {value!r}.")
    return number


def read_choice(value: Any, choices: Sequence[str]) -> str:
    """One of the choices, in any letter case and with spaces or hyphens for underscores."""
    if (text := str(value)) in choices:
        return text
    word = fold_key(text)
    for each in choices:
        if fold_key(each) == word:
            return each
    raise ValueError(f"cannot be {value!r}. {suggestion(word, choices)}")


def read_flag(value: Any) -> bool:
    """A boolean, or any of `FLAG_WORDS`."""
    if (word := str(value).strip().lower()) not in FLAG_WORDS:
        raise ValueError(f"must be true or false, not {value!r}.")
    return FLAG_WORDS[word]


def read_text(value: Any) -> str:
    """Text that is not blank."""
    if not (is_text(value) and value.strip()):
        raise ValueError(f"must be text in quotes, not {value!r}.")
    return str(value)


def as_list(value: Any) -> list[Any]:
    """A list, or one value as a list of one. For names and paths, which may hold commas."""
    return list(value) if isinstance(value, list | tuple) else [value]


def read_list(value: Any) -> list[Any]:
    """As `as_list`, but text is split at its commas."""
    if isinstance(value, str):
        return [part.strip() for part in value.split(",") if part.strip()]
    return as_list(value)


# Constructors of fields

FLAG = Field("flag", read_flag, {"type": "boolean"})
TEXT = Field("text", read_text, {"type": "string", "minLength": 1})
AS_TEXT = Field("text", str, {"type": "string"})  # takes any value, as its text
UNPARSED = Field("unparsed", lambda value: value, {})  # a part that the format's reader takes apart


def number(low: float, high: float) -> Field:
    schema = {"type": "number", "minimum": low, "maximum": high}
    return Field("number", lambda value: read_number(value, low, high), schema, low, high)


def whole(low: int, high: int) -> Field:
    def read(value: Any) -> int:
        if (parsed := read_number(value, low, high)) % 1:
            raise ValueError(f"must be a whole number, not {value!r}.")
        return int(parsed)

    return Field("whole", read, {"type": "integer", "minimum": low, "maximum": high}, low, high)


def choice(*choices: str) -> Field:
    schema = {"enum": list(choices)}
    return Field("choice", lambda value: read_choice(value, choices), schema, choices=choices)


def some_of(*choices: str) -> Field:
    """One or more of the choices, in the order written."""

    def read(value: Any) -> tuple[str, ...]:
        if not (listed := read_list(value)):
            raise ValueError(f"must list at least one of: {', '.join(choices)}.")
        return tuple(read_choice(each, choices) for each in listed)

    return Field("choices", read, one_or_list({"enum": list(choices)}), choices=choices)


def matching(pattern: str, wanted: str, json_pattern: str = "") -> Field:
    """Text that matches a regular expression. `json_pattern` is its ECMAScript form, if unlike."""

    def read(value: Any) -> str:
        if not isinstance(value, str) or not re.fullmatch(pattern, value):
            raise ValueError(f"must be {wanted}, not {value!r}.")
        return value

    return Field("text", read, {"type": "string", "pattern": f"^{json_pattern or pattern}$"})


def tuple_of(item: Field, count: int, wanted: str, rising: bool = False) -> Field:
    """A fixed number of numbers. With `rising`, the second must be above the first."""

    def read(value: Any) -> tuple[float, ...]:
        if not isinstance(value, list | tuple) or len(value) != count:
            raise ValueError(f"must be {wanted}, not {value!r}.")
        numbers = tuple(map(item.read, value))
        if rising and numbers[1] <= numbers[0]:
            raise ValueError(f"ends before it starts: {value!r}.")
        return numbers

    return Field("tuple", read, array_schema(item.json_schema, minItems=count, maxItems=count))


def either(is_first: Callable[[Any], bool], first: Field, second: Field) -> Field:
    """One of two types, told apart by a test of the written value."""
    schema = {"anyOf": [first.json_schema, second.json_schema]}
    return Field("either", lambda value: (first if is_first(value) else second).read(value), schema)


def or_unset(inner: Field, word: str, meaning: Any = None) -> Field:
    """Also takes `word` or null, which gives `meaning`: this takes back an inherited value."""

    def read(value: Any) -> Any:
        return meaning if value is None or str(value).strip().lower() == word else inner.read(value)

    schema = {"anyOf": [inner.json_schema, {"const": word}]}
    return replace(inner, read=read, json_schema=schema, unset=word)


# JSON Schema


def array_schema(item: JsonSchema, **more: Any) -> dict[str, Any]:
    return {"type": "array", "items": item, **more}


def one_or_list(item: JsonSchema) -> dict[str, Any]:
    return {"anyOf": [item, array_schema(item)]}


def table_schema(keys: Mapping[str, Field], **more: JsonSchema) -> dict[str, Any]:
    """A table with these keys and no others. `more` adds or replaces the schemas of keys."""
    properties = {key: each.json_schema for key, each in keys.items()} | more
    return {"type": "object", "properties": properties, "additionalProperties": False}


# Tables


class AlreadyReported(ValueError):
    """Leaves a value out of its table, when the faults inside it are listed already."""


class ParsedTable(dict[str, Any]):
    """The valid values of a table, under the keys as they are declared."""

    def __init__(self) -> None:
        self.paths: dict[str, KeyPath] = {}  # of each known key that was written, valid or not


def canonical_key(written: Any) -> str:
    """The declared spelling of a key such as "Min-Shot-S" or "color"."""
    return KEY_ALIASES.get(key := fold_key(str(written)), key)


def read_table(
    table: Mapping[str, Any],
    keys: Mapping[str, Field],
    path: KeyPath,
    faults: list[KeyFault],
    read: Callable[[str, Any, KeyPath], Any] | None = None,
    hints: Mapping[str, str] | None = None,
) -> ParsedTable:
    """Parse each key of the table at `path`, and append every fault to `faults`.

    `read(key, value, path)` stands in for the fields' parsers where a value needs context, such as
    a folder. `hints` has advice for keys that belong elsewhere, in place of the nearest spelling.
    """
    values = ParsedTable()
    for written, value in table.items():
        key, at = written if written in keys else canonical_key(written), (*path, written)
        if key not in keys:
            hint = (hints or {}).get(key) or suggestion(key, keys)
            faults.append((at, f"unknown key '{written}'. {hint}"))
        elif key in values.paths:
            faults.append((at, f"'{key}' is given twice. Remove one."))
        else:
            values.paths[key] = at
            try:
                values[key] = read(key, value, at) if read else keys[key].read(value)
            except ValueError as fault:
                faults += [(at, f"'{key}' {line}") for line in str(fault).splitlines()]
    return values


def prefixed(prefix: str, faults: Iterable[KeyFault]) -> list[KeyFault]:
    return [(path, f"{prefix}: {cause}") for path, cause in faults]
