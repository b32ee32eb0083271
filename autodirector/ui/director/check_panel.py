"""The Check panel: the faults of any edit, each with its frames and its fix."""

from __future__ import annotations

from typing import Any

import bpy

from ... import api
from ...api.checks import frames_to_redo, is_unresolved
from ...blender.crowd.agents import populated_groups
from ...blender.crowd.store import entry_of
from ...blender.records.camera_edits import camera_fingerprint
from ...blender.write.sequencer.scene import source_scene_of
from ...core.errors import UserError
from ...core.progress import Work
from ...director.edit.check import FAULT_KINDS
from ..base_operators import InstantOperator, ModalOperator, go_to_frame
from ..widgets import ClosedPanel, paragraph, progress_bar, rows_near_playhead

# By scene: the last check, and the id that each camera and group had then. It is never saved.
_checks: dict[int, tuple[api.Findings, dict[str, tuple[int, str]], dict[str, int]]] = {}


def _camera_identity(camera: Any) -> tuple[int, str]:
    return camera.session_uid, camera_fingerprint(camera) if camera.type == "CAMERA" else ""


def _groups(scene: Any) -> dict[str, int]:
    """Each crowd group's id, which changes when the group is made again."""
    tables = {name: entry_of(scene, name).get("tracks") for name in populated_groups(scene)}
    return {name: table.session_uid for name, table in tables.items() if table}


def _is_unfixed(scene: Any, number: int) -> bool:
    """Whether a listed fault remains. A camera that was shot again has its name, but new keys."""
    found, cameras, groups = _checks[scene.session_uid]
    fault = found.faults[number]
    if fault.kind == "stale_crowd":
        return _groups(scene).get(fault.camera) == groups.get(fault.camera)
    camera = scene.objects.get(fault.camera)
    replaced = (
        fault.kind != "orphan" and camera and _camera_identity(camera) != cameras.get(camera.name)
    )
    return not replaced and is_unresolved(scene, fault)


def _fault(scene: Any, number: int) -> api.Fault | None:
    faults = _checks[scene.session_uid][0].faults if scene.session_uid in _checks else ()
    return faults[number] if 0 <= number < len(faults) else None


class AUTODIRECTOR_OT_check(ModalOperator):
    """List the faults of the edit, your own cameras included, without changing it"""

    bl_idname = "autodirector.check"
    bl_label = "Check"
    bl_options = set()  # noqa: RUF012

    @classmethod
    def disabled_reason(cls, context: Any) -> str:
        scene = context.scene
        if source_scene_of(scene) != scene:
            return f"Switch to the scene '{source_scene_of(scene).name}', which this one shows"
        has_one = scene.camera or scene.timeline_markers
        return "" if has_one else "The scene has no camera. Direct it first, or add one"

    def work(self, context: Any) -> Work[None]:
        found = yield from api.checking(scene := context.scene)
        cameras = {obj.name: _camera_identity(obj) for obj in scene.objects if obj.type == "CAMERA"}
        _checks[scene.session_uid] = found, cameras, _groups(scene)
        self.report_result(found.warnings, f"Faults found: {len(found.faults) or 'none'}")


class AUTODIRECTOR_OT_go_to_fault(bpy.types.Operator):
    """Go to the fault's first frame, and look through the camera"""

    bl_idname = "autodirector.go_to_fault"
    bl_label = "Go to Fault"
    bl_options = {"INTERNAL"}  # noqa: RUF012

    number: bpy.props.IntProperty(name="Fault", description="Its place in the last check's list")

    @classmethod
    def description(cls, context: Any, properties: Any) -> str:
        fault = _fault(context.scene, properties.number)
        return fault.words.removesuffix(".") if fault else ""

    def execute(self, context: Any) -> Any:
        if not (fault := _fault(context.scene, self.number)):
            return {"CANCELLED"}
        go_to_frame(context, fault.start)
        return {"FINISHED"}


class AUTODIRECTOR_OT_fix_fault(InstantOperator):
    """Mend this fault"""

    bl_idname = "autodirector.fix_fault"
    bl_label = "Fix"
    bl_options = {"UNDO", "INTERNAL"}  # noqa: RUF012

    number: bpy.props.IntProperty(name="Fault", description="Its place in the last check's list")

    @classmethod
    def description(cls, context: Any, properties: Any) -> str:
        fault = _fault(context.scene, properties.number)
        if fault and not fault.fix:
            return f"A replay cannot be shot again by itself. {fault.remedy}"
        return fault.remedy.removesuffix(".") if fault else ""

    def act(self, context: Any) -> None:
        if not (fault := _fault(context.scene, self.number)):
            raise UserError("There is no such fault. Press Check first.")
        api.fix(context.scene, fault)


class AUTODIRECTOR_PT_check(ClosedPanel):
    bl_label = "Check"
    bl_order = 20

    def draw(self, context: Any) -> None:
        layout, scene = self.form(), context.scene
        if not progress_bar(layout, "autodirector.check"):
            layout.operator("autodirector.check", icon="CHECKMARK")
        if scene.session_uid not in _checks:
            return
        found, *_ = _checks[scene.session_uid]
        try:
            numbers = [number for number in range(len(found.faults)) if _is_unfixed(scene, number)]
        except UserError as damage:
            paragraph(layout, context, str(damage), "ERROR")
            return
        if numbers:
            self._draw_list(context, [(number, found.faults[number]) for number in numbers])
        if len(numbers) < len(found.faults):
            paragraph(layout, context, "The edit has changed. Check it again.", "INFO")
        elif not numbers:
            paragraph(layout, context, "The last check found no faults.")
        for warning in found.warnings:
            paragraph(layout, context, warning, "ERROR")

    def _draw_list(self, context: Any, faults: list[tuple[int, api.Fault]]) -> None:
        layout: Any = self.layout
        current, listed = rows_near_playhead(context, [fault.start for _, fault in faults])
        frame, column = faults[current][1].start, layout.column(align=True)
        for number, fault in (faults[row] for row in listed):
            row = column.split(factor=0.8, align=True)
            text = f"{fault.frames}  {FAULT_KINDS[fault.kind]}"
            go = row.operator("autodirector.go_to_fault", text=text, depress=fault.start == frame)
            go.number = number
            if fault.fix == "reshoot":
                button = row.operator("autodirector.reshoot", text="Fix")
                button.first, button.last = frames_to_redo(context.scene, fault)
            elif fault.fix == "populate":
                row.operator("autodirector.update", text="Fix")
            else:
                cell = row.row(align=True)
                cell.enabled = bool(fault.fix)
                cell.operator("autodirector.fix_fault").number = number
        for fault in (fault for _, fault in faults if fault.start == frame):
            paragraph(layout.box(), context, f"{fault.words} {fault.remedy}")
