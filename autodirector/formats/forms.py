"""The forms of the values in written documents: how each is read, and its JSON Schema."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from ..core.errors import suggestion
from ..core.limits import MAX_POSITION_M, MAX_STORY_S
from ..core.schema import read_number
from ..model.story_verbs import read_moment, read_point


@dataclass(frozen=True)
class Plain:
    """A value. `read` raises ValueError with what was wanted."""

    read: Callable[[Any], Any]
    schema: Mapping[str, Any]
    is_path: bool = False  # or may be


def matching(pattern: str, wanted: str, published: str | None = None) -> Plain:
    def read(value: Any) -> str:
        if not isinstance(value, str) or not re.fullmatch(pattern, value):
            raise ValueError(f"must be {wanted}, not {value!r}.")
        return value

    return Plain(read, {"type": "string", "pattern": f"^{published or pattern}$"})


def number(low: float, high: float) -> Plain:
    schema = {"type": "number", "minimum": low, "maximum": high}
    return Plain(lambda value: read_number(value, low, high), schema)


def choice(*choices: str) -> Plain:
    def read(value: Any) -> str:
        for choice in choices:
            if str(value).strip().lower().replace(" ", "_") == choice.lower():
                return choice
        raise ValueError(f"cannot be {value!r}. {suggestion(str(value), choices)}")

    return Plain(read, {"enum": list(choices)})


def numbers(each: Plain, count: int, wanted: str, rising: bool = False) -> Plain:
    def read(value: Any) -> tuple[float, ...]:
        if not isinstance(value, list | tuple) or len(value) != count:
            raise ValueError(f"must be {wanted}, not {value!r}.")
        numbers = tuple(map(each.read, value))
        if rising and numbers[1] <= numbers[0]:
            raise ValueError(f"ends before it starts: {value!r}.")
        return numbers

    return Plain(
        read, {"type": "array", "items": each.schema, "minItems": count, "maxItems": count}
    )


def either(test: Callable[[Any], bool], this: Plain, other: Plain) -> Plain:
    schema = {"anyOf": [this.schema, other.schema]}
    return Plain(lambda value: (this if test(value) else other).read(value), schema)


def read_text(value: Any) -> str:
    if not isinstance(value, str) or not value.strip() or "\0" in value:
        raise ValueError(f"must be text in quotes, not {value!r}.")
    return value


def _flag(value: Any) -> bool:
    if not isinstance(value, bool):
        raise ValueError(f"must be true or false, not {value!r}.")
    return value


def read_time(value: Any) -> float | str:
    if not isinstance(value, str):
        return read_number(value, 0, MAX_STORY_S)
    if "$" in value:  # read once the parameter is known
        return value
    return value if (moment := read_moment(value)).name else moment.seconds


TEXT = Plain(read_text, {"type": "string", "minLength": 1})
FLAG = Plain(_flag, {"type": "boolean"})
SECONDS = number(0, MAX_STORY_S)
TIME = Plain(read_time, {"anyOf": [SECONDS.schema, TEXT.schema]})
_AXIS = number(-MAX_POSITION_M, MAX_POSITION_M).schema
POINT = Plain(read_point, {"type": "array", "items": _AXIS, "minItems": 2, "maxItems": 3})
TARGET = either(lambda value: isinstance(value, str), TEXT, POINT)
