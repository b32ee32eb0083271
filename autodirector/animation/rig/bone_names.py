"""The words in the name of a bone or a clip."""

from __future__ import annotations

import re

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_PREFIX = re.compile(r"^(.*[:|]|mixamorig\d*_?)", re.IGNORECASE)


def without_prefix(name: str) -> str:
    """Exporters put a namespace or the rig's name in front."""
    return _PREFIX.sub("", name)


def name_words(name: str) -> list[str]:
    """In lower case, without the prefix, numbers or punctuation."""
    return [word.lower() for word in _WORD.findall(without_prefix(name))]
