"""The Join Clips panel and its buttons."""

from __future__ import annotations

from typing import Any

from ... import api
from ...core.progress import Work
from ..base_operators import InstantOperator, ModalOperator
from ..widgets import ClosedPanel, paragraph, progress_bar
from . import clip_lists
from .crowd_panel import draw_warnings
from .lists import list_button
from .properties import active_join, active_rig, setup
from .recipe_tables import clip_set

MIN_STEP_S = 0.1


def _play_list(join: Any) -> list[str]:
    return [
        f"{step.name}:{max(step.seconds, MIN_STEP_S):g}" if step.seconds else step.name
        for step in join.steps
        if step.name
    ]


class AUTODIRECTOR_OT_set_up_join(InstantOperator):
    """Start a list of clips to join on the active armature"""

    bl_idname = "autodirector.set_up_join"
    bl_label = "Set Up"

    @classmethod
    def disabled_reason(cls, context: Any) -> str:
        if active_rig(context) is None:
            return "Select an armature"
        return "This armature is set up already" if active_join(context) else ""

    def act(self, context: Any) -> None:
        joins = setup(context.scene).joins
        for index in reversed(range(len(joins))):  # a pointer keeps a deleted rig in the file
            if not (joins[index].rig and joins[index].rig.users_scene):
                joins.remove(index)
        join = joins.add()
        join.rig = active_rig(context)
        join.steps.add()


class AUTODIRECTOR_OT_join(ModalOperator):
    """Bake the list as one new action on the armature. Its last action stays in the file"""

    bl_idname = "autodirector.join"
    bl_label = "Join"

    @classmethod
    def disabled_reason(cls, context: Any) -> str:
        if (join := active_join(context)) is None:
            return clip_lists.NO_OWNER["join"]
        if join.rig.library:
            return "The armature is linked. Make a library override of it"
        if join.path and len(_play_list(join)) > 1:
            return "Along a path, list just one gait"
        return "" if _play_list(join) else "Choose a clip or a label to play"

    def work(self, context: Any) -> Work[None]:
        join = active_join(context)
        path = join.path.name if join.path else None
        joined = yield from api.joining(context.scene, clip_set(join), _play_list(join), path)
        join.warnings = "\n".join(joined.warnings)
        frames = f"{joined.frames[0]}-{joined.frames[-1]}"
        self.report_result(joined.warnings, f"Baked '{joined.action}' on frames {frames}")


class AUTODIRECTOR_PT_join(ClosedPanel):
    bl_label = "Join Clips"
    page = "CROWD"

    def draw(self, context: Any) -> None:
        layout, rig, join = self.form(), active_rig(context), active_join(context)
        if rig is None:
            paragraph(layout, context, "Select an armature, to join clips on it as one action.")
            return
        layout.label(text=rig.name, icon="ARMATURE_DATA")
        if join is None:
            layout.operator("autodirector.set_up_join", icon="ADD")
            return
        column = layout.column(align=True)
        heading = column.split(factor=0.58)
        heading.label(text="Play")
        heading.label(text="Seconds")
        clip_lists.draw_list(column, join, "steps")
        row = layout.row(align=True)
        list_button(row, "add_row", join, "steps", text="Add Step", icon="ADD")
        list_button(row, "move_row", join, "steps", icon="TRIA_UP").by = -1
        list_button(row, "move_row", join, "steps", icon="TRIA_DOWN").by = 1
        layout.prop(join, "path")
        row = layout.row()
        row.scale_y = 1.5
        if not progress_bar(row, "autodirector.join"):
            row.operator("autodirector.join", icon="ACTION")
        draw_warnings(layout, context, join.warnings)


class JoinSubpanel(ClosedPanel):
    bl_parent_id = "AUTODIRECTOR_PT_join"

    @classmethod
    def poll(cls, context: Any) -> bool:
        return active_join(context) is not None


class AUTODIRECTOR_PT_join_clips(JoinSubpanel):
    bl_label = "Clips"

    def draw(self, context: Any) -> None:
        usual = "the rig's own actions"
        clip_lists.draw_sources(self.form(), context, active_join(context), "clips", usual)


class AUTODIRECTOR_PT_join_overrides(JoinSubpanel):
    bl_label = "Labels and Bone Map"

    def draw(self, context: Any) -> None:
        clip_lists.draw_overrides(self.form(), active_join(context))


class AUTODIRECTOR_PT_join_transitions(JoinSubpanel):
    bl_label = "Transitions"

    def draw(self, context: Any) -> None:
        clip_lists.draw_transitions(self.form(), context, active_join(context))
