"""Preset inheritance: each file is a layer over the preset that it is `based_on`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

from ...core.errors import UserError, raise_faults, suggestion
from ...core.limits import MAX_BASES
from ...core.names import fold_key
from ...core.schema import KeyPath
from ..documents import Document, check_header, parse_document, read_text_file
from .library import DEFAULT, built_in, locate_preset

VERSION = 1
HEADER = {"kind": "preset", "version": VERSION}
VALUE_TABLES = ("settings", "interest")
ENTRIES = ("shot", "pattern", "meaning")  # named tables, each laid over its base's key by key
TREES = ("idiom", "director")  # named tables, each in place of its base's
TABLES = (*VALUE_TABLES, *ENTRIES, *TREES)
KEYS = (*HEADER, "description", "based_on", *TABLES)
NAMING_KEYS = ("shot", "camera", *TREES)  # the keys by which a tree names something


@dataclass(frozen=True, eq=False)
class PresetLayer:
    """One preset file, before it is merged with its bases."""

    document: Document  # with its keys folded
    file: Path | None = None
    text: str = ""

    @property
    def tables(self) -> Mapping[str, Any]:
        return self.document.tables


def fold_path(path: KeyPath) -> KeyPath:
    """`fold_key` on each key of a path, except for objects' names under `weights`."""
    folded: list[str | int] = []
    for key in path:
        if isinstance(key, int) or folded == ["settings", "weights"]:
            folded.append(key)
        elif folded == ["settings"] and "." in key:
            folded.append(f"{fold_key(key.partition('.')[0])}.{key.partition('.')[2]}")
        else:
            folded.append(fold_key(key))
    return tuple(folded)


def as_layer(document: Document, file: Path | None = None, text: str = "") -> PresetLayer:
    """Fold a document's keys, and check its header and top-level keys."""
    faults: list[str] = []
    tables = _fold_keys(document.tables, (), document, faults)
    check_header(tables, "preset", VERSION, document.source)
    lines = {fold_path(path): line for path, line in document.lines.items()}
    document = Document(tables, document.source, lines)
    for key, value in tables.items():
        if key not in KEYS:
            hint = f"{suggestion(key, KEYS)} Settings go under [settings]."
            faults.append(f"{document.where(key)}: unknown key '{key}'. {hint}")
        elif key in TABLES and not isinstance(value, dict):
            faults.append(f"{document.where(key)}: '{key}' must be a table, written [{key}].")
    raise_faults(faults)
    for name, value in tables.get("pattern", {}).items():
        if value is False:
            tables["pattern"][name] = {"enabled": False}
    return PresetLayer(document, file, text)


def _fold_keys(value: Any, path: KeyPath, document: Document, faults: list[str]) -> Any:
    if isinstance(value, list):
        return [_fold_keys(each, (*path, at), document, faults) for at, each in enumerate(value)]
    if not isinstance(value, Mapping):
        in_tree = len(path) > 2 and fold_path(path)[0] in TREES
        is_name = in_tree and fold_key(str(path[-1])) in NAMING_KEYS
        return fold_key(value) if is_name and isinstance(value, str) else value
    table: dict[Any, Any] = {}
    for written, each in value.items():
        key = fold_path((*path, written))[-1]
        each = _fold_keys(each, (*path, written), document, faults)
        earlier = table.get(key, {})
        if isinstance(each, dict) and isinstance(earlier, dict) and not earlier.keys() & each:
            each = earlier | each  # as of [Shot.one] and [shot.two]
        elif key in table:
            faults.append(f"{document.where(*path, written)}: '{key}' is given twice. Remove one.")
        table[key] = each
    return table


def parse_layer(text: str, file: Path) -> PresetLayer:
    return as_layer(parse_document(text, str(file)), file, text)


@lru_cache(maxsize=64)  # the sidebar asks on every redraw
def _parse_cached(text: str, file: Path) -> PresetLayer | str:
    try:
        return parse_layer(text, file)
    except UserError as fault:
        return str(fault)


def read_layer(file: Path) -> PresetLayer:
    if isinstance(layer := _parse_cached(read_text_file(file), file), str):
        raise UserError(layer)
    return layer


def with_bases(layer: PresetLayer) -> tuple[PresetLayer, ...]:
    """The chain of layers from the default preset, the base of all, up to this one."""
    layers, root = [layer], built_in()[DEFAULT]
    while layer.file is None or layer.file.resolve() != root.resolve():
        place = layer.document.where("based_on")
        beside = layer.file.parent if layer.file else Path()
        try:
            file = locate_preset(str(layer.tables.get("based_on") or DEFAULT), beside)
        except UserError as fault:
            raise type(fault)(f"{place}: 'based_on': {fault}") from None
        if file.resolve() in [each.file.resolve() for each in layers if each.file]:
            raise UserError(f"{place}: the preset is based on itself. Change a 'based_on'.")
        if len(layers) > MAX_BASES:
            raise UserError(f"{place}: 'based_on' leads through more than {MAX_BASES} presets.")
        layers.append(layer := read_layer(file))
    return tuple(reversed(layers))


def read_layers(preset: str | Path) -> tuple[PresetLayer, ...]:
    return with_bases(read_layer(locate_preset(preset)))


def merge_layers(layers: Sequence[PresetLayer]) -> dict[str, Any]:
    """The tables of one preset that is equivalent to these layers, later ones winning."""
    merged: dict[str, Any] = {table: {} for table in TABLES}
    for layer in layers:
        for table in TABLES:
            for name, value in layer.tables.get(table, {}).items():
                base = merged[table].get(name)
                by_key = table in ENTRIES and isinstance(base, dict) and isinstance(value, dict)
                merged[table][name] = base | value if by_key else value
    return {**HEADER, "description": str(layers[-1].tables.get("description", "")), **merged}


def layer_that_sets(layers: Sequence[PresetLayer], path: KeyPath) -> PresetLayer:
    """The topmost layer that has this key, or else the most of its path."""

    def depth(layer: PresetLayer) -> int:
        holder: Any = layer.tables
        keys = path[: 3 if path[0] in ENTRIES else 2]
        for found, key in enumerate(keys):
            if not isinstance(holder, Mapping) or key not in holder:
                return found
            holder = holder[key]
        return len(keys)

    return max(reversed(layers), key=depth)
