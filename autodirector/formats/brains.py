"""Brains: TOML files that each hold a behaviour tree for the agents of a crowd."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from ..core.errors import UserError, raise_faults, suggestion
from ..core.schema import UNPARSED, KeyFault, read_choice, read_list, read_table, some_of
from ..model.brain import ACTS, FACTS, GROUP_ACTS, NEEDS, Brain
from ..model.recipe import AgentGroup
from .behaviour_trees import WAIT, TreeReader
from .documents import check_header, read_document
from .presets.library import PRESET_FOLDER
from .presets.reader import ROOT, read_main_tree

VERSION = 1
BRAIN_FIELDS = dict.fromkeys(("kind", "version", "description", "rule"), UNPARSED)
BRAIN_FIELDS["needs"] = replace(
    some_of(*NEEDS), read=lambda value: tuple(read_choice(each, NEEDS) for each in read_list(value))
)


def built_in_brains() -> dict[str, Path]:
    """The brains that ship, by name."""
    return {path.stem: path for path in sorted(PRESET_FOLDER.glob("crowd/*.toml"))}


def load_brains(groups: Iterable[AgentGroup]) -> dict[str, Brain]:
    """Each group's brain, by the group's name."""
    return {group.name: load_brain(group.behaviour) for group in groups}


def load_brain(behaviour: str | Path) -> Brain:
    """Read a built-in brain, given its name as text, or a file, given a `Path`."""
    path = behaviour if isinstance(behaviour, Path) else built_in_brains().get(behaviour)
    if path is None:
        hint = suggestion(str(behaviour), built_in_brains())
        raise UserError(f"Unknown behaviour '{behaviour}'. {hint} Or give a .toml file's path.")
    document = read_document(path)
    check_header(document.tables, "brain", VERSION, str(path))
    faults: list[KeyFault] = []
    values = read_table(document.tables, BRAIN_FIELDS, (), faults)
    rules = values.get("rule")
    if isinstance(rules, dict) and ROOT in rules:
        tree = read_main_tree(TreeReader("act", "rule", ACTS, FACTS, rules), faults)
    else:
        tree = WAIT
        faults.append((("rule",), f"needs a table headed [rule.{ROOT}]."))
    brain = Brain(path.stem, str(values.get("description", "")), values.get("needs", ()), tree)
    if len(brain.acts) > 1 and (group_acts := sorted(brain.acts & GROUP_ACTS)):
        cause = f"'{group_acts[0]}' moves a whole group, so it must be the only act."
        faults.append((("rule",), cause))
    raise_faults(document.locate(faults))
    return brain
