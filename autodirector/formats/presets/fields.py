"""The keys of a preset's tables, which also make its editor. `model.settings` has the settings."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from ...core import schema
from ...core.limits import MAX_PATTERN_STEPS
from ...core.names import fold_key
from ...core.schema import AS_TEXT, FLAG, Field, choice, number, or_unset, read_list, some_of, whole
from ...model.events import KINDS
from ...model.patterns import STATES, Meaning, Pattern, PatternStep
from ...model.settings import FSTOP, LENS_MM
from ...model.shots import ANGLES, CASTS, DIRECTIONS, MOVES, SIZES, Setup
from ..behaviour_trees import parse_condition

NONE, AUTO = "none", "auto"
STEP_SECONDS = replace(number(0.1, 600), label="Seconds", default=PatternStep.seconds)
_INTEREST = number(0, 10)
_SIZE_STEPS = replace(whole(-4, 4), read=lambda value: round(schema.read_number(value, -4, 4)))
_MEANING = replace(AS_TEXT, form="choice", read=lambda value: fold_key(str(value)))  # any name


def _read_steps(value: Any) -> tuple[PatternStep, ...]:
    if not isinstance(value, list) or not 0 < len(value) <= MAX_PATTERN_STEPS:
        raise ValueError(f"must be a list of 1 to {MAX_PATTERN_STEPS} steps.")
    return tuple(_read_step(each) for each in value)


def _read_step(table: Any) -> PatternStep:
    if not isinstance(table, dict) or not table.get("state") or set(table) - {"state", "seconds"}:
        example = '{ state = ["still", "distance < 3"], seconds = 2 }'
        raise ValueError(f"has {table!r}, where a step is like {example}.")
    try:
        checks = [parse_condition(str(text), STATES, "state") for text in read_list(table["state"])]
    except ValueError as fault:
        raise ValueError(f"has a fault: {fault}") from None
    try:
        seconds = STEP_SECONDS.read(table.get("seconds", STEP_SECONDS.default))
    except ValueError as fault:
        raise ValueError(f"has a step whose 'seconds' {fault}") from None
    return PatternStep(tuple(checks), seconds)


def _described(defaults: dict[str, Any], **keys: tuple[Field, str]) -> dict[str, Field]:
    """Fields from (type, help), labelled by their keys unless they have a label."""
    return {
        key: replace(each.named(key), help=help, default=defaults[key])
        for key, (each, help) in keys.items()
    }


_INTEREST_HELP = "How much this kind of event draws the camera. From 1.5 up, the edit must show it"
INTEREST_FIELDS = _described(
    dict.fromkeys(KINDS, 0.0), **dict.fromkeys(KINDS, (_INTEREST, _INTEREST_HELP))
)
SETUP_FIELDS = _described(
    vars(Setup("")),
    size=(choice(*SIZES), "How much of the subject is shown"),
    cast=(choice(*CASTS), "Who is in the frame"),
    angle=(choice(*ANGLES), "The camera's height"),
    directions=(some_of(*DIRECTIONS), "The sides to choose from"),
    moves=(some_of(*MOVES), "The moves to choose from"),
    lens_mm=(or_unset(LENS_MM, AUTO), "In millimetres; at 0, what suits the size"),
    fstop=(or_unset(FSTOP, AUTO), "The aperture; at 0, what suits the size"),
    waits=(FLAG, "Set up where the subject is predicted to arrive"),
    silhouette=(FLAG, "Show the subject dark, against a lighter background"),
)
MEANING_FIELDS = _described(
    vars(Meaning()),
    length=(number(0.2, 5), "Times the usual length of a shot"),
    closer=(_SIZE_STEPS, "Steps of size closer, or wider if negative"),
    angle=(or_unset(choice(*ANGLES), NONE, ""), "For one actor, in place of eye level"),
    moves=(or_unset(some_of(*MOVES), NONE, ()), "In place of the shot's own, if any"),
)
PATTERN_FIELDS = _described(
    vars(Pattern("", (), "")) | {"enabled": True},
    enabled=(FLAG, "Look for this pattern"),
    steps=(Field("steps", _read_steps, {"type": "array"}), "The states that follow one another"),
    expect=(or_unset(Field("steps", _read_step, {"type": "object"}), NONE), "What it predicts"),
    phrase=(AS_TEXT, "Follows the actor's name, with {} for the other's"),
    meaning=(or_unset(_MEANING, NONE, ""), "How shots change while it holds"),
    interest=(_INTEREST, "How much it draws the camera"),
    similarity=(number(0.1, 1), "How like the steps a history must be"),
    chance=(number(0, 1), "How likely the prediction is to come true"),
)
TABLE_FIELDS = {
    "interest": INTEREST_FIELDS,
    "shot": SETUP_FIELDS,
    "meaning": MEANING_FIELDS,
    "pattern": PATTERN_FIELDS,
}
