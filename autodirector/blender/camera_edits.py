"""Finds what the artist has changed on a camera that the director made."""

from __future__ import annotations

from typing import Any

from .baselines import Baseline, Baselines, current_values, edited_paths, is_renamed
from .cameras import MADE

OBJECT, DATA, KEYS, LENS_KEYS = "object", "data", "keys", "lens keys"


def parts_of(camera: Any) -> dict[str, Any]:
    """The object, and those of its data and actions that were made with it."""
    owners = {KEYS: camera, LENS_KEYS: camera.data}
    actions = {
        key: owner.animation_data and owner.animation_data.action for key, owner in owners.items()
    }
    parts = {DATA: camera.data, **actions}
    return {OBJECT: camera} | {key: part for key, part in parts.items() if part and MADE in part}


def by_block(camera: Any, stored: dict[str, Baseline]) -> Baselines:
    return {block: stored[key] for key, block in parts_of(camera).items() if key in stored}


def changed_values(camera: Any, stored: dict[str, Baseline]) -> dict[str, str]:
    """Each path that differs from its baseline, with its value now."""
    baselines, found = by_block(camera, stored), dict[str, str]()
    for block, now in current_values(baselines).items():
        baseline = baselines[block]
        found |= {f"{baseline.key} {p}": now.get(p, "") for p in edited_paths(block, baseline, now)}
        if is_renamed(block, baseline):
            found[f"{baseline.key} name"] = block.name
    return found
