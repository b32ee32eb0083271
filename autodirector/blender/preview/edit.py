"""The edit as Blender plays it, whoever made it."""

from __future__ import annotations

from dataclasses import dataclass

import bpy

from ...model.errors import UserError


@dataclass(frozen=True)
class PlayedShot:
    camera: bpy.types.Object
    start: int
    end: int  # included

    @property
    def middle(self) -> int:
        return (self.start + self.end) // 2


def played_shots(scene: bpy.types.Scene) -> list[PlayedShot]:
    """The shots within the frame range, by the camera markers or else the scene's camera."""
    cuts: dict[int, bpy.types.Object] = {}
    for marker in scene.timeline_markers:
        if marker.camera and not marker.camera.hide_render:
            cuts.setdefault(marker.frame, marker.camera)  # of two on a frame the older wins
    first, last = scene.frame_start, scene.frame_end
    if not cuts:
        if scene.camera is None:
            raise UserError(
                f"The scene '{scene.name}' has no camera to preview. Direct it first, or add a "
                "camera and make it the scene's camera."
            )
        return [PlayedShot(scene.camera, first, last)]
    # The earliest marker also holds for the frames before it.
    opening = max((frame for frame in cuts if frame <= first), default=min(cuts))
    starts = [(first, cuts[opening])]
    for frame in sorted(cuts):
        if first < frame <= last and cuts[frame] != starts[-1][1]:
            starts.append((frame, cuts[frame]))
    ends = [frame - 1 for frame, _ in starts[1:]] + [last]
    return [PlayedShot(cam, start, end) for (start, cam), end in zip(starts, ends, strict=True)]
