"""Reads a table key by key, and collects every fault."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from ..core.errors import suggestion
from ..core.schema import FLAG_WORDS, read_choice, read_list
from .source_lines import KeyPath

Fault = tuple[KeyPath, str]
Reader = Callable[[Any], Any]  # raises ValueError with what was wanted
Readers = Mapping[str, Reader]


def read_table(
    table: Any, readers: Readers, path: tuple[str, ...], faults: list[Fault]
) -> dict[str, Any]:
    place = ".".join(path)
    if not isinstance(table, dict):
        faults.append((path, f"{place}: must be a table, written [{place}]."))
        return {}
    values = {}
    for key, value in table.items():
        if key not in readers:
            hint = suggestion(key, readers)
            faults.append(((*path, key), f"{place}: unknown key '{key}'. {hint}"))
            continue
        try:
            values[key] = readers[key](value)
        except ValueError as fault:
            faults.append(((*path, key), f"{place}: '{key}' {fault}"))
    return values


def read_choices(value: Any, choices: tuple[str, ...]) -> tuple[str, ...]:
    if not read_list(value):
        raise ValueError(f"must list at least one of: {', '.join(choices)}.")
    return tuple(read_choice(each, choices) for each in read_list(value))


def read_flag(value: Any) -> bool:
    return FLAG_WORDS[read_choice(value, tuple(FLAG_WORDS))]


def unless(word: str, meaning: Any, reader: Reader) -> Reader:
    """TOML has no null, so a preset takes back its base's value with a word."""
    return lambda value: meaning if str(value).strip().lower() == word else reader(value)
