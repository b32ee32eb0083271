"""Crowd recipes, from TOML files or plain tables and back."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..model.errors import UserError, refuse, suggestion
from ..model.limits import MOST_GROUPS, too_many
from ..model.recipe import KEYS, LIMITS, Group, Recipe
from . import brains
from .documents import Document, check_header, read_document
from .places import KeyPath
from .recipe_checks import clashes
from .recipe_values import is_list_of, key_named, plain, read_table
from .tables import Fault
from .toml_text import as_pair

VERSION = 1
TOP_KEYS = ("kind", "version", "description", "seed", "group", *LIMITS)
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
            if key in KEYS
            else f"unknown key '{key}'. {suggestion(str(key), TOP_KEYS)}",
        )
        for key in top
        if key not in TOP_KEYS
    ]
    shared = {"seed": KEYS["seed"], **LIMITS}
    limits, _, found = read_table({key: top.get(key) for key in shared}, shared, folder)
    faults, seed = faults + found, limits.pop("seed", 1)
    listed = top.get("group", [])
    tables: dict[KeyPath, Any] = {}
    if isinstance(listed, Mapping):
        tables = {("group",): listed}
    elif not (is_list_of(listed, Mapping) and listed):
        faults.append((("group",), "needs at least one table headed [[group]]."))
    elif len(listed) > MOST_GROUPS:
        faults.append((("group", MOST_GROUPS), too_many("group", len(listed), MOST_GROUPS)))
    else:
        tables = {("group", index): table for index, table in enumerate(listed)}
    groups: list[Group] = []
    for number, (path, table) in enumerate(tables.items(), 1):
        group, found = _read_group(table, number, seed, folder)
        if same := sum(each.name == group.name for each in groups):
            found.append((("name",), f"'name' is used {same + 1} times. Give each group its own."))
        faults += [((*path, *keys), f"group '{group.name}': {cause}") for keys, cause in found]
        where = {key_named(key): _where(document, (*path, key)) for key in table}
        groups.append(replace(group, where=where | {"": _where(document, path)}))
    refuse([f"{_where(document, path)}: {cause}" for path, cause in faults])
    return Recipe(tuple(groups), seed, document.source, **limits)


def _where(document: Document, path: KeyPath) -> str:
    """With no lines, the group's name says more than its number would."""
    return document.where(*path) if document.lines else document.source


def as_document(recipe: Recipe) -> dict[str, Any]:
    """As JSON and TOML have it, without the keys that are at their defaults."""
    usual = Group(seed=recipe.seed)
    groups = [
        {
            key: plain(getattr(group, key))
            for key in KEYS
            if key in ("name", "count", "behaviour") or getattr(group, key) != getattr(usual, key)
        }
        for group in recipe.groups
    ]
    limits = {k: getattr(recipe, k) for k in LIMITS if getattr(recipe, k) != getattr(Recipe, k)}
    return {"kind": "crowd", "version": VERSION, "seed": recipe.seed, **limits, "group": groups}


def _read_group(
    table: Mapping[str, Any], number: int, seed: int, folder: Path
) -> tuple[Group, list[Fault]]:
    stated, given, found = read_table(table, KEYS, folder)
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
        lacks += clashes(Group(**values), brain)
    except UserError as fault:
        path = tuple(key for key in table if key_named(key) == "behaviour")[:1]
        found += [(path, f"'behaviour': {line}") for line in str(fault).splitlines()]
    if "ground" not in given and not (aloft and given & {"area", "path", "goal"}):
        lacks.insert(0, "'ground' is missing. Name the mesh that the agents stand on.")
    return Group(**values), [*found, *(((), cause) for cause in lacks)]


def as_toml(recipe: Recipe, folder: Path) -> str:
    """Paths under `folder` are written relative to it, so that the two can move together."""
    document = as_document(recipe)
    groups = document.pop("group")
    lines = [as_pair(*pair) for pair in document.items()]
    for table in groups:
        lines += ["", "[[group]]"]
        for key, value in table.items():
            if KEYS[key].form == "sources":
                value = [_relative(each, folder) for each in value]
            lines.append(as_pair(key, _relative(value, folder) if key == "behaviour" else value))
    return "\n".join(lines) + "\n"


def _relative(source: str, folder: Path) -> str:
    path = Path(source)
    return f"./{path.relative_to(folder).as_posix()}" if path.is_relative_to(folder) else source
