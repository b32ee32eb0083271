"""The Preview and Export panel."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import bpy

from ... import api
from ...api.exports import EXPORT_ENDINGS, PLAN_ENDINGS
from ...blender.records.film import FILM_KEY
from ...blender.write.sequencer.scene import sequencer_scene_of, source_scene_of
from ...core.progress import Progress, Work
from ..base_operators import InstantOperator, ModalOperator, SaveFileOperator, browse
from ..field_properties import file_property
from ..widgets import ClosedPanel, paragraph, progress_bar

FORMATS = [
    (".otio", "OpenTimelineIO", "The cuts and speeds, for an editing program", 0),
    (".edl", "CMX 3600 EDL", "The cuts and speeds, as an edit decision list", 1),
    (".csv", "CSV", "Each shot's camera and frames, for a spreadsheet or a render farm", 2),
    (".toml", "Shot Plan", "The director's edit as text, to change and direct from", 3),
]


def lit_property() -> Any:
    about = "Draw with the scene's own lights and materials, in Cycles. It is slower"
    return bpy.props.BoolProperty(name="Scene Lights", description=about)


class ExportOperator(SaveFileOperator, ModalOperator):
    """Base class of operators that ask for a file name. Subclasses implement `write`."""

    filepath: file_property("The file to write", options={"SKIP_SAVE"})

    @classmethod
    def disabled_reason(cls, context: Any) -> str:
        scene = source_scene_of(context.scene)
        has_one = scene.camera or any(marker.camera for marker in scene.timeline_markers)
        return "" if has_one else "The scene has no camera. Direct it first, or add one"

    def write(self, scene: Any, path: Path) -> Work[None]:
        raise NotImplementedError

    def invoke(self, context: Any, event: Any) -> Any:
        if self.filepath or bpy.app.background:
            return super().invoke(context, event)
        self.filepath = self.with_ending(Path(bpy.data.filepath).stem or "untitled")
        return browse(self, context)

    def execute(self, context: Any) -> Any:
        if self.options.is_invoke and context.window and not bpy.app.background:
            return super().invoke(context, None)  # back from the file browser
        return super().execute(context)

    def work(self, context: Any) -> Work[None]:
        path = self.target()
        yield from self.write(context.scene, path)
        self.report({"INFO"}, f"Saved {path.name}")


class AUTODIRECTOR_OT_playblast(ExportOperator):
    """Save the edit as a quick MP4, with its sound, replays and speeds"""

    bl_idname = "autodirector.playblast"
    bl_label = "Playblast"
    ENDING = ".mp4"

    burn_ins: bpy.props.BoolProperty(
        name="Burn-ins", description="Print the shot, frame and lens on the picture", default=True
    )
    subtitles: bpy.props.BoolProperty(
        name="Subtitles", description="Print the scene's subtitles, or else who speaks"
    )
    lit: lit_property()

    def write(self, scene: Any, path: Path) -> Work[None]:
        return api.previewing(
            scene, video=path, burn_ins=self.burn_ins, lit=self.lit, subtitles=self.subtitles
        )


class AUTODIRECTOR_OT_contact_sheet(ExportOperator):
    """Save a picture of every shot, with its size, lens and reason"""

    bl_idname = "autodirector.contact_sheet"
    bl_label = "Contact Sheet"
    ENDING = ".png"

    strip: bpy.props.BoolProperty(
        name="Three Frames", description="Show the first, middle and last frame of each shot"
    )
    lit: lit_property()

    def write(self, scene: Any, path: Path) -> Work[None]:
        return api.previewing(scene, sheet=path, strip=self.strip, lit=self.lit)


class AUTODIRECTOR_OT_floor_plan(ExportOperator):
    """Save a drawing of the set, the cameras and the actors from above"""

    bl_idname = "autodirector.floor_plan"
    bl_label = "Floor Plan"
    ENDING = ".svg"

    def write(self, scene: Any, path: Path) -> Work[None]:
        return api.previewing(scene, floor_plan=path)


class AUTODIRECTOR_OT_export_edit(ExportOperator):
    """Save the edit for another program"""

    bl_idname = "autodirector.export_edit"
    bl_label = "Export"

    ending: bpy.props.EnumProperty(name="Format", description="The kind of file", items=FORMATS)

    def with_ending(self, path: str) -> str:
        typed = Path(path).suffix.lower()
        if typed == self.ending or {typed, self.ending} <= {*PLAN_ENDINGS}:
            return path
        if typed in EXPORT_ENDINGS and not self.properties.is_property_set("ending"):
            return path
        return path[: len(path) - len(typed) * (typed in EXPORT_ENDINGS)] + str(self.ending)

    def write(self, scene: Any, path: Path) -> Work[None]:
        yield Progress("Exporting", 0)
        api.export(scene, path)


class AUTODIRECTOR_OT_build_sequence(InstantOperator):
    """Build the cut as scene strips, in a sequencer scene of its own"""

    bl_idname = "autodirector.build_sequence"
    bl_label = "Build in Sequencer"

    @classmethod
    def disabled_reason(cls, context: Any) -> str:
        return ExportOperator.disabled_reason(context)

    def act(self, context: Any) -> None:
        screen, warnings = api.sequence(context.scene)
        if hasattr(context.workspace, "sequencer_scene"):  # 5.0 and later
            context.workspace.sequencer_scene = context.workspace.sequencer_scene or screen
        for warning in warnings:
            self.report({"WARNING"}, warning)
        self.report({"INFO"}, f"The cut is in the scene '{screen.name}'")


class AUTODIRECTOR_PT_handoff(ClosedPanel):
    bl_label = "Preview and Export"
    bl_order = 21

    def draw(self, context: Any) -> None:
        layout, story = self.form(), source_scene_of(context.scene)
        column = layout.column(align=True)
        for name, icon in (
            ("playblast", "RENDER_ANIMATION"),
            ("contact_sheet", "IMGDISPLAY"),
            ("floor_plan", "VIEW_ORTHO"),
        ):
            if not progress_bar(column, f"autodirector.{name}"):
                column.operator(f"autodirector.{name}", icon=icon)
        column = layout.column(align=True)
        for ending, label, *_ in FORMATS:
            if ending not in PLAN_ENDINGS or FILM_KEY in story:
                button = column.operator("autodirector.export_edit", text=label, icon="EXPORT")
                button.ending = ending
        layout.operator("autodirector.build_sequence", icon="SEQUENCE")
        if screen := sequencer_scene_of(story):
            paragraph(layout, context, f"Render the scene '{screen.name}' for the final cut.")
