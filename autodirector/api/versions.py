"""Composes the same edit for another aspect ratio, in a linked copy of the scene."""

from __future__ import annotations

import re
from dataclasses import replace

import bpy

from ..blender.read.current_film import current_actor_names, read_current_film
from ..blender.read.objects import known_names
from ..blender.records.film import read_film_record, store_film_record
from ..blender.records.ownership import versions_of
from ..blender.timing import frame_rate
from ..blender.write.versions import (
    ScreenFormat,
    new_version,
    register_version,
    remove_version,
    update_version,
)
from ..core.errors import UserError
from ..core.progress import Work, finish
from ..formats.plans.shot_changes import reframing_plan
from .arguments import editable_scene
from .films import directing
from .retakes import name_shots_in, recorded_preset

MAX_ASPECT = 10


def reframe(scene: bpy.types.Scene | None = None, aspect: str = "9:16") -> bpy.types.Scene:
    """Compose the same cuts for another screen, in a linked copy of the scene. Returns that."""
    return finish(reframing(scene, aspect))


def reframing(scene: bpy.types.Scene | None = None, aspect: str = "9:16") -> Work[bpy.types.Scene]:
    """`reframe` in steps."""
    scene = editable_scene(scene)
    found = re.fullmatch(r"\s*((?:\d*+\.)?\d++)\s*[:x]\s*((?:\d*+\.)?\d++)\s*", aspect)
    width, height = (float(found[1]), float(found[2])) if found else (0, 0)
    if not height or not 1 / MAX_ASPECT <= width / height <= MAX_ASPECT:
        raise UserError(f"The aspect must be a width and a height, as in 9:16, not '{aspect}'.")
    if not (film := read_current_film(scene, read_film_record(scene))).actors:
        raise UserError(f"Scene '{scene.name}' has no edit to compose anew. Direct it first.")
    tag, render = f"{width:g}x{height:g}", scene.render
    short = min(render.resolution_x, render.resolution_y) / min(width, height)
    screen = ScreenFormat(tag, 2 * round(short * width / 2), 2 * round(short * height / 2))
    versions = versions_of(scene)
    version: bpy.types.Scene = versions.get(tag) or new_version(scene, screen)
    try:
        sync_warnings = update_version(version, scene, screen)
        # Highlights are cut anew, with their replays. Any others are in the plan.
        settings = {"live": False} | ({} if film.settings.get("highlights_s") else {"replays": 0})
        preset, notes = recorded_preset(scene, film)
        present, objects = current_actor_names(scene, film), known_names(scene.objects)
        plan = reframing_plan(film, present, objects, frame_rate(scene), tag, tall=width < height)
        names = [s.name or "Frames {}-{}".format(*s.frames or (0, 0)) for s in plan.shots]
        try:
            reframed = yield from directing(version, preset, settings, plan=plan)
        except UserError as fault:
            raise UserError(name_shots_in(str(fault), names)) from None
        notes += [*sync_warnings, *(name_shots_in(warning, names) for warning in reframed.warnings)]
        reframed = replace(reframed, warnings=tuple(notes))
        store_film_record(version, replace(read_film_record(version), film=reframed))
    except BaseException:
        if tag not in versions:
            remove_version(version)
        raise
    register_version(scene, tag, version)
    return version
