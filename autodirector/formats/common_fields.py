"""Fields that several formats share: the header, times, points and lists of tables."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from ..core import schema
from ..core.limits import MAX_POSITION_M, MAX_STORY_S, too_many_entries
from ..core.schema import TEXT, UNPARSED, Field, KeyFault, KeyPath, either, is_list_of, number
from ..model.story_verbs import read_moment, read_point

JSON_SCHEMA_DRAFT = "https://json-schema.org/draft/2020-12/schema"


def document_schema(title: str, table: schema.JsonSchema, *required: str) -> dict[str, Any]:
    """The JSON Schema of a whole file, from that of its top table."""
    head = {"$schema": JSON_SCHEMA_DRAFT, "title": f"AutoDirector {title}"}
    return {**head, **table, "required": ["kind", "version", *required]}


def header_fields(version: int, *kinds: str) -> dict[str, Field]:
    """The keys that open a document. `check_header` checks their values."""
    schemas = {
        "$schema": {"type": "string"},
        "kind": {"enum": list(kinds)} if kinds[1:] else {"const": kinds[0]},
        "version": {"const": version},
    }
    return {key: replace(UNPARSED, json_schema=spec) for key, spec in schemas.items()}


def listed_tables(
    value: Any, path: KeyPath, limit: int, faults: list[KeyFault]
) -> dict[KeyPath, Mapping[str, Any]]:
    """The tables of a TOML array of tables, by path. Empty, with a fault, if it is no such list."""
    if not is_list_of(value, Mapping):
        heading = ".".join(key for key in path if isinstance(key, str))
        faults.append((path, f"'{path[-1]}' must be a list of tables, each under [[{heading}]]."))
    elif len(value) > limit:
        faults.append((path, too_many_entries(str(path[-1]), len(value), limit)))
    else:
        return {(*path, index): table for index, table in enumerate(value)}
    return {}


def _read_time(value: Any) -> float | str:
    """Seconds, or the text of a moment such as "punch.contact + 0.5"."""
    if not isinstance(value, str):
        return float(SECONDS.read(value))
    if "$" in value:  # read once the parameter is known
        return value
    return value if (moment := read_moment(value)).name else moment.seconds


SECONDS = number(0, MAX_STORY_S)
TIME = Field("time", _read_time, {"anyOf": [SECONDS.json_schema, TEXT.json_schema]})
COORDINATE_M = number(-MAX_POSITION_M, MAX_POSITION_M)
_POINT_SCHEMA = schema.array_schema(COORDINATE_M.json_schema, minItems=2, maxItems=3)
POINT = Field("point", read_point, _POINT_SCHEMA)
TARGET = either(lambda value: isinstance(value, str), TEXT, POINT)  # a name or a point
