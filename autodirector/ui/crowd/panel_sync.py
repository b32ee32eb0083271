"""Keeps the panel in step with the groups that stand in the scene, whoever made them."""

from __future__ import annotations

import json
from collections.abc import Iterable
from typing import Any

import bpy

from ... import api
from ..base_operators import ModalOperator
from .properties import setup
from .props import active
from .recipe_tables import fill_group, group_named, group_table, is_blank, row_table


def made_tables(scene: Any) -> dict[str, dict[str, Any]]:
    """For drawing, which must not fail. Populate reports a damaged record."""
    try:
        return {table["name"]: table for table in api.stored_recipe(scene)["group"]}
    except api.UserError:
        return {}


def is_changed(group: Any) -> bool:
    return bool(group.made_from != json.dumps(group_table(group)))


def note_made(scene: Any, names: Iterable[str]) -> None:
    """These groups' agents are now just what the panel says."""
    made = made_tables(scene)
    for name in names:
        group = setup(scene).groups[name]
        group.made_as, group.made_from = json.dumps(made[name]), json.dumps(group_table(group))


def note_edited(scene: Any, group: Any) -> None:
    """Its active edit has been applied. Whatever else was waiting for Populate still is."""
    before, row = json.loads(group.made_from or "{}"), active(group, "edits")
    applied = {each["agent"]: each for each in before.get("edits", [])}
    applied[row.agent] = row_table(row)
    edits = [each for agent, each in applied.items() if agent != row.agent or not is_blank(row)]
    group.made_as = json.dumps(made_tables(scene)[group.name])
    group.made_from = json.dumps(before | {"edits": edits})


def _news(scene: Any) -> dict[str, dict[str, Any]]:
    """The groups that a command or a script has made or changed."""
    known = {group.name: group.made_as for group in setup(scene).groups}
    made = {} if scene.library else made_tables(scene)
    return {name: table for name, table in made.items() if known.get(name) != json.dumps(table)}


def adopt(scene: Any) -> None:
    for name, table in (news := _news(scene)).items():
        fill_group(group_named(scene, name), table)
    note_made(scene, news)


@bpy.app.handlers.persistent  # type: ignore[untyped-decorator]
def adopt_everywhere(*_: Any) -> None:
    for scene in bpy.data.scenes:
        adopt(scene)
    for manager in bpy.data.window_managers:
        for area in (area for window in manager.windows for area in window.screen.areas):
            area.tag_redraw()


def adopt_soon(scene: Any) -> None:
    """For `draw`, which may not write."""
    if (
        not ModalOperator.progress
        and _news(scene)
        and not bpy.app.timers.is_registered(adopt_everywhere)
    ):
        bpy.app.timers.register(adopt_everywhere)
