"""Reads a table key by key, and collects every fault."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from ..model.errors import suggestion
from ..model.settings import read_choice, read_list


def read_table(
    table: Any, readers: Mapping[str, Callable[[Any], Any]], place: str, faults: list[str]
) -> dict[str, Any]:
    if not isinstance(table, dict):
        faults.append(f"{place}: must be a table, written [{place}].")
        return {}
    values = {}
    for key, value in table.items():
        if key not in readers:
            faults.append(f"{place}: unknown key '{key}'. {suggestion(key, readers)}")
            continue
        try:
            values[key] = readers[key](value)
        except ValueError as fault:
            faults.append(f"{place}: '{key}' {fault}")
    return values


def read_choices(value: Any, choices: tuple[str, ...]) -> tuple[str, ...]:
    if not read_list(value):
        raise ValueError(f"must list at least one of: {', '.join(choices)}.")
    return tuple(read_choice(each, choices) for each in read_list(value))
