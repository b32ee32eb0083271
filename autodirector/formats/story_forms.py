"""The keys of a story file, each declared once: how it is read, and its JSON Schema."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, get_args

from ..model import story as parts
from ..model.errors import suggestion
from ..model.settings import read_number
from ..model.verbs import FURTHEST_M, LIMBS, LONGEST_S, NAME, is_number, read_moment, read_point


@dataclass(frozen=True)
class Plain:
    """A value. `read` raises ValueError with what was wanted."""

    read: Callable[[Any], Any]
    schema: Mapping[str, Any]
    is_path: bool = False  # or may be


@dataclass(frozen=True)
class Part:
    """A table that becomes a dataclass. A bare value stands for its first key, if it may."""

    kind: type[parts.Written]
    bare: bool = False


@dataclass(frozen=True)
class Named:
    """A table with names of the writer's choosing."""

    each: Form


@dataclass(frozen=True)
class Fixed:
    """A table that stays a mapping."""

    keys: Mapping[str, Form]


@dataclass(frozen=True)
class Listed:
    each: Form


Form = Plain | Part | Named | Fixed | Listed


def _matching(pattern: str, wanted: str, published: str | None = None) -> Plain:
    def read(value: Any) -> str:
        if not isinstance(value, str) or not re.fullmatch(pattern, value):
            raise ValueError(f"must be {wanted}, not {value!r}.")
        return value

    return Plain(read, {"type": "string", "pattern": f"^{published or pattern}$"})


def _number(low: float, high: float) -> Plain:
    schema = {"type": "number", "minimum": low, "maximum": high}
    return Plain(lambda value: read_number(value, low, high), schema)


def _choice(*choices: str) -> Plain:
    def read(value: Any) -> str:
        for choice in choices:
            if str(value).strip().lower() == choice.lower():
                return choice
        raise ValueError(f"cannot be {value!r}. {suggestion(str(value), choices)}")

    return Plain(read, {"enum": list(choices)})


def _numbers(each: Plain, count: int, wanted: str, rising: bool = False) -> Plain:
    def read(value: Any) -> tuple[float, ...]:
        if not isinstance(value, list | tuple) or len(value) != count:
            raise ValueError(f"must be {wanted}, not {value!r}.")
        numbers = tuple(map(each.read, value))
        if rising and numbers[1] <= numbers[0]:
            raise ValueError(f"ends before it starts: {value!r}.")
        return numbers

    return Plain(
        read, {"type": "array", "items": each.schema, "minItems": count, "maxItems": count}
    )


def _either(test: Callable[[Any], bool], this: Plain, other: Plain) -> Plain:
    schema = {"anyOf": [this.schema, other.schema]}
    return Plain(lambda value: (this if test(value) else other).read(value), schema)


def _text(value: Any) -> str:
    if not isinstance(value, str) or not value.strip() or "\0" in value:
        raise ValueError(f"must be text in quotes, not {value!r}.")
    return value


def _set_file(value: Any) -> str:
    if not _text(value).lower().endswith((".blend", ".gltf", ".glb", ".fbx")):
        raise ValueError(f"must end in .blend, .gltf, .glb or .fbx, not {value!r}.")
    return str(value)


def _flag(value: Any) -> bool:
    if not isinstance(value, bool):
        raise ValueError(f"must be true or false, not {value!r}.")
    return value


def _time(value: Any) -> float | str:
    if not isinstance(value, str):
        return read_number(value, 0, LONGEST_S)
    if "$" in value:  # read once the parameter is known
        return value
    return value if (moment := read_moment(value)).name else moment.seconds


def frozen(value: Any) -> Any:
    return tuple(map(frozen, value)) if isinstance(value, list | tuple) else value


TEXT = Plain(_text, {"type": "string", "minLength": 1})
SOURCE = Plain(_text, TEXT.schema, is_path=True)
FLAG = Plain(_flag, {"type": "boolean"})
ANY = Plain(frozen, {"type": ["boolean", "number", "string", "array"]})
SECONDS = _number(0, LONGEST_S)
TIME = Plain(_time, {"anyOf": [SECONDS.schema, TEXT.schema]})
_AXIS = _number(-FURTHEST_M, FURTHEST_M).schema
POINT = Plain(read_point, {"type": "array", "items": _AXIS, "minItems": 2, "maxItems": 3})
TARGET = _either(lambda value: isinstance(value, str), TEXT, POINT)
FACING = _either(is_number, _number(-360, 360), TARGET)
COLOUR = _matching("#[0-9a-fA-F]{6}", 'a colour such as "#c8553d"')
_SIDE = _number(0.01, 1000)
_LOOK: dict[str, Form] = {
    **dict.fromkeys(("skin", "hair", "shirt", "trousers", "shoes", "eyes", "lips"), COLOUR),
    "hair_style": _choice("short", "quiff", "bob", "ponytail", "bun"),
    **dict.fromkeys(("beard", "long_sleeves", "slender"), FLAG),
}
_BLOCK: dict[str, Form] = {
    "shape": _choice(*get_args(parts.Shape)),
    "size": _either(is_number, _SIDE, _numbers(_SIDE, 3, "a number, or [width, depth, height]")),
    "colour": COLOUR,
    "at": TARGET,
    "facing": FACING,
}
_CLIPS = Named(Part(parts.Animation, bare=True))

KEYS: Mapping[type[parts.Written], Mapping[str, Form]] = {
    parts.Story: {
        "title": TEXT,
        "duration": _number(0.1, LONGEST_S),
        "include": Listed(TEXT),
        "set": Part(parts.StorySet, bare=True),
        "places": Named(Part(parts.Place, bare=True)),
        "actors": Named(Part(parts.Role, bare=True)),
        "props": Named(Part(parts.Prop)),
        "clips": _CLIPS,
        "define": Named(Part(parts.Definition)),
        "action": Listed(Part(parts.Action)),
    },
    parts.StorySet: {
        "base": _choice("auto", "scene", "plain", "square"),
        "file": Plain(_set_file, TEXT.schema, is_path=True),
        "colour": COLOUR,
        "blocks": Named(Part(parts.Block)),
    },
    parts.Place: {"at": POINT, "object": TEXT, "facing": FACING},
    parts.Role: {
        "character": SOURCE,
        "look": Fixed(_LOOK),
        "height": _number(0.1, 30),
        "bone_map": Named(TEXT),
        "clips": _CLIPS,
        "at": TARGET,
        "facing": FACING,
    },
    parts.Block: _BLOCK,
    parts.Prop: {**_BLOCK, "model": SOURCE, "front": _choice("-Y", "+Y", "-X", "+X")},
    parts.Animation: {
        "source": SOURCE,
        "take": TEXT,
        "trim": _numbers(SECONDS, 2, "[from, to] in seconds", rising=True),
        "indices": Named(SECONDS),
        "loop": FLAG,
        "limb": _choice(*LIMBS),
        "follows": TEXT,
        "then": TEXT,
    },
    parts.Definition: {
        "description": TEXT,
        "parameters": Named(Part(parts.Parameter, bare=True)),
        "indices": Named(TIME),
        "step": Listed(Part(parts.Action)),
    },
    parts.Parameter: {
        "type": _choice(*get_args(parts.ParameterType)),
        "default": ANY,
        "optional": FLAG,
        "choices": Listed(TEXT),
        "range": _numbers(_number(-1e9, 1e9), 2, "[least, most]", rising=True),
    },
    parts.Action: {
        "do": TEXT,
        "name": _matching(NAME, "one word of letters, digits and _", r"[^0-9\s.+-][^\s.+-]*"),
        "start": TIME,
        "end": TIME,
        "duration": TIME,
        "after": Plain(lambda value: _time(_text(value)), TEXT.schema),
        "sync": Named(TIME),
    },
}
# A list of tables reads best in the singular, as in [[action]].
FIELDS = {"action": "actions", "step": "steps", "define": "definitions"}
NEEDED: Mapping[type[parts.Written], str] = {
    parts.Action: "do",
    parts.Parameter: "type",
    parts.Definition: "step",
}
MODEL_KEYS = ("title", "include", "actors", "props", "clips", "define")
