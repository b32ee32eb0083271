"""The one reader of TOML and JSON files. A document knows the line of each of its keys."""

from __future__ import annotations

import codecs
import json
import re
import tomllib
import unicodedata
from bisect import bisect_right
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ..model.errors import UserError

KeyPath = tuple[str | int, ...]
MOST_BYTES = 4_000_000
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

_TOKEN = re.compile(
    r"""\#[^\n]*
    | \"\"\"(?:\\.|[^\\])*?\"{3,5} | '''.*?'{3,5} | "(?:\\.|[^"\\])*" | '[^']*'
    | [\[\]{}=,:.\n] | [^\s\[\]{}=,:."'\#]+""",
    re.VERBOSE | re.DOTALL,
)


@dataclass(frozen=True)
class Document:
    """With no `lines`, as for tables that a program made, a place is given by its keys."""

    tables: Mapping[str, Any]
    source: str
    lines: Mapping[KeyPath, int] = field(default_factory=dict)
    headers: Mapping[int, KeyPath] = field(default_factory=dict)  # of TOML's tables, by line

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
            raw = file.read(MOST_BYTES + 1)
    except OSError as fault:
        raise UserError(f"{path}: cannot be read ({fault.strerror}). Check the path.") from None
    if len(raw) > MOST_BYTES:
        raise UserError(f"{path}: larger than {MOST_BYTES} bytes. Is it the right file?")
    wide = raw.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        return raw.decode("utf-16" if wide else "utf-8-sig")
    except UnicodeDecodeError as fault:
        line = raw.count(b"\n", 0, fault.start) + 1
        raise UserError(f"{path}: line {line} is not UTF-8. Save the file as UTF-8.") from None


def parse_document(text: str, source: str) -> Document:
    """Text that opens with a brace, or whose source ends in .json, is JSON. The rest is TOML."""
    if len(text) > MOST_BYTES:
        raise UserError(f"{source}: larger than {MOST_BYTES} bytes. Is it the right file?")
    text = text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    text = unicodedata.normalize("NFC", text)  # or two spellings of an accent would be two names
    if not text.strip():
        raise UserError(f"{source}: is empty.")
    is_json = text.lstrip().startswith("{") or source.lower().endswith(".json")
    try:
        tables = json.loads(text) if is_json else tomllib.loads(text)
        if not isinstance(tables, dict):
            raise UserError(f"{source}: must be one JSON object, in braces.")
        scanner = _Scanner(text, source)
        if is_json:
            scanner.value(())
        else:
            scanner.statements()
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
        raise UserError(f"{source}: its tables are nested too deeply.") from None
    except ValueError:
        raise UserError(f"{source}: holds a number that is far too long.") from None
    return Document(tables, source, scanner.lines, scanner.headers)


def _hint(text: str, line: int) -> str:
    words = text.split("\n")[line - 1][:1000]
    return next((f" {hint}" for slip, hint in SLIPS.items() if re.search(slip, words)), "")


class _Scanner:
    """Walks text that is known to be valid. A JSON object reads like a TOML inline table."""

    def __init__(self, text: str, source: str) -> None:
        breaks = [found.start() for found in re.finditer("\n", text)]
        self.tokens = [
            (found[0], bisect_right(breaks, found.start() - 1) + 1)
            for found in _TOKEN.finditer(text + "\n")
            if not found[0].startswith("#")
        ]
        self.at, self.source = 0, source
        self.lines: dict[KeyPath, int] = {}
        self.headers: dict[int, KeyPath] = {}

    def statements(self) -> None:
        table: KeyPath = ()
        counts: dict[KeyPath, int] = {}  # of each array of tables, so far
        while self._skip("\n"):
            token, line = self.tokens[self.at]
            if token != "[":
                self._pair(table)
                continue
            listed = self.tokens[self.at + 1][0] == "["
            self.at += 1 + listed
            names, table = self._key(), ()
            for depth, name in enumerate(names, 1):
                table = (*table, name)
                self.lines.setdefault(table, line)
                if listed and depth == len(names):
                    counts[table] = counts.get(table, 0) + 1
                if table in counts:
                    table = (*table, counts[table] - 1)
            self.lines[table], self.headers[line] = line, table
            self.at += 1 + listed

    def value(self, path: KeyPath) -> None:
        self._skip("\n")
        opening = self.tokens[self.at][0]
        if opening not in ("[", "{"):
            while self.tokens[self.at][0] not in (",", "]", "}", "\n"):
                self.at += 1
            return
        self.at += 1
        index = 0
        while self._skip("\n", ",") and self.tokens[self.at][0] not in ("]", "}"):
            if opening == "{":
                self._pair(path)
            else:
                self.lines[(*path, index)] = self.tokens[self.at][1]
                self.value((*path, index))
                index += 1
        self.at += 1

    def _pair(self, table: KeyPath) -> None:
        line, names = self.tokens[self.at][1], self._key()
        if (*table, *names) in self.lines:  # JSON would keep the last without a word
            raise UserError(f"{self.source}:{line}: '{names[-1]}' is given twice. Remove one.")
        for name in names:
            table = (*table, name)
            self.lines.setdefault(table, line)
        self.at += 1
        self.value(table)

    def _key(self) -> list[str]:
        names = []
        while self._skip("\n", ".") and (token := self.tokens[self.at][0]) not in ("=", ":", "]"):
            names.append(_unquoted(token))
            self.at += 1
        return names

    def _skip(self, *tokens: str) -> bool:
        """Whether anything is left."""
        while self.at < len(self.tokens) and self.tokens[self.at][0] in tokens:
            self.at += 1
        return self.at < len(self.tokens)


def _unquoted(token: str) -> str:
    if token[0] != '"' or "\\" not in token:
        return token[1:-1] if token[0] in "\"'" else token
    try:
        return str(json.loads(token))
    except ValueError:  # an escape that only TOML has
        return str(tomllib.loads(f"key = {token}")["key"])
