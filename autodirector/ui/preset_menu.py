"""The Preset menu: the chosen preset's values, and the unsaved changes of those chosen before."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

from ..api.presets import chosen_preset, is_recorded, unsaved_changes
from ..blender.records.film import FILM_KEY
from ..blender.records.sidebar_choices import Choices, read_choices, write_choices
from ..core.errors import UserError
from ..formats.documents import check_header
from ..formats.paths import fold_file_name
from ..formats.presets.inheritance import merge_layers, read_layer, read_layers
from ..formats.presets.library import DEFAULT, RECORDED, built_in, named_presets, user_preset_folder
from ..formats.presets.scene_preset import ScenePreset
from ..model.settings import Settings, resolve_settings

OWN_FILE = "FILE"
EnumItem = tuple[str, str, str, int]
STASH_KEY = "autodirector_unsaved"
STASH_KIND, STASH_VERSION = "unsaved changes", 1


@dataclass(frozen=True)
class ShownPreset:
    """A preset as the sidebar shows it. One that cannot be read has the default's values."""

    chosen: ScenePreset | None
    tables: Mapping[str, Any]  # merged, with the unsaved changes
    settings: Settings
    fault: str


_last: dict[tuple[str, str], tuple[list[Any], ShownPreset]] = {}


def shown_preset(scene: Any, choices: Choices) -> ShownPreset:
    """The scene's preset, cached until one of its files changes, since every redraw asks."""
    key = choices.preset_source, repr(choices.edits)
    if key in _last and _last[key][0] == _stamps(_last[key][1]):
        return _last[key][1]
    _last.clear()
    if (shown := _read(scene, choices)).chosen and shown.chosen.file:
        _last[key] = _stamps(shown), shown
    return shown


def _stamps(shown: ShownPreset) -> list[Any]:
    files = [layer.file for layer in shown.chosen.saved if layer.file] if shown.chosen else []
    stamps: list[Any] = [user_preset_folder()]
    with suppress(OSError):
        for status in map(Path.stat, files):
            stamps.append((status.st_mtime_ns, status.st_size, status.st_ino))
    return stamps


def _read(scene: Any, choices: Choices) -> ShownPreset:
    try:
        chosen = chosen_preset(scene, choices)
    except UserError as fault:
        return ShownPreset(None, merge_layers(read_layers(DEFAULT)), Settings(), str(fault))
    return _checked(chosen)


@lru_cache(maxsize=8)
def _checked(chosen: ScenePreset) -> ShownPreset:
    tables, settings = merge_layers((*chosen.saved, chosen.edits)), Settings()
    try:
        settings = resolve_settings((chosen.name, tables["settings"]))
        chosen.style()
    except UserError as fault:
        message = str(fault)
        for file in (layer.file for layer in chosen.saved if layer.file):
            message = message.replace(str(file), file.name)
        return ShownPreset(chosen, tables, settings, message)
    return ShownPreset(chosen, tables, settings, "")


@cache
def keep_alive(items: tuple[EnumItem, ...]) -> tuple[EnumItem, ...]:
    """Keep a dynamic enum's items, whose texts Blender reads after Python would have freed them."""
    return items


def is_path(preset: str) -> bool:
    return not preset or bool(re.search(r"[/\\]|\.(toml|json)$", preset, re.IGNORECASE))


def menu_names(scene: Any, preset: str) -> list[str]:
    """The presets' names in the menu's order. The last is empty, and stands for a file."""
    names = list(named_presets())
    if FILM_KEY in scene or is_recorded(preset):
        names.append(RECORDED)
    if not is_path(preset) and fold_file_name(preset) not in map(fold_file_name, names):
        names.append(preset)
    return [*names, ""]


def menu_number(scene: Any, preset: str) -> int:
    names = [fold_file_name(name) for name in menu_names(scene, preset)]
    return names.index("" if is_path(preset) else fold_file_name(preset))


def menu_items(scene: Any, preset: str) -> tuple[EnumItem, ...]:
    files, rows = named_presets(), []
    for name in menu_names(scene, preset):
        if name in files:
            rows.append((name, name.title() if name in built_in() else name, _about(files[name])))
        elif name == RECORDED:
            rows.append((name, "As Last Directed", "The values that are recorded in this file"))
        elif name:
            rows.append((name, f"{name} (missing)", "This preset is not on this computer"))
        else:
            rows.append((OWN_FILE, "From File", "A preset in any folder"))
    return keep_alive(tuple((*row, number) for number, row in enumerate(rows)))


def _about(file: Path) -> str:
    with suppress(UserError):
        return str(read_layer(file).tables.get("description") or "A preset of your own")
    return "This preset has a fault. Choose it to see which"


def stashed_changes(scene: Any) -> dict[str, dict[str, Any]]:
    """By preset's name: its unsaved changes, as a preset's tables."""
    if (stored := scene.get(STASH_KEY)) is None:
        return {}
    source = f"Scene '{scene.name}', property '{STASH_KEY}'"
    try:
        check_header(stored, STASH_KIND, STASH_VERSION, source)
        return {name: dict(tables) for name, tables in json.loads(stored["presets"]).items()}
    except (TypeError, KeyError, AttributeError, ValueError):
        raise UserError(f"{source}: is damaged. Delete that property.") from None


def choose_preset(scene: Any, preset: str) -> None:
    """Change preset. The last one's unsaved changes are stashed until it is chosen again."""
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
        presets = json.dumps(left)
        scene[STASH_KEY] = {"kind": STASH_KIND, "version": STASH_VERSION, "presets": presets}
    elif STASH_KEY in scene:
        del scene[STASH_KEY]
