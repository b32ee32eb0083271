"""The keys of a story file, each declared once: how it is read, and its JSON Schema."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, get_args

from ..model import story as parts
from ..model.limits import LONGEST_S
from ..model.verbs import LIMBS, NAME, is_number
from .forms import (
    FLAG,
    POINT,
    SECONDS,
    TARGET,
    TEXT,
    TIME,
    Plain,
    choice,
    either,
    matching,
    number,
    numbers,
    read_text,
    read_time,
)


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


def _set_file(value: Any) -> str:
    if not read_text(value).lower().endswith((".blend", ".gltf", ".glb", ".fbx")):
        raise ValueError(f"must end in .blend, .gltf, .glb or .fbx, not {value!r}.")
    return str(value)


def frozen(value: Any) -> Any:
    return tuple(map(frozen, value)) if isinstance(value, list | tuple) else value


SOURCE = Plain(read_text, TEXT.schema, is_path=True)
ANY = Plain(frozen, {"type": ["boolean", "number", "string", "array"]})
FACING = either(is_number, number(-360, 360), TARGET)
COLOUR = matching("#[0-9a-fA-F]{6}", 'a colour such as "#c8553d"')
_SIDE = number(0.01, 1000)
_LOOK: dict[str, Form] = {
    **dict.fromkeys(("skin", "hair", "shirt", "trousers", "shoes", "eyes", "lips"), COLOUR),
    "hair_style": choice("short", "quiff", "bob", "ponytail", "bun"),
    **dict.fromkeys(("beard", "long_sleeves", "slender"), FLAG),
}
_BLOCK: dict[str, Form] = {
    "shape": choice(*get_args(parts.Shape)),
    "size": either(is_number, _SIDE, numbers(_SIDE, 3, "a number, or [width, depth, height]")),
    "colour": COLOUR,
    "at": TARGET,
    "facing": FACING,
}
_CLIPS = Named(Part(parts.Animation, bare=True))

KEYS: Mapping[type[parts.Written], Mapping[str, Form]] = {
    parts.Story: {
        "title": TEXT,
        "duration": number(0.1, LONGEST_S),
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
        "base": choice("auto", "scene", "plain", "square"),
        "file": Plain(_set_file, TEXT.schema, is_path=True),
        "colour": COLOUR,
        "blocks": Named(Part(parts.Block)),
    },
    parts.Place: {"at": POINT, "object": TEXT, "facing": FACING},
    parts.Role: {
        "character": SOURCE,
        "look": Fixed(_LOOK),
        "height": number(0.1, 30),
        "bone_map": Named(TEXT),
        "clips": _CLIPS,
        "at": TARGET,
        "facing": FACING,
    },
    parts.Block: _BLOCK,
    parts.Prop: {**_BLOCK, "model": SOURCE, "front": choice("-Y", "+Y", "-X", "+X")},
    parts.Animation: {
        "source": SOURCE,
        "take": TEXT,
        "trim": numbers(SECONDS, 2, "[from, to] in seconds", rising=True),
        "indices": Named(SECONDS),
        "loop": FLAG,
        "limb": choice(*LIMBS),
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
        "type": choice(*get_args(parts.ParameterType)),
        "default": ANY,
        "optional": FLAG,
        "choices": Listed(TEXT),
        "range": numbers(number(-1e9, 1e9), 2, "[least, most]", rising=True),
    },
    parts.Action: {
        "do": TEXT,
        "name": matching(NAME, "one word of letters, digits and _", r"[^0-9\s.+-][^\s.+-]*"),
        "start": TIME,
        "end": TIME,
        "duration": TIME,
        "after": Plain(lambda value: read_time(read_text(value)), TEXT.schema),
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
