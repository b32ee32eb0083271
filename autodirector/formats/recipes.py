"""Crowd recipes, from TOML files or plain tables and back."""

from __future__ import annotations

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ..model.errors import UserError, suggestion
from ..model.keys import Key
from ..model.recipe import KEYS, Group, Recipe
from ..model.settings import read_choice, read_number
from . import brains
from .documents import ESCAPES, check_header
from .places import read_document
from .recipe_checks import clashes

VERSION = 1
TOP_KEYS = ("kind", "version", "description", "seed", "group")
ENDINGS = (".bvh", ".fbx", ".glb", ".gltf", ".blend", ".usd", ".usda", ".usdc", ".usdz", ".toml")
SPELLINGS = {"behavior": "behaviour", "color_variation": "colour_variation"}
IMPLIED = {"seats": "sit", "threat": "flee", "path": "follow", "goal": "cross"}


def read_recipe(path: Path) -> Recipe:
    return parse_recipe(read_document(path).tables, path.absolute().parent, str(path))


def parse_recipe(document: Mapping[str, Any], folder: Path, source: str) -> Recipe:
    """Paths are relative to `folder`. Names every fault, each after `source`."""
    check_header(document, "crowd", VERSION, source)
    faults = [
        f"'{key}' belongs under a [[group]]."
        if key in KEYS
        else f"unknown key '{key}'. {suggestion(key, TOP_KEYS)}"
        for key in document
        if key not in TOP_KEYS
    ]
    seed = 1
    try:
        seed = _read_value(KEYS["seed"], document.get("seed", seed), folder)
    except ValueError as fault:
        faults.append(f"'seed' {fault}")
    tables = document.get("group", [])
    tables = [tables] if isinstance(tables, Mapping) else tables
    if not (tables and _is_list_of(tables, Mapping)):
        faults.append("needs at least one table headed [[group]].")
        tables = []
    groups = [_read_group(table, n, seed, folder, faults) for n, table in enumerate(tables, 1)]
    names = [group.name for group in groups]
    faults += [
        f"group '{name}': 'name' is used {names.count(name)} times. Give each group its own."
        for name in dict.fromkeys(names)
        if names.count(name) > 1
    ]
    if faults:
        raise UserError("\n".join(f"{source}: {fault}" for fault in faults))
    return Recipe(tuple(groups), seed, source)


def as_document(recipe: Recipe) -> dict[str, Any]:
    """As JSON and TOML have it, without the keys that are at their defaults."""
    usual = Group(seed=recipe.seed)
    groups = [
        {
            key: _plain(getattr(group, key))
            for key in KEYS
            if key in ("name", "count", "behaviour") or getattr(group, key) != getattr(usual, key)
        }
        for group in recipe.groups
    ]
    return {"kind": "crowd", "version": VERSION, "seed": recipe.seed, "group": groups}


def _plain(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: _plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(each) for each in value]
    return value.as_posix() if isinstance(value, Path) else value


def _read_group(
    table: Mapping[str, Any], number: int, seed: int, folder: Path, faults: list[str]
) -> Group:
    values: dict[str, Any] = {"name": f"Group {number}", "seed": seed}
    given, found = set(), []
    for written, value in table.items():
        key = re.sub(r"[\s-]+", "_", str(written).strip().lower())
        key = SPELLINGS.get(key, key)
        if key not in KEYS:
            found.append(f"unknown key '{written}'. {suggestion(key, KEYS)}")
        elif value is not None and value != "" and value != []:
            if key in given:
                found.append(f"'{key}' is given twice.")
            given.add(key)
            try:
                values[key] = _read_value(KEYS[key], value, folder)
            except ValueError as fault:
                found += [f"'{key}' {line}" for line in str(fault).splitlines()]
    if "ground" not in given:
        found.append("'ground' is missing. Name the mesh that the agents stand on.")
    values.setdefault("behaviour", next((b for k, b in IMPLIED.items() if k in given), "stand"))
    if "seats" in given and not given & {"count", "fill"}:
        values["fill"] = 1.0
    try:
        brain = brains.load_brain(values["behaviour"])
        found += [
            f"'{key}' is missing, and the behaviour '{brain.name}' needs it."
            for key in brain.needs
            if key not in given
        ]
        found += clashes(Group(**values), brain)
    except UserError as fault:
        found += [f"'behaviour': {line}" for line in str(fault).splitlines()]
    faults += [f"group '{values['name']}': {fault}" for fault in found]
    return Group(**values)


def _read_value(spec: Key, value: Any, folder: Path) -> Any:
    if spec.form in ("number", "whole"):
        number = read_number(value, spec.low, spec.high)
        if spec.form == "whole" and number % 1:
            raise ValueError(f"must be a whole number, not {value!r}.")
        return int(number) if spec.form == "whole" else number
    if spec.form == "choice":
        return read_choice(value, spec.choices)
    if spec.form == "pairs":
        if not (isinstance(value, Mapping) and _is_list_of(list(value.values()), str)):
            raise ValueError(f'must be a table such as {{ "name" = "other" }}, not {value!r}.')
        return dict(value)
    if spec.form == "tables":
        if not _is_list_of(value, Mapping):
            raise ValueError(f"must be a list of tables, not {value!r}.")
        return tuple(dict(each) for each in value)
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
    if spec.form != "brain":
        return names[0]
    if (word := names[0].strip().lower()) in brains.built_in():
        return word
    return _source(names[0], folder)


def _is_list_of(value: Any, kind: Any) -> bool:
    return isinstance(value, list | tuple) and all(isinstance(each, kind) for each in value)


def _read_names(value: Any) -> list[str]:
    """Commas do not split, since names and paths may hold them."""
    values = value if isinstance(value, list | tuple) else [value]
    if not _is_list_of(values, str | Path):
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
