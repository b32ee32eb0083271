"""The one reader of TOML and JSON, and what documents share: limits, a header, and paths."""

from __future__ import annotations

import codecs
import json
import os
import re
import tomllib
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from ..core.errors import UserError
from ..core.limits import MAX_BYTES, MAX_NESTING
from ..core.names import to_nfc
from ..model.settings import NOT_TEXT
from .source_lines import KeyPath, deepest_line, scan

# A backslash in double quotes is an escape to TOML, so "mocap\run.bvh" arrives damaged.
ESCAPES = {ord(c): f"\\{letter}" for c, letter in zip("\b\t\n\f\r", "btnfr", strict=True)}
# What word processors, other programs and habit put in a line that then does not parse.
SLIPS = {
    r"^\s*```": "Remove the lines of backticks round the text.",
    r"^\s*(//|/\*)": "JSON has no comments, and those of TOML start with #.",
    r"[\u2018\u2019\u201c\u201d\u201e]": 'Use straight quotes ("), not curly ones.',
    r"[\u00a0\u200b\u202f\ufeff]": "The line holds an invisible character. Type it again.",
    r'"[^"]*\\[^"\\]': "In a path, write each \\ as / or as \\\\; or, in TOML, use single quotes.",
    r"[=:]\s*-?\d+,\d+": "Write a decimal with a point, as in 0.5.",
    r"[=:]\s*-?\.\d": "Write a 0 before the point, as in 0.5.",
    r"[=:]\s*(True|TRUE|False|FALSE)\b": "Write true and false in lower case.",
    r"^[^\"'=#]*([^\x00-\x7f]|\w \w)": "Put a name that has accents or spaces in quotes.",
    r"=\s*(?!true|false)[^\W\d][^\"'=]*$": "Put text in quotes.",
}
# What is under these keys names Blender's data, where two encodings of an accent are two names.
AS_WRITTEN = {"shot", "group", "settings"}
AS_WRITTEN |= {"character", "object", "model", "source", "take", "bone_map"}
BARE_AS_WRITTEN = {"actors", "clips"}  # a story's actors.Anna = "Rig" names a character
# tomllib takes minutes over a key such as a.a.a with many thousands of parts.
_LONG_KEY = re.compile(
    r"""(?:^|[{,])[ \t\[]*+(?:(?:[\w-]++|"(?:\\.|[^"\\\n])*+"|'[^'\n]*+')[ \t]*+\.[ \t]*+)"""
    f"{{{MAX_NESTING}}}",
    re.MULTILINE,
)


@dataclass(frozen=True)
class Document:
    """With no `lines`, as for tables that a program made, a place is given by its keys."""

    tables: Mapping[str, Any]
    source: str
    lines: Mapping[KeyPath, int] = field(default_factory=dict)
    headers: Mapping[int, KeyPath] = field(default_factory=dict)  # of TOML's tables, by line

    def __post_init__(self) -> None:
        pending: list[tuple[KeyPath, Any]] = [((), self.tables)]
        while pending:
            path, holder = pending.pop()
            if len(path) >= MAX_NESTING:
                raise too_deep(self.where(*path[: None if self.lines else 1]), path[0])
            for key, value in holder.items() if isinstance(holder, Mapping) else enumerate(holder):
                if isinstance(value, Mapping | list | tuple):
                    pending.append(((*path, key), value))
                if NOT_TEXT.search(words := f"{key} {value}" if type(value) is str else str(key)):
                    raise UserError(
                        f"{self.where(*path)}: {words[:80]!a} holds a character that is not text. "
                        "Type it again."
                    )

    def where(self, *path: str | int) -> str:
        """Such as "duel.toml:14": the key's line, or else that of the nearest table round it."""
        if not self.lines and path:
            keys = "".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in path)
            return f"{self.source}, {keys.lstrip('.')}"
        while path and path not in self.lines:
            path = path[:-1]
        return f"{self.source}:{self.lines[path]}" if path else self.source


def read_document(path: Path) -> Document:
    return parse_document(read_text_file(path), str(path))


def read_text_file(path: Path) -> str:
    try:
        with path.open("rb") as file:
            raw = file.read(MAX_BYTES + 1)
    except OSError as fault:
        raise UserError(f"{path}: cannot be read ({fault.strerror}). Check the path.") from None
    except ValueError:
        raise UserError(f"{str(path)!r} cannot be a file's name. Check the path.") from None
    if len(raw) > MAX_BYTES:
        raise _too_large(str(path))
    wide = raw.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        return raw.decode("utf-16" if wide else "utf-8-sig")
    except UnicodeDecodeError as fault:
        line = raw.count(b"\n", 0, fault.start) + 1
        raise UserError(f"{path}: line {line} is not UTF-8. Save the file as UTF-8.") from None


def parse_document(text: str, source: str) -> Document:
    """Text that opens with a brace, or whose source ends in .json, is JSON. The rest is TOML."""
    if len(text) > MAX_BYTES:
        raise _too_large(source)
    text = text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    if not text.strip():
        raise UserError(f"{source}: is empty.")
    is_json = text.lstrip().startswith("{") or source.lower().endswith(".json")
    if long_key := _LONG_KEY.search(text):
        line = text.count("\n", 0, long_key.end()) + 1
        raise too_deep(f"{source}:{line}", long_key[0].lstrip("{,[ \t").partition(".")[0])
    try:
        tables = json.loads(text) if is_json else tomllib.loads(text)
        if not isinstance(tables, dict):
            raise UserError(f"{source}: must be one JSON object, in braces.")
        lines, headers = scan(text, source, is_json)
    except json.JSONDecodeError as fault:
        hint = _hint(text, fault.lineno)
        if any(at.start() <= fault.pos < at.end() for at in re.finditer(r",\s*[\]}]", text)):
            hint = " Remove the comma after the last item."
        raise UserError(f"{source}:{fault.lineno}: not valid JSON. {fault.msg}.{hint}") from None
    except tomllib.TOMLDecodeError as fault:
        found = re.search(r"at line (\d+)", str(fault))
        line = int(found[1]) if found else text.rstrip().count("\n") + 1
        raise UserError(f"{source}:{line}: not valid TOML. {fault}.{_hint(text, line)}") from None
    except RecursionError:
        line, key = deepest_line(text, MAX_NESTING)
        raise too_deep(f"{source}:{line}", key) from None
    except ValueError:
        raise UserError(f"{source}: holds a number that is far too long.") from None
    document = Document(tables, source, lines, headers)
    return document if to_nfc(text) == text else _with_one_spelling(document)


def _with_one_spelling(document: Document) -> Document:
    """Composes the accents of a document's own names, so that each matches wherever it is used.

    A name that an object has too, as an actor may have its character's, is spelled as the object's.
    """
    of_objects: set[str] = set()

    def spelling(text: str) -> str:
        return text if text in of_objects else to_nfc(text)

    def respelled(value: Any, path: KeyPath) -> Any:
        as_written = any(str(key).lower() in AS_WRITTEN for key in path)
        if isinstance(value, str) and (as_written or BARE_AS_WRITTEN.intersection(path[-2:-1])):
            of_objects.add(value)
        if isinstance(value, list):
            return [respelled(each, (*path, at)) for at, each in enumerate(value)]
        if not isinstance(value, dict):
            return spelling(value) if isinstance(value, str) else value
        # Two keys that differ in nothing else are meant to be two.
        if as_written or len(set(map(to_nfc, value))) < len(value):
            of_objects.update(value)
        return {spelling(key): respelled(each, (*path, key)) for key, each in value.items()}

    respelled(document.tables, ())  # finds the objects' names, which may come after their uses
    lines = {
        tuple(spelling(key) if isinstance(key, str) else key for key in path): line
        for path, line in document.lines.items()
    }
    return replace(document, tables=respelled(document.tables, ()), lines=lines)


def _too_large(source: str) -> UserError:
    return UserError(f"{source}: larger than {MAX_BYTES} bytes. Is it the right file?")


def too_deep(place: str, key: str | int) -> UserError:
    return UserError(f"{place}: '{key}' is nested too deeply. The limit is {MAX_NESTING} levels.")


def _hint(text: str, line: int) -> str:
    words = text.split("\n")[line - 1][:1000]
    return next((f" {hint}" for slip, hint in SLIPS.items() if re.search(slip, words)), "")


def check_header(document: Mapping[str, Any], kind: str, newest: int, source: str) -> None:
    """Refuse a document of another kind, or from a later version of the add-on."""
    if str(document.get("kind", "")).strip().lower() != kind:
        found = f"says kind = {document['kind']!r}" if "kind" in document else "has no kind"
        raise UserError(f'{source}: {found}. A {kind} starts with kind = "{kind}".')
    whole = re.fullmatch(r"\s*(\d{1,9})(\.0+)?\s*", str(document.get("version")))
    if not whole or (version := int(whole[1])) < 1:
        raise UserError(f"{source}: 'version' must be a whole number, as in version = {newest}.")
    if version > newest:
        raise UserError(
            f"{source}: this {kind} is version {version}, and this AutoDirector reads up to "
            f"version {newest}. Update AutoDirector."
        )


def fold_file_name(name: str) -> str:
    """The same for names that Windows or macOS would take for one."""
    return to_nfc(name).casefold()


def find_file(written: str, folder: Path) -> Path | None:
    """The file at a path that may have been written on another system, if it is there."""
    found = find_path(written, folder)
    return found if found and found.is_file() else None


def find_path(written: str, folder: Path) -> Path | None:
    """Likewise, but it may be a folder."""
    found = Path()
    try:
        for part in as_path(written, folder).parts:
            if not (found / part).exists():
                (part,) = (
                    each.name
                    for each in found.iterdir()
                    if fold_file_name(each.name) == fold_file_name(part)
                )
            found /= part
        return found if found.exists() else None
    except (OSError, ValueError):
        return None


def as_path(written: str, folder: Path) -> Path:
    """Where it points, whether or not anything is there."""
    text = with_slashes(written)
    with suppress(ValueError):
        text = os.path.expanduser(text)  # noqa: PTH111 (Path's raises for a ~stranger)
    return folder / text


def with_slashes(written: str) -> str:
    return written.translate(ESCAPES).strip().strip('"').replace("\\", "/")


def names_beside(path: Path) -> list[str]:
    """What may have been meant by a path at which there is nothing."""
    try:
        return [each.name for each in path.parent.iterdir() if each.suffix == path.suffix]
    except (OSError, ValueError):
        return []
