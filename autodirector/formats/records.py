"""Type-checked reading of the JSON records on a scene, which a script may have changed."""

from __future__ import annotations

import math
import zipfile
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import fields, is_dataclass
from functools import cache
from types import UnionType
from typing import Any, get_args, get_origin, get_type_hints

from ..core.errors import UserError

DAMAGE_ERRORS = (
    *(TypeError, LookupError, AttributeError, ValueError, ArithmeticError, RecursionError),
    *(EOFError, zipfile.BadZipFile, zlib.error),
)


@contextmanager
def catch_damage(source: str, fix: str = "Delete that property") -> Iterator[None]:
    """Turn the errors that damaged data causes into a `UserError` that names the source."""
    try:
        yield
    except DAMAGE_ERRORS:
        raise UserError(f"{source}: is damaged. {fix}.") from None


def from_json(kind: Any, value: Any) -> Any:
    """Convert JSON data to a type, dataclasses included. Raises one of `DAMAGE_ERRORS`."""
    return _converter(kind)(value)


def require_valid(holds: object) -> None:
    """Inside `catch_damage`, reject a record for which a condition does not hold."""
    if not holds:
        raise ValueError("a stored value is out of range")


@cache
def _converter(kind: Any) -> Callable[[Any], Any]:
    origin, parts = get_origin(kind), get_args(kind)
    if kind is Any:
        return lambda value: value
    if kind is range:
        return lambda value: range(*from_json(tuple[int, int], value))
    if origin is UnionType:  # with None
        return lambda value: None if value is None else from_json(parts[0], value)
    if origin is tuple and parts[-1] is ...:
        return lambda value: tuple(map(_converter(parts[0]), _check_type(list, value)))
    if origin is tuple:
        return lambda value: tuple(
            from_json(*pair) for pair in zip(parts, _check_type(list, value), strict=True)
        )
    if origin in (dict, Mapping):
        return lambda value: {key: from_json(parts[1], each) for key, each in value.items()}
    if isinstance(kind, type) and is_dataclass(kind):
        hints = get_type_hints(kind)
        stored = (each.name for each in fields(kind) if each.compare or "stored" in each.metadata)
        own = {name: _converter(hints[name]) for name in stored}
        return lambda value: kind(**{key: own[key](each) for key, each in value.items()})
    return lambda value: _check_type(kind, value)


def _check_type(kind: type, value: Any) -> Any:
    require_valid(type(value) in ((int, float) if kind is float else (kind,)))
    if kind in (int, float):
        require_valid(math.isfinite(value) and (kind is float or abs(value) < 2**31))
    elif kind is str:
        value.encode()  # which Blender must be able to do
    return value
