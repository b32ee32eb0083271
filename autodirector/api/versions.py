"""The same edit for another shape of screen, composed anew in a linked copy of the scene."""

from __future__ import annotations

import re
from dataclasses import replace

import bpy

from ..blender.read.current_film import current_actor_names, read_current_film
from ..blender.read.objects import known_names
from ..blender.records.film import read_film_record, store_film_record
from ..blender.records.ownership import versions_of
from ..blender.write.versions import (
    ScreenFormat,
    new_version,
    register_version,
    remove_version,
    update_version,
)
from ..core.errors import UserError
from ..core.progress import Work, finish
from ..formats.plans.writer import film_to_plan, rename_actors
from ..model.plan import Fragment, Plan, PlannedShot
from ..model.shots import Film, Shot
from .arguments import editable_scene
from .films import directing
from .retakes import about_shots, recorded_preset


def reframe(scene: bpy.types.Scene | None = None, aspect: str = "9:16") -> bpy.types.Scene:
    """Compose the same cuts for another screen, in a linked copy of the scene. Returns that."""
    return finish(reframing(scene, aspect))


def reframing(scene: bpy.types.Scene | None = None, aspect: str = "9:16") -> Work[bpy.types.Scene]:
    """`reframe` in steps."""
    scene = editable_scene(scene)
    found = re.fullmatch(r"\s*((?:\d*+\.)?\d++)\s*[:x]\s*((?:\d*+\.)?\d++)\s*", aspect)
    across, up = (float(found[1]), float(found[2])) if found else (0, 0)
    if not up or not 0.1 <= across / up <= 10:
        raise UserError(f"The aspect must be a width and a height, as in 9:16, not '{aspect}'.")
    if not (film := read_current_film(scene, read_film_record(scene))).actors:
        raise UserError(f"Scene '{scene.name}' has no edit to compose anew. Direct it first.")
    tag, render = f"{across:g}x{up:g}", scene.render
    short = min(render.resolution_x, render.resolution_y) / min(across, up)
    screen = ScreenFormat(tag, 2 * round(short * across / 2), 2 * round(short * up / 2))
    versions = versions_of(scene)
    version: bpy.types.Scene = versions.get(tag) or new_version(scene, screen)
    try:
        behind = update_version(version, scene, screen)
        # Highlights are cut anew, with their replays. Any others are in the plan.
        settings = {"live": False} | ({} if film.settings.get("highlights_s") else {"replays": 0})
        preset, said = recorded_preset(scene, film)
        plan = _loosened(scene, film, tag, tall=across < up)
        names = [s.name or "Frames {}-{}".format(*s.frames or (0, 0)) for s in plan.shots]
        try:
            made = yield from directing(version, preset, settings, plan=plan)
        except UserError as fault:
            raise UserError(about_shots(str(fault), names)) from None
        said += [*behind, *(about_shots(warning, names) for warning in made.warnings)]
        store_film_record(
            version, replace(read_film_record(version), film=replace(made, warnings=tuple(said)))
        )
    except BaseException:
        if tag not in versions:
            remove_version(version)
        raise
    register_version(scene, tag, version)
    return version


def _loosened(scene: bpy.types.Scene, film: Film, tag: str, tall: bool) -> Plan:
    """Whom each shot shows, and how near if that is one actor. The rest depends on the shape."""
    present, known = current_actor_names(scene, film), {"", *known_names(scene.objects)}

    def free(shot: Shot) -> Shot:
        shot = replace(rename_actors(shot, present), kept=False, written="")
        if tall and shot.over:  # there is no room for a shoulder beside the face
            reason = shot.reason.removesuffix(", over the shoulder")
            shot = replace(shot, subjects=shot.subjects[:1], over="", reason=reason)
        # Where an actor has been renamed or removed since, the director chooses.
        return shot if {*shot.subjects, shot.over} <= known else replace(shot, subjects=())

    freed = replace(
        film, shots=tuple(map(free, film.shots)), replays=tuple(map(free, film.replays))
    )
    names = {(s.start, s.end, False): s.camera for s in film.shots}
    shots: list[PlannedShot] = []
    for shot in film_to_plan(freed, scene.render.fps / scene.render.fps_base).shots:
        (was,), name = shot.fragments, names.get((*(shot.frames or (0, 0)), shot.replay))
        alone = len(was.subjects) == 1
        fragment = Fragment(subjects=was.subjects, size=was.size if alone else None, over=was.over)
        short = f"{name.encode()[:40].decode(errors='ignore')}_{tag}" if name else ""
        taken = any(each.name == short for each in shots)
        shots.append(replace(shot, fragments=(fragment,), name="" if taken else short))
    return Plan(tuple(shots))
