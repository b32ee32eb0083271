"""Brains: TOML files that each hold a behaviour tree for the agents of a crowd."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path

from ..behaviour.reading import TreeReader
from ..model.brain import ACTS, FACTS, NEEDS, WHOLE, Brain
from ..model.errors import UserError, suggestion
from ..model.recipe import Group
from ..model.settings import read_choice, read_list
from . import presets
from .documents import check_header, read_document

VERSION = 1
ROOT_RULE = "main"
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
    document = read_document(path).tables
    check_header(document, "brain", VERSION, str(path))
    faults = [
        f"unknown key '{key}'. {suggestion(key, KEYS)}" for key in document if key not in KEYS
    ]
    needs = []
    for need in read_list(document.get("needs", [])):
        try:
            needs.append(read_choice(need, NEEDS))
        except ValueError as fault:
            faults.append(f"'needs' {fault}")
    rules = document.get("rule")
    if not (isinstance(rules, dict) and ROOT_RULE in rules):
        faults.append(f"needs a table headed [rule.{ROOT_RULE}].")
        rules = {}
    reader = TreeReader("act", "rule", ACTS, FACTS, rules, faults)
    trees = {}
    for name in rules:  # an unused rule is checked too
        reader.nodes = 0
        trees[name] = reader.named(name, "rule")
    brain = Brain("", "", (), trees[ROOT_RULE]) if not faults else None
    if brain and len(brain.acts) > 1 and (whole := sorted(brain.acts & WHOLE)):
        faults.append(f"'{whole[0]}' moves a whole group, so it must be the only act.")
    if faults:
        raise UserError("\n".join(f"{path}: {fault}" for fault in faults))
    return Brain(path.stem, str(document.get("description", "")), tuple(needs), trees[ROOT_RULE])
