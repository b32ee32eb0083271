"""Changes a preset's text, and keeps its comments and its layout.

The text is cut into sections at its headers, so that a comment stays with the table below it.
tomlkit makes the changes within a section.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from itertools import pairwise
from pathlib import Path
from typing import Any

from ...core.errors import UserError
from ...core.schema import KeyPath
from ..documents import parse_document
from .inheritance import ENTRIES, TABLES, TREES, PresetLayer, fold_path, merge_layers, parse_layer

Keys = tuple[str, ...]
BLANK_PRESET = 'kind = "preset"\nversion = 1\n'
MAX_LIST_COLUMNS = 80


def why_saving_is_unavailable() -> str:
    """A reason, or empty text. Blender with a bare checkout has no tomlkit."""
    missing = find_spec("tomlkit") is None
    return "Saving needs tomlkit. Install the extension's zip, which has it" if missing else ""


def _tomlkit() -> Any:
    if reason := why_saving_is_unavailable():
        raise UserError(f"{reason}.")
    import tomlkit

    return tomlkit


@dataclass
class _TomlSection:
    header: KeyPath
    body: str  # from the comments just above the header, to the last value
    tail: str = "\n"  # the comments and blank lines after that


def _sections(text: str, source: str) -> list[_TomlSection]:
    lines = re.split(r"\r\n|\r|\n", text.removeprefix("\ufeff").rstrip())
    starts: dict[int, KeyPath] = {}
    for line, header in parse_document(text, source).headers.items():
        while line > 1 and lines[line - 2].lstrip().startswith("#"):
            line -= 1
        starts[line - 1] = fold_path(header)
    sections = []
    for start, stop in pairwise(sorted({0, *starts, len(lines)})):
        end = stop
        while end > start and lines[end - 1].strip()[:1] in ("", "#"):
            end -= 1
        body = "".join(f"{line}\n" for line in lines[start:end])
        tail = "".join(f"{line}\n" for line in lines[end:stop])
        sections.append(_TomlSection(starts.get(start, ()), body, tail))
    return sections


class PresetText:
    """A preset's TOML text, which can be edited key by key."""

    def __init__(self, text: str, file: Path) -> None:
        if text.lstrip().startswith("{"):
            raise UserError(f"{file}: is JSON, and presets are saved as TOML. Use Save As.")
        self.file, self.sections = file, _sections(text, str(file))
        self.ending = "\r\n" if "\r\n" in text else "\n"

    def layer(self) -> PresetLayer:
        text = "".join(section.body + section.tail for section in self.sections).rstrip() + "\n"
        return parse_layer(text.replace("\n", self.ending), self.file)

    def set(self, path: Keys, value: Any, comment: str = "") -> None:
        """Set the value at a path of keys. `comment` goes at the end of a new line."""
        section = self._section_for(path)
        # A value that was written as tables of its own now goes on a line.
        for other in [s for s in self.sections if s.header[: len(path)] == path]:
            section.tail += "".join(re.findall(r"(?m)^\s*#.*\n", other.body + other.tail))
            self.sections.remove(other)
        parsed = _tomlkit().parse(section.body)
        holder, depth = _descend(parsed, path[:-1])
        for key in reversed(path[depth + 1 :]):
            value = {key: value}
        key = _written_key(holder, path[: depth + 1]) or path[depth]
        if holder.get(key) is False and isinstance(value, Mapping):
            value = {"enabled": False, **value}
        _assign(holder, key, value)
        if comment and depth == len(section.header):
            holder.item(key).comment(comment)
        section.body = parsed.as_string()

    def remove(self, key: str) -> None:
        """Remove a top-level key. A comment on its line stays."""
        parsed = _tomlkit().parse(self.sections[0].body)
        if written := _written_key(parsed, (key,)):
            if comment := parsed.item(written).trivia.comment:
                self.sections[0].tail = f"{comment}\n{self.sections[0].tail}"
            del parsed[written]
            self.sections[0].body = parsed.as_string()

    def update(self, tables: Mapping[str, Any]) -> None:
        for path, value in _leaves(tables):
            self.set(path, value)

    def adopt(self, base: PresetLayer, only: Keys = ()) -> None:
        """Copy the base's values that this text lacks, with their comments."""
        own = dict(_leaves(self.layer().tables))
        theirs = _sections(base.text, base.document.source) if base.text else []
        wanted: dict[Keys, dict[Keys, Any]] = {}
        for path, value in _leaves(base.tables):
            if path not in own and path[: len(only)] == only:
                table = path[:2] if path[0] in (*ENTRIES, *TREES) else path[:1]
                wanted.setdefault(table, {})[path] = value
        for table, values in wanted.items():
            found = [section for section in theirs if section.header[: len(table)] == table]
            is_new = not any(path[: len(table)] == table for path in own)
            if is_new and found and found[0].header == table and not self._defining_section(table):
                for section in found:
                    self._append(section)
                continue
            for path, value in values.items():
                if isinstance(value, Mapping) and not self._defining_section(path):
                    for key, each in value.items():
                        self.set((*path, key), each)
                else:
                    self.set(path, value, _line_comment(found, path))

    def _defining_section(self, table: Keys) -> _TomlSection | None:
        """The section that defines a table, or holds an inline table that encloses it."""
        if own := next((section for section in self.sections if section.header == table), None):
            return own
        for section in self.sections:
            if section.header == table[: len(section.header)]:
                holder, depth = _descend(_tomlkit().parse(section.body), table)
                is_inline = isinstance(holder, _tomlkit().items.InlineTable)
                if depth == len(table) or is_inline or _written_key(holder, table[: depth + 1]):
                    return section
        return None

    def _section_for(self, path: Keys) -> _TomlSection:
        if holder := self._defining_section(path[:-1]):
            return holder
        header = ".".join(_tomlkit().key(key).as_string() for key in path[:-1])
        return self._append(_TomlSection(path[:-1], f"[{header}]\n"))

    def _append(self, section: _TomlSection) -> _TomlSection:
        """Insert a section after the last with the same top-level key, or else at the end."""
        siblings = [at for at, s in enumerate(self.sections) if s.header[:1] == section.header[:1]]
        at = siblings[-1] if siblings else len(self.sections) - 1
        before = self.sections[at]
        tail, before.tail = before.tail if siblings else "", "" if siblings else before.tail
        before.tail += "" if (before.body + before.tail).endswith("\n\n") else "\n"
        self.sections.insert(at + 1, _TomlSection(section.header, section.body, tail))
        return self.sections[at + 1]


def inline_bases(layers: Sequence[PresetLayer], file: Path) -> PresetText:
    """The last layer's text, with everything that it inherits written into it."""
    top = layers[-1]
    keeps_text = bool(top.text) and not top.text.lstrip().startswith("{")
    text = PresetText(top.text if keeps_text else BLANK_PRESET, file)
    text.remove("based_on")
    if not keeps_text:
        text.set(("description",), merge_layers(layers)["description"])
    for layer in reversed(layers):
        text.adopt(layer)
    return text


def _leaves(tables: Mapping[str, Any]) -> Iterator[tuple[Keys, Any]]:
    """Yield (path, value) for each value that overrides that of a base as a whole."""
    for table in TABLES:
        for name, value in tables.get(table, {}).items():
            if table in ENTRIES and isinstance(value, Mapping) and value:
                yield from (((table, name, key), each) for key, each in value.items())
            else:
                yield (table, name), value


def _written_key(holder: Mapping[str, Any], path: Keys) -> str | None:
    """The last key of a path, as the text has it."""
    return next((key for key in holder if fold_path((*path[:-1], key)) == path), None)


def _descend(parsed: Any, path: Keys) -> tuple[Any, int]:
    """The deepest table that exists along a path, and its depth."""
    for depth in range(len(path)):
        key = _written_key(parsed, path[: depth + 1])
        if key is None or not isinstance(parsed[key], Mapping):
            return parsed, depth
        parsed = parsed[key]
    return parsed, len(path)


def _line_comment(sections: Sequence[_TomlSection], path: Keys) -> str:
    for section in sections:
        if section.header == path[:-1]:
            holder, _ = _descend(_tomlkit().parse(section.body), path[:-1])
            if key := _written_key(holder, path):
                return str(holder.item(key).trivia.comment).lstrip("# ")
    return ""


def _assign(holder: Any, key: Any, value: Any) -> None:
    """Set a value. A list of several lines is changed in place, to keep its comments."""
    old = holder[key] if isinstance(holder, list) or key in holder else None
    if old == value and isinstance(old, bool) == isinstance(value, bool):
        return
    if isinstance(old, list) and isinstance(value, list) and "\n" in holder[key].as_string():
        for at, each in enumerate(value):
            if at < len(old):
                _assign(old, at, each)
            else:
                old.append(_item(each))
        while len(old) > len(value):
            old.pop()
    else:
        holder[key] = _item(value)


def _item(value: Any) -> Any:
    """A value as a tomlkit item, with inline tables as in the built-in presets."""
    text = _inline(value)
    if isinstance(value, list) and len(text) > MAX_LIST_COLUMNS:
        text = "[\n" + "".join(f"  {_inline(each)},\n" for each in value) + "]"
    return _tomlkit().value(text)


def _inline(value: Any) -> str:
    if isinstance(value, Mapping):
        pairs = (f"{_tomlkit().key(k).as_string()} = {_inline(v)}" for k, v in value.items())
        return f"{{ {', '.join(pairs)} }}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_inline, value))}]"
    return str(_tomlkit().item(value).as_string())
