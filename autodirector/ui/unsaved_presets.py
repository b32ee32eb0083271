"""Stashes a preset's unsaved changes when another is chosen, until it is chosen again."""

from __future__ import annotations

import json
from typing import Any

from ..api.presets import unsaved_changes
from ..blender.records.choices import read_choices, write_choices
from ..core.errors import UserError
from ..formats.documents import check_header

KEY = "autodirector_unsaved"
KIND, VERSION = "unsaved changes", 1


def stashed_changes(scene: Any) -> dict[str, dict[str, Any]]:
    """By preset's name: its unsaved changes, as a preset's tables."""
    if (stored := scene.get(KEY)) is None:
        return {}
    source = f"Scene '{scene.name}', property '{KEY}'"
    try:
        check_header(stored, KIND, VERSION, source)
        return {name: dict(tables) for name, tables in json.loads(stored["presets"]).items()}
    except (TypeError, KeyError, AttributeError, ValueError):
        raise UserError(f"{source}: is damaged. Delete that property.") from None


def choose_preset(scene: Any, preset: str) -> None:
    choices, left = read_choices(scene), stashed_changes(scene)
    if preset == choices.preset:
        return
    if unsaved := unsaved_changes(choices):
        left[choices.preset] = unsaved
    choices.choose(preset)
    choices.edits = left.pop(preset, {})
    choices.values |= choices.edits.pop("settings", {})
    write_choices(scene, choices)
    if left:
        scene[KEY] = {"kind": KIND, "version": VERSION, "presets": json.dumps(left)}
    elif KEY in scene:
        del scene[KEY]
