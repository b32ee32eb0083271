"""Keeps the Crowd panel's groups in step with those in the scene, whoever made them."""

from __future__ import annotations

import json
from collections.abc import Iterable
from typing import Any

import bpy

from ... import api
from ..base_operators import ModalOperator
from .properties import setup
from .property_helpers import active
from .recipe_tables import fill_group, group_named, is_blank, table_of


def populated_tables(scene: Any) -> dict[str, dict[str, Any]]:
    """The recipe table of each group in the scene, by name. Empty if the record is damaged."""
    try:
        return {table["name"]: table for table in api.stored_recipe(scene)["group"]}
    except api.UserError:
        return {}


def is_changed(group: Any) -> bool:
    return bool(group.made_from != json.dumps(table_of(group)))


def mark_populated(scene: Any, names: Iterable[str]) -> None:
    """Record that these groups' agents now match the panel."""
    made = populated_tables(scene)
    for name in names:
        group = setup(scene).groups[name]
        group.made_as, group.made_from = json.dumps(made[name]), json.dumps(table_of(group))


def mark_edit_applied(scene: Any, group: Any) -> None:
    """Record that the group's active edit is applied. Its other changes still await Populate."""
    before, row = json.loads(group.made_from or "{}"), active(group, "edits")
    applied = {each["agent"]: each for each in before.get("edits", [])}
    applied[row.agent] = table_of(row)
    edits = [each for agent, each in applied.items() if agent != row.agent or not is_blank(row)]
    group.made_as = json.dumps(populated_tables(scene)[group.name])
    group.made_from = json.dumps(before | {"edits": edits})


def _changed_elsewhere(scene: Any) -> dict[str, dict[str, Any]]:
    """The groups that a command or a script has made or changed."""
    known = {group.name: group.made_as for group in setup(scene).groups}
    made = {} if scene.library else populated_tables(scene)
    return {name: table for name, table in made.items() if known.get(name) != json.dumps(table)}


def sync_from_scene(scene: Any) -> None:
    for name, table in (news := _changed_elsewhere(scene)).items():
        fill_group(group_named(scene, name), table)
    mark_populated(scene, news)


@bpy.app.handlers.persistent  # type: ignore[untyped-decorator]
def sync_all_scenes(*_: Any) -> None:
    for scene in bpy.data.scenes:
        sync_from_scene(scene)
    for manager in bpy.data.window_managers:
        for area in (area for window in manager.windows for area in window.screen.areas):
            area.tag_redraw()


def schedule_sync(scene: Any) -> None:
    """Sync on a timer if need be, since `draw` may not write."""
    if (
        not ModalOperator.progress
        and _changed_elsewhere(scene)
        and not bpy.app.timers.is_registered(sync_all_scenes)
    ):
        bpy.app.timers.register(sync_all_scenes)
