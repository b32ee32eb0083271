"""The sidebar's properties. Each that affects the film is a view of the scene's choices.

A setting that the user has not touched shows the preset's value, and follows it.
"""

from __future__ import annotations

from contextlib import suppress
from typing import Any

import bpy

from ..blender.records.sidebar_choices import Choices, ObjectRole, read_choices, write_choices
from ..core.errors import UserError
from ..core.schema import Field
from ..model.settings import SETTING_FIELDS
from .field_properties import PATH_OPTIONS, field_property, file_property
from .preset_menu import choose_preset, is_path, menu_items, menu_names, menu_number, shown_preset

NAME = "autodirector"
DECIMALS = 6  # Blender hands over single precision, which would turn 0.8 into 0.800000012
ROLES = {
    "auto": ("Automatic", "An actor if it moves, and part of the set if not"),
    "actor": ("Actor", "Film it even if it does not move"),
    "ignore": ("Ignore", "Never the subject of a shot, though it still blocks the view"),
    "see_through": ("See Through", "Cameras may look through it, but not pass through it"),
    "zone": ("Zone", "It is an event when an actor enters this object's box"),
    "keep_out": ("No Cameras", "No camera may go inside this object's box"),
}


def sidebar(scene: Any) -> Any:
    return getattr(scene, NAME)


def shown_choices(scene: Any) -> Choices:
    """The scene's choices, or defaults if they are damaged: drawing must not fail."""
    with suppress(UserError):
        return read_choices(scene)
    return Choices()


def setting_of(scene: Any, key: str) -> Any:
    """A setting's value: the one chosen in the sidebar, or else the preset's."""
    choices = shown_choices(scene)
    if key in choices.values:
        return choices.values[key]
    return getattr(shown_preset(scene, choices).settings, key)


def _setting_property(key: str, field: Field) -> Any:
    if field.form == "numbers":
        return _number_list_property(key, field)

    def get(self: Any) -> Any:
        value = setting_of(self.id_data, key)
        return field.choices.index(value) if field.choices else value

    def put(self: Any, value: Any) -> None:
        choices = read_choices(self.id_data)
        value = round(value, DECIMALS) if field.form == "number" else value
        choices.values[key] = field.choices[value] if field.choices else value
        write_choices(self.id_data, choices)

    return field_property(field, get=get, set=put)


def _number_list_property(key: str, field: Field) -> Any:
    """A list of numbers, typed with commas. Invalid text is ignored."""

    def get(self: Any) -> str:
        return ", ".join(f"{number:g}" for number in setting_of(self.id_data, key))

    def put(self: Any, text: str) -> None:
        choices = read_choices(self.id_data)
        with suppress(ValueError):
            choices.values[key] = field.read(text.replace(",", " ").split())
            write_choices(self.id_data, choices)

    return field_property(field, get=get, set=put, default="")


def _menu(self: Any) -> tuple[Any, str]:
    return self.id_data, shown_choices(self.id_data).preset


def _role(self: Any) -> ObjectRole:
    return shown_choices(self.id_data).roles.get(bpy.context.active_object, ObjectRole())


def _set_role(self: Any, **changes: Any) -> None:
    if obj := bpy.context.active_object:
        choices = read_choices(self.id_data)
        vars(choices.roles.setdefault(obj, ObjectRole())).update(changes)
        write_choices(self.id_data, choices)


def _document(scene: Any, kind: str) -> Any:
    return shown_choices(scene).writings.get(kind)


def choose_document(scene: Any, kind: str, source: Any) -> None:
    """Set the scene's "story", "plan" or "subtitles" to a path or a Text block."""
    choices = read_choices(scene)
    if kind == "subtitles" and source != choices.writings.get(kind):
        choices.subtitles_copy = ""
    choices.writings[kind] = source
    write_choices(scene, choices)


def _document_properties(kind: str, called: str = "") -> dict[str, Any]:
    """Each document is a file or a Text block, and choosing the one drops the other."""

    called = called or f"A {kind}"

    def file(self: Any) -> str:
        source = _document(self.id_data, kind)
        return source if isinstance(source, str) else ""

    return {
        f"{kind}_file": file_property(
            f"{called} in a file",
            options=PATH_OPTIONS,
            get=file,
            set=lambda self, path: choose_document(self.id_data, kind, path),
        ),
        f"{kind}_text": bpy.props.StringProperty(
            name="Text",
            description=f"{called} in a Text block of this file",
            options=set(),
            get=lambda self: getattr(_document(self.id_data, kind), "name", ""),
            set=lambda me, name: choose_document(me.id_data, kind, bpy.data.texts.get(name, "")),
        ),
    }


class Sidebar(bpy.types.PropertyGroup):
    __annotations__ = {
        "preset": bpy.props.EnumProperty(
            name="Preset",
            description="The style of film",
            items=lambda self, context: menu_items(*_menu(self)),
            options=set(),
            get=lambda self: menu_number(*_menu(self)),
            set=lambda self, number: choose_preset(self.id_data, menu_names(*_menu(self))[number]),
        ),
        "preset_file": file_property(
            "A preset's .toml file",
            options=PATH_OPTIONS,
            get=lambda self: name if is_path(name := shown_choices(self.id_data).preset) else "",
            set=lambda self, path: choose_preset(self.id_data, path),
        ),
        **_document_properties("story"),
        **_document_properties("plan", "A plan, or an EDL, OTIO or CSV cut list,"),
        **_document_properties("subtitles", "SRT or WebVTT subtitles that name their speakers,"),
        "show_paths": bpy.props.BoolProperty(
            name="Predicted Paths",
            description="Draw in the viewport where things are predicted to go from this frame",
            default=True,
            options=set(),
        ),
        "show_pictures": bpy.props.BoolProperty(
            name="Pictures",
            description="Show each shot's middle frame. A second Blender draws them, from a copy",
            default=True,
            options=set(),
        ),
        "all_events": bpy.props.BoolProperty(
            name="Minor Events",
            description="List starts, stops, turns and the like too",
            options=set(),
        ),
        "role": bpy.props.EnumProperty(
            name="Role",
            description="What the active object is to the director",
            items=[(key, *text, number) for number, (key, text) in enumerate(ROLES.items())],
            options=set(),
            get=lambda self: list(ROLES).index(_role(self).role),
            set=lambda self, number: _set_role(self, role=list(ROLES)[number]),
        ),
        "weight": bpy.props.FloatProperty(
            name="Weight",
            description="How much the active actor matters, against 1 for the others",
            default=1,
            min=SETTING_FIELDS["weights"].low,
            max=SETTING_FIELDS["weights"].high,
            soft_max=5,
            options=set(),
            get=lambda self: _role(self).weight,
            set=lambda self, weight: _set_role(self, weight=round(weight, DECIMALS)),
        ),
        **{
            key: _setting_property(key, field)
            for key, field in SETTING_FIELDS.items()
            if field.form in ("number", "whole", "flag", "choice", "text", "numbers")
        },
    }
