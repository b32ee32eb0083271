"""Looking at an edit, and handing it on."""

from __future__ import annotations

from pathlib import Path

import bpy

from ..blender import preview as pictures
from ..blender.edit import read_record
from ..blender.playing import PlayedShot, screened_shots
from ..blender.sequence import story_scene
from ..formats.outputs import all_or_nothing
from ..model.progress import Work, finish, stage
from .scenes import PathName


def preview(
    scene: bpy.types.Scene | None = None,
    video: PathName | None = None,
    sheet: PathName | None = None,
    strip: bool = False,
) -> None:
    """Write an MP4 playblast, a PNG contact sheet, or both, of any edit.

    With `strip`, the sheet shows the first, middle and last frame of each shot.
    """
    finish(previewing(scene, video, sheet, strip))


def previewing(
    scene: bpy.types.Scene | None = None,
    video: PathName | None = None,
    sheet: PathName | None = None,
    strip: bool = False,
) -> Work[None]:
    """`preview` in steps."""
    scene = story_scene(scene or bpy.context.scene)
    assert scene
    movie, picture = (None if path is None else Path(path) for path in (video, sheet))
    shots = _shots(scene)
    split = 0.1 if movie else 1
    with all_or_nothing(None, movie, picture) as drafts:
        if picture:
            yield from stage(
                pictures.contact_sheet(scene, drafts[picture], None, strip, shots), 0, split
            )
        if movie:
            yield from stage(pictures.playblast(scene, drafts[movie], shots), split, 1)


def _shots(scene: bpy.types.Scene) -> list[PlayedShot]:
    record = read_record(scene)
    return screened_shots(scene, record.film, record.cameras)
