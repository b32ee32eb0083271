"""The Preset Editor."""

from ..registration import classes_in
from . import editor_panel, file_operators, properties

CLASSES = (properties.PresetFields, *classes_in(file_operators, editor_panel))
