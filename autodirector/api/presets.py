"""The preset that a scene uses, with its unsaved changes; and saving and sharing it."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import bpy

from ..blender.records.choices import NON_PRESET_SETTINGS, Choices, read_choices, write_choices
from ..blender.records.film import read_film_record
from ..core.atomic_write import write_text
from ..core.errors import UserError
from ..formats.documents import Document, fold_file_name
from ..formats.presets import library
from ..formats.presets.layers import (
    HEADER,
    PresetLayer,
    as_layer,
    merge_layers,
    parse_layer,
    read_layer,
    read_layers,
    with_bases,
)
from ..formats.presets.library import RECORDED, MissingPreset
from ..formats.presets.reader import build_style
from ..formats.presets.text_editing import BLANK_PRESET, PresetText, inline_bases
from ..formats.records import catch_damage
from ..model.settings import SETTING_FIELDS
from ..model.style import Style
from .arguments import PathName, editable_scene
from .input_files import check_outputs

UNSAVED = "Unsaved changes"
AS_RECORDED = "The recorded preset"


@dataclass(frozen=True)
class Chosen:
    """A scene's preset, not yet checked."""

    name: str
    saved: tuple[PresetLayer, ...]  # from the default up
    edits: PresetLayer
    warnings: tuple[str, ...] = ()

    @property
    def file(self) -> Path | None:
        return self.saved[-1].file

    @property
    def own_file(self) -> Path | None:
        """The file, if it may be changed."""
        return None if not self.file or library.is_shipped(self.file) else self.file

    def style(self) -> Style:
        return build_style(self.saved, self.name, self.edits)


def chosen_preset(scene: Any, choices: Choices, preset: PathName | None = None) -> Chosen:
    """`preset` takes the place of the scene's own, and of the changes made to that."""
    wanted = choices.preset_source if preset is None else str(preset)
    edits = _layer(json.dumps(HEADER | (choices.edits if preset is None else {})), UNSAVED)
    try:
        if not is_recorded(wanted):
            layers = read_layers(wanted)
            return Chosen(Path(layers[-1].document.source).stem, layers, edits)
        missing = ""
    except MissingPreset as fault:
        missing = str(fault)
    film = read_film_record(scene).film
    name = fold_file_name(wanted.strip().replace("\\", "/").rpartition("/")[2])
    if missing and not (film and fold_file_name(film.preset) in (name, name.rpartition(".")[0])):
        raise UserError(missing)
    if not (film and film.preset_record):
        raise UserError(missing or "This scene has no record of a preset. Choose another.")
    record = _layer(film.preset_record, AS_RECORDED)
    if not missing:
        used = {**record.tables, "settings": film.settings}
        return Chosen(film.preset, with_bases(_layer(json.dumps(used), AS_RECORDED)), edits)
    warning = (
        f"The preset '{film.preset}' is missing, or one that it is based on. "
        "Its values were taken from the record in this file."
    )
    return Chosen(film.preset, with_bases(record), edits, (warning,))


def is_recorded(preset: PathName | None) -> bool:
    return str(preset).strip().lower() == RECORDED


@lru_cache(maxsize=16)  # the sidebar asks on every redraw
def _layer(text: str, source: str) -> PresetLayer:
    with catch_damage(source, "Choose another preset"):
        return as_layer(Document(dict(json.loads(text)), source))


def changes(choices: Choices) -> dict[str, Any]:
    """What Save would write, as a preset's tables."""
    settings = {
        key: value for key, value in choices.values.items() if key not in NON_PRESET_SETTINGS
    }
    return choices.edits | ({"settings": settings} if settings else {})


def list_presets() -> dict[str, Path]:
    """Every preset that has a name: those that ship, your own, and your studio's."""
    return library.named_presets()


def save_preset(
    scene: bpy.types.Scene | None = None,
    name: str = "",
    description: str = "",
    *,
    text: str | None = None,
) -> Path:
    """Write the sidebar's changes into the scene's preset, and return its file.

    With a `name`, they make a new preset of your own, based on that one, and the scene takes it.
    `text` stands for what the preset's file holds, when an editor has a later version.
    """
    scene = editable_scene(scene)
    choices = read_choices(scene)
    chosen = _with_text(scene, choices, text)
    if name:
        file = _unused(library.user_preset_file(name))
        if chosen.file is None or text is not None:
            written, bases = inline_bases(_portable(chosen), file), _portable(chosen)
        else:
            written, bases = PresetText(BLANK_PRESET, file), chosen.saved
            base = library.preset_name(chosen.file) or chosen.file.absolute().as_posix()
            written.set(("based_on",), base)
        description = description or f"Based on {chosen.name}"
    elif own := chosen.own_file:
        written, bases = PresetText(chosen.saved[-1].text, own), chosen.saved
    else:
        raise UserError(f"The preset '{chosen.name}' is not a file of yours. Give it a new name.")
    if description:
        written.set(("description",), description)
    _write(written, bases, changes(choices))
    choices.choose(written.file.stem if name else choices.preset)
    write_choices(scene, choices)
    return written.file


def share_preset(scene: bpy.types.Scene | None, path: PathName) -> Path:
    """Write the scene's preset, with its bases and the sidebar's changes, as one file."""
    scene, file = scene or bpy.context.scene, Path(path)
    choices = read_choices(scene)
    layers = _portable(chosen_preset(scene, choices))
    if file.exists() and any(each.file and file.samefile(each.file) for each in layers):
        raise UserError(f"'{file}' is part of the preset that is being shared. Give another name.")
    check_outputs(file)
    _write(inline_bases(layers, file), layers, changes(choices))
    return file


def add_preset(path: PathName) -> str:
    """Copy a preset's file to your own presets, with its bases written in. Returns its name."""
    layers = read_layers(Path(path).absolute())
    file = _unused(library.user_preset_file(Path(layers[-1].document.source).stem))
    alone = len(layers) <= 2 and file.suffix == Path(path).suffix
    _write(PresetText(layers[-1].text, file) if alone else inline_bases(layers, file), layers, {})
    return file.stem


def own_tree(scene: Any, table: str, name: str) -> tuple[Path, int]:
    """The file and line of a tree, which is first copied from the base if it is the base's."""
    chosen, path = chosen_preset(scene, read_choices(scene)), (table, name)
    if not (file := chosen.own_file):
        raise UserError(f"The preset '{chosen.name}' is not a file of yours. Save it as one first.")
    if name not in merge_layers(chosen.saved)[table]:
        raise UserError(f"The preset '{chosen.name}' has no {table} called '{name}'.")
    if path not in chosen.saved[-1].document.lines:
        written = PresetText(chosen.saved[-1].text, file)
        for base in reversed(chosen.saved[:-1]):
            written.adopt(base, path)
        _write(written, chosen.saved, {})
    return file, read_layer(file).document.lines[path]


def _with_text(scene: Any, choices: Choices, text: str | None) -> Chosen:
    if text is None:
        return chosen_preset(scene, choices)
    file = library.locate_preset(choices.preset_source)
    return Chosen(file.stem, with_bases(parse_layer(text, file)), _layer(json.dumps(HEADER), ""))


def _portable(chosen: Chosen) -> tuple[PresetLayer, ...]:
    """A record loses the settings that name this scene's objects, or are not a preset's affair."""
    *bases, top = chosen.saved
    if top.file:
        return chosen.saved
    general = {key for key, spec in SETTING_FIELDS.items() if spec.form not in ("names", "weights")}
    settings = {
        k: v for k, v in top.tables["settings"].items() if k in general - {*NON_PRESET_SETTINGS}
    }
    return (*bases, _layer(json.dumps({**top.tables, "settings": settings}), AS_RECORDED))


def _unused(file: Path) -> Path:
    if fold_file_name(file.stem) in map(fold_file_name, list_presets()):
        raise UserError(f"There is a preset called '{file.stem}' already. Choose another name.")
    return file


def _write(written: PresetText, layers: Sequence[PresetLayer], edits: Mapping[str, Any]) -> None:
    """Nothing is written unless it reads back as these layers, with these edits."""
    if library.is_shipped(written.file):
        raise UserError(f"'{written.file}' is in AutoDirector's folder, which an update replaces.")
    edited = _layer(json.dumps(HEADER | dict(edits)), UNSAVED)
    build_style(layers, edits=edited)
    written.update(edited.tables)
    layer, unsaid = written.layer(), {"description": ""}
    if merge_layers(with_bases(layer)) | unsaid != merge_layers((*layers, edited)) | unsaid:
        raise UserError(f"{written.file}: cannot be changed in its present layout. Use Save As.")
    write_text(written.file, layer.text)
