"""The error for bad input, and helpers that word its messages."""

from __future__ import annotations

import re
from collections.abc import Iterable
from difflib import get_close_matches

MAX_LISTED = 12


class UserError(Exception):
    """Bad input. The message names the cause and the fix, one fault to a line."""


def suggestion(name: str, valid: Iterable[str]) -> str:
    """A sentence that offers the nearest valid name, or else lists some."""
    by_lower = {choice.lower(): choice for choice in valid}
    if nearest := get_close_matches(name.lower(), by_lower, n=1):
        return f"Did you mean '{by_lower[nearest[0]]}'?"
    choices = sorted(by_lower.values())
    more = ", ..." if len(choices) > MAX_LISTED else "."
    return f"Choose from: {', '.join(choices[:MAX_LISTED])}{more}" if choices else ""


def raise_faults(faults: list[str]) -> None:
    """Raise one `UserError` for all the faults, if any, without repeats and sorted by line."""

    def place(fault: str) -> tuple[str, int]:
        found = re.match(r"(.*?):(\d+): ", fault)
        return (found[1], int(found[2])) if found else ("", 0)

    if faults:
        raise UserError("\n".join(sorted(dict.fromkeys(faults), key=place)))
