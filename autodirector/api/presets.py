"""Finds, saves and shares the preset that a scene uses."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import bpy

from ..blender.records.film import read_film_record
from ..blender.records.sidebar_choices import (
    NON_PRESET_SETTINGS,
    Choices,
    read_choices,
    write_choices,
)
from ..core.errors import UserError
from ..formats.presets import library, scene_preset
from ..formats.presets.inheritance import (
    merge_layers,
    parse_layer,
    read_layer,
    read_layers,
    with_bases,
)
from ..formats.presets.library import RECORDED, MissingPreset
from ..formats.presets.text_editing import BLANK_PRESET, PresetText, inline_bases
from .arguments import PathName, editable_scene
from .input_files import check_outputs


def chosen_preset(
    scene: Any, choices: Choices, preset: PathName | None = None
) -> scene_preset.ScenePreset:
    """The scene's preset with its unsaved changes, or else `preset` with none."""
    wanted = choices.preset_source if preset is None else str(preset)
    edits = scene_preset.edits_layer(choices.edits if preset is None else {})
    try:
        if not is_recorded(wanted):
            layers = read_layers(wanted)
            return scene_preset.ScenePreset(Path(layers[-1].document.source).stem, layers, edits)
        missing = ""
    except MissingPreset as fault:
        missing = str(fault)
    return scene_preset.preset_from_film(read_film_record(scene).film, wanted, missing, edits)


def is_recorded(preset: PathName | None) -> bool:
    return str(preset).strip().lower() == RECORDED


def unsaved_changes(choices: Choices) -> dict[str, Any]:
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
    chosen = _preset_from_text(scene, choices, text)
    if name:
        file = scene_preset.require_unused_name(library.user_preset_file(name))
        if chosen.file is None or text is not None:
            bases = scene_preset.portable_layers(chosen, NON_PRESET_SETTINGS)
            written = inline_bases(bases, file)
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
    scene_preset.write_preset(written, bases, unsaved_changes(choices))
    choices.choose(written.file.stem if name else choices.preset)
    write_choices(scene, choices)
    return written.file


def share_preset(scene: bpy.types.Scene | None, path: PathName) -> Path:
    """Write the scene's preset, with its bases and the sidebar's changes, as one file."""
    scene, file = scene or bpy.context.scene, Path(path)
    choices = read_choices(scene)
    layers = scene_preset.portable_layers(chosen_preset(scene, choices), NON_PRESET_SETTINGS)
    if file.exists() and any(each.file and file.samefile(each.file) for each in layers):
        raise UserError(f"'{file}' is part of the preset that is being shared. Give another name.")
    check_outputs(file)
    scene_preset.write_preset(inline_bases(layers, file), layers, unsaved_changes(choices))
    return file


def add_preset(path: PathName) -> str:
    """Copy a preset's file to your own presets, with its bases written in. Returns its name."""
    layers = read_layers(Path(path).absolute())
    name = Path(layers[-1].document.source).stem
    file = scene_preset.require_unused_name(library.user_preset_file(name))
    alone = len(layers) <= 2 and file.suffix == Path(path).suffix
    written = PresetText(layers[-1].text, file) if alone else inline_bases(layers, file)
    scene_preset.write_preset(written, layers, {})
    return file.stem


def editable_tree(scene: Any, table: str, name: str) -> tuple[Path, int]:
    """The file and line of a behaviour tree, first copied into the preset if it is inherited."""
    chosen, path = chosen_preset(scene, read_choices(scene)), (table, name)
    if not (file := chosen.own_file):
        raise UserError(f"The preset '{chosen.name}' is not a file of yours. Save it as one first.")
    if name not in merge_layers(chosen.saved)[table]:
        raise UserError(f"The preset '{chosen.name}' has no {table} called '{name}'.")
    if path not in chosen.saved[-1].document.lines:
        written = PresetText(chosen.saved[-1].text, file)
        for base in reversed(chosen.saved[:-1]):
            written.adopt(base, path)
        scene_preset.write_preset(written, chosen.saved, {})
    return file, read_layer(file).document.lines[path]


def _preset_from_text(scene: Any, choices: Choices, text: str | None) -> scene_preset.ScenePreset:
    if text is None:
        return chosen_preset(scene, choices)
    file = library.locate_preset(choices.preset_source)
    layers = with_bases(parse_layer(text, file))
    return scene_preset.ScenePreset(file.stem, layers, scene_preset.edits_layer({}))
