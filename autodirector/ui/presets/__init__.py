"""The Preset Editor."""

from __future__ import annotations

from ..registration import classes_in, register_classes, unregister_classes
from . import editor_panel, file_operators, properties

CLASSES = (properties.PresetFields, *classes_in(file_operators, editor_panel))


def register() -> None:
    register_classes(CLASSES, properties.NAME, properties.PresetFields)


def unregister() -> None:
    unregister_classes(CLASSES, properties.NAME)
