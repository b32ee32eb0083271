"""The commands that direct a scene, and that preview and check its edit."""

from __future__ import annotations

from argparse import Namespace
from pathlib import Path
from typing import Any

import bpy

from ... import api
from ...api.plans import plan_faults_without_story
from ...blender.files.dependencies import scene_files
from ...blender.files.open_save import save_scene
from ...blender.read.drivers import driver_warnings
from ...blender.silence_output import silence_output
from ...blender.write.sequencer.scene import removal_warnings
from ...core.atomic_write import atomic_outputs, protect_inputs, write_text
from ...core.errors import UserError
from ...core.file_digests import digests_in, file_digest, refuse_foreign, with_digests
from ...formats.report import write_report
from ...model.shots import Film
from ..demo_scene import build_demo, plan_townsfolk
from ..progress import announce, run_with_progress
from .common import (
    input_path,
    named_inputs,
    open_input_scene,
    print_shots,
    print_written,
    warn,
)

DEMO_FILES = ("film.blend", "report.json", "film.mp4", "sheet.png")
SETTINGS_SOURCE = "Command line"
FAULTS_FOUND = 1


def demo(options: Namespace) -> None:
    blend, report, video, sheet = (options.out / name for name in DEMO_FILES)
    # The video is drafted first, so that a place where it cannot go is refused before any work.
    late = () if options.no_video else (video, report)
    with atomic_outputs(None, *late) as late_drafts:
        with atomic_outputs(None, blend, report, sheet) as drafts:
            refuse_foreign(drafts | late_drafts, made := digests_in(report))
            scene = _empty_scene(options)
            announce("Staging a story in a town square")
            build_demo(scene)
            announce("Adding a crowd")
            run_with_progress(api.populating(scene, plan_townsfolk(scene)))
            announce("Directing")
            film = _direct(scene, options, drafts[blend], None)
            run_with_progress(api.previewing(scene, None, drafts[sheet]))
            _report_demo(film, report, drafts, made)
        print_shots(film, blend, report, sheet)
        if not late:
            return
        announce(f"You can open those now. Making {video}, which Ctrl-C skips")
        try:
            run_with_progress(api.previewing(scene, late_drafts[video]))
        except KeyboardInterrupt:
            raise KeyboardInterrupt("the video was not written, but the other files were") from None
        _report_demo(film, report, late_drafts, made)
    print_written(video)


def _report_demo(
    film: Film, report: Path, drafts: dict[Path, Path], made: dict[str, str | None]
) -> None:
    """Draft the report, by which the next run knows these files for its own. Updates `made`."""
    refuse_foreign(drafts, made)  # one may have been saved meanwhile
    made |= {path.name: file_digest(draft) for path, draft in drafts.items()}
    write_text(drafts[report], with_digests(write_report(film), report.name, made))
    made[report.name] = file_digest(drafts[report])


def direct(options: Namespace) -> None:
    paths = options.out, options.report, options.timeline
    with atomic_outputs(input_path(options), *paths) as drafts:
        scene = open_input_scene(options)
        film = _direct(scene, options, drafts[options.out], drafts.get(options.report))
        if options.timeline:
            write_text(drafts[options.timeline], api.timeline(film, scene))
    print_shots(film, *paths)


def stage(options: Namespace) -> None:
    source = options.scene or (Path(bpy.data.filepath) if bpy.data.filepath else None)
    with atomic_outputs(source, options.out, options.report) as drafts:
        scene = open_input_scene(options) if source else _empty_scene(options)
        try:
            warn(run_with_progress(api.staging_story(scene, options.story)).warnings)
        except UserError as fault:
            plan = options.plan
            more = plan_faults_without_story(scene, plan, options.story) if plan else []
            raise UserError("\n".join((str(fault), *more))) from None
        protect_inputs(scene_files())  # those that the set and the characters brought
        film = _direct(scene, options, drafts[options.out], drafts.get(options.report))
    print_shots(film, options.out, options.report)


def _empty_scene(options: Namespace) -> Any:
    protect_inputs(named_inputs(options))
    with silence_output():
        bpy.ops.wm.read_homefile(use_empty=True)
    return bpy.context.scene


def redo(options: Namespace) -> None:
    with atomic_outputs(input_path(options), options.out) as drafts:
        scene = open_input_scene(options)
        film = run_with_progress(api.reshooting(scene, tuple(options.frames), keep_locked=True))
        warn(save_scene(drafts[options.out]))
    print_shots(film, options.out)


def reframe(options: Namespace) -> None:
    with atomic_outputs(input_path(options), options.out) as drafts:
        version = run_with_progress(api.reframing(open_input_scene(options), options.aspect))
        warn(save_scene(drafts[options.out]))
    film = api.stored_film(version)
    assert film
    print(f"In the scene '{version.name}':")
    print_shots(film, options.out)


def analyse(options: Namespace) -> None:
    with atomic_outputs(input_path(options), options.report, options.timeline) as drafts:
        scene = open_input_scene(options)
        analysing = api.analysing(
            scene,
            options.preset,
            _settings(options),
            source=SETTINGS_SOURCE,
            subtitles=options.subtitles,
        )
        film = run_with_progress(analysing)
        if options.report:
            write_text(drafts[options.report], write_report(film))
        if options.timeline:
            write_text(drafts[options.timeline], api.timeline(film, scene))
    print(f"Actors: {', '.join(film.actors)}")
    for event in sorted((e for e in film.events if e.worth_telling), key=lambda e: e.cue):
        chance = f" on {event.frame} ({event.probability:.0%})" if event.probability else ""
        said = f': "{event.said}"' * bool(event.said)
        print(f"{event.cue:>7}  {event.source:<11}{event.words}{chance}{said}")
    warn(film.warnings)
    if options.report or options.timeline:
        print_written(options.report, options.timeline)


def clear(options: Namespace) -> None:
    with atomic_outputs(input_path(options), options.out) as drafts:
        scene = open_input_scene(options)
        warn(removal_warnings(scene))
        cameras, groups, story = api.clear(scene), api.clear_crowd(scene), api.clear_story(scene)
        warn(save_scene(drafts[options.out]))
    print(f"Removed {cameras} cameras and {groups} crowd groups{', and the story' * story}.")
    print_written(options.out)


def _settings(options: Namespace) -> dict[str, Any]:
    live = getattr(options, "live", False) or None
    flags = {"seed": options.seed, "subjects": options.subjects, "live": live}
    return dict(options.set) | {key: value for key, value in flags.items() if value is not None}


def _direct(scene: Any, options: Namespace, blend: Path, report: Path | None) -> Film:
    settings, plan = _settings(options), getattr(options, "plan", None)
    subtitles = getattr(options, "subtitles", None)
    directing = api.directing(
        scene, options.preset, settings, plan, source=SETTINGS_SOURCE, subtitles=subtitles
    )
    film = run_with_progress(directing)
    warn(save_scene(blend))
    if report:
        write_text(report, write_report(film))
    return film


def preview(options: Namespace) -> None:
    paths = options.video, options.sheet, options.floor_plan
    if not any(paths):
        raise UserError(
            "Nothing to make. Give --video V.mp4, --sheet S.png, --floor-plan F.svg, or several."
        )
    if options.subtitles and not options.video:
        raise UserError("--subtitles are printed on the playblast. Give --video V.mp4 too.")
    with atomic_outputs(input_path(options), *paths) as drafts:
        video, sheet, plan = map(drafts.get, paths)
        scene = open_input_scene(options)
        warn(driver_warnings(scene))
        previewing = api.previewing(
            scene,
            video,
            sheet,
            options.strip,
            plan,
            options.burn_ins,
            options.lit,
            options.subtitles or False,
        )
        run_with_progress(previewing)
    print_written(*paths)


def check(options: Namespace) -> int:
    with atomic_outputs(input_path(options), options.report) as drafts:
        found = run_with_progress(api.checking(open_input_scene(options)))
        if options.report:
            write_text(drafts[options.report], found.as_report())
    for fault in found.faults:
        print(f"{fault.frames:>11}  {fault.kind:<14}{fault.words} {fault.remedy}")
    print(f"Shots checked: {found.shots}. Faults: {len(found.faults) or 'none'}.")
    warn(found.warnings)
    if options.report:
        print_written(options.report)
    return FAULTS_FOUND if found.faults else 0
