"""The names of data-blocks and markers: Blender's limit on them, and its numbers for copies."""

from __future__ import annotations

import re
from collections.abc import Sequence

MAX_NAME_BYTES = 63
MAX_NAMES_IN_MESSAGE = 6


def shorten_name(name: str, max_bytes: int = MAX_NAME_BYTES) -> str:
    return name.encode()[:max_bytes].decode(errors="ignore")


def name_stem(name: str) -> str:
    """The name without its final .001, which a full copy of a scene adds to every object."""
    return re.sub(r"\.\d+$", "", name)


def short_list(names: Sequence[str]) -> str:
    """The first few names for a message, and how many more there are."""
    more = len(names) - MAX_NAMES_IN_MESSAGE
    return ", ".join(names[:MAX_NAMES_IN_MESSAGE]) + f" and {more} more" * (more > 0)
