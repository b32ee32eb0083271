"""Looking at an edit, and handing it on."""

from __future__ import annotations

from pathlib import Path

import bpy

from ..blender import preview as pictures
from ..formats.outputs import all_or_nothing
from ..model.progress import Work, finish, stage
from .filming import stored_film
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
    scene = scene or bpy.context.scene
    assert scene
    movie, picture = (None if path is None else Path(path) for path in (video, sheet))
    film = stored_film(scene)
    captions = {shot.camera: shot.caption for shot in film.shots} if film else {}
    split = 0.1 if movie else 1
    with all_or_nothing(None, movie, picture) as drafts:
        if picture:
            yield from stage(
                pictures.contact_sheet(scene, drafts[picture], captions, strip), 0, split
            )
        if movie:
            yield from stage(pictures.playblast(scene, drafts[movie]), split, 1)
