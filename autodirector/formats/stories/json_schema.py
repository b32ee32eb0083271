"""A story's JSON Schema, from its fields and the parameters of the built-in actions."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ...core.schema import FLAG, JsonSchema, choice, number, one_or_list, table_schema
from ...model.story import ActionParameter
from ...model.story_verbs import TIMING_KEYS, VERBS
from ..common_fields import document_schema
from .fields import FACING, HEADER_FIELDS, SCHEMA_DEFINITIONS, STORY_FIELDS, TARGET
from .reader import story_library


def story_schema() -> dict[str, Any]:
    """Only the reader checks the rest, such as that a name is an actor's."""
    known = {name: each.parameters for name, each in story_library().definitions.items()}
    known.update(VERBS)
    shipped = {
        "properties": {"do": {"enum": sorted(known)}},
        "allOf": [_action_schema(name, known[name]) for name in sorted(known)],
    }
    return document_schema("story", table_schema(HEADER_FIELDS | STORY_FIELDS)) | {
        # A story that defines or includes actions may give any of them other arguments.
        "if": {"anyOf": [{"required": ["define"]}, {"required": ["include"]}]},
        "else": {"properties": {"action": {"items": shipped}}},
        "$defs": SCHEMA_DEFINITIONS,
    }


def _action_schema(do: str, parameters: Mapping[str, ActionParameter]) -> JsonSchema:
    return {
        "if": {"properties": {"do": {"const": do}}},
        "then": {
            "properties": {key: _argument_schema(each) for key, each in parameters.items()},
            "required": [k for k, p in parameters.items() if p.default is None and not p.optional],
            "propertyNames": {"enum": [*parameters, *TIMING_KEYS]},
        },
    }


def _argument_schema(parameter: ActionParameter) -> JsonSchema:
    if parameter.choices:
        return choice(*parameter.choices).json_schema
    if parameter.range:
        return number(*parameter.range).json_schema
    by_type = {
        "place": TARGET.json_schema,
        "places": one_or_list(TARGET.json_schema),
        "facing": FACING.json_schema,
        "number": {"type": "number"},
        "flag": FLAG.json_schema,
    }
    return by_type.get(parameter.type, {"type": "string"})
