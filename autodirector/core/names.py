"""Matches names as people write them to names as Blender has them."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable
from functools import cached_property


def to_nfc(text: str) -> str:
    """Unicode NFC: each accented letter as one character. macOS often gives two."""
    return unicodedata.normalize("NFC", text)


class NameMatcher:
    """Looks up written names among known ones, such as those of a scene's objects."""

    def __init__(self, known: Iterable[str]) -> None:
        self._known = set(known)

    @cached_property
    def _by_normal_form(self) -> dict[str, list[str]]:
        alike: dict[str, list[str]] = {}
        for name in self._known:
            alike.setdefault(to_nfc(name).strip(), []).append(name)
        return alike

    def __contains__(self, written: str) -> bool:
        return self.find(written) in self._known

    def find(self, written: str) -> str:
        """The name that is meant, or `written` if there is none, or no way to tell which.

        An exact match wins. Otherwise spaces at the ends, and how accents are encoded, may differ.
        """
        if written in self._known:
            return written
        alike = self._by_normal_form.get(to_nfc(written).strip(), [])
        for same in (to_nfc, str.strip):
            alike = [name for name in alike if same(name) == same(written)] or alike
        return alike[0] if len(alike) == 1 else written

    def missing(self, written: Iterable[str]) -> set[str]:
        """Those of `written` that match no name."""
        return {name for name in written if name not in self}

    def split(self, text: str) -> list[str]:
        """Split a list at its commas, except those inside known names (by dynamic programming)."""
        parts = text.split(",")
        longest = 1 + max((name.count(",") for name in self._known), default=0)
        # For each part: the fewest unknown names from there on, and where its own name then stops.
        best = {len(parts): (0, 0)}
        for start in reversed(range(len(parts))):
            choices = []
            for stop in range(min(start + longest, len(parts)), start, -1):
                known = ",".join(parts[start:stop]) in self
                if known or stop == start + 1:
                    choices.append((best[stop][0] + (not known), stop))
            best[start] = min(choices, key=lambda choice: choice[0])
        names, start = [], 0
        while start < len(parts):
            name = ",".join(parts[start : (stop := best[start][1])])
            # The space in "Anna, Ben" belongs to the comma, even if there is a " Ben" too.
            if name not in self or (start and name.removeprefix(" ") in self._known):
                name = name.removeprefix(" ") if name in self else name.strip()
            names.append(self.find(name))
            start = stop
        return [name for name in names if name]


def fold_key(name: str) -> str:
    """One spelling for "Close Up", "close-up" and "close_up"."""
    return re.sub(r"[\s-]+", "_", to_nfc(name).strip().lower())
