"""How a setting, or a key of a crowd's recipe, is declared."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, field, fields, replace
from typing import Any, Literal

from .errors import suggestion

FLAG_WORDS = {"true": True, "on": True, "yes": True, "false": False, "off": False, "no": False}

Form = Literal[
    "text",
    "number",
    "whole",
    "flag",
    "vector",  # [x, y] or [x, y, z]
    "choice",
    "numbers",
    "names",  # of objects, with commas between them or as a list
    "weights",  # a table from names to numbers
    "spells",  # as in Anna@100-200*5
    "brain",  # a built-in brain's name, or a file
    "object",
    "objects",
    "source",
    "sources",  # files and folders, or names in the .blend
    "pairs",  # a table from text to text
    "tables",
    "rows",  # tables whose keys are declared too
]


@dataclass(frozen=True)
class Field:
    form: Form
    label: str
    help: str
    low: float = 0
    high: float = 1
    choices: tuple[str, ...] = ()
    row: Any = None  # the class of each row


def key(default: Any, *args: Any, **more: Any) -> Any:
    return field(default_factory=lambda: default, metadata={"key": Field(*args, **more)})


def fields_of(kind: Any) -> dict[str, Field]:
    return {each.name: each.metadata["key"] for each in fields(kind) if each.metadata}


def objects_of(holder: Any) -> list[tuple[str, str]]:
    """(key, name) for each object that it names, in its rows too."""
    found: list[tuple[str, str]] = []
    for name, spec in fields_of(holder).items():
        value = getattr(holder, name)
        if spec.form == "rows":
            found += [(f"{name}.{k}", each) for row in value for k, each in objects_of(row)]
        elif spec.form in ("object", "objects"):
            found += [
                (name, each) for each in ([value] if spec.form == "object" else value) if each
            ]
    return found


def with_objects_renamed(holder: Any, rename: Callable[[str], str]) -> Any:
    """A copy, with each name that `objects_of` lists passed through `rename`."""
    changes: dict[str, Any] = {}
    for name, spec in fields_of(holder).items():
        value = getattr(holder, name)
        if spec.form == "rows":
            changes[name] = tuple(with_objects_renamed(row, rename) for row in value)
        elif spec.form == "objects":
            changes[name] = tuple(map(rename, value))
        elif spec.form == "object" and value:
            changes[name] = rename(value)
    return replace(holder, **changes)


def read_number(value: Any, low: float, high: float) -> float:
    """A number in range, from a number or its text. Raises ValueError with what was wanted."""
    try:
        number = math.nan if isinstance(value, bool) else float(value)
    except (TypeError, ValueError, OverflowError):
        number = math.nan
    if not low <= number <= high:
        raise ValueError(f"must be a number from {low:.10g} to {high:.10g}, not {value!r}.")
    return number


def read_choice(value: Any, choices: tuple[str, ...]) -> str:
    """One of the choices, in any letter case and with spaces or hyphens for underscores."""
    word = str(value).strip().lower().replace("-", "_").replace(" ", "_")
    if word not in choices:
        raise ValueError(f"cannot be {value!r}. {suggestion(word, choices)}")
    return word


def read_list(value: Any) -> list[Any]:
    if isinstance(value, str):
        return [part.strip() for part in value.split(",") if part.strip()]
    return list(value) if isinstance(value, list | tuple) else [value]


def is_number(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)
