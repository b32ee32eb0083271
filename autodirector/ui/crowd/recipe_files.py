"""Loading a recipe into the panel, and saving the panel as one."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import Any

import bpy

from ... import api
from ...formats.outputs import write_text
from ...formats.recipes import as_document, as_toml, parse_recipe, read_recipe
from ...model.recipe import Recipe
from ..jobs import Button
from ..saving import Replacing, browse
from . import standing, tables
from .lists import HIDDEN
from .operators import AUTODIRECTOR_OT_populate
from .properties import setup


class Browsing:
    filepath: bpy.props.StringProperty(
        name="File", description="The recipe's .toml file", subtype="FILE_PATH"
    )
    filter_glob: bpy.props.StringProperty(
        description="The files to show", default="*.toml", options=HIDDEN
    )

    def file(self) -> Path:
        return Path(bpy.path.abspath(self.filepath)).absolute()


class AUTODIRECTOR_OT_load_recipe(Browsing, Button):
    """Add a recipe's groups to the list, in place of any that have the same names"""

    bl_idname = "autodirector.load_recipe"
    bl_label = "Load Recipe"

    def invoke(self, context: Any, event: Any) -> Any:
        return browse(self, context)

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
        return browse(self, context)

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
        return browse(self, context)

    def act(self, context: Any) -> None:
        api.export_crowd(context.scene, file := self.target())
        self.report({"INFO"}, f"Exported {file.name}")


CLASSES = (AUTODIRECTOR_OT_export_crowd, AUTODIRECTOR_OT_load_recipe, AUTODIRECTOR_OT_save_recipe)
