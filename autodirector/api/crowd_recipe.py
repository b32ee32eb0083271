"""Crowd recipes: reading one that a caller gives, and the one stored on a scene."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import bpy

from ..blender.crowd.agents import populated_groups
from ..formats.recipes import parse_recipe, read_recipe, recipe_to_tables
from ..model.recipe import Recipe
from .arguments import PathName


def recipe_from(recipe: PathName | Mapping[str, Any]) -> Recipe:
    if isinstance(recipe, Mapping):
        return parse_recipe(recipe, Path(bpy.path.abspath("//") or ".").absolute(), "Recipe")
    return read_recipe(Path(recipe))


def stored_recipe(scene: bpy.types.Scene | None = None) -> dict[str, Any]:
    """The recipe of the groups that are in the scene, as `populate` takes it."""
    documents = populated_groups(scene or bpy.context.scene).values()
    tables = [table for document in documents for table in document["recipe"]["group"]]
    return recipe_to_tables(Recipe(())) | {"group": tables}
