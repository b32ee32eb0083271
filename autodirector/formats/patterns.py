"""The `pattern` and `meaning` tables of a preset."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

from ..behaviour.reading import read_check
from ..model.events import KINDS
from ..model.patterns import STATES, Meaning, Pattern, Step
from ..model.settings import read_choice, read_number
from ..model.shots import ANGLES, MOVES
from ..model.style import FACTS
from .tables import read_choices, read_table

MOST_STEPS = 16


def read_meanings(tables: Mapping[str, Any], faults: list[str]) -> dict[str, Meaning]:
    readers = {
        "length": lambda value: read_number(value, 0.2, 5),
        "closer": lambda value: round(read_number(value, -4, 4)),
        "angle": lambda value: read_choice(value, tuple(ANGLES)),
        "moves": lambda value: read_choices(value, MOVES),
    }
    return {
        name: Meaning(**read_table(table, readers, f"meaning.{name}", faults))
        for name, table in tables.items()
        if _is_free(name, "meaning", faults)
    }


def read_patterns(
    tables: Mapping[str, Any], meanings: Mapping[str, Meaning], faults: list[str]
) -> tuple[Pattern, ...]:
    readers = {
        "steps": _read_steps,
        "expect": _read_step,
        "phrase": str,
        "meaning": lambda value: read_choice(value, tuple(meanings)),
        "interest": lambda value: read_number(value, 0, 10),
        "similarity": lambda value: read_number(value, 0.1, 1),
        "chance": lambda value: read_number(value, 0, 1),
    }
    patterns = []
    for name, table in tables.items():
        if table is False or not _is_free(name, "pattern", faults):  # false turns a base's off
            continue
        values = read_table(table, readers, f"pattern.{name}", faults)
        if "steps" in values:
            values.setdefault("phrase", f"shows {name.replace('_', ' ')}")
            patterns.append(Pattern(name, **values))
        elif isinstance(table, dict) and "steps" not in table:
            faults.append(f"pattern.{name}: needs 'steps'.")
    return tuple(patterns)


def _is_free(name: str, table: str, faults: list[str]) -> bool:
    """Idioms can test for it by its name."""
    if name in FACTS or name in KINDS:
        faults.append(f"{table}.{name}: an action or a fact has that name. Choose another.")
    elif not re.fullmatch(r"\w+", name) or name != name.lower():
        faults.append(f"{table}.{name}: a name is lower-case letters, digits and underscores.")
    else:
        return True
    return False


def _read_steps(value: Any) -> tuple[Step, ...]:
    if not isinstance(value, list) or not 0 < len(value) <= MOST_STEPS:
        raise ValueError(f"must be a list of 1 to {MOST_STEPS} steps.")
    return tuple(_read_step(each) for each in value)


def _read_step(table: Any) -> Step:
    if not isinstance(table, dict) or not table.get("state") or set(table) - {"state", "seconds"}:
        example = '{ state = ["still", "distance < 3"], seconds = 2 }'
        raise ValueError(f"has {table!r}, where a step is like {example}.")
    texts = table["state"] if isinstance(table["state"], list) else [table["state"]]
    try:
        checks = tuple(read_check(str(text), STATES, "state") for text in texts)
    except ValueError as fault:
        raise ValueError(f"has a fault: {fault}") from None
    try:
        return Step(checks, read_number(table.get("seconds", 1), 0.1, 600))
    except ValueError as fault:
        raise ValueError(f"has a step whose 'seconds' {fault}") from None
