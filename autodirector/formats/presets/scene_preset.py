"""A scene's preset as saved layers plus unsaved changes, and writing those to a file."""

from __future__ import annotations

import json
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

from ...core.atomic_write import write_text
from ...core.errors import UserError
from ...model.settings import SETTING_FIELDS
from ...model.shots import Film
from ...model.style import Style
from ..documents import Document
from ..paths import fold_file_name
from ..records import catch_damage
from . import library
from .inheritance import HEADER, PresetLayer, as_layer, merge_layers, with_bases
from .reader import build_style
from .text_editing import PresetText

UNSAVED = "Unsaved changes"
AS_RECORDED = "The recorded preset"


@dataclass(frozen=True)
class ScenePreset:
    """A scene's preset and its unsaved changes, not yet validated."""

    name: str
    saved: tuple[PresetLayer, ...]  # from the default up
    edits: PresetLayer
    warnings: tuple[str, ...] = ()

    @property
    def file(self) -> Path | None:
        return self.saved[-1].file

    @property
    def own_file(self) -> Path | None:
        """Its file, unless that ships with the add-on."""
        return None if not self.file or library.is_shipped(self.file) else self.file

    def style(self) -> Style:
        return build_style(self.saved, self.name, self.edits)


def edits_layer(edits: Mapping[str, Any]) -> PresetLayer:
    return _json_layer(json.dumps(HEADER | dict(edits)), UNSAVED)


def preset_from_film(
    film: Film | None, wanted: str, missing: str, edits: PresetLayer
) -> ScenePreset:
    """The preset as the film recorded it. `missing` is the error if `wanted` was not found."""
    name = fold_file_name(wanted.strip().replace("\\", "/").rpartition("/")[2])
    if missing and not (film and fold_file_name(film.preset) in (name, name.rpartition(".")[0])):
        raise UserError(missing)
    if not (film and film.preset_record):
        raise UserError(missing or "This scene has no record of a preset. Choose another.")
    record = _json_layer(film.preset_record, AS_RECORDED)
    if not missing:
        used = _json_layer(json.dumps({**record.tables, "settings": film.settings}), AS_RECORDED)
        return ScenePreset(film.preset, with_bases(used), edits)
    warning = (
        f"The preset '{film.preset}' is missing, or one that it is based on. "
        "Its values were taken from the record in this file."
    )
    return ScenePreset(film.preset, with_bases(record), edits, (warning,))


def portable_layers(chosen: ScenePreset, excluded: Collection[str]) -> tuple[PresetLayer, ...]:
    """The saved layers. A recorded preset loses `excluded` and the settings that name objects."""
    *bases, top = chosen.saved
    if top.file:
        return chosen.saved
    general = {key for key, spec in SETTING_FIELDS.items() if spec.form not in ("names", "weights")}
    settings = {k: v for k, v in top.tables["settings"].items() if k in general - {*excluded}}
    return (*bases, _json_layer(json.dumps({**top.tables, "settings": settings}), AS_RECORDED))


def require_unused_name(file: Path) -> Path:
    if fold_file_name(file.stem) in map(fold_file_name, library.named_presets()):
        raise UserError(f"There is a preset called '{file.stem}' already. Choose another name.")
    return file


def write_preset(
    written: PresetText, layers: Sequence[PresetLayer], edits: Mapping[str, Any]
) -> None:
    """Apply the edits and write the file, only if it would read back as `layers` plus `edits`."""
    if library.is_shipped(written.file):
        raise UserError(f"'{written.file}' is in AutoDirector's folder, which an update replaces.")
    edited = edits_layer(edits)
    build_style(layers, edits=edited)
    written.update(edited.tables)
    layer, ignored = written.layer(), {"description": ""}
    if merge_layers(with_bases(layer)) | ignored != merge_layers((*layers, edited)) | ignored:
        raise UserError(f"{written.file}: cannot be changed in its present layout. Use Save As.")
    write_text(written.file, layer.text)


@lru_cache(maxsize=16)  # the sidebar asks on every redraw
def _json_layer(text: str, source: str) -> PresetLayer:
    with catch_damage(source, "Choose another preset"):
        return as_layer(Document(dict(json.loads(text)), source))
