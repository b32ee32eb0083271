"""One function for each command, named after it."""

from __future__ import annotations

import sys
from argparse import Namespace
from pathlib import Path
from typing import Any, TypeVar

import bpy

from .. import api
from ..blender.chatter import quiet
from ..blender.demo import build_demo
from ..blender.files import open_scene, save_scene
from ..formats.outputs import all_or_nothing
from ..formats.report import write_report
from ..model.errors import UserError
from ..model.progress import Progress, Work, finish
from ..model.shots import Film

T = TypeVar("T")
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
        film = _direct(scene, options, blend, report)
        _watch(api.previewing(scene, video, sheet))
    _summarise(film, *paths)


def direct(options: Namespace) -> None:
    with all_or_nothing(_source(options), options.out, options.report) as drafts:
        film = _direct(_scene(options), options, drafts[options.out], drafts.get(options.report))
    _summarise(film, options.out, options.report)


def preview(options: Namespace) -> None:
    if not (options.video or options.sheet):
        raise UserError("Nothing to make. Give --video V.mp4, --sheet S.png, or both.")
    _source(options)
    _watch(api.previewing(_scene(options), options.video, options.sheet, options.strip))
    _wrote(options.video, options.sheet)


def clear(options: Namespace) -> None:
    with all_or_nothing(_source(options), options.out) as drafts:
        removed = api.clear(_scene(options))
        save_scene(drafts[options.out])
    print(f"Removed {removed} cameras.")
    _wrote(options.out)


def _source(options: Namespace) -> Path:
    if options.scene is None and not bpy.data.filepath:
        raise UserError("No scene is open. Name a file, as in: direct shot.blend --out film.blend")
    return Path(options.scene or bpy.data.filepath)


def _scene(options: Namespace) -> Any:
    return open_scene(options.scene) if options.scene else bpy.context.scene


def _direct(scene: Any, options: Namespace, blend: Path, report: Path | None) -> Film:
    settings = dict(options.set)
    flags = {"seed": options.seed, "subjects": options.subjects}
    settings |= {key: value for key, value in flags.items() if value is not None}
    film = _watch(api.directing(scene, options.preset, settings, "Command line"))
    save_scene(blend)
    if report:
        try:
            report.write_text(write_report(film), encoding="utf-8")
        except OSError as fault:
            raise UserError(f"Cannot write the report: {fault.strerror}.") from None
    return film


def _watch(work: Work[T]) -> T:
    """Run the work, with a progress line if someone is looking."""
    if not sys.stderr.isatty():
        return finish(work)

    def show(step: Progress) -> None:
        print(f"\r{step.done:4.0%} {step.doing:<40}", end="", file=sys.stderr, flush=True)

    try:
        return finish(work, show)
    finally:
        print("\r" + " " * 46 + "\r", end="", file=sys.stderr)


def _summarise(film: Film, *paths: Path | None) -> None:
    for shot in film.shots:
        frames = f"{shot.start}-{shot.end}"
        print(f"{shot.camera:<7}{frames:>12}{shot.lens_mm:>5.0f} mm  {shot.caption}")
    for warning in film.warnings:
        print(f"autodirector: warning: {warning}", file=sys.stderr)
    _wrote(*paths)


def _wrote(*paths: Path | None) -> None:
    print("Wrote " + ", ".join(str(path) for path in paths if path))
