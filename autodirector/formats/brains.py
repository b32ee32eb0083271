"""Brains: TOML files that each hold a behaviour tree for the agents of a crowd."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path

from ..core.errors import UserError, raise_faults, suggestion
from ..core.schema import read_choice, read_list
from ..model.brain import ACTS, FACTS, GROUP_ACTS, NEEDS, Brain
from ..model.recipe import AgentGroup
from .behaviour_trees import WAIT, TreeReader
from .documents import check_header, read_document
from .presets import reader
from .presets.library import DEFAULT, built_in
from .tables import Fault

VERSION = 1
KEYS = ("kind", "version", "description", "needs", "rule")


def built_in_brains() -> dict[str, Path]:
    """The brains that ship, by name."""
    folder = built_in()[DEFAULT].parent / "crowd"
    return {path.stem: path for path in sorted(folder.glob("*.toml"))}


def load_brains(groups: Iterable[AgentGroup]) -> dict[str, Brain]:
    """Each group's brain, by the group's name."""
    return {group.name: load_brain(group.behaviour) for group in groups}


def load_brain(behaviour: str | Path) -> Brain:
    """Text names a built-in brain, and a path a file."""
    path = behaviour if isinstance(behaviour, Path) else built_in_brains().get(behaviour)
    if path is None:
        hint = suggestion(str(behaviour), built_in_brains())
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
    if isinstance(rules, dict) and reader.ROOT in rules:
        tree = reader.main_tree(TreeReader("act", "rule", ACTS, FACTS, rules), faults)
    else:
        tree = WAIT
        faults.append((("rule",), f"needs a table headed [rule.{reader.ROOT}]."))
    brain = Brain(path.stem, str(tables.get("description", "")), tuple(needs), tree)
    if len(brain.acts) > 1 and (whole := sorted(brain.acts & GROUP_ACTS)):
        faults.append((("rule",), f"'{whole[0]}' moves a whole group, so it must be the only act."))
    raise_faults([f"{document.where(*keys)}: {cause}" for keys, cause in faults])
    return brain
