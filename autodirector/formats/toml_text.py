"""Writes values as TOML. Blender's Python has a TOML reader, but no writer."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from typing import Any

MAX_LIST_COLUMNS = 80  # a longer list gets a line for each item


def as_pair(key: str, value: Any) -> str:
    return f"{key if re.fullmatch(r'[A-Za-z0-9_-]+', key) else as_value(key)} = {as_value(value)}"


def as_value(value: Any) -> str:
    if isinstance(value, Mapping):
        return "{ " + ", ".join(as_pair(*pair) for pair in value.items()) + " }"
    if isinstance(value, list | tuple):
        items = [as_value(each) for each in value]
        if len(line := ", ".join(items)) < MAX_LIST_COLUMNS:
            return f"[{line}]"
        return "[\n" + "".join(f"  {item},\n" for item in items) + "]"
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    # JSON's escapes are TOML's too, but JSON lets the delete character through.
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")
