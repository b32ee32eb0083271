"""What a crowd will cost, and handing one on to another program."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import bpy

from ..blender.crowd import exporting
from ..blender.timing import animation_range
from ..crowd.estimating import Estimate, estimate
from ..formats.brains import load_brains
from ..formats.outputs import all_or_nothing
from .crowds import recipe_from
from .inputs import check_outputs
from .scenes import PathName, editable


def estimate_crowd(scene: bpy.types.Scene | None, recipe: PathName | Mapping[str, Any]) -> Estimate:
    """The time and memory that `populate` would take for all of a recipe. It changes nothing."""
    groups = recipe_from(recipe).groups
    return estimate(groups, load_brains(groups), len(animation_range(scene or bpy.context.scene)))


def export_crowd(scene: bpy.types.Scene | None, path: PathName) -> None:
    """Write the scene's crowds as deforming meshes, to USD or Alembic by the file's ending."""
    file = Path(path).absolute()
    exporting.check_format(file)
    check_outputs(file)
    with all_or_nothing(None, file) as drafts:
        exporting.export_crowd(editable(scene), drafts[file], file.suffix)
