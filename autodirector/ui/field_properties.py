"""Makes the Blender property for a declared `Field`."""

from __future__ import annotations

from typing import Any

import bpy

from ..core.schema import Field, title

# For a property that holds a path. Blender 4.5 warns of "//" in one that does not say it takes it.
PATH_OPTIONS: Any = {"PATH_SUPPORTS_BLEND_RELATIVE"} if bpy.app.version >= (4, 5, 0) else set()


def file_property(tooltip: str, **more: Any) -> Any:
    return bpy.props.StringProperty(name="File", description=tooltip, subtype="FILE_PATH", **more)


def field_property(field: Field, **overrides: Any) -> Any:
    """A property with the field's label, tooltip, default and range, which cannot be animated.

    `overrides` are arguments of the `bpy.props` function; None leaves one out. A field that is no
    number, flag or choice becomes text.
    """
    arguments: dict[str, Any] = {"name": field.label, "description": field.help}
    arguments |= {"default": field.default, "options": set()}
    make: Any = bpy.props.StringProperty
    if field.form == "number":
        make, is_share = bpy.props.FloatProperty, field.low == 0 and field.high <= 1
        arguments.update(min=field.low, max=field.high, subtype="FACTOR" if is_share else "NONE")
    elif field.form == "whole":
        make = bpy.props.IntProperty
        arguments.update(min=int(field.low), max=int(field.high))
    elif field.form == "flag":
        make = bpy.props.BoolProperty
    elif field.form == "choice":
        make = bpy.props.EnumProperty
        arguments["items"] = [(word, title(word), "", at) for at, word in enumerate(field.choices)]
    elif field.form == "choices":
        make = bpy.props.BoolVectorProperty  # the buttons of an enum need Shift to choose several
        arguments["size"] = len(field.choices)
    return make(**{key: each for key, each in (arguments | overrides).items() if each is not None})
