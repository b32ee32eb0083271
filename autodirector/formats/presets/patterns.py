"""The `pattern` and `meaning` tables of a preset."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

from ...core.limits import MAX_PATTERN_STEPS, MAX_PATTERNS, too_many_entries
from ...core.schema import read_choice, read_list, read_number
from ...model.events import KINDS
from ...model.patterns import STATES, Meaning, Pattern, PatternStep
from ...model.shots import ANGLES, MOVES
from ...model.style import FACTS
from ..behaviour_trees import parse_condition
from ..tables import Fault, Readers, read_choices, read_flag, read_table, unless

NONE = "none"
MEANING_READERS: Readers = {
    "length": lambda value: read_number(value, 0.2, 5),
    "closer": lambda value: round(read_number(value, -4, 4)),
    "angle": unless(NONE, "", lambda value: read_choice(value, tuple(ANGLES))),
    "moves": unless(NONE, (), lambda value: read_choices(value, MOVES)),
}


def pattern_readers(meanings: tuple[str, ...]) -> Readers:
    return {
        "enabled": read_flag,
        "steps": _read_steps,
        "expect": unless(NONE, None, _read_step),
        "phrase": str,
        "meaning": unless(NONE, "", lambda value: read_choice(value, meanings)),
        "interest": lambda value: read_number(value, 0, 10),
        "similarity": lambda value: read_number(value, 0.1, 1),
        "chance": lambda value: read_number(value, 0, 1),
    }


def read_meanings(tables: Mapping[str, Any], faults: list[Fault]) -> dict[str, Meaning]:
    return {
        name: Meaning(**read_table(table, MEANING_READERS, ("meaning", name), faults))
        for name, table in tables.items()
        if _is_free(name, "meaning", faults)
    }


def read_patterns(
    tables: Mapping[str, Any], meanings: Mapping[str, Meaning], faults: list[Fault]
) -> tuple[Pattern, ...]:
    if len(tables) > MAX_PATTERNS:
        faults.append(
            (("pattern", [*tables][-1]), too_many_entries("pattern", len(tables), MAX_PATTERNS))
        )
        return ()
    patterns = []
    for name, table in tables.items():
        if not _is_free(name, "pattern", faults):
            continue
        values = read_table(table, pattern_readers(tuple(meanings)), ("pattern", name), faults)
        if not values.pop("enabled", True):
            continue
        if "steps" in values:
            values.setdefault("phrase", f"shows {name.replace('_', ' ')}")
            patterns.append(Pattern(name, **values))
        elif isinstance(table, dict) and "steps" not in table:
            faults.append((("pattern", name), f"pattern.{name}: needs 'steps'."))
    return tuple(patterns)


def _is_free(name: str, table: str, faults: list[Fault]) -> bool:
    """Idioms can test for it by its name."""
    if name in FACTS or name in KINDS or name == NONE:
        cause = "an action or a fact has that name. Choose another."
    elif not re.fullmatch(r"\w+", name):
        cause = "a name is letters, digits and underscores."
    else:
        return True
    faults.append(((table, name), f"{table}.{name}: {cause}"))
    return False


def _read_steps(value: Any) -> tuple[PatternStep, ...]:
    if not isinstance(value, list) or not 0 < len(value) <= MAX_PATTERN_STEPS:
        raise ValueError(f"must be a list of 1 to {MAX_PATTERN_STEPS} steps.")
    return tuple(_read_step(each) for each in value)


def _read_step(table: Any) -> PatternStep:
    if not isinstance(table, dict) or not table.get("state") or set(table) - {"state", "seconds"}:
        example = '{ state = ["still", "distance < 3"], seconds = 2 }'
        raise ValueError(f"has {table!r}, where a step is like {example}.")
    try:
        checks = tuple(
            parse_condition(str(text), STATES, "state") for text in read_list(table["state"])
        )
    except ValueError as fault:
        raise ValueError(f"has a fault: {fault}") from None
    try:
        return PatternStep(checks, read_number(table.get("seconds", 1), 0.1, 600))
    except ValueError as fault:
        raise ValueError(f"has a step whose 'seconds' {fault}") from None
