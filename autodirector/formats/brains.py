"""Brains: TOML files that each hold a behaviour tree for the agents of a crowd."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path

from ..behaviour.reading import WAIT, TreeReader
from ..model.brain import ACTS, FACTS, NEEDS, WHOLE, Brain
from ..model.errors import UserError, refuse, suggestion
from ..model.recipe import Group
from ..model.settings import read_choice, read_list
from . import presets
from .documents import check_header, read_document
from .tables import Fault

VERSION = 1
KEYS = ("kind", "version", "description", "needs", "rule")


def built_in() -> dict[str, Path]:
    """The brains that ship, by name."""
    folder = presets.built_in()[presets.DEFAULT].parent / "crowd"
    return {path.stem: path for path in sorted(folder.glob("*.toml"))}


def load_brains(groups: Iterable[Group]) -> dict[str, Brain]:
    """Each group's brain, by the group's name."""
    return {group.name: load_brain(group.behaviour) for group in groups}


def load_brain(behaviour: str | Path) -> Brain:
    """Text names a built-in brain, and a path a file."""
    path = behaviour if isinstance(behaviour, Path) else built_in().get(behaviour)
    if path is None:
        hint = suggestion(str(behaviour), built_in())
        raise UserError(f"Unknown behaviour '{behaviour}'. {hint} Or give a .toml file's path.")
    document = read_document(path)
    tables = document.tables
    check_header(tables, "brain", VERSION, str(path))
    faults: list[Fault] = [
        ((key,), f"unknown key '{key}'. {suggestion(key, KEYS)}")
        for key in tables
        if key not in KEYS
    ]
    needs = []
    for need in read_list(tables.get("needs", [])):
        try:
            needs.append(read_choice(need, NEEDS))
        except ValueError as fault:
            faults.append((("needs",), f"'needs' {fault}"))
    rules = tables.get("rule")
    if isinstance(rules, dict) and presets.ROOT in rules:
        tree = presets.main_tree(TreeReader("act", "rule", ACTS, FACTS, rules), faults)
    else:
        tree = WAIT
        faults.append((("rule",), f"needs a table headed [rule.{presets.ROOT}]."))
    brain = Brain(path.stem, str(tables.get("description", "")), tuple(needs), tree)
    if len(brain.acts) > 1 and (whole := sorted(brain.acts & WHOLE)):
        faults.append((("rule",), f"'{whole[0]}' moves a whole group, so it must be the only act."))
    refuse([f"{document.where(*keys)}: {cause}" for keys, cause in faults])
    return brain
