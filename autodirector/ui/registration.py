"""Finds and registers the operators, panels and property groups of modules."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from types import ModuleType
from typing import Any

import bpy


def classes_in(*modules: ModuleType) -> Iterator[Any]:
    """Each module's `CLASSES`, then the AUTODIRECTOR_ classes that it defines, in their order."""
    for module in modules:
        yield from getattr(module, "CLASSES", ())
        for name, cls in vars(module).items():
            if name.startswith("AUTODIRECTOR_") and cls.__module__ == module.__name__:
                yield cls


def register_classes(classes: Sequence[Any], scene_property: str, group: Any) -> None:
    for cls in classes:
        bpy.utils.register_class(cls)
    setattr(bpy.types.Scene, scene_property, bpy.props.PointerProperty(type=group))


def unregister_classes(classes: Sequence[Any], scene_property: str) -> None:
    delattr(bpy.types.Scene, scene_property)
    for cls in reversed(classes):
        bpy.utils.unregister_class(cls)
