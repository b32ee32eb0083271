"""Directing a scene, and previewing the edit."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import bpy

from ..blender import preview as pictures
from ..blender.choices import read_choices
from ..blender.crowd import crowd_objects
from ..blender.edit import cameras_to_keep, clear_edit, read_record, write_edit
from ..blender.extras import read_extras
from ..blender.files import missing_libraries
from ..blender.sampling import sample_scene
from ..blender.surfaces import TreeSurface
from ..blender.survey import known_names
from ..director.cast.casting import cast_take, check_names
from ..director.directing import direct_take
from ..formats import presets
from ..formats.outputs import all_or_nothing
from ..model.errors import UserError
from ..model.progress import Work, finish, stage
from ..model.settings import SPECS, resolve
from ..model.shots import Film
from .scenes import PathName, editable


def direct(
    scene: bpy.types.Scene | None = None, preset: PathName | None = None, **settings: Any
) -> Film:
    """Film a scene, in place of the last edit. `preset` is a name or a file.

    Settings given here override those chosen in the sidebar, which override the preset's.
    """
    return finish(directing(scene, preset, settings))


def directing(
    scene: bpy.types.Scene | None = None,
    preset: PathName | None = None,
    settings: Mapping[str, Any] | None = None,
    source: str = "Settings",
) -> Work[Film]:
    """`direct` in steps. Close it to cancel: nothing is written before the last step.

    `source` says where the settings came from, for messages.
    """
    scene = editable(scene)
    choices = read_choices(scene)
    style = presets.load(choices.preset_source if preset is None else str(preset))
    names = known_names(scene.objects)
    chosen = resolve(
        (style.source, style.settings),
        (f"Scene '{scene.name}'", choices.as_settings(scene)),
        (source, _with_whole_names(settings or {}, names)),
    )
    missing = tuple(f"The linked file '{path}' is missing." for path in missing_libraries())
    try:
        check_names(chosen, names)
        reading = sample_scene(
            scene, _render_layer(scene), cameras_to_keep(scene, chosen), crowd_objects(scene)
        )
        sample, kept = yield from stage(reading, 0, 0.25)
        take = yield from stage(cast_take(sample, chosen, TreeSurface), 0.25, 0.3)
    except UserError as fault:
        raise UserError("\n".join((str(fault), *missing))) from None
    take = replace(
        take, warnings=(*missing, *take.warnings), extras=read_extras(scene, take.frames)
    )
    film = yield from stage(direct_take(take, style, chosen, kept), 0.3, 1)
    return write_edit(scene, film, take, chosen)


def clear(scene: bpy.types.Scene | None = None) -> int:
    """Remove the cameras and markers that `direct` made. Returns the number of cameras."""
    return clear_edit(editable(scene))


def stored_film(scene: bpy.types.Scene | None = None) -> Film | None:
    """The plan that the last `direct` left on the scene."""
    return read_record(scene or bpy.context.scene).film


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


def _render_layer(scene: bpy.types.Scene) -> bpy.types.ViewLayer:
    active = bpy.context.view_layer
    layers = [layer for layer in scene.view_layers if layer.use] or list(scene.view_layers)
    return active if active and active in layers else layers[0]


def _with_whole_names(settings: Mapping[str, Any], names: set[str]) -> dict[str, Any]:
    """Text is split at its commas, unless all of it is one object's name."""
    listing = {key for key, spec in SPECS.items() if spec.form == "names"}
    return {
        key: [value] if key in listing and isinstance(value, str) and value in names else value
        for key, value in settings.items()
    }
