"""The grid of a shot's takes, and its operators."""

from __future__ import annotations

from typing import Any

import bpy

from ... import api
from ...api.takes import take_views
from ...blender.read.timeline import picture_aspect
from ...core.progress import Work
from ...model.shots import SIZE_LABELS
from ..base_operators import InstantOperator, ModalOperator, look_through_film
from ..picture_buttons import PictureBox, gap, panel_units
from ..widgets import paragraph
from . import pictures

MIN_TILE_UNITS, TILE_GAP_UNITS, MIN_COLUMNS, MAX_COLUMNS = 6.5, 0.2, 2, 4


def grid_at_playhead(context: Any) -> pictures.Grid | None:
    grid = pictures.open_grid(context.scene)
    return (
        grid if grid and grid.takes.start <= context.scene.frame_current <= grid.takes.end else None
    )


class AUTODIRECTOR_OT_find_takes(ModalOperator):
    """Solve other cameras on the same subject, and show them side by side"""

    bl_idname = "autodirector.find_takes"
    bl_label = "Takes"
    bl_options = set()  # noqa: RUF012

    @classmethod
    def disabled_reason(cls, context: Any) -> str:
        has_cuts = any(marker.camera for marker in context.scene.timeline_markers)
        return "" if has_cuts else "This scene has no edit yet"

    def work(self, context: Any) -> Work[None]:
        scene = context.scene
        takes = yield from api.finding_takes(scene, scene.frame_current)
        pictures.show_grid(pictures.Grid(scene.session_uid, takes, take_views(takes), 0))
        look_through_film(context)
        self.report({"INFO"}, f"Takes found: {len(takes.shots)}")


class AUTODIRECTOR_OT_choose_take(InstantOperator):
    """Put this take in the shot's place"""

    bl_idname = "autodirector.choose_take"
    bl_label = "Choose Take"

    number: bpy.props.IntProperty(name="Take", description="Its place in the grid", default=1)

    @classmethod
    def disabled_reason(cls, context: Any) -> str:
        return "" if pictures.open_grid(context.scene) else "Press Takes first"

    @classmethod
    def description(cls, context: Any, properties: Any) -> str:
        grid, index = pictures.open_grid(context.scene), properties.number - 1
        if not (grid and 0 <= index < len(grid.takes.shots)):
            return ""
        shot = grid.takes.shots[index]
        about = f"{shot.lens_mm:.4g} mm. {shot.caption}"
        return "\n".join((about, *grid.takes.warnings[index])).removesuffix(".")

    def act(self, context: Any) -> None:
        grid = pictures.open_grid(scene := context.scene)
        assert grid
        for warning in pictures.choose_take(scene, grid, self.number).warnings:
            self.report({"WARNING"}, warning)


class AUTODIRECTOR_OT_close_takes(bpy.types.Operator):
    """Keep the take that is playing, and go back to the list of shots"""

    bl_idname = "autodirector.close_takes"
    bl_label = "Done"
    bl_options = {"INTERNAL"}  # noqa: RUF012

    def execute(self, context: Any) -> Any:
        pictures.show_grid(None)
        return {"FINISHED"}


def draw_grid(layout: Any, context: Any, grid: pictures.Grid) -> None:
    if grid.number is None:
        paragraph(layout, context, "The scene or the shot has changed since these takes.", "INFO")
        layout.operator("autodirector.find_takes", text="Find Takes Again", icon="FILE_REFRESH")
    else:
        _draw_tiles(layout, context, grid)
    layout.operator("autodirector.close_takes", icon="CHECKMARK")


def _draw_tiles(layout: Any, context: Any, grid: pictures.Grid) -> None:
    width = panel_units(context)
    columns = min(max(int(width / MIN_TILE_UNITS), MIN_COLUMNS), MAX_COLUMNS)
    box = PictureBox(width / columns - TILE_GAP_UNITS, picture_aspect(context.scene))
    rows = layout.column(align=True)
    for number, shot in enumerate(grid.takes.shots, 1):
        if (number - 1) % columns == 0:
            row = rows.split(factor=1 / columns)
        tile, icon = row.column(align=True), pictures.take_picture(grid, number)
        gap(tile, 1 - box.margin)  # the name is drawn in the picture's margin
        box.hang(tile, icon)
        gap(tile, box.margin - 1)
        tile.operator(
            "autodirector.choose_take",
            text=f"{number}  {SIZE_LABELS[shot.size].removesuffix(' shot').capitalize()}",
            icon="ERROR" if grid.takes.warnings[number - 1] else "NONE",
            depress=number == grid.number,
        ).number = number
        box.button(tile, icon, "autodirector.choose_take").number = number
