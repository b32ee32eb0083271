"""Reads the value of one key of a crowd's recipe, and writes it back."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from dataclasses import is_dataclass
from pathlib import Path
from typing import Any

from ..model import settings
from ..model.errors import suggestion
from ..model.keys import Key, keys_of
from ..model.limits import MOST_ROWS, too_many
from ..model.settings import read_number
from . import brains
from .documents import as_path, find_path, names_beside, with_slashes
from .recipe_checks import row_faults, row_keys
from .tables import Fault

ENDINGS = (".bvh", ".fbx", ".glb", ".gltf", ".blend", ".usd", ".usda", ".usdc", ".usdz", ".toml")
SPELLINGS = {"behavior": "behaviour", "color_variation": "colour_variation"}


class RowFaults(ValueError):
    """Its one argument is the list of them."""


def key_named(written: Any) -> str:
    key = re.sub(r"[\s-]+", "_", str(written).strip().lower())
    return SPELLINGS.get(key, key)


def read_table(
    table: Mapping[str, Any], keys: Mapping[str, Key], folder: Path
) -> tuple[dict[str, Any], set[str], list[Fault]]:
    """The values that could be read, the keys that were given, and the faults."""
    values, given, found = {}, set(), list[Fault]()
    for written, value in table.items():
        key = key_named(written)
        if key not in keys:
            found.append(((written,), f"unknown key '{written}'. {suggestion(key, keys)}"))
        elif isinstance(value, list | tuple) and len(value) > MOST_ROWS:
            found.append(((written,), too_many(key, len(value), MOST_ROWS)))
        elif value is not None and value != "" and value != []:
            if key in given:
                found.append(((written,), f"'{key}' is given twice."))
            given.add(key)
            try:
                values[key] = read_value(keys[key], value, folder)
            except RowFaults as rows:
                found += [((written, *path), f"'{key}' {cause}") for path, cause in rows.args[0]]
            except ValueError as fault:
                found += [((written,), f"'{key}' {line}") for line in str(fault).splitlines()]
    return values, given, found


def _read_rows(kind: Any, tables: Any, folder: Path) -> tuple[Any, ...]:
    rows, faults, keys = [], [], keys_of(kind)
    for index, table in enumerate(tables):
        values, given, found = read_table(table, keys, folder)
        rows.append(kind(**values))
        found = found or [((), cause) for cause in row_faults(rows[-1], given)]
        faults += [((index, *path), f"row {index + 1}: {cause}") for path, cause in found]
    if faults:
        raise RowFaults(faults)
    return tuple(rows)


def read_value(spec: Key, value: Any, folder: Path) -> Any:
    if spec.form in ("number", "whole", "flag", "choice"):
        return settings.read_value(spec, value)
    if spec.form == "pairs":
        if not (isinstance(value, Mapping) and is_list_of(list(value.values()), str)):
            raise ValueError(f'must be a table such as {{ "name" = "other" }}, not {value!r}.')
        return dict(value)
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
    text, path = with_slashes(name), as_path(name, folder)
    # An action may have a slash in its name, so a slash alone does not make a path.
    if (
        text.lower().endswith((*ENDINGS, "/"))
        or re.match(r"(\.{1,2}|~|[A-Za-z]:)?/", text)
        or ("/" in text and find_path(text.rpartition("/")[0], folder))
    ):
        return find_path(name, folder) or path
    return path if text and _exists(path) else name


def _exists(path: Path) -> bool:
    return os.path.exists(path)  # noqa: PTH110 (Path's raises for a name that is too long)


def _not_found(path: Path) -> str:
    hint = suggestion(path.name, names_beside(path))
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
