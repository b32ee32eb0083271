"""The keys of a story file, declared from the innermost tables outward."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, get_args

from ...core import schema
from ...core.limits import MAX_STORY_S
from ...core.schema import FLAG, TEXT, UNPARSED, Field, choice, either, matching, number, tuple_of
from ...model import story as model
from ...model.story_verbs import LIMBS, NAME
from .. import common_fields
from ..common_fields import POINT, SECONDS, header_fields

VERSION = 1
HEADER_FIELDS = header_fields(VERSION, "story", "model")
MODEL_KEYS = ("title", "include", "actors", "props", "clips", "define")
# The dataclass field for a key. A list of tables reads best in the singular, as in [[action]].
ATTRIBUTES = {"action": "actions", "step": "steps", "define": "definitions"}
SCHEMA_DEFINITIONS: dict[str, Any] = {}  # the JSON Schema's $defs, filled as they are declared


@dataclass(frozen=True, eq=False, kw_only=True)
class NestedField(Field):
    """A list, a map or a table of other fields, which the story reader walks into."""

    item: Field = UNPARSED  # of a list or a map
    keys: Mapping[str, Field] = field(default_factory=dict)  # of a table
    builds: Any = None  # the `StoryPart` that a table becomes; None leaves it a dict
    bare: bool = False  # a value that is no table stands for the table's first key
    required: str = ""  # the key that a table must have


def _define(name: str, spec: Mapping[str, Any]) -> dict[str, Any]:
    SCHEMA_DEFINITIONS[name] = spec
    return {"$ref": f"#/$defs/{name}"}


def _shared(name: str, value_type: Field) -> Field:
    """The same field, written once in the JSON Schema and referred to from each use."""
    return replace(value_type, json_schema=_define(name, value_type.json_schema))


def _list_of(item: Field) -> NestedField:
    return NestedField("list", UNPARSED.read, schema.array_schema(item.json_schema), item=item)


def _map_of(item: Field) -> NestedField:
    """A table whose keys are names of the writer's choosing."""
    spec = {"type": "object", "additionalProperties": item.json_schema}
    return NestedField("map", UNPARSED.read, spec, item=item)


def _part(
    builds: Any, keys: Mapping[str, Field], bare: bool = False, required: str = "", **more: Any
) -> NestedField:
    """A table that becomes a dataclass. `more` is added to its JSON Schema."""
    spec = schema.table_schema(keys) | more | ({"required": [required]} if required else {})
    spec = _define(builds.__name__, spec)
    if bare:
        spec = {"anyOf": [spec, next(iter(keys.values())).json_schema]}
    return NestedField(
        "table", UNPARSED.read, spec, keys=keys, builds=builds, bare=bare, required=required
    )


def _read_set_file(value: Any) -> str:
    if not schema.read_text(value).lower().endswith((".blend", ".gltf", ".glb", ".fbx")):
        raise ValueError(f"must end in .blend, .gltf, .glb or .fbx, not {value!r}.")
    return str(value)


def _lists_to_tuples(value: Any) -> Any:
    return tuple(map(_lists_to_tuples, value)) if isinstance(value, list | tuple) else value


ARGUMENT = Field("any", _lists_to_tuples, {"type": ["boolean", "number", "string", "array"]})
TIME = _shared("time", common_fields.TIME)
TARGET = _shared("target", common_fields.TARGET)
FACING = _shared("facing", either(schema.is_number, number(-360, 360), common_fields.TARGET))
_SOURCE = replace(TEXT, form="source")  # a file, or a name in the .blend
_COLOUR = matching("#[0-9a-fA-F]{6}", 'a colour such as "#c8553d"')
_SIDE_M = number(0.01, 1000)

_LOOK = {
    **dict.fromkeys(("skin", "hair", "shirt", "trousers", "shoes", "eyes", "lips"), _COLOUR),
    "hair_style": choice("short", "quiff", "bob", "ponytail", "bun"),
    **dict.fromkeys(("beard", "long_sleeves", "slender"), FLAG),
}
_SIDES_M = tuple_of(_SIDE_M, 3, "a number, or [width, depth, height]")
_BLOCK = {
    "shape": choice(*get_args(model.Shape)),
    "size": either(schema.is_number, _SIDE_M, _SIDES_M),
    "colour": _COLOUR,
    "at": TARGET,
    "facing": FACING,
}
_PROP = {**_BLOCK, "model": _SOURCE, "front": choice("-Y", "+Y", "-X", "+X")}
_PLACE = {"at": POINT, "object": TEXT, "facing": FACING}
_SET = {
    "base": choice("auto", "scene", "plain", "square"),
    "file": replace(_SOURCE, read=_read_set_file),
    "colour": _COLOUR,
    "blocks": _map_of(_part(model.StoryBlock, _BLOCK)),
}
_CLIP = {
    "source": _SOURCE,
    "take": TEXT,
    "trim": tuple_of(SECONDS, 2, "[from, to] in seconds", rising=True),
    "indices": _map_of(SECONDS),
    "loop": FLAG,
    "limb": choice(*LIMBS),
    "follows": TEXT,
    "then": TEXT,
}
_CLIPS = _map_of(_part(model.StoryClip, _CLIP, bare=True))
_ACTOR = {
    "character": _SOURCE,
    "look": NestedField("table", UNPARSED.read, schema.table_schema(_LOOK), keys=_LOOK),
    "height": number(0.1, 30),
    "bone_map": _map_of(TEXT),
    "clips": _CLIPS,
    "at": TARGET,
    "facing": FACING,
}
_ACTION = {
    "do": TEXT,
    "name": matching(NAME, "one word of letters, digits and _", r"[^0-9\s.+-][^\s.+-]*"),
    "start": TIME,
    "end": TIME,
    "duration": TIME,
    "after": replace(TEXT, read=lambda value: TIME.read(schema.read_text(value))),
    "sync": _map_of(TIME),
}
_ACTIONS = _list_of(
    _part(model.StoryAction, _ACTION, required="do", additionalProperties=ARGUMENT.json_schema)
)
_PARAMETER = {
    "type": choice(*get_args(model.ParameterType)),
    "default": ARGUMENT,
    "optional": FLAG,
    "choices": _list_of(TEXT),
    "range": tuple_of(number(-1e9, 1e9), 2, "[least, most]", rising=True),
}
_DEFINITION = {
    "description": TEXT,
    "parameters": _map_of(_part(model.ActionParameter, _PARAMETER, bare=True, required="type")),
    "indices": _map_of(TIME),
    "step": _ACTIONS,
}
STORY_FIELDS = {
    "title": TEXT,
    "duration": number(0.1, MAX_STORY_S),
    "include": _list_of(TEXT),
    "set": _part(model.StorySet, _SET, bare=True),
    "places": _map_of(_part(model.StoryPlace, _PLACE, bare=True)),
    "actors": _map_of(_part(model.StoryActor, _ACTOR, bare=True)),
    "props": _map_of(_part(model.StoryProp, _PROP)),
    "clips": _CLIPS,
    "define": _map_of(_part(model.ActionDefinition, _DEFINITION, required="step")),
    "action": _ACTIONS,
}
STORY = NestedField("table", UNPARSED.read, {}, keys=STORY_FIELDS, builds=model.Story)
