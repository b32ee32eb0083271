"""Parses TOML and JSON into tables that know their lines, and checks their kind and version."""

from __future__ import annotations

import codecs
import json
import re
import tomllib
from bisect import bisect_right
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from ..core.errors import UserError
from ..core.limits import MAX_BYTES, MAX_NESTING
from ..core.names import fold_key, to_nfc
from ..core.schema import NOT_TEXT, KeyFault, KeyPath

# Common mistakes in a line that does not parse, and the advice for each.
SYNTAX_HINTS = {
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
BLENDER_NAME_KEYS = {"shot", "group", "settings"}
BLENDER_NAME_KEYS |= {"character", "object", "model", "source", "take", "bone_map"}
BARE_BLENDER_NAME_KEYS = {"actors", "clips"}  # a story's actors.Anna = "Rig" names a character
# tomllib takes minutes over a key such as a.a.a with many thousands of parts.
_LONG_KEY = re.compile(
    r"""(?:^|[{,])[ \t\[]*+(?:(?:[\w-]++|"(?:\\.|[^"\\\n])*+"|'[^'\n]*+')[ \t]*+\.[ \t]*+)"""
    f"{{{MAX_NESTING}}}",
    re.MULTILINE,
)
_TOKEN = re.compile(
    r"""\#[^\n]*
    | \"\"\"(?:\\.|[^\\])*?\"{3,5} | '''.*?'{3,5} | "(?:\\.|[^"\\])*" | '[^']*'
    | [\[\]{}=,:.\n] | [^\s\[\]{}=,:."'\#]+""",
    re.VERBOSE | re.DOTALL,
)


@dataclass(frozen=True)
class Document:
    """Parsed tables, and the line of each key. With no `lines`, a place is given by its keys."""

    tables: Mapping[str, Any]
    source: str
    lines: Mapping[KeyPath, int] = field(default_factory=dict)
    headers: Mapping[int, KeyPath] = field(default_factory=dict)  # of TOML's tables, by line

    def __post_init__(self) -> None:
        pending: list[tuple[KeyPath, Any]] = [((), self.tables)]
        while pending:
            path, holder = pending.pop()
            if len(path) >= MAX_NESTING:
                raise nesting_error(self.where(*path[: None if self.lines else 1]), path[0])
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

    def locate(self, faults: Iterable[KeyFault]) -> list[str]:
        """Each fault as a line of a message, which starts with its place."""
        return [f"{self.where(*path)}: {cause}".strip() for path, cause in faults]


def read_document(path: Path) -> Document:
    return parse_document(read_text_file(path), str(path))


def read_file_bytes(path: Path) -> bytes:
    """The content of a file, within the size limit."""
    try:
        with path.open("rb") as file:
            raw = file.read(MAX_BYTES + 1)
    except OSError as fault:
        raise UserError(f"{path}: cannot be read ({fault.strerror}). Check the path.") from None
    except ValueError:
        raise UserError(f"{str(path)!r} cannot be a file's name. Check the path.") from None
    if len(raw) > MAX_BYTES:
        raise _size_error(str(path))
    return raw


def read_text_file(path: Path) -> str:
    """The text of a UTF-8 or UTF-16 file, within the size limit."""
    raw = read_file_bytes(path)
    wide = raw.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        return raw.decode("utf-16" if wide else "utf-8-sig")
    except UnicodeDecodeError as fault:
        line = raw.count(b"\n", 0, fault.start) + 1
        raise UserError(f"{path}: line {line} is not UTF-8. Save the file as UTF-8.") from None


def parse_document(text: str, source: str) -> Document:
    """Text that opens with a brace, or whose source ends in .json, is JSON. The rest is TOML."""
    if len(text) > MAX_BYTES:
        raise _size_error(source)
    text = text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    if not text.strip():
        raise UserError(f"{source}: is empty.")
    is_json = text.lstrip().startswith("{") or source.lower().endswith(".json")
    if long_key := _LONG_KEY.search(text):
        line = text.count("\n", 0, long_key.end()) + 1
        raise nesting_error(f"{source}:{line}", long_key[0].lstrip("{,[ \t").partition(".")[0])
    try:
        tables = json.loads(text) if is_json else tomllib.loads(text)
        if not isinstance(tables, dict):
            raise UserError(f"{source}: must be one JSON object, in braces.")
        found_keys = _KeyLineScanner(text, source, is_json)
    except json.JSONDecodeError as fault:
        hint = _syntax_hint(text, fault.lineno)
        if any(at.start() <= fault.pos < at.end() for at in re.finditer(r",\s*[\]}]", text)):
            hint = " Remove the comma after the last item."
        raise UserError(f"{source}:{fault.lineno}: not valid JSON. {fault.msg}.{hint}") from None
    except tomllib.TOMLDecodeError as fault:
        found = re.search(r"at line (\d+)", str(fault))
        line = int(found[1]) if found else text.rstrip().count("\n") + 1
        hint = _syntax_hint(text, line)
        raise UserError(f"{source}:{line}: not valid TOML. {fault}.{hint}") from None
    except RecursionError:
        raise _deep_brackets_error(text, source) from None
    except ValueError:
        raise UserError(f"{source}: holds a number that is far too long.") from None
    document = Document(tables, source, found_keys.lines, found_keys.headers)
    return document if to_nfc(text) == text else _normalise_accents(document)


def _normalise_accents(document: Document) -> Document:
    """Convert a document's own names to Unicode NFC, so that each matches wherever it is used.

    A name that a Blender object has too, as an actor may, keeps the object's spelling.
    """
    of_objects: set[str] = set()

    def spelling(text: str) -> str:
        return text if text in of_objects else to_nfc(text)

    def respelled(value: Any, path: KeyPath) -> Any:
        as_written = any(str(key).lower() in BLENDER_NAME_KEYS for key in path)
        if isinstance(value, str):
            if as_written or BARE_BLENDER_NAME_KEYS.intersection(path[-2:-1]):
                of_objects.add(value)
            return spelling(value)
        if isinstance(value, list):
            return [respelled(each, (*path, at)) for at, each in enumerate(value)]
        if not isinstance(value, dict):
            return value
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


def _size_error(source: str) -> UserError:
    return UserError(f"{source}: larger than {MAX_BYTES} bytes. Is it the right file?")


def nesting_error(place: str, key: str | int) -> UserError:
    return UserError(f"{place}: '{key}' is nested too deeply. The limit is {MAX_NESTING} levels.")


def _syntax_hint(text: str, line: int) -> str:
    words = text.split("\n")[line - 1][:1000]
    hints = (f" {hint}" for pattern, hint in SYNTAX_HINTS.items() if re.search(pattern, words))
    return next(hints, "")


def check_header(document: Mapping[str, Any], kind: str, newest: int, source: str) -> None:
    """Refuse a document of another kind, or from a later version of the add-on."""
    document = {fold_key(str(key)): value for key, value in document.items()}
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


def _deep_brackets_error(text: str, source: str) -> UserError:
    """Names the line where brackets first nest too deeply, and the last key before that."""
    depth, at, key, before = 0, 0, "", ""
    for found in _TOKEN.finditer(text):
        token, at = found[0], found.start()
        key = before.strip("\"'") if token in "=:" else key
        depth += (token in "[{") - (token in "]}")
        if depth > MAX_NESTING:
            break
        before = token
    line = text.count("\n", 0, at) + 1
    return nesting_error(f"{source}:{line}", key)


class _KeyLineScanner:
    """Finds each key's line in valid text, which the standard parsers do not tell."""

    def __init__(self, text: str, source: str, is_json: bool) -> None:
        breaks = [found.start() for found in re.finditer("\n", text)]
        self.tokens = [
            (found[0], bisect_right(breaks, found.start() - 1) + 1)
            for found in _TOKEN.finditer(text + "\n")
            if not found[0].startswith("#")
        ]
        self.at, self.source = 0, source
        self.lines: dict[KeyPath, int] = {}
        self.headers: dict[int, KeyPath] = {}
        if is_json:
            self.value(())  # a JSON object reads like a TOML inline table
        else:
            self.statements()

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
        """Skip any of these tokens, and return whether any input is left."""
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
