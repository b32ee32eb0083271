"""The note that keeps an actor out of the picture: as it is written, and on the scene's frames."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Any, NamedTuple

from ..core.errors import suggestion
from ..core.schema import is_text
from .events import KINDS

SPEAKS = "speaks"
END_WORDS = (SPEAKS, *KINDS)
_NOTE = re.compile(
    r"(.+)@\s*(-?\d{1,7})\s*-\s*(?:(-?\d{1,7})|([a-zA-Z][a-zA-Z_ -]*))\s*", re.DOTALL
)


class HideNote(NamedTuple):
    """In scene frames."""

    name: str
    first: int
    until: int | str  # the last frame, or one of END_WORDS

    def __str__(self) -> str:
        return f"{self.name}@{self.first}-{self.until}"


@dataclass(frozen=True)
class Hiding:
    """An actor, by its name, and the scene frames on which it must not be seen."""

    actor: str
    frames: range


def read_hide_note(text: Any) -> HideNote:
    """Parse "Ben@1-170", "Ben@1-speaks" or "Ben@1-fall"."""
    if not (found := is_text(text) and _NOTE.fullmatch(text)):
        raise ValueError(f"must read like Ben@1-170, Ben@1-speaks or Ben@1-fall, not {text!r}.")
    name, first = found[1], int(found[2])
    if found[3]:
        if int(found[3]) < first:
            raise ValueError(f"ends before it starts: {text!r}.")
        return HideNote(name, first, int(found[3]))
    word = re.sub("[ -]", "_", found[4].strip().lower())
    if word not in END_WORDS:
        hint = suggestion(word, END_WORDS)
        raise ValueError(f"ends at '{found[4].strip()}', which is no kind of event. {hint}")
    return HideNote(name, first, word)
