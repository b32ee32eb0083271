"""Loading a recipe into the panel, and saving the panel as one."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import Any

import bpy

from ... import api
from ...core.atomic_write import write_text
from ...formats.recipes import parse_recipe, read_recipe, recipe_to_tables, recipe_to_toml
from ...model.recipe import Recipe
from ..base_operators import HIDDEN, InstantOperator, SaveFileMixin, browse
from . import panel_sync, recipe_tables
from .group_operators import AUTODIRECTOR_OT_populate
from .properties import setup


class RecipeFileMixin:
    filepath: bpy.props.StringProperty(
        name="File", description="The recipe's .toml file", subtype="FILE_PATH"
    )
    filter_glob: bpy.props.StringProperty(
        description="The files to show", default="*.toml", options=HIDDEN
    )

    def file(self) -> Path:
        return Path(bpy.path.abspath(self.filepath)).absolute()


class AUTODIRECTOR_OT_load_recipe(RecipeFileMixin, InstantOperator):
    """Add a recipe's groups to the list, in place of any that have the same names"""

    bl_idname = "autodirector.load_recipe"
    bl_label = "Load Recipe"

    def invoke(self, context: Any, event: Any) -> Any:
        return browse(self, context)

    def act(self, context: Any) -> None:
        recipe, crowd = read_recipe(self.file()), setup(context.scene)
        panel_sync.sync_from_scene(context.scene)
        # Against the usual seed, so that each table states its own.
        for table in recipe_to_tables(replace(recipe, seed=Recipe(()).seed))["group"]:
            recipe_tables.fill_group(recipe_tables.group_named(context.scene, table["name"]), table)
        crowd.seed, crowd.groups_index = recipe.seed, crowd.groups.find(recipe.groups[0].name)
        crowd.limit_gb, crowd.limit_minutes = recipe.limit_gb, recipe.limit_minutes
        self.report({"INFO"}, f"Loaded {len(recipe.groups)} groups. Populate makes them")


class AUTODIRECTOR_OT_save_recipe(SaveFileMixin, RecipeFileMixin, InstantOperator):
    """Save the groups as a recipe, for another scene or for the command line"""

    bl_idname = "autodirector.save_recipe"
    bl_label = "Save Recipe"
    bl_options = set()  # noqa: RUF012
    ENDING = ".toml"

    @classmethod
    def disabled_reason(cls, context: Any) -> str:
        return AUTODIRECTOR_OT_populate.disabled_reason(context)

    def invoke(self, context: Any, event: Any) -> Any:
        self.filepath = self.filepath or str(Path(bpy.data.filepath).parent / "crowd.toml")
        return browse(self, context)

    def act(self, context: Any) -> None:
        scene, file = context.scene, self.target()
        panel_sync.sync_from_scene(scene)
        document = recipe_tables.recipe_tables_of(
            scene, map(recipe_tables.group_table, setup(scene).groups)
        )
        recipe = parse_recipe(document, Path(bpy.path.abspath("//")).absolute(), "Recipe")
        write_text(file, recipe_to_toml(recipe, file.parent))
        self.report({"INFO"}, f"Saved {file.name}")


class AUTODIRECTOR_OT_export_crowd(SaveFileMixin, InstantOperator):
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
    def disabled_reason(cls, context: Any) -> str:
        if not (bpy.app.build_options.usd or bpy.app.build_options.alembic):
            return "This Blender was built without USD and Alembic"
        return "" if panel_sync.populated_tables(context.scene) else "Populate the scene first"

    def invoke(self, context: Any, event: Any) -> Any:
        self.filepath = self.filepath or str(Path(bpy.data.filepath).parent / "crowd.usdc")
        return browse(self, context)

    def act(self, context: Any) -> None:
        api.export_crowd(context.scene, file := self.target())
        self.report({"INFO"}, f"Exported {file.name}")
