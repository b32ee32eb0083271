"""The ring on the subject in the camera view, by which it is dragged to its place on screen."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import bpy
import numpy as np
from bpy_extras.object_utils import world_to_camera_view
from bpy_extras.view3d_utils import location_3d_to_region_2d
from mathutils import Vector

from ... import api
from ...blender.records.film import has_solved_framing
from ...blender.timing import time_stretch_of
from ...core.progress import Work
from ...maths.arrays import Array
from ..base_operators import ModalOperator
from ..director.shot_operators import ShotOperator
from ..director.shots_panel import shot_at_playhead
from ..dragging import DragOperator
from . import drawing
from .switches import switches

RADIUS_PX, LINE_PX, GRAB_PX, NAME_ROOM_PX = 13, 2, 17, 200
IDLE, LIT, SHADOW = (1, 1, 1, 0.85), (1, 0.7, 0.2, 1), (0, 0, 0, 0.6)
SNAP_PLACES = np.array((1 / 3, 1 / 2, 2 / 3))


@dataclass(frozen=True, eq=False)
class Handle:
    """Places are from 0 to 1 from the bottom left of the picture."""

    subject: str
    place: Array  # of the eyes, on this frame
    stray: Array  # from where they mostly are in the shot, which is what a note gives
    corner: Array  # of the picture, in the region's pixels
    size: Array

    def pixel(self, place: Array) -> Array:
        result: Array = self.corner + self.size * place
        return result


def find_handle(context: Any) -> Handle | None:
    """None unless the view is through a shot that has a subject to place."""
    scene, view, space = context.scene, context.region_data, context.space_data
    if not (view and view.view_perspective == "CAMERA" and space.overlay.show_overlays):
        return None
    record, played = shot_at_playhead(context)
    if not (played and (shot := played.planned) and shot.subjects and shot.screen):
        return None
    camera = space.camera if space.use_local_camera else scene.camera
    if shot.passages or camera != played.camera or camera.type != "CAMERA":
        return None
    frame = [camera.matrix_world.normalized() @ v for v in camera.data.view_frame(scene=scene)]
    corners = [location_3d_to_region_2d(context.region, view, corner) for corner in frame]
    if None in corners:
        return None
    place = usual = np.array(shot.screen)
    if shot.eye_track:
        times, *axes = np.array(shot.eye_track).T
        time = time_stretch_of(scene).time(scene.frame_current + scene.frame_subframe)
        eyes = Vector([float(np.interp(time, times, axis)) for axis in axes])
        if (seen := world_to_camera_view(scene, camera, eyes)).z <= 0:
            return None
        place = np.array((seen.x, seen.y))
    stray = (place - usual) * has_solved_framing(record, camera)
    pixels = np.array(corners)
    return Handle(shot.subjects[0], place, stray, pixels.min(axis=0), np.ptp(pixels, axis=0))


class AUTODIRECTOR_OT_drop_subject(ShotOperator):
    """Put the subject's eyes where they were dragged to"""

    bl_idname = "autodirector.drop_subject"
    bl_label = "Place Subject"
    bl_options = {"INTERNAL", "UNDO"}  # noqa: RUF012

    place: bpy.props.FloatVectorProperty(
        name="Place", description="From the bottom left", size=2, min=0, max=1
    )

    def edit(self, scene: Any, frame: int) -> Work[api.Film]:
        return api.changing_shot(scene, frame, {"screen": [round(v, 3) for v in self.place]})


class AUTODIRECTOR_OT_drag_subject(DragOperator):
    """Drag the subject to its place on screen. Ctrl snaps to the thirds and the middle"""

    bl_idname = "autodirector.drag_subject"
    bl_label = "Drag Subject"
    HINT = "Ctrl snaps, Esc cancels."

    def grab(self, context: Any, event: Any) -> bool:
        if not (handle := find_handle(context)):
            return False
        self._handle, self._from = handle, np.array((event.mouse_x, event.mouse_y))
        self._lens = shot_at_playhead(context)[1].camera.data  # type: ignore[union-attr]
        self._shift = self._lens.shift_x, self._lens.shift_y
        return True

    def follow(self, context: Any, event: Any) -> str:
        handle = self._handle
        travel = (np.array((event.mouse_x, event.mouse_y)) - self._from) / handle.size
        place = (handle.place.clip(0, 1) + travel).clip(0, 1)
        if event.ctrl:
            place = SNAP_PLACES[np.abs(place[:, None] - SNAP_PLACES).argmin(axis=1)]
        self._place = (place - handle.stray).clip(0, 1)
        # Shifting the lens slides the picture much as the turn will. It is in longer sides.
        slide = (place - handle.place) * handle.size / handle.size.max()
        self._lens.shift_x, self._lens.shift_y = self._shift - slide
        return f"{handle.subject} at {place[0]:.2f}, {place[1]:.2f}"

    def restore(self) -> None:
        self._lens.shift_x, self._lens.shift_y = self._shift

    def drop(self, operators: Any) -> None:
        operators.drop_subject("INVOKE_DEFAULT", True, place=self._place)


class AUTODIRECTOR_GT_subject(bpy.types.Gizmo):
    bl_idname = "AUTODIRECTOR_GT_subject"

    def draw(self, context: Any) -> None:
        if not (handle := find_handle(context)):
            return
        scale, colour = drawing.ui_scale(), LIT if self.is_highlight else IDLE
        x, y = handle.pixel(handle.place.clip(0, 1))
        drawing.ring((x, y), RADIUS_PX * scale, 2 * LINE_PX * scale, SHADOW)
        drawing.ring((x, y), RADIUS_PX * scale, LINE_PX * scale, colour)
        if self.is_highlight:
            drawing.label([handle.subject], x + GRAB_PX * scale, y, NAME_ROOM_PX * scale, colour)

    def test_select(self, context: Any, location: Any) -> int:
        if not (handle := find_handle(context)):
            return -1
        distance = np.linalg.norm(handle.pixel(handle.place.clip(0, 1)) - location)
        return 0 if distance <= GRAB_PX * drawing.ui_scale() else -1


class AUTODIRECTOR_GGT_subject(bpy.types.GizmoGroup):
    bl_idname = "AUTODIRECTOR_GGT_subject"
    bl_label = "Subject Handle"
    bl_space_type = "VIEW_3D"
    bl_region_type = "WINDOW"
    bl_options = {"PERSISTENT", "SCALE"}  # noqa: RUF012

    @classmethod
    def poll(cls, context: Any) -> bool:
        # In other modes, a click on the face is meant for a bone or a vertex.
        idle = not (ModalOperator.progress or context.screen.is_animation_playing)
        return idle and context.mode == "OBJECT" and switches(context.scene).subject_handle

    def setup(self, context: Any) -> None:
        gizmo = self.gizmos.new(AUTODIRECTOR_GT_subject.bl_idname)
        gizmo.target_set_operator(AUTODIRECTOR_OT_drag_subject.bl_idname)
        gizmo.use_draw_modal = True
