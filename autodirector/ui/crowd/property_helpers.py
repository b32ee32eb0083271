"""Shorthands for the crowd panels' properties. None can be animated, and each has a tooltip."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any
from zlib import crc32

import bpy


def text(name: str, tooltip: str, **more: Any) -> Any:
    return bpy.props.StringProperty(name=name, description=tooltip, options=set(), **more)


def suggested_text(name: str, tooltip: str, offer: Callable[[Any], Iterable[str]]) -> Any:
    """Text with a menu of suggestions. Unlike an enum, it can hold whatever a recipe says."""
    return text(
        name,
        tooltip,
        search=lambda self, context, typed: list(dict.fromkeys(offer(self))),
        search_options={"SUGGESTION"},
    )


def whole(name: str, tooltip: str, **more: Any) -> Any:
    return bpy.props.IntProperty(name=name, description=tooltip, options=set(), **more)


def number(name: str, tooltip: str, **more: Any) -> Any:
    return bpy.props.FloatProperty(name=name, description=tooltip, options=set(), **more)


def vector(name: str, tooltip: str) -> Any:
    return bpy.props.FloatVectorProperty(
        name=name, description=tooltip, subtype="TRANSLATION", options=set()
    )


def choice(name: str, tooltip: str, items: Iterable[tuple[str, str, str]], **more: Any) -> Any:
    # Files store the number, so it comes from the name and survives any change to the list.
    numbered = [(*item, crc32(item[0].encode()) % 1_000_000) for item in items]
    more.setdefault("default", numbered[0][0])
    return bpy.props.EnumProperty(
        name=name, description=tooltip, items=numbered, options=set(), **more
    )


def pointer(name: str, tooltip: str, kind: Any, **more: Any) -> Any:
    return bpy.props.PointerProperty(name=name, description=tooltip, type=kind, **more)


def scene_object(name: str, tooltip: str, types: Iterable[str] = (), **more: Any) -> Any:
    """A picker that offers the scene's objects of these types, or of any."""
    wanted = set(types)

    def fits(self: Any, obj: Any) -> bool:
        return (not wanted or obj.type in wanted) and obj.name in self.id_data.objects

    return pointer(name, tooltip, bpy.types.Object, poll=fits, **more)


def row_list(key: str, name: str, tooltip: str, kind: Any) -> dict[str, Any]:
    """A collection, and the index of its active row."""
    return {
        key: bpy.props.CollectionProperty(name=name, description=tooltip, type=kind),
        f"{key}_index": whole(name, tooltip, min=0),
    }


def object_picker(key: str, name: str, tooltip: str, types: Iterable[str] = ()) -> dict[str, Any]:
    """A pointer to an object, and a text that keeps its name if a recipe named a missing one."""

    def forget(self: Any, context: Any) -> None:
        setattr(self, f"{key}_missing", "")

    lost = "The recipe names this object, which is not in the file. Pick one, or delete the name"
    return {
        key: scene_object(name, tooltip, types, update=forget),
        f"{key}_missing": text("Not Found", lost),
    }


def picked_name(holder: Any, key: str) -> str:
    """The name in an `object_picker`, whether or not the object exists."""
    obj = getattr(holder, key)
    return str(obj.name if obj else getattr(holder, f"{key}_missing"))


def pick(holder: Any, key: str, name: str) -> None:
    """Set an `object_picker` by name."""
    obj = holder.id_data.objects.get(name) or bpy.data.objects.get(name)
    setattr(holder, key, obj)
    setattr(holder, f"{key}_missing", "" if obj else name)


def active(holder: Any, key: str) -> Any:
    """The active row of a `row_list`, or None."""
    items = getattr(holder, key)
    return items[min(getattr(holder, f"{key}_index"), len(items) - 1)] if items else None


def append(holder: Any, key: str) -> Any:
    """A new row at the end of a `row_list`, made active."""
    setattr(holder, f"{key}_index", len(getattr(holder, key)))
    return getattr(holder, key).add()
