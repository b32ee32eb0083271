"""Reads the value of one key of a crowd's recipe, and writes it back."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import is_dataclass
from pathlib import Path
from typing import Any

from ..model.errors import suggestion
from ..model.keys import Key, keys_of
from ..model.settings import FLAG_WORDS, read_choice, read_number
from . import brains
from .documents import ESCAPES
from .recipe_checks import row_faults, row_keys

ENDINGS = (".bvh", ".fbx", ".glb", ".gltf", ".blend", ".usd", ".usda", ".usdc", ".usdz", ".toml")
SPELLINGS = {"behavior": "behaviour", "color_variation": "colour_variation"}


def read_table(
    table: Mapping[str, Any], keys: Mapping[str, Key], folder: Path
) -> tuple[dict[str, Any], set[str], list[str]]:
    """The values that could be read, the keys that were given, and the faults."""
    values, given, found = {}, set(), []
    for written, value in table.items():
        key = re.sub(r"[\s-]+", "_", str(written).strip().lower())
        key = SPELLINGS.get(key, key)
        if key not in keys:
            found.append(f"unknown key '{written}'. {suggestion(key, keys)}")
        elif value is not None and value != "" and value != []:
            if key in given:
                found.append(f"'{key}' is given twice.")
            given.add(key)
            try:
                values[key] = read_value(keys[key], value, folder)
            except ValueError as fault:
                found += [f"'{key}' {line}" for line in str(fault).splitlines()]
    return values, given, found


def _read_rows(kind: Any, tables: Any, folder: Path) -> tuple[Any, ...]:
    rows, faults = [], []
    for number, table in enumerate(tables, 1):
        values, given, found = read_table(table, keys_of(kind), folder)
        rows.append(kind(**values))
        faults += [f"row {number}: {fault}" for fault in found or row_faults(rows[-1], given)]
    if faults:
        raise ValueError("\n".join(faults))
    return tuple(rows)


def read_value(spec: Key, value: Any, folder: Path) -> Any:
    if spec.form in ("number", "whole"):
        number = read_number(value, spec.low, spec.high)
        if spec.form == "whole" and number % 1:
            raise ValueError(f"must be a whole number, not {value!r}.")
        return int(number) if spec.form == "whole" else number
    if spec.form == "choice":
        return read_choice(value, spec.choices)
    if spec.form == "pairs":
        if not (isinstance(value, Mapping) and is_list_of(list(value.values()), str)):
            raise ValueError(f'must be a table such as {{ "name" = "other" }}, not {value!r}.')
        return dict(value)
    if spec.form == "flag":
        if (flag := FLAG_WORDS.get(str(value).lower())) is None:
            raise ValueError(f"must be true or false, not {value!r}.")
        return flag
    if spec.form == "vector":
        if not (isinstance(value, list | tuple) and len(value) in (2, 3)):
            raise ValueError(f"must be [x, y] or [x, y, z], not {value!r}.")
        return tuple(read_number(each, spec.low, spec.high) for each in (*value, 0)[:3])
    if spec.form in ("tables", "rows"):
        if not is_list_of(value, Mapping):
            raise ValueError(f"must be a list of tables, not {value!r}.")
        return _read_rows(spec.row, value, folder) if spec.row else tuple(map(dict, value))
    names = _read_names(value)
    if spec.form == "objects":
        return tuple(dict.fromkeys(names))
    if spec.form == "sources":
        sources = tuple(_source(name, folder) for name in names)
        if lost := [each for each in sources if isinstance(each, Path) and not _exists(each)]:
            raise ValueError("\n".join(map(_not_found, lost)))
        return sources
    if len(names) != 1:
        raise ValueError(f"must be one name, not {value!r}.")
    if spec.form == "source":
        return _source(names[0], folder)
    if spec.form != "brain":
        return names[0]
    if (word := names[0].strip().lower()) in brains.built_in():
        return word
    return _source(names[0], folder)


def is_list_of(value: Any, kind: Any) -> bool:
    return isinstance(value, list | tuple) and all(isinstance(each, kind) for each in value)


def _read_names(value: Any) -> list[str]:
    """Commas do not split, since names and paths may hold them."""
    values = value if isinstance(value, list | tuple) else [value]
    if not is_list_of(values, str | Path):
        raise ValueError(f"must be text in quotes, not {value!r}.")
    return [str(each) for each in values if str(each).strip()]


def _source(name: str, folder: Path) -> str | Path:
    text = name.translate(ESCAPES).strip().replace("\\", "/")
    path = folder / (Path(text).expanduser() if text.startswith("~/") else text)
    # An action may have a slash in its name, so a slash alone does not make a path.
    looks_like = (
        text.lower().endswith((*ENDINGS, "/"))
        or re.match(r"(\.{1,2}|~|[A-Za-z]:)?/", text)
        or ("/" in text and _exists(path.parent))
    )
    return path if looks_like or _exists(path) else name


def _exists(path: Path) -> bool:
    try:
        return path.exists()
    except OSError:
        return False


def _not_found(path: Path) -> str:
    try:
        hint = suggestion(path.name, (each.name for each in path.parent.iterdir()))
    except (OSError, ValueError):
        hint = ""
    return f"names '{path}', which is not there. {hint or 'Paths are relative to the recipe.'}"


def plain(value: Any) -> Any:
    """As JSON and TOML have it. A row is without the keys that are at their defaults."""
    if is_dataclass(value) and not isinstance(value, type):
        usual, stated = vars(type(value)()), row_keys(value)
        value = {k: v for k, v in vars(value).items() if k in stated or v != usual[k]}
    if isinstance(value, Mapping):
        return {key: plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [plain(each) for each in value]
    return value.as_posix() if isinstance(value, Path) else value
