"""A walk over a Blender struct's properties through RNA, which gives {data path: value}.

It needs no list of properties, so it notices a change to any, in any version of Blender.
"""

from __future__ import annotations

import re
import zlib
from collections import deque
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import bpy
import numpy as np
from bpy.types import ID, Key, PropertyGroup  # looking them up each time is slow

from .compat import system_properties

NUMBER_TYPES = {"FLOAT": np.float32, "INT": np.int32, "ENUM": np.int32, "BOOLEAN": np.bool_}
PLAIN_TYPES = {bool, int, float, str, type(None)}


@dataclass(frozen=True)
class ReadOnlyValue:
    """A value that can be compared but not assigned: a struct's type, or a checksum of arrays."""

    text: str


class RnaProperty(NamedTuple):
    name: str
    kind: str  # "plain", "array", "set", "POINTER", "COLLECTION", or "blocks" for one of IDs
    dtype: Any = None  # set if `foreach_get` can read it
    width: int = 1  # numbers in one value


@dataclass(frozen=True)
class WalkRules:
    """Which properties a walk reads."""

    ignored: re.Pattern[str]  # names of properties
    ignored_by_type: Mapping[str, str]  # more names, separated by spaces
    is_bulk: Callable[[Any], bool]  # whether a collection is read as one checksum
    # Also read add-ons' properties that are unset, pointers into other data-blocks, and the parts
    # of bulk items that are not numbers.
    exhaustive: bool = False
    read_only: bool = False  # also read the values that cannot be assigned
    _cache: dict[type, list[RnaProperty]] = field(default_factory=dict)

    def properties(self, struct: Any) -> list[RnaProperty]:
        if (found := self._cache.get(type(struct))) is None:
            rna, ignored = struct.bl_rna, {"name"} if isinstance(struct, ID) else set()
            while rna:
                ignored |= set(self.ignored_by_type.get(rna.identifier, "").split())
                rna = rna.base
            found = self._cache[type(struct)] = [
                _describe(prop)
                for prop in struct.bl_rna.properties
                if (self.exhaustive or not prop.is_runtime)
                and not (prop.identifier in ignored or self.ignored.fullmatch(prop.identifier))
                and not getattr(prop, "is_deprecated", False)  # 5.0 on: old names for other values
                and (
                    self.read_only or prop.type in ("POINTER", "COLLECTION") or not prop.is_readonly
                )
            ]
        return found

    def columns(self, items: Any) -> dict[str, Any]:
        """By name, a flat array of each numeric property of a collection's items."""
        found = {}
        for name, _, dtype, width in self.properties(items[0]):
            if dtype and name != "color_srgb":  # another view of `color`
                with suppress(RuntimeError):  # the items' arrays differ in length
                    found[name] = read_column(items, name, width, dtype)
        return found


class RnaWalk:
    """Iterate over it to fill `values`. It yields each struct, after its path, once it is read.

    It stays within the root's data-block and those embedded in it. Others are values.
    """

    def __init__(self, root: Any, rules: WalkRules, skip: Collection[str] = ()) -> None:
        self.values: dict[str, Any] = {}
        self._block, self._rules, self._skip = root.id_data, rules, skip
        self._paths = {root: ""}
        self._queue = deque([("", root)])  # breadth first, so each struct is met at its own path

    def __iter__(self) -> Iterator[tuple[str, Any]]:
        while self._queue:
            path, struct = self._queue.popleft()
            registered, custom = _custom_properties(struct)
            properties = self._rules.properties(struct)
            self._read(path, struct, properties + ([] if self._rules.exhaustive else registered))
            self.values |= {path + key_step(key): value for key, value in custom.items()}
            yield path, struct

    def visit(self, path: str, struct: Any) -> None:
        """Queue a struct to be read. If it has been met before, its first path is the value."""
        if struct in self._paths:
            self.values[path] = ReadOnlyValue(self._paths[struct])
        elif (block := struct.id_data) in (struct, self._block) or block in self._paths:
            if not isinstance(struct, PropertyGroup) or path.endswith("]"):
                self.values[path] = ReadOnlyValue(struct.bl_rna.identifier)
            self._paths[struct] = path
            self._queue.append((path, struct))
        elif self._rules.exhaustive:
            self.values[path] = getattr(struct, "name", None)

    def _read(self, here: str, struct: Any, properties: Iterable[RnaProperty]) -> None:
        values, prefix = self.values, f"{here}." if here else ""
        for name, kind, _, _ in properties:
            if (path := prefix + name) in self._skip:
                continue
            value = getattr(struct, name, None)
            if kind == "plain" or value is None:
                values[path] = value
            elif kind == "array":
                values[path] = as_tuples(value)
            elif kind == "set":
                values[path] = frozenset(value)
            elif kind == "POINTER":
                if isinstance(value, ID) and not (value.is_embedded_data or isinstance(value, Key)):
                    values[path] = value
                else:
                    self.visit(path, value)
            elif kind == "blocks":
                values |= {f"{path}[{number}]": block for number, block in enumerate(value)}
            elif len(value) and self._rules.is_bulk(value):
                self._read_bulk(path, value)
            else:
                for step, item in _items(value):
                    self.visit(path + step, item)

    def _read_bulk(self, path: str, items: Any) -> None:
        columns = self._rules.columns(items)
        self.values[path] = checksum(columns.values())
        rest = [prop for prop in self._rules.properties(items[0]) if prop.name not in columns]
        for number, item in enumerate(items) if rest and self._rules.exhaustive else ():
            self._read(f"{path}[{number}]", item, rest)


def as_text(values: Mapping[str, Any], labels: Mapping[Any, str] | None = None) -> dict[str, str]:
    """The values as text, to store and compare. A data-block is its label, or else its name."""

    def text(value: Any) -> str:
        if type(value) in PLAIN_TYPES:
            return repr(value)
        if isinstance(value, (tuple, list)):
            return f"({' '.join(map(text, value))})"
        if isinstance(value, ID):
            return f"<{(labels or {}).get(value) or f'own {value.id_type} {value.name_full}'}>"
        if isinstance(value, dict):
            return f"{{{' '.join(f'{key!r} {text(value[key])}' for key in sorted(value))}}}"
        if isinstance(value, frozenset):
            return repr(sorted(value))
        return value.text if isinstance(value, ReadOnlyValue) else repr(value)

    return {path: repr(v) if type(v) in PLAIN_TYPES else text(v) for path, v in values.items()}


def key_step(key: str) -> str:
    return f'["{bpy.utils.escape_identifier(key)}"]'


def as_tuples(value: Any) -> Any:
    return value if isinstance(value, (int, float)) else tuple(map(as_tuples, value))


def read_column(points: Any, name: str, width: int, dtype: Any = np.float32) -> Any:
    column = np.empty(len(points) * width, dtype)
    points.foreach_get(name, column)
    return column


def read_matrix(matrix: Any) -> Any:
    """By way of tuples, which numpy converts four times as fast as it does a `Matrix`."""
    return np.array([row[:] for row in matrix])


def checksum(arrays: Iterable[Any]) -> ReadOnlyValue:
    return ReadOnlyValue(" ".join(f"{zlib.crc32(array):x}" for array in arrays))


def _describe(prop: Any) -> RnaProperty:
    width = getattr(prop, "array_length", 0) or 1
    return RnaProperty(prop.identifier, _kind(prop), NUMBER_TYPES.get(prop.type), width)


def _kind(prop: Any) -> str:
    if prop.type == "COLLECTION":
        rna = prop.fixed_type
        while rna and rna.base:
            rna = rna.base
        return "blocks" if rna and rna.identifier == "ID" else "COLLECTION"
    if prop.type == "POINTER":
        return "POINTER"
    if getattr(prop, "is_array", False):
        return "array"
    return "set" if prop.is_enum_flag else "plain"


def _custom_properties(struct: Any) -> tuple[list[RnaProperty], dict[str, Any]]:
    """The add-ons' registered properties that are set, and the values of the plain custom ones."""
    try:
        stored = dict(struct.items())
    except TypeError:  # this type takes none
        return [], {}
    registered, custom = [], {}
    for key, value in (dict(system_properties(struct).items()) | stored).items():
        if (prop := struct.bl_rna.properties.get(key)) and prop.is_runtime:
            registered += [_describe(prop)] if struct.is_property_set(key) else []
        elif key == "cycles" and isinstance(struct, bpy.types.Camera):
            continue  # saving adds it, for older versions
        elif (plain := _as_python(value)) != {}:  # drawing a panel is enough to make an empty group
            custom[key] = plain
    return registered, custom


def _as_python(value: Any) -> Any:
    if hasattr(value, "to_dict"):
        return value.to_dict()
    if isinstance(value, list):
        return [_as_python(each) for each in value]
    return value.to_list() if hasattr(value, "to_list") else value


def _items(collection: Any) -> Iterator[tuple[str, Any]]:
    """Each item after its step in a data path: its name if names are unique, else its index."""
    items, names = list(collection), collection.keys()
    named = len(set(names)) == len(items) and all(names)
    for number, item in enumerate(items):
        if item is not None:
            yield key_step(names[number]) if named else f"[{number}]", item
