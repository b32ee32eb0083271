"""One function for each command, named after it."""

from __future__ import annotations

import sys
from argparse import Namespace
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

import bpy

from .. import api
from ..blender.chatter import quiet
from ..blender.demo import build_demo
from ..blender.files import open_scene, save_scene
from ..formats.outputs import all_or_nothing
from ..formats.report import write_crowd_report, write_report
from ..formats.tracks import write_tracks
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


def crowd(options: Namespace) -> None:
    outputs = (options.out, options.tracks, options.report)
    with all_or_nothing(_source(options), *outputs) as drafts:
        made = _watch(api.populating(_scene(options), options.recipe, options.groups))
        save_scene(drafts[options.out])
        with _writing():
            if options.tracks:
                write_tracks(drafts[options.tracks], made.groups, made.frames, made.units_per_metre)
            if options.report:
                drafts[options.report].write_text(write_crowd_report(made), encoding="utf-8")
    for tracks in made.groups:
        print(f"{tracks.group}: {len(tracks)} agents, {made.levels.get(tracks.group, 'kept')}")
    _warn(made.warnings)
    _wrote(*outputs)


def transitions(options: Namespace) -> None:
    if bool(options.show) != bool(options.out):
        raise UserError("--show FROM TO and --out OUT.blend go together.")
    with all_or_nothing(_source(options), options.out) as drafts:
        scene, clips = _scene(options), _clip_set(options)
        if options.show:
            frames = _watch(api.previewing_transition(scene, clips, *options.show))
            save_scene(drafts[options.out])
            print(f"It plays on frames {frames[0]}-{frames[-1]}.")
            _wrote(options.out)
            return
    print("from\tto\tleave\tenter\tframes\tgap_cm")
    for each in _watch(api.listing_transitions(scene, clips)):
        numbers = (each.leave, each.enter, each.frames, f"{100 * each.gap:.1f}")
        print(each.source, each.target, *(("banned",) if each.ban else numbers), sep="\t")


def join(options: Namespace) -> None:
    with all_or_nothing(_source(options), options.out) as drafts:
        scene = _scene(options)
        joined = _watch(api.joining(scene, _clip_set(options), options.play, options.path))
        save_scene(drafts[options.out])
    print(f"Baked '{joined.action}' on frames {joined.frames[0]}-{joined.frames[-1]}.")
    _warn(joined.warnings)
    _wrote(options.out)


def preview(options: Namespace) -> None:
    if not (options.video or options.sheet):
        raise UserError("Nothing to make. Give --video V.mp4, --sheet S.png, or both.")
    _source(options)
    _watch(api.previewing(_scene(options), options.video, options.sheet, options.strip))
    _wrote(options.video, options.sheet)


def clear(options: Namespace) -> None:
    with all_or_nothing(_source(options), options.out) as drafts:
        scene = _scene(options)
        cameras, groups = api.clear(scene), api.clear_crowd(scene)
        save_scene(drafts[options.out])
    print(f"Removed {cameras} cameras and {groups} crowd groups.")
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
        with _writing():
            report.write_text(write_report(film), encoding="utf-8")
    return film


def _clip_set(options: Namespace) -> api.ClipSet:
    edits = [dict(pairs) for pairs in options.transition]
    return api.ClipSet(
        options.character, options.clips, dict(options.bone), dict(options.label), edits
    )


@contextmanager
def _writing() -> Iterator[None]:
    try:
        yield
    except OSError as fault:
        raise UserError(f"Cannot write an output: {fault.strerror}.") from None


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
    _warn(film.warnings)
    _wrote(*paths)


def _warn(warnings: Iterable[str]) -> None:
    for warning in warnings:
        print(f"autodirector: warning: {warning}", file=sys.stderr)


def _wrote(*paths: Path | None) -> None:
    print("Wrote " + ", ".join(str(path) for path in paths if path))
