"""The keys of a story file, each declared once: how it is read, and its JSON Schema."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, get_args

from ...core.limits import MAX_STORY_S
from ...core.schema import is_number
from ...model import story as parts
from ...model.story_verbs import LIMBS, NAME
from ..forms import (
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

    kind: type[parts.StoryPart]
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
_CLIPS = Named(Part(parts.StoryClip, bare=True))

KEYS: Mapping[type[parts.StoryPart], Mapping[str, Form]] = {
    parts.Story: {
        "title": TEXT,
        "duration": number(0.1, MAX_STORY_S),
        "include": Listed(TEXT),
        "set": Part(parts.StorySet, bare=True),
        "places": Named(Part(parts.StoryPlace, bare=True)),
        "actors": Named(Part(parts.StoryActor, bare=True)),
        "props": Named(Part(parts.StoryProp)),
        "clips": _CLIPS,
        "define": Named(Part(parts.ActionDefinition)),
        "action": Listed(Part(parts.StoryAction)),
    },
    parts.StorySet: {
        "base": choice("auto", "scene", "plain", "square"),
        "file": Plain(_set_file, TEXT.schema, is_path=True),
        "colour": COLOUR,
        "blocks": Named(Part(parts.StoryBlock)),
    },
    parts.StoryPlace: {"at": POINT, "object": TEXT, "facing": FACING},
    parts.StoryActor: {
        "character": SOURCE,
        "look": Fixed(_LOOK),
        "height": number(0.1, 30),
        "bone_map": Named(TEXT),
        "clips": _CLIPS,
        "at": TARGET,
        "facing": FACING,
    },
    parts.StoryBlock: _BLOCK,
    parts.StoryProp: {**_BLOCK, "model": SOURCE, "front": choice("-Y", "+Y", "-X", "+X")},
    parts.StoryClip: {
        "source": SOURCE,
        "take": TEXT,
        "trim": numbers(SECONDS, 2, "[from, to] in seconds", rising=True),
        "indices": Named(SECONDS),
        "loop": FLAG,
        "limb": choice(*LIMBS),
        "follows": TEXT,
        "then": TEXT,
    },
    parts.ActionDefinition: {
        "description": TEXT,
        "parameters": Named(Part(parts.ActionParameter, bare=True)),
        "indices": Named(TIME),
        "step": Listed(Part(parts.StoryAction)),
    },
    parts.ActionParameter: {
        "type": choice(*get_args(parts.ParameterType)),
        "default": ANY,
        "optional": FLAG,
        "choices": Listed(TEXT),
        "range": numbers(number(-1e9, 1e9), 2, "[least, most]", rising=True),
    },
    parts.StoryAction: {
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
NEEDED: Mapping[type[parts.StoryPart], str] = {
    parts.StoryAction: "do",
    parts.ActionParameter: "type",
    parts.ActionDefinition: "step",
}
MODEL_KEYS = ("title", "include", "actors", "props", "clips", "define")
