"""Loading a recipe into the panel, and saving the panel as one."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import bpy

from ... import api
from ...formats.outputs import write_text
from ...formats.recipes import as_document, parse_recipe, read_recipe
from ...model.recipe import KEYS, Recipe
from ..jobs import Button
from ..saving import Replacing
from . import standing, tables
from .lists import HIDDEN
from .operators import AUTODIRECTOR_OT_populate
from .properties import setup


def as_toml(recipe: Recipe, folder: Path) -> str:
    """Paths under `folder` are written relative to it, so that the two can move together."""
    document = as_document(recipe)
    groups = document.pop("group")
    lines = [_pair(*pair) for pair in document.items()]
    for table in groups:
        lines += ["", "[[group]]"]
        for key, value in table.items():
            if KEYS[key].form == "sources":
                value = [_relative(each, folder) for each in value]
            lines.append(_pair(key, _relative(value, folder) if key == "behaviour" else value))
    return "\n".join(lines) + "\n"


def _relative(source: str, folder: Path) -> str:
    path = Path(source)
    return f"./{path.relative_to(folder).as_posix()}" if path.is_relative_to(folder) else source


def _pair(key: str, value: Any) -> str:
    return f"{key if re.fullmatch(r'[A-Za-z0-9_-]+', key) else _toml(key)} = {_toml(value)}"


def _toml(value: Any) -> str:
    if isinstance(value, Mapping):
        return "{ " + ", ".join(_pair(*pair) for pair in value.items()) + " }"
    if isinstance(value, list):
        items = [_toml(each) for each in value]
        if len(line := ", ".join(items)) < 80:
            return f"[{line}]"
        return "[\n" + "".join(f"  {item},\n" for item in items) + "]"
    # JSON writes text, numbers and flags as TOML does, but for this one control character.
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")


class Browsing:
    filepath: bpy.props.StringProperty(
        name="File", description="The recipe's .toml file", subtype="FILE_PATH"
    )
    filter_glob: bpy.props.StringProperty(
        description="The files to show", default="*.toml", options=HIDDEN
    )
    browsed = False

    def file(self) -> Path:
        return Path(bpy.path.abspath(self.filepath)).absolute()

    def browse(self: Any, context: Any) -> Any:
        if bpy.app.background:
            return self.execute(context)
        self.browsed = True
        context.window_manager.fileselect_add(self)
        return {"RUNNING_MODAL"}


class AUTODIRECTOR_OT_load_recipe(Browsing, Button):
    """Add a recipe's groups to the list, in place of any that have the same names"""

    bl_idname = "autodirector.load_recipe"
    bl_label = "Load Recipe"

    def invoke(self, context: Any, event: Any) -> Any:
        return self.browse(context)

    def act(self, context: Any) -> None:
        recipe, crowd = read_recipe(self.file()), setup(context.scene)
        standing.adopt(context.scene)
        # Against the usual seed, so that each table states its own.
        for table in as_document(replace(recipe, seed=Recipe(()).seed))["group"]:
            tables.fill(tables.group_named(context.scene, table["name"]), table)
        crowd.seed, crowd.groups_index = recipe.seed, crowd.groups.find(recipe.groups[0].name)
        crowd.limit_gb, crowd.limit_minutes = recipe.limit_gb, recipe.limit_minutes
        self.report({"INFO"}, f"Loaded {len(recipe.groups)} groups. Populate makes them")


class AUTODIRECTOR_OT_save_recipe(Replacing, Browsing, Button):
    """Save the groups as a recipe, for another scene or for the command line"""

    bl_idname = "autodirector.save_recipe"
    bl_label = "Save Recipe"
    bl_options = set()  # noqa: RUF012
    ENDING = ".toml"

    @classmethod
    def objection(cls, context: Any) -> str:
        return AUTODIRECTOR_OT_populate.objection(context)

    def invoke(self, context: Any, event: Any) -> Any:
        self.filepath = self.filepath or str(Path(bpy.data.filepath).parent / "crowd.toml")
        return self.browse(context)

    def act(self, context: Any) -> None:
        scene, file = context.scene, self.target()
        standing.adopt(scene)
        document = tables.document(scene, map(tables.table_of, setup(scene).groups))
        recipe = parse_recipe(document, Path(bpy.path.abspath("//")).absolute(), "Recipe")
        write_text(file, as_toml(recipe, file.parent))
        self.report({"INFO"}, f"Saved {file.name}")


class AUTODIRECTOR_OT_export_crowd(Replacing, Button):
    """Write the crowd as deforming meshes, to USD or Alembic. Blender's own export gets it wrong"""

    bl_idname = "autodirector.export_crowd"
    bl_label = "Export Crowd"
    bl_options = set()  # noqa: RUF012

    filepath: bpy.props.StringProperty(
        name="File", description="A .usdc, .usda, .usd or .abc file", subtype="FILE_PATH"
    )

    def with_ending(self, path: str) -> str:
        return path if Path(path).suffix else f"{path}.usdc"

    @classmethod
    def objection(cls, context: Any) -> str:
        if not (bpy.app.build_options.usd or bpy.app.build_options.alembic):
            return "This Blender was built without USD and Alembic"
        return "" if standing.made_tables(context.scene) else "Populate the scene first"

    def invoke(self, context: Any, event: Any) -> Any:
        self.filepath = self.filepath or str(Path(bpy.data.filepath).parent / "crowd.usdc")
        return Browsing.browse(self, context)

    def act(self, context: Any) -> None:
        api.export_crowd(context.scene, file := self.target())
        self.report({"INFO"}, f"Exported {file.name}")


CLASSES = (AUTODIRECTOR_OT_export_crowd, AUTODIRECTOR_OT_load_recipe, AUTODIRECTOR_OT_save_recipe)
