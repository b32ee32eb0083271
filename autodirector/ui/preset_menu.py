"""The Preset menu, and the chosen preset's values as the sidebar shows them."""

from __future__ import annotations

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

from ..api.presets import Chosen, chosen_preset, is_recorded
from ..blender.choices import Choices
from ..blender.film_record import KEY
from ..formats.documents import alike
from ..formats.preset_layers import Layer, merge, read_layer, read_layers
from ..formats.preset_shelf import DEFAULT, RECORDED, built_in, own_folder, shelf
from ..model.errors import UserError
from ..model.settings import Settings, resolve

OWN_FILE = "FILE"
Item = tuple[str, str, str, int]


@dataclass(frozen=True)
class Shown:
    """Drawing must not fail, so a preset that cannot be read shows the default's values."""

    chosen: Chosen | None
    tables: Mapping[str, Any]  # merged, with the unsaved changes
    settings: Settings
    fault: str


_last: dict[tuple[str, str], tuple[list[Any], Shown]] = {}


def shown_preset(scene: Any, choices: Choices) -> Shown:
    """Every property asks on every redraw, so the answer stands until one of its files changes."""
    key = choices.preset_source, repr(choices.edits)
    if key in _last and _last[key][0] == _stamps(_last[key][1]):
        return _last[key][1]
    _last.clear()
    if (shown := _read(scene, choices)).chosen and shown.chosen.file:
        _last[key] = _stamps(shown), shown
    return shown


def _stamps(shown: Shown) -> list[Any]:
    files = [layer.file for layer in shown.chosen.saved if layer.file] if shown.chosen else []
    stamps: list[Any] = [own_folder()]
    with suppress(OSError):
        for status in map(Path.stat, files):
            stamps.append((status.st_mtime_ns, status.st_size, status.st_ino))
    return stamps


def _read(scene: Any, choices: Choices) -> Shown:
    try:
        chosen = chosen_preset(scene, choices)
    except UserError as fault:
        return Shown(None, merge(read_layers(DEFAULT)), Settings(), str(fault))
    return _checked(chosen)


@lru_cache(maxsize=8)
def _checked(chosen: Chosen) -> Shown:
    tables, settings = merge((*chosen.saved, chosen.edits)), Settings()
    try:
        settings = resolve((chosen.name, tables["settings"]))
        chosen.style()
    except UserError as fault:
        return Shown(chosen, tables, settings, _without_folders(str(fault), chosen.saved))
    return Shown(chosen, tables, settings, "")


def _without_folders(message: str, layers: tuple[Layer, ...]) -> str:
    for file in (layer.file for layer in layers if layer.file):
        message = message.replace(str(file), file.name)
    return message


@cache
def kept(items: tuple[Item, ...]) -> tuple[Item, ...]:
    """Blender reads the texts of a changing menu after Python would have freed them."""
    return items


def _is_path(preset: str) -> bool:
    return not preset or bool(re.search(r"[/\\]|\.(toml|json)$", preset, re.IGNORECASE))


def menu_names(scene: Any, preset: str) -> list[str]:
    """In the menu's order. The last, which is empty, stands for a file."""
    names = list(shelf())
    if KEY in scene or is_recorded(preset):
        names.append(RECORDED)
    if not _is_path(preset) and alike(preset) not in map(alike, names):
        names.append(preset)
    return [*names, ""]


def menu_number(scene: Any, preset: str) -> int:
    names = [alike(name) for name in menu_names(scene, preset)]
    return names.index("" if _is_path(preset) else alike(preset))


def menu_items(scene: Any, preset: str) -> tuple[Item, ...]:
    files, rows = shelf(), []
    for name in menu_names(scene, preset):
        if name in files:
            rows.append((name, name.title() if name in built_in() else name, _about(files[name])))
        elif name == RECORDED:
            rows.append((name, "As Last Directed", "The values that are recorded in this file"))
        elif name:
            rows.append((name, f"{name} (missing)", "This preset is not on this computer"))
        else:
            rows.append((OWN_FILE, "From File", "A preset in any folder"))
    return kept(tuple((*row, number) for number, row in enumerate(rows)))


def path_of(preset: str) -> str:
    return preset if _is_path(preset) else ""


def _about(file: Path) -> str:
    with suppress(UserError):
        return str(read_layer(file).tables.get("description") or "A preset of your own")
    return "This preset has a fault. Choose it to see which"
