"""The commands that direct a scene and look at the edit."""

from __future__ import annotations

from argparse import Namespace
from pathlib import Path
from typing import Any

import bpy

from ... import api
from ...blender.chatter import quiet
from ...blender.demo import build_demo
from ...blender.demo.townsfolk import plan_townsfolk
from ...blender.files import save_scene
from ...formats.outputs import all_or_nothing
from ...formats.report import write_report
from ...model.errors import UserError
from ...model.shots import Film
from .shell import scene_of, source_of, warn, watch, writing, wrote

DEMO_FILES = ("film.blend", "report.json", "film.mp4", "sheet.png")


def demo(options: Namespace) -> None:
    paths = [options.out / name for name in DEMO_FILES]
    with all_or_nothing(None, *paths) as drafts:
        blend, report, video, sheet = (drafts[path] for path in paths)
        with quiet():
            bpy.ops.wm.read_homefile(use_empty=True)
        scene = bpy.context.scene
        assert scene
        build_demo(scene)
        watch(api.populating(scene, plan_townsfolk(scene)))
        film = _direct(scene, options, blend, report)
        watch(api.previewing(scene, video, sheet))
    _summarise(film, *paths)


def direct(options: Namespace) -> None:
    with all_or_nothing(source_of(options), options.out, options.report) as drafts:
        film = _direct(scene_of(options), options, drafts[options.out], drafts.get(options.report))
    _summarise(film, options.out, options.report)


def preview(options: Namespace) -> None:
    if not (options.video or options.sheet):
        raise UserError("Nothing to make. Give --video V.mp4, --sheet S.png, or both.")
    source_of(options)
    watch(api.previewing(scene_of(options), options.video, options.sheet, options.strip))
    wrote(options.video, options.sheet)


def clear(options: Namespace) -> None:
    with all_or_nothing(source_of(options), options.out) as drafts:
        scene = scene_of(options)
        cameras, groups = api.clear(scene), api.clear_crowd(scene)
        save_scene(drafts[options.out])
    print(f"Removed {cameras} cameras and {groups} crowd groups.")
    wrote(options.out)


def _direct(scene: Any, options: Namespace, blend: Path, report: Path | None) -> Film:
    settings = dict(options.set)
    flags = {"seed": options.seed, "subjects": options.subjects}
    settings |= {key: value for key, value in flags.items() if value is not None}
    film = watch(api.directing(scene, options.preset, settings, "Command line"))
    save_scene(blend)
    if report:
        with writing():
            report.write_text(write_report(film), encoding="utf-8")
    return film


def _summarise(film: Film, *paths: Path | None) -> None:
    for shot in film.shots:
        frames = f"{shot.start}-{shot.end}"
        print(f"{shot.camera:<7}{frames:>12}{shot.lens_mm:>5.0f} mm  {shot.caption}")
    warn(film.warnings)
    wrote(*paths)
