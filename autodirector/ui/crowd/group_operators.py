"""The buttons that add, make and remove groups."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from ... import api
from ...blender.crowd.store import KEY, edited_in_crowd
from ...core.limits import MAX_SEED
from ...core.progress import Work
from ...model.recipe import GROUP_FIELDS, AgentGroup
from ..base_operators import InstantOperator, ModalOperator, RemoveOperator
from . import panel_sync, props, recipe_tables
from .group_names import free_name
from .properties import OWN_FILE, active_group, brain_of, setup

NO_GROUP = "Add a group first"


def first_missing_input(groups: Iterable[Any]) -> str:
    """A message that asks for the first field that one of these groups lacks, or ""."""
    for group in groups:
        brain = brain_of(group)
        lacks = [k for k in (brain.needs if brain else ()) if not props.picked_name(group, k)]
        aloft = brain and brain.aloft and (group.area or group.path or group.goal)
        if not aloft and not any(props.picked_name(row, "object") for row in group.ground):
            lacks.insert(0, "ground")
        if lacks:
            return f"Pick a {GROUP_FIELDS[lacks[0]].label.lower()} for '{group.name}'"
        if group.behaviour == OWN_FILE and not group.behaviour_file:
            return f"Choose a behaviour file for '{group.name}'"
    return ""


class AUTODIRECTOR_OT_add_group(InstantOperator):
    """Add a group of agents, on the active group's ground or else the selected mesh"""

    bl_idname = "autodirector.add_group"
    bl_label = "Add Group"

    def act(self, context: Any) -> None:
        panel_sync.sync_from_scene(context.scene)
        crowd, last = setup(context.scene), active_group(context)
        ground = last.ground[0].object if last and last.ground else None
        obj = context.view_layer.objects.active
        if not ground and obj and obj.type == "MESH" and obj.select_get():
            ground = obj
        group = recipe_tables.group_named(
            context.scene, free_name(AgentGroup().name, crowd.groups.keys())
        )
        group.ground.add().object, group.seed = ground, crowd.seed
        crowd.groups_index = len(crowd.groups) - 1


class AUTODIRECTOR_OT_remove_group(RemoveOperator):
    """Remove the group from the list, and its agents from the scene"""

    bl_idname = "autodirector.remove_group"
    bl_label = "Remove Group"

    @classmethod
    def disabled_reason(cls, context: Any) -> str:
        return "" if active_group(context) else "There is no group to remove"

    def edited(self, context: Any) -> list[str]:
        return edited_in_crowd(context.scene, active_group(context).name)

    def act(self, context: Any) -> None:
        crowd, name = setup(context.scene), active_group(context).name
        api.clear_crowd(context.scene, [name])
        crowd.groups.remove(crowd.groups.find(name))
        crowd.groups_index, crowd.warnings = min(crowd.groups_index, len(crowd.groups) - 1), ""


class PopulateOperator(ModalOperator):
    def done(self, result: api.Crowd) -> None:
        placed = sum(len(tracks) for tracks in result.groups if tracks.group in result.asked)
        made = f"Placed {placed} agents in {', '.join(result.asked)}"
        self.report_result(
            result.warnings, made if result.asked else "Changed only what was edited"
        )


def _record_result(scene: Any, crowd: api.Crowd, *names: str) -> api.Crowd:
    panel_sync.mark_populated(scene, names or setup(scene).groups.keys())
    setup(scene).warnings = "\n".join(crowd.warnings)
    return crowd


class AUTODIRECTOR_OT_populate(PopulateOperator):
    """Make the groups that are new or changed. If none is, make them all again"""

    bl_idname = "autodirector.populate"
    bl_label = "Populate"

    @classmethod
    def disabled_reason(cls, context: Any) -> str:
        groups = setup(context.scene).groups
        return (
            first_missing_input(groups)
            if groups or panel_sync.populated_tables(context.scene)
            else NO_GROUP
        )

    def work(self, context: Any) -> Work[api.Crowd]:
        scene = context.scene
        panel_sync.sync_from_scene(scene)
        recipe = recipe_tables.recipe_tables_of(
            scene, map(recipe_tables.group_table, setup(scene).groups)
        )
        return _record_result(scene, (yield from api.populating(scene, recipe)))


class AUTODIRECTOR_OT_reseed_group(PopulateOperator):
    """Make this group again with a new seed. The other groups stay as they are"""

    bl_idname = "autodirector.reseed_group"
    bl_label = "New Seed"

    @classmethod
    def disabled_reason(cls, context: Any) -> str:
        return first_missing_input([group]) if (group := active_group(context)) else NO_GROUP

    def work(self, context: Any) -> Work[api.Crowd]:
        scene = context.scene
        panel_sync.sync_from_scene(scene)
        group = active_group(context)
        seed = group.seed % MAX_SEED + 1
        recipe = recipe_tables.recipe_tables_of(
            scene, [recipe_tables.group_table(group) | {"seed": seed}]
        )
        crowd = yield from api.populating(scene, recipe, [group.name])
        group.seed = seed  # only now, so that Esc changes nothing
        return _record_result(scene, crowd, group.name)


class AUTODIRECTOR_OT_clear_crowd(RemoveOperator):
    """Remove every group's agents from the scene. The groups stay in the list"""

    bl_idname = "autodirector.clear_crowd"
    bl_label = "Clear"

    @classmethod
    def disabled_reason(cls, context: Any) -> str:
        return "" if KEY in context.scene else "This scene has no crowd"

    def edited(self, context: Any) -> list[str]:
        return edited_in_crowd(context.scene)

    def act(self, context: Any) -> None:
        panel_sync.sync_from_scene(context.scene)
        self.report({"INFO"}, f"Removed the agents of {api.clear_crowd(context.scene)} groups")
        setup(context.scene).warnings = ""
