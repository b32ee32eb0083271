"""Reads the value of one key of a crowd's recipe, and writes it back.

Crowd recipes, from TOML files or plain tables and back.
"""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from dataclasses import is_dataclass, replace
from pathlib import Path
from typing import Any

from ..core.errors import UserError, raise_faults, suggestion
from ..core.limits import MAX_GROUPS, MAX_ROWS, too_many_entries
from ..core.schema import Field, fields_of, read_number
from ..model import settings
from ..model.recipe import BUDGET_FIELDS, GROUP_FIELDS, AgentGroup, Recipe
from . import brains
from .documents import (
    Document,
    as_path,
    check_header,
    find_path,
    names_beside,
    read_document,
    with_slashes,
)
from .recipe_checks import clashes, row_faults, row_keys
from .source_lines import KeyPath
from .tables import Fault
from .toml_text import as_pair

ASSET_ENDINGS = (
    ".bvh",
    ".fbx",
    ".glb",
    ".gltf",
    ".blend",
    ".usd",
    ".usda",
    ".usdc",
    ".usdz",
    ".toml",
)
SPELLINGS = {"behavior": "behaviour", "color_variation": "colour_variation"}


class RowFaults(ValueError):
    """Its one argument is the list of them."""


def key_named(written: Any) -> str:
    key = re.sub(r"[\s-]+", "_", str(written).strip().lower())
    return SPELLINGS.get(key, key)


def read_table(
    table: Mapping[str, Any], keys: Mapping[str, Field], folder: Path
) -> tuple[dict[str, Any], set[str], list[Fault]]:
    """The values that could be read, the keys that were given, and the faults."""
    values, given, found = {}, set(), list[Fault]()
    for written, value in table.items():
        key = key_named(written)
        if key not in keys:
            found.append(((written,), f"unknown key '{written}'. {suggestion(key, keys)}"))
        elif isinstance(value, list | tuple) and len(value) > MAX_ROWS:
            found.append(((written,), too_many_entries(key, len(value), MAX_ROWS)))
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
    rows, faults, keys = [], [], fields_of(kind)
    for index, table in enumerate(tables):
        values, given, found = read_table(table, keys, folder)
        rows.append(kind(**values))
        found = found or [((), cause) for cause in row_faults(rows[-1], given)]
        faults += [((index, *path), f"row {index + 1}: {cause}") for path, cause in found]
    if faults:
        raise RowFaults(faults)
    return tuple(rows)


def read_value(spec: Field, value: Any, folder: Path) -> Any:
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
    if (word := names[0].strip().lower()) in brains.built_in_brains():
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
        text.lower().endswith((*ASSET_ENDINGS, "/"))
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


def to_plain_data(value: Any) -> Any:
    """As JSON and TOML have it. A row is without the keys that are at their defaults."""
    if is_dataclass(value) and not isinstance(value, type):
        usual, stated = vars(type(value)()), row_keys(value)
        value = {k: v for k, v in vars(value).items() if k in stated or v != usual[k]}
    if isinstance(value, Mapping):
        return {key: to_plain_data(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [to_plain_data(each) for each in value]
    return value.as_posix() if isinstance(value, Path) else value


VERSION = 1
TOP_KEYS = ("kind", "version", "description", "seed", "group", *BUDGET_FIELDS)
IMPLIED = {"takes": "vignette", "seats": "sit", "threat": "flee", "path": "follow", "goal": "cross"}


def read_recipe(path: Path) -> Recipe:
    return _recipe_of(read_document(path), path.absolute().parent)


def parse_recipe(tables: Mapping[str, Any], folder: Path, source: str) -> Recipe:
    """Paths are relative to `folder`. Names every fault, each after `source`."""
    return _recipe_of(Document(tables, source), folder)


def _recipe_of(document: Document, folder: Path) -> Recipe:
    top = document.tables
    check_header(top, "crowd", VERSION, document.source)
    faults: list[Fault] = [
        (
            (key,),
            f"'{key}' belongs under a [[group]]."
            if key in GROUP_FIELDS
            else f"unknown key '{key}'. {suggestion(str(key), TOP_KEYS)}",
        )
        for key in top
        if key not in TOP_KEYS
    ]
    shared = {"seed": GROUP_FIELDS["seed"], **BUDGET_FIELDS}
    limits, _, found = read_table({key: top.get(key) for key in shared}, shared, folder)
    faults, seed = faults + found, limits.pop("seed", 1)
    listed = top.get("group", [])
    tables: dict[KeyPath, Any] = {}
    if isinstance(listed, Mapping):
        tables = {("group",): listed}
    elif not (is_list_of(listed, Mapping) and listed):
        faults.append((("group",), "needs at least one table headed [[group]]."))
    elif len(listed) > MAX_GROUPS:
        faults.append((("group", MAX_GROUPS), too_many_entries("group", len(listed), MAX_GROUPS)))
    else:
        tables = {("group", index): table for index, table in enumerate(listed)}
    groups: list[AgentGroup] = []
    for number, (path, table) in enumerate(tables.items(), 1):
        group, found = _read_group(table, number, seed, folder)
        if same := sum(each.name == group.name for each in groups):
            found.append((("name",), f"'name' is used {same + 1} times. Give each group its own."))
        faults += [((*path, *keys), f"group '{group.name}': {cause}") for keys, cause in found]
        where = {key_named(key): _where(document, (*path, key)) for key in table}
        groups.append(replace(group, where=where | {"": _where(document, path)}))
    raise_faults([f"{_where(document, path)}: {cause}" for path, cause in faults])
    return Recipe(tuple(groups), seed, document.source, **limits)


def _where(document: Document, path: KeyPath) -> str:
    """With no lines, the group's name says more than its number would."""
    return document.where(*path) if document.lines else document.source


def recipe_to_tables(recipe: Recipe) -> dict[str, Any]:
    """As JSON and TOML have it, without the keys that are at their defaults."""
    usual = AgentGroup(seed=recipe.seed)
    groups = [
        {
            key: to_plain_data(getattr(group, key))
            for key in GROUP_FIELDS
            if key in ("name", "count", "behaviour") or getattr(group, key) != getattr(usual, key)
        }
        for group in recipe.groups
    ]
    limits = {
        k: getattr(recipe, k) for k in BUDGET_FIELDS if getattr(recipe, k) != getattr(Recipe, k)
    }
    return {"kind": "crowd", "version": VERSION, "seed": recipe.seed, **limits, "group": groups}


def _read_group(
    table: Mapping[str, Any], number: int, seed: int, folder: Path
) -> tuple[AgentGroup, list[Fault]]:
    stated, given, found = read_table(table, GROUP_FIELDS, folder)
    values: dict[str, Any] = {"name": f"Group {number}", "seed": seed, **stated}
    aloft, lacks = False, []
    values.setdefault("behaviour", next((b for k, b in IMPLIED.items() if k in given), "stand"))
    if "seats" in given and not given & {"count", "fill"}:
        values["fill"] = 1.0
    try:
        brain = brains.load_brain(values["behaviour"])
        lacks += [
            f"'{key}' is missing, and the behaviour '{brain.name}' needs it."
            for key in brain.needs
            if key not in given
        ]
        aloft = brain.aloft
        lacks += clashes(AgentGroup(**values), brain)
    except UserError as fault:
        path = tuple(key for key in table if key_named(key) == "behaviour")[:1]
        found += [(path, f"'behaviour': {line}") for line in str(fault).splitlines()]
    if "ground" not in given and not (aloft and given & {"area", "path", "goal"}):
        lacks.insert(0, "'ground' is missing. Name the mesh that the agents stand on.")
    return AgentGroup(**values), [*found, *(((), cause) for cause in lacks)]


def recipe_to_toml(recipe: Recipe, folder: Path) -> str:
    """Paths under `folder` are written relative to it, so that the two can move together."""
    document = recipe_to_tables(recipe)
    groups = document.pop("group")
    lines = [as_pair(*pair) for pair in document.items()]
    for table in groups:
        lines += ["", "[[group]]"]
        for key, value in table.items():
            if GROUP_FIELDS[key].form == "sources":
                value = [_relative(each, folder) for each in value]
            lines.append(as_pair(key, _relative(value, folder) if key == "behaviour" else value))
    return "\n".join(lines) + "\n"


def _relative(source: str, folder: Path) -> str:
    path = Path(source)
    return f"./{path.relative_to(folder).as_posix()}" if path.is_relative_to(folder) else source
