"""Reads a preset, merged with its bases, into the `Style` that the director uses."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from ...core.behaviour_tree import BehaviourNode
from ...core.errors import raise_faults
from ...core.limits import MAX_PATTERNS, too_many_entries
from ...core.schema import Field, KeyFault, KeyPath, choice, or_unset, prefixed, read_table
from ...model.events import KINDS, SHARED_KINDS
from ...model.patterns import Meaning, Pattern
from ...model.settings import Settings, read_settings, setting_conflicts
from ...model.shots import Setup
from ...model.style import DIRECTOR_FACTS, FACTS, ORDERS, Style
from ..behaviour_trees import TreeReader
from .fields import INTEREST_FIELDS, MEANING_FIELDS, NONE, PATTERN_FIELDS, SETUP_FIELDS
from .inheritance import PresetLayer, layer_that_sets, merge_layers, read_layers
from .library import DEFAULT

ROOT = "main"  # the name of the tree that is run


def load_preset(preset: str | Path = DEFAULT) -> Style:
    return build_style(read_layers(preset))


def build_style(
    layers: Sequence[PresetLayer], name: str = "", edits: PresetLayer | None = None
) -> Style:
    """Merge and parse layers, with unsaved `edits` on top. Names each fault by file and line."""
    source, description = layers[-1].document.source, merge_layers(layers[-1:])["description"]
    layers = (*layers, edits) if edits else layers
    tables = merge_layers(layers) | {"description": description}
    faults = _settings_faults(tables["settings"])
    interest = _read_entry(tables["interest"], INTEREST_FIELDS, ("interest",), faults)
    setups = {
        name: Setup(name, **_read_entry(table, SETUP_FIELDS, ("shot", name), faults))
        for name, table in tables["shot"].items()
    }
    meanings = {
        name: Meaning(**_read_entry(table, MEANING_FIELDS, ("meaning", name), faults))
        for name, table in tables["meaning"].items()
        if _check_name(name, "meaning", faults)
    }
    patterns = _read_patterns(tables["pattern"], meanings, faults)
    facts = [*FACTS, *tables["meaning"], *tables["pattern"]]
    idioms = read_main_tree(TreeReader("shot", "idiom", setups, facts, tables["idiom"]), faults)
    director_reader = TreeReader("camera", "director", ORDERS, DIRECTOR_FACTS, tables["director"])
    director = read_main_tree(director_reader, faults)
    raise_faults([f"{_where(layers, path)}: {cause}" for path, cause in faults])
    about = (name or Path(source).stem, source, description, tables["settings"])
    record = json.dumps(tables, default=str)
    return Style(*about, interest, setups, idioms, director, patterns, meanings, record)


def _where(layers: Sequence[PresetLayer], path: KeyPath) -> str:
    layer = layer_that_sets(layers, path)
    return layer.document.where(*path) if layer.file else layer.document.source


def _read_entry(
    table: Any, keys: Mapping[str, Field], path: tuple[str, ...], faults: list[KeyFault]
) -> dict[str, Any]:
    """The valid values of a table such as [shot.full]. Its faults start with its name."""
    name, found = ".".join(path), list[KeyFault]()
    if not isinstance(table, dict):
        faults.append((path, f"{name}: must be a table, written [{name}]."))
        return {}
    values = read_table(table, keys, path, found)
    faults += prefixed(name, found)
    return dict(values)


def _settings_faults(table: Mapping[str, Any]) -> list[KeyFault]:
    values: dict[str, Any] = {}
    faults = read_settings(table, values)
    for cause in setting_conflicts(Settings(**values)):  # placed at the last key that it names
        faults.append((tuple(key for key in table if key in cause)[-1:], cause))
    return [(("settings", *path), cause) for path, cause in faults]


def _read_patterns(
    tables: Mapping[str, Any], meanings: Mapping[str, Meaning], faults: list[KeyFault]
) -> tuple[Pattern, ...]:
    if len(tables) > MAX_PATTERNS:
        cause = too_many_entries("pattern", len(tables), MAX_PATTERNS)
        faults.append((("pattern", [*tables][-1]), cause))
        return ()
    patterns, keys = [], PATTERN_FIELDS | {"meaning": or_unset(choice(*meanings), NONE, "")}
    for name, table in tables.items():
        if not _check_name(name, "pattern", faults):
            continue
        values = _read_entry(table, keys, ("pattern", name), faults)
        if not values.pop("enabled", True):
            continue
        if "steps" in values:
            values.setdefault("phrase", f"shows {name.replace('_', ' ')}")
            patterns.append(Pattern(name, **values))
        elif isinstance(table, dict) and "steps" not in table:
            faults.append((("pattern", name), f"pattern.{name}: needs 'steps'."))
    return tuple(patterns)


def _check_name(name: str, table: str, faults: list[KeyFault]) -> bool:
    """Whether a pattern or a meaning may have this name, by which idioms test for it."""
    if name in FACTS or (name in KINDS and name not in SHARED_KINDS) or name == NONE:
        cause = "an action or a fact has that name. Choose another."
    elif not re.fullmatch(r"\w+", name):
        cause = "a name is letters, digits and underscores."
    else:
        return True
    faults.append(((table, name), f"{table}.{name}: {cause}"))
    return False


def read_main_tree(reader: TreeReader, faults: list[KeyFault]) -> BehaviourNode:
    """Check all the named behaviour trees of a preset or a brain, and return the main one."""
    trees = {}
    for name in {ROOT: None, **reader.trees}:  # an unused one is checked too
        reader.nodes = 0
        trees[name] = reader.named(name, reader.tree_key)
    faults += [(_node_path(fault.partition(": ")[0]), fault) for fault in reader.faults]
    return trees[ROOT]


def _node_path(place: str) -> KeyPath:
    """The key path for a place in a tree such as "idiom.follow.sequence[2].timer.shot"."""
    words = re.findall(r"[^.\[\]]+", place)
    path: list[str | int] = [*words[:2]]
    for at, word in enumerate(words[2:], 3):
        holds_more = word in ("timer", "counter") and at < len(words)
        path.append(int(word) - 1 if word.isdecimal() else "do" if holds_more else word)
    return tuple(path)
