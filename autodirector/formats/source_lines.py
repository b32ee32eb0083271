"""Finds the line of each key in TOML or JSON, which the standard parsers do not tell."""

from __future__ import annotations

import json
import re
import tomllib
from bisect import bisect_right

from ..core.errors import UserError
from ..core.schema import KeyPath

_TOKEN = re.compile(
    r"""\#[^\n]*
    | \"\"\"(?:\\.|[^\\])*?\"{3,5} | '''.*?'{3,5} | "(?:\\.|[^"\\])*" | '[^']*'
    | [\[\]{}=,:.\n] | [^\s\[\]{}=,:."'\#]+""",
    re.VERBOSE | re.DOTALL,
)


def find_key_lines(
    text: str, source: str, is_json: bool
) -> tuple[dict[KeyPath, int], dict[int, KeyPath]]:
    """The line of each key, and the table that each of TOML's headers opens, by its line."""
    scanner = _KeyScanner(text, source)
    if is_json:
        scanner.value(())
    else:
        scanner.statements()
    return scanner.lines, scanner.headers


def deepest_line(text: str, limit: int) -> tuple[int, str]:
    """The line where brackets first nest deeper than `limit`, and the last key before that."""
    depth, at, key, before = 0, 0, "", ""
    for found in _TOKEN.finditer(text):
        token, at = found[0], found.start()
        key = before.strip("\"'") if token in "=:" else key
        depth += (token in "[{") - (token in "]}")
        if depth > limit:
            break
        before = token
    return text.count("\n", 0, at) + 1, key


class _KeyScanner:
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
