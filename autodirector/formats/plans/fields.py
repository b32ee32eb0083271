"""The keys of a shot plan, each declared once: how it is read, and its JSON Schema.

python -m autodirector.formats.plan_forms > schemas/plan.schema.json
"""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import Any

from ...core.limits import (
    LAST_FRAME,
    MAX_FRAGMENTS,
    MAX_FRAMED,
    MAX_POSITION_M,
    MAX_SHOTS,
    MAX_STORY_S,
)
from ...core.schema import is_number
from ...model.plan import BEARINGS_DEG, DASHES, TILTS_DEG, Axis
from ...model.shots import MOVES, SIZES
from ..forms import FLAG, POINT, TARGET, TEXT, TIME, Plain, choice, either, number, read_text

VERSION = 1
MAX_CAMERA_NAME_BYTES = 56  # bytes, which leaves Blender room to number a copy


def _names(value: Any) -> tuple[str, ...]:
    names = tuple(map(read_text, value if isinstance(value, list | tuple) else [value]))
    if len(names) > MAX_FRAMED:
        raise ValueError(f"must name {MAX_FRAMED} at most, not {len(names)}.")
    return names


def _frames(value: Any) -> tuple[int, int]:
    pair = list(value) if isinstance(value, list | tuple) else []
    if len(pair) != 2 or not all(
        is_number(f) and f % 1 == 0 and abs(f) <= LAST_FRAME for f in pair
    ):
        raise ValueError(f"must be the first and last frame, as in [1, 96], not {value!r}.")
    if pair[1] < pair[0]:
        raise ValueError(f"ends before it starts: {value!r}.")
    return int(pair[0]), int(pair[1])


def _optional(value: Any) -> str:
    """A program that writes plans may leave it blank or null."""
    return (
        "" if value is None or (isinstance(value, str) and not value.strip()) else read_text(value)
    )


def _camera_name(value: Any) -> str:
    if len((name := _optional(value)).encode(errors="replace")) > MAX_CAMERA_NAME_BYTES:
        raise ValueError(f"must be {MAX_CAMERA_NAME_BYTES} bytes at most, as it names a camera.")
    return name


def _time(value: Any) -> Any:
    """Text with a letter in it may be a marker's name, which only the scene can tell."""
    try:
        return TIME.read(value.translate(DASHES) if isinstance(value, str) else value)
    except ValueError:
        if isinstance(value, str) and any(map(str.isalpha, value)):
            return read_text(value)
        raise


def _is_degrees(value: Any) -> bool:
    """A number may be in quotes, as no word for an angle has a digit."""
    return is_number(value) or (isinstance(value, str) and any(map(str.isdigit, value)))


def _or(amount: Plain, other: Plain) -> Plain:
    return either(is_number, amount, other)


_WORDS = {"type": ["string", "null"]}
SIZE = choice(*SIZES)
_DEGREES, _DISTANCE = number(-720, 720), number(0.01, MAX_POSITION_M)
_HEIGHT = number(-MAX_POSITION_M, MAX_POSITION_M)
_WHOLE = {"type": "integer", "minimum": -LAST_FRAME, "maximum": LAST_FRAME}

SHOT_KEYS: Mapping[str, Plain] = {
    "name": Plain(_camera_name, _WORDS),
    "note": Plain(_optional, _WORDS),
    "frames": Plain(_frames, {"type": "array", "items": _WHOLE, "minItems": 2, "maxItems": 2}),
    "start": Plain(_time, TIME.schema),
    "end": Plain(_time, TIME.schema),
    "speed": number(0.02, 50),
    "replay": FLAG,
}
FRAGMENT_FIELDS: Mapping[str, Plain] = {
    "duration": number(0.001, MAX_STORY_S),
    "subjects": Plain(_names, {"anyOf": [TEXT.schema, {"type": "array", "items": TEXT.schema}]}),
    "size": SIZE,
    "over": TEXT,
    "anchor": TARGET,
    "height": _HEIGHT,
    "heading": _DEGREES,
    "angle": either(_is_degrees, number(-85, 85), choice(*TILTS_DEG)),
    "angle_on": TEXT,
    "direction": either(_is_degrees, _DEGREES, choice(*BEARINGS_DEG)),
    "direction_of": TEXT,
    "lens_mm": number(4, 2000),
    "fstop": number(0.5, 64),
    "handheld": number(0, 1),
    "move": choice(*MOVES),
}
FRAMING_KEYS: Mapping[str, Plain] = {"actor": TEXT, "size": SIZE}
FOCUS = _or(_DISTANCE, TARGET)
_GOALS: Mapping[Axis, Plain] = {
    "dolly": either(lambda value: isinstance(value, str), TEXT, POINT),
    "crane": _or(_HEIGHT, TARGET),
    "pan": _or(_DEGREES, TARGET),
    "tilt": _or(number(-89, 89), TARGET),
    "focus": FOCUS,
}
MOVEMENT_KEYS: Mapping[Axis, Mapping[str, Plain]] = {
    axis: {"to": goal, "with": TEXT, **({"on": FOCUS} if axis == "focus" else {})}
    for axis, goal in _GOALS.items()
}


def plan_schema() -> dict[str, Any]:
    """What it cannot say, such as that a name is an actor's, only the reader checks."""

    def table(keys: Mapping[str, Plain], **more: Any) -> dict[str, Any]:
        properties = {key: form.schema for key, form in keys.items()} | more
        return {"type": "object", "properties": properties, "additionalProperties": False}

    def listed(each: Mapping[str, Any], most: int) -> dict[str, Any]:
        return {"type": "array", "items": each, "maxItems": most}

    moves: dict[str, Any] = {
        axis: table(keys) | {"minProperties": 1, "not": {"required": ["to", "with"]}}
        for axis, keys in MOVEMENT_KEYS.items()
    }
    moves["focus"] = {"anyOf": [moves["focus"], FOCUS.schema]}
    framings = listed(table(FRAMING_KEYS) | {"required": list(FRAMING_KEYS)}, MAX_FRAMED)
    fragment = table(FRAGMENT_FIELDS, framings=framings, **moves)
    shared = {key: {"$ref": f"#/$defs/fragment/properties/{key}"} for key in fragment["properties"]}
    shot = table(SHOT_KEYS, fragment=listed({"$ref": "#/$defs/fragment"}, MAX_FRAGMENTS), **shared)
    header = {
        "$schema": {"type": "string"},
        "kind": {"const": "plan"},
        "version": {"const": VERSION},
    }
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "AutoDirector shot plan",
        **table({}, **header, shot=listed({"$ref": "#/$defs/shot"}, MAX_SHOTS)),
        "required": ["kind", "version"],
        "$defs": {"shot": shot, "fragment": fragment},
    }


if __name__ == "__main__":
    print(json.dumps(plan_schema(), indent=1))
