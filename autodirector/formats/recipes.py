"""Crowd recipes, from TOML files or plain tables and back."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ..model.errors import UserError, suggestion
from ..model.recipe import KEYS, LIMITS, Group, Recipe
from . import brains
from .documents import check_header, read_document
from .recipe_checks import clashes
from .recipe_values import is_list_of, plain, read_table, read_value

VERSION = 1
TOP_KEYS = ("kind", "version", "description", "seed", "group", *LIMITS)
IMPLIED = {"takes": "vignette", "seats": "sit", "threat": "flee", "path": "follow", "goal": "cross"}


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
        seed = read_value(KEYS["seed"], document.get("seed", seed), folder)
    except ValueError as fault:
        faults.append(f"'seed' {fault}")
    limits, _, found = read_table({k: document.get(k) for k in LIMITS}, LIMITS, folder)
    faults += found
    tables = document.get("group", [])
    tables = [tables] if isinstance(tables, Mapping) else tables
    if not (tables and is_list_of(tables, Mapping)):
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
    return Recipe(tuple(groups), seed, source, **limits)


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
    table: Mapping[str, Any], number: int, seed: int, folder: Path, faults: list[str]
) -> Group:
    stated, given, found = read_table(table, KEYS, folder)
    values: dict[str, Any] = {"name": f"Group {number}", "seed": seed, **stated}
    aloft, read = False, len(found)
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
        aloft = brain.aloft
        found += clashes(Group(**values), brain)
    except UserError as fault:
        found += [f"'behaviour': {line}" for line in str(fault).splitlines()]
    if "ground" not in given and not (aloft and given & {"area", "path", "goal"}):
        found.insert(read, "'ground' is missing. Name the mesh that the agents stand on.")
    faults += [f"group '{values['name']}': {fault}" for fault in found]
    return Group(**values)
