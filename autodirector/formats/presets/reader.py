"""Presets: TOML files of settings, interest, shots, idioms and patterns, each based on another."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ...core.behaviour_tree import BehaviourNode
from ...core.errors import UserError, raise_faults
from ...core.schema import read_choice, read_number
from ...model.events import KINDS
from ...model.settings import resolve_settings
from ...model.shots import ANGLES, CASTS, DIRECTIONS, MOVES, SIZES, Setup
from ...model.style import DIRECTOR_FACTS, FACTS, ORDERS, Style
from ..behaviour_trees import TreeReader
from ..source_lines import KeyPath
from ..tables import Fault, Readers, read_choices, read_flag, read_table, unless
from .layers import PresetLayer, author_of, merge_layers, read_layers
from .library import DEFAULT
from .patterns import read_meanings, read_patterns

ROOT = "main"
INTEREST_READERS: Readers = dict.fromkeys(KINDS, lambda value: read_number(value, 0, 10))
SHOT_READERS: Readers = {
    "size": lambda value: read_choice(value, SIZES),
    "cast": lambda value: read_choice(value, CASTS),
    "angle": lambda value: read_choice(value, tuple(ANGLES)),
    "directions": lambda value: read_choices(value, tuple(DIRECTIONS)),
    "moves": lambda value: read_choices(value, MOVES),
    "lens_mm": unless("auto", None, lambda value: read_number(value, 4, 2000)),
    "fstop": unless("auto", None, lambda value: read_number(value, 0.5, 64)),
    "waits": read_flag,
}


def load_preset(preset: str | Path = DEFAULT) -> Style:
    return build_style(read_layers(preset))


def build_style(
    layers: Sequence[PresetLayer], name: str = "", edits: PresetLayer | None = None
) -> Style:
    """Names every fault, each by the file and the line that it comes from."""
    source, description = layers[-1].document.source, merge_layers(layers[-1:])["description"]
    layers = (*layers, edits) if edits else layers
    tables = merge_layers(layers) | {"description": description}
    faults = _settings_faults(tables["settings"])
    interest = read_table(tables["interest"], INTEREST_READERS, ("interest",), faults)
    setups = {
        name: Setup(name, **read_table(table, SHOT_READERS, ("shot", name), faults))
        for name, table in tables["shot"].items()
    }
    meanings = read_meanings(tables["meaning"], faults)
    patterns = read_patterns(tables["pattern"], meanings, faults)
    facts = [*FACTS, *tables["meaning"], *tables["pattern"]]
    idioms = main_tree(TreeReader("shot", "idiom", setups, facts, tables["idiom"]), faults)
    director = main_tree(
        TreeReader("camera", "director", ORDERS, DIRECTOR_FACTS, tables["director"]), faults
    )
    raise_faults([f"{_place(author_of(layers, path), path)}: {cause}" for path, cause in faults])
    about = (name or Path(source).stem, source, description, tables["settings"])
    record = json.dumps(tables, default=str)
    return Style(*about, interest, setups, idioms, director, patterns, meanings, record)


def _place(layer: PresetLayer, path: KeyPath) -> str:
    return layer.document.where(*path) if layer.file else layer.document.source


def _settings_faults(settings: dict[str, Any]) -> list[Fault]:
    try:
        resolve_settings(*((f"{at}", {key: settings[key]}) for at, key in enumerate(settings)))
    except UserError as fault:
        keys, faults = list(settings), list[Fault]()
        for line in str(fault).splitlines():
            if one := re.match(r"(\d+): (.*)", line):
                faults.append((("settings", keys[int(one[1])]), one[2]))
            else:  # two settings are at odds
                faults.append((("settings", *[key for key in keys if key in line][-1:]), line))
        return faults
    return []


def main_tree(reader: TreeReader, faults: list[Fault]) -> BehaviourNode:
    """Brains have theirs read this way too."""
    trees = {}
    for name in {ROOT: None, **reader.trees}:  # an unused one is checked too
        reader.nodes = 0
        trees[name] = reader.named(name, reader.tree_key)
    faults += [(_node_path(fault.partition(": ")[0]), fault) for fault in reader.faults]
    return trees[ROOT]


def _node_path(place: str) -> KeyPath:
    """The keys that lead to a place such as idiom.follow.sequence[2].timer.shot"""
    words = re.findall(r"[^.\[\]]+", place)
    path: list[str | int] = [*words[:2]]
    for at, word in enumerate(words[2:], 3):
        holds_more = word in ("timer", "counter") and at < len(words)
        path.append(int(word) - 1 if word.isdecimal() else "do" if holds_more else word)
    return tuple(path)
