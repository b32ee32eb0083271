"""Crowd recipes, from TOML files or plain tables and back."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from dataclasses import is_dataclass, replace
from pathlib import Path
from typing import Any

from ..core import schema
from ..core.errors import UserError, raise_faults, suggestion
from ..core.limits import MAX_GROUPS, MAX_ROWS, too_many_entries
from ..core.schema import Field, KeyFault, KeyPath, ParsedTable, canonical_key, prefixed, read_table
from ..model.recipe import BUDGET_FIELDS, GROUP_FIELDS, RECIPE_FIELDS, ROW_TYPES, AgentGroup, Recipe
from . import brains
from .documents import Document, check_header, read_document
from .paths import as_path, find_path, names_beside, with_slashes
from .recipe_checks import group_conflicts, required_row_keys, row_faults
from .toml_text import as_pair

VERSION = 1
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
TOP_FIELDS = (
    dict.fromkeys(("kind", "version", "description", "group"), schema.UNPARSED) | RECIPE_FIELDS
)
# A group that states no behaviour gets that of the first of these keys that it has.
IMPLIED_BEHAVIOURS = {
    "takes": "vignette",
    "seats": "sit",
    "threat": "flee",
    "path": "follow",
    "goal": "cross",
}


def read_recipe(path: Path) -> Recipe:
    return _parse_document(read_document(path), path.absolute().parent)


def parse_recipe(tables: Mapping[str, Any], folder: Path, source: str) -> Recipe:
    """Paths are relative to `folder`. Names every fault, each after `source`."""
    return _parse_document(Document(tables, source), folder)


def _parse_document(document: Document, folder: Path) -> Recipe:
    check_header(document.tables, "crowd", VERSION, document.source)
    faults: list[KeyFault] = []
    hints = {key: f"'{key}' belongs under a [[group]]." for key in GROUP_FIELDS}
    top = read_table(
        _without_blanks(document.tables, TOP_FIELDS), TOP_FIELDS, (), faults, hints=hints
    )
    values = {key: top[key] for key in RECIPE_FIELDS if key in top}

    def where(path: KeyPath) -> str:
        # With no lines, the group's name says more than its number would.
        return document.where(*path) if document.lines else document.source

    groups: list[AgentGroup] = []
    for number, (path, table) in enumerate(_group_tables(top, faults).items(), 1):
        defaults = {"name": f"Group {number}", "seed": top.get("seed", Recipe.seed)}
        group, found = _read_group(table, path, defaults, folder)
        if same := sum(each.name == group.name for each in groups):
            cause = f"'name' is used {same + 1} times. Give each group its own."
            found.append(((*path, "name"), cause))
        faults += prefixed(f"group '{group.name}'", found)
        places = {canonical_key(key): where((*path, key)) for key in table}
        groups.append(replace(group, where=places | {"": where(path)}))
    raise_faults([f"{where(path)}: {cause}" for path, cause in faults])
    return Recipe(tuple(groups), source=document.source, **values)


def _group_tables(top: ParsedTable, faults: list[KeyFault]) -> dict[KeyPath, Any]:
    listed, path = top.get("group", []), top.paths.get("group", ("group",))
    if isinstance(listed, Mapping):  # written [group], with one bracket
        return {path: listed}
    if not (schema.is_list_of(listed, Mapping) and listed):
        faults.append((path, "needs at least one table headed [[group]]."))
    elif len(listed) > MAX_GROUPS:
        faults.append(((*path, MAX_GROUPS), too_many_entries("group", len(listed), MAX_GROUPS)))
    else:
        return {(*path, index): table for index, table in enumerate(listed)}
    return {}


def _read_group(
    written: Mapping[str, Any], path: KeyPath, defaults: dict[str, Any], folder: Path
) -> tuple[AgentGroup, list[KeyFault]]:
    table, faults = _read_keys(written, GROUP_FIELDS, path, folder)
    values, given = defaults | table, set(table.paths)
    implied = (behaviour for key, behaviour in IMPLIED_BEHAVIOURS.items() if key in given)
    values.setdefault("behaviour", next(implied, "stand"))
    if "seats" in given and not given & {"count", "fill"}:
        values["fill"] = 1.0
    group, aloft, causes = AgentGroup(**values), False, []
    try:
        brain = brains.load_brain(group.behaviour)
        causes += [
            f"'{key}' is missing, and the behaviour '{brain.name}' needs it."
            for key in brain.needs
            if key not in given
        ]
        aloft = brain.aloft
        causes += group_conflicts(group, brain)
    except UserError as fault:
        at = table.paths.get("behaviour", path)
        faults += [(at, f"'behaviour': {line}") for line in str(fault).splitlines()]
    if "ground" not in given and not (aloft and given & {"area", "path", "goal"}):
        causes.insert(0, "'ground' is missing. Name the mesh that the agents stand on.")
    return group, [*faults, *((path, cause) for cause in causes)]


def _without_blanks(table: Mapping[str, Any], keys: Mapping[str, Field]) -> dict[str, Any]:
    """A blank value, as the panel gives for an empty field, counts as left out."""
    return {
        key: value
        for key, value in table.items()
        if value not in (None, "", []) or canonical_key(key) not in keys
    }


def _read_keys(
    table: Mapping[str, Any], keys: Mapping[str, Field], path: KeyPath, folder: Path
) -> tuple[ParsedTable, list[KeyFault]]:
    """Parse a group, a cue or an edit, with its files found and its rows built."""
    faults: list[KeyFault] = []

    def read(key: str, value: Any, at: KeyPath) -> Any:
        if isinstance(value, list | tuple) and len(value) > MAX_ROWS:
            faults.append((at, too_many_entries(key, len(value), MAX_ROWS)))
            raise schema.AlreadyReported
        form, value = keys[key].form, keys[key].read(value)
        if form == "rows":
            return _read_rows(key, value, at, folder, faults)
        if form == "sources":
            return _find_sources(value, folder)
        if form == "brain" and (word := value.strip().lower()) in brains.built_in_brains():
            return word
        return _path_or_name(value, folder) if form in ("source", "brain") else value

    return read_table(_without_blanks(table, keys), keys, path, faults, read), faults


def _read_rows(
    key: str, tables: Any, path: KeyPath, folder: Path, faults: list[KeyFault]
) -> tuple[Any, ...]:
    rows, keys, count = [], schema.fields_of(ROW_TYPES[key]), len(faults)
    for index, written in enumerate(tables):
        table, found = _read_keys(written, keys, (*path, index), folder)
        rows.append(ROW_TYPES[key](**table))
        found = found or [((*path, index), cause) for cause in row_faults(rows[-1], table.paths)]
        faults += prefixed(f"'{key}' row {index + 1}", found)
    if len(faults) > count:
        raise schema.AlreadyReported
    return tuple(rows)


def _find_sources(names: tuple[str, ...], folder: Path) -> tuple[str | Path, ...]:
    sources = tuple(_path_or_name(name, folder) for name in names)
    if lost := [each for each in sources if isinstance(each, Path) and not _exists(each)]:
        raise ValueError("\n".join(map(_not_found, lost)))
    return sources


def _path_or_name(name: str, folder: Path) -> str | Path:
    """A `Path` if the text looks like one or the file exists; else a name in the .blend."""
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
    """A value as JSON or TOML data. A cue or an edit omits the keys that are at their defaults."""
    if is_dataclass(value) and not isinstance(value, type):
        default, stated = vars(type(value)()), required_row_keys(value)
        value = {k: v for k, v in vars(value).items() if k in stated or v != default[k]}
    if isinstance(value, Mapping):
        return {key: to_plain_data(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [to_plain_data(each) for each in value]
    return value.as_posix() if isinstance(value, Path) else value


def recipe_to_tables(recipe: Recipe) -> dict[str, Any]:
    """A recipe as JSON or TOML data, without the keys that are at their defaults."""
    default = AgentGroup(seed=recipe.seed)
    groups = [
        {
            key: to_plain_data(getattr(group, key))
            for key in GROUP_FIELDS
            if key in ("name", "count", "behaviour") or getattr(group, key) != getattr(default, key)
        }
        for group in recipe.groups
    ]
    limits = {
        k: getattr(recipe, k) for k in BUDGET_FIELDS if getattr(recipe, k) != getattr(Recipe, k)
    }
    return {"kind": "crowd", "version": VERSION, "seed": recipe.seed, **limits, "group": groups}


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
