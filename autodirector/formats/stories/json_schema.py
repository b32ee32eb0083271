"""The JSON Schema of a story, from the forms that the reader uses.

python -m autodirector.formats.story_schema > schemas/story.schema.json
"""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import Any

from ...model.story import ActionParameter, Story, StoryAction
from ...model.story_verbs import TIMING_KEYS, VERBS
from ..forms import TARGET, TIME, Plain
from . import fields as forms
from .reader import VERSION, story_library

Schema = dict[str, Any]
_SHARED = {"time": TIME, "target": TARGET, "facing": forms.FACING}


def story_schema() -> Schema:
    """What it cannot say, such as that a name is an actor's, only the reader checks."""
    parts = {kind.__name__: _part(kind) for kind in forms.KEYS}
    story = parts.pop(Story.__name__)
    header = {
        "$schema": {"type": "string"},
        "kind": {"enum": ["story", "model"]},
        "version": {"const": VERSION},
    }
    known = {name: each.parameters for name, each in story_library().definitions.items()} | dict(
        VERBS
    )
    shipped = {
        "properties": {"do": {"enum": sorted(known)}},
        "allOf": [_arguments(name, known[name]) for name in sorted(known)],
    }
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "AutoDirector story",
        **story,
        "properties": header | story["properties"],
        "required": ["kind", "version"],
        # A story that defines or includes actions may give any of them other arguments.
        "if": {"anyOf": [{"required": ["define"]}, {"required": ["include"]}]},
        "else": {"properties": {"action": {"items": shipped}}},
        "$defs": parts | {name: form.schema for name, form in _SHARED.items()},
    }


def _part(kind: Any) -> Schema:
    schema = _table(forms.KEYS[kind])
    if kind is StoryAction:
        schema["additionalProperties"] = forms.ANY.schema
    if kind in forms.NEEDED:
        schema["required"] = [forms.NEEDED[kind]]
    return schema


def _table(keys: Mapping[str, forms.Form]) -> Schema:
    properties = {key: _form(form) for key, form in keys.items()}
    return {"type": "object", "properties": properties, "additionalProperties": False}


def _form(form: forms.Form) -> Schema:
    match form:
        case Plain():
            shared = [name for name, each in _SHARED.items() if each is form]
            return {"$ref": f"#/$defs/{shared[0]}"} if shared else dict(form.schema)
        case forms.Part(kind, bare):
            whole = {"$ref": f"#/$defs/{kind.__name__}"}
            first = next(iter(forms.KEYS[kind].values()))
            return {"anyOf": [whole, _form(first)]} if bare else whole
        case forms.Named(each):
            return {"type": "object", "additionalProperties": _form(each)}
        case forms.Fixed(keys):
            return _table(keys)
        case forms.Listed(each):
            return {"type": "array", "items": _form(each)}


def _arguments(do: str, parameters: Mapping[str, ActionParameter]) -> Schema:
    return {
        "if": {"properties": {"do": {"const": do}}},
        "then": {
            "properties": {key: _argument(each) for key, each in parameters.items()},
            "required": [k for k, p in parameters.items() if p.default is None and not p.optional],
            "propertyNames": {"enum": [*parameters, *TIMING_KEYS]},
        },
    }


def _argument(parameter: ActionParameter) -> Schema:
    target = _form(TARGET)
    if parameter.choices:
        return {"enum": list(parameter.choices)}
    if parameter.range:
        return {"type": "number", "minimum": parameter.range[0], "maximum": parameter.range[1]}
    kinds: dict[str, Schema] = {
        "place": target,
        "places": {"anyOf": [target, {"type": "array", "items": target}]},
        "facing": _form(forms.FACING),
        "number": {"type": "number"},
        "flag": {"type": "boolean"},
    }
    return kinds.get(parameter.type, {"type": "string"})


if __name__ == "__main__":
    print(json.dumps(story_schema(), indent=1))
