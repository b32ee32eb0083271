"""The values that the editor shows, and its changes, which the scene keeps until Save."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ...blender.records.choices import read_choices, write_choices
from ...formats.presets.layers import merge_layers
from ..preset_menu import ShownPreset, shown_preset
from ..sidebar_properties import shown_choices

PICKED = "autodirector_picked"
KeyPath = tuple[str, ...]


def edited_preset(scene: Any) -> ShownPreset:
    return shown_preset(scene, shown_choices(scene))


def selected_entry(scene: Any, table: str) -> str:
    """The name of the shot, pattern or meaning that is on show."""
    names, name = edited_preset(scene).tables[table], scene.get(PICKED, {}).get(table)
    return str(name if name in names else next(iter(names), ""))


def select_entry(scene: Any, table: str, name: str) -> None:
    scene[PICKED] = {**scene.get(PICKED, {}), table: name}


def _at(tables: Any, path: KeyPath) -> Any:
    for key in path:
        tables = tables.get(key) if isinstance(tables, Mapping) else None
    return tables


def value_at(scene: Any, path: KeyPath) -> Any:
    """The value at this path of the merged preset, as it is written, or None."""
    return _at(edited_preset(scene).tables, path)


def set_value(scene: Any, path: KeyPath, value: Any, default: Any = None) -> None:
    """Store an unsaved change, or drop it if the value equals the saved preset's."""
    choices, chosen = read_choices(scene), edited_preset(scene).chosen
    holder = choices.edits
    for key in path[:-1]:
        holder = holder.setdefault(key, {})
    holder[path[-1]] = value
    saved = merge_layers(chosen.saved) if chosen else {}
    before = _at(saved, path)
    if value == (default if before is None else before):
        while path and _at(saved, path[:-1]) is not None:
            del (holder := _at(choices.edits, path[:-1]))[path[-1]]
            path = () if holder else path[:-1]
    write_choices(scene, choices)


def revert_entry(scene: Any, table: str, name: str) -> None:
    choices = read_choices(scene)
    choices.edits.get(table, {}).pop(name, None)
    choices.edits = {key: each for key, each in choices.edits.items() if each}
    write_choices(scene, choices)


def pattern_steps(scene: Any) -> list[dict[str, Any]]:
    """Copies of the steps of the pattern that is on show."""
    steps = value_at(scene, ("pattern", selected_entry(scene, "pattern"), "steps"))
    return [dict(s) for s in steps if isinstance(s, Mapping)] if isinstance(steps, list) else []


def set_pattern_steps(scene: Any, steps: list[dict[str, Any]]) -> None:
    set_value(scene, ("pattern", selected_entry(scene, "pattern"), "steps"), steps)
